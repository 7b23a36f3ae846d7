"""Finding the copies of a row, which must stay on one side of a split."""

import numpy as np
from scipy.sparse import issparse

from .._utils._defaults import copies_are_natural
from .._utils._typing import Array
from ._table import FIXED_SEED, Table, dense_rows


def copy_groups(table: Table) -> Array:
    """For each row of `X`, the place of its first copy among the table's sorted rows.

    Where the columns are so coarse that new rows will be copies too, validation
    should reward remembering them, and each row is a group of its own.
    """
    table = table.in_order()
    keys = row_keys(table)
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    n_rows, groups = len(keys), np.zeros(len(table.targets), np.intp)
    alone = len(first) == n_rows or copies_are_natural(
        n_rows, len(first), _chance(table)
    )
    groups[table.index] = np.arange(n_rows) if alone else first[place]
    return groups


def _values(table: Table, rows: Array) -> Array:
    """What copies share. Rows that differ only in class would teach the wrong one."""
    if issparse(table.X) and table.X.shape[1] > 1000:
        mixture = np.random.default_rng(FIXED_SEED).normal(size=(table.X.shape[1], 4))
        values = table.X[rows] @ mixture
    else:
        values = dense_rows(table.X, rows)
    return (
        values if table.targets.ndim == 1 else np.hstack([values, table.targets[rows]])
    )


def row_keys(table: Table) -> Array:
    """A number for each row of the table's parts, which only its copies share."""
    return np.concatenate(
        [fingerprints(_values(table, part)) for part in table.parts()]
    )


def fingerprints(values: Array) -> Array:
    """A number for each row of `values`, which is the same just for equal rows."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    factors = np.random.default_rng(FIXED_SEED).integers(
        2**63, size=bits.shape[1], dtype="u8"
    )
    bits ^= bits >> np.uint64(31)  # round numbers differ only in their highest bits
    bits *= factors | np.uint64(1)
    bits ^= bits >> np.uint64(29)
    return bits.sum(axis=1)


def _chance(table: Table) -> float:
    """The chance that two rows are equal, if their columns were independent."""
    rows = table.shuffled(FIXED_SEED).index[:1000]
    chance = 1.0
    for column in _values(table, rows).T:
        shares = np.unique(column, return_counts=True)[1] / len(rows)
        chance *= float(shares @ shares)
        if chance < 1e-12:
            break
    return chance
