"""Indicators for common levels, and the mean targets of all levels."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ._copies import fingerprints
from ._table import Table, counted_rows, dense_rows

#: Up to this many levels, indicators say all there is. More also get mean targets.
FEW_LEVELS = 8
#: The most indicators for one category, so that thousands of levels stay cheap.
_MAX_INDICATORS = 32
#: A training row's level is described by the rows of the other folds alone.
N_FOLDS = 5
#: A mean target, in the target's deviations, times this is about as loud as a number.
_LOUDNESS = 2.0


def common_levels(codes: Array, n_codes: int) -> Array:
    """The codes that get an indicator. The last, for any other level, never does."""
    counts = np.bincount(codes, minlength=n_codes)[:-1]
    common = np.argsort(-counts, kind="stable")[:_MAX_INDICATORS]
    least = 1 if n_codes <= FEW_LEVELS + 2 else 5  # a mean target serves rarer ones
    return np.sort(common[counts[common] >= least])


def folds_of(
    table: Table, values: Callable[[Matrix, Array], Array] = dense_rows
) -> Array:
    """The fold of each row of `X`, whatever the table's index. New rows have `N_FOLDS`.

    A fold goes by the row's `values`, so a row that comes again in another place keeps
    it. In any other fold, its own target would be part of its level's mean. The rows
    of a group share a fold. Equal groups are numbered in the order of their targets,
    and each number draws a fold of its own.
    """
    if table.folds is not None:
        return table.folds
    folds = np.full(len(table.targets), N_FOLDS, np.int8)
    if table.groups is None or issparse(table.X):  # a sparse matrix has no levels
        return folds
    rows = counted_rows(table.weights)
    parts = table._replace(index=rows).parts()
    keys = np.concatenate([fingerprints(values(table.X, part)) for part in parts])
    targets = table.targets[rows].reshape(len(rows), -1)
    order = np.lexsort((targets[:, 0], keys))
    groups = table.groups[rows[order]]
    _, first, member = np.unique(groups, return_index=True, return_inverse=True)
    keys = keys[order[np.sort(first)]]
    turns = np.arange(len(keys)) - keys.searchsorted(keys)
    draws = fingerprints(np.column_stack([keys >> 32, keys % 2**32, turns]))
    folds[rows[order]] = (draws % N_FOLDS)[first.argsort().argsort()][member]
    return folds


def level_means(
    codes: Array, n_codes: int, folds: Array, signals: Array, weights: Array
) -> Array:
    """Each level's shrunk mean of each signal, without each fold and then with all.

    The result has shape (n_signals, N_FOLDS + 1, n_codes), and is 0 for a new level.
    """
    cells = folds.astype(np.intp) * n_codes + codes

    def totals(values: Array) -> Array:
        sums = np.bincount(cells, values, (N_FOLDS + 1) * n_codes).reshape(-1, n_codes)
        return sums.sum(axis=0) - sums * (np.arange(N_FOLDS + 1) < N_FOLDS)[:, None]

    counts, squares = totals(weights), totals(weights**2)[-1]
    means = np.zeros((len(signals), *counts.shape))
    for mean, signal in zip(means, signals, strict=True):
        signal = signal - np.average(signal, weights=weights)
        if deviation := np.average(signal**2, weights=weights) ** 0.5:
            sums = totals(weights * signal / deviation)
            prior = _prior_weight(sums[-1], counts[-1], squares)
            mean[:, :-1] = (_LOUDNESS * sums / (counts + prior))[:, :-1]
    return means.astype(np.float32)


def _prior_weight(sums: Array, counts: Array, squares: Array) -> float:
    """The variance within levels over that between them, from pairs in one level."""
    pairs = float((counts**2 - squares).sum())
    between = float((sums**2 - squares).sum()) / pairs if pairs > 0 else 0.0
    return float(
        np.clip(1 / max(between, 1e-9) - 1, 1, 30) * squares.sum() / counts.sum()
    )
