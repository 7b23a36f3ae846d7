"""Indicators for common levels, and the mean targets and slopes of all levels."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csc_array, issparse

from .._utils._typing import Array, Matrix
from ._copies import fingerprints
from ._table import Table, counted_rows, dense_rows

#: Up to this many levels, indicators say all there is. More also get mean targets.
FEW_LEVELS = 8
#: The usual cap on a category's indicators, so that thousands of levels stay cheap.
MAX_INDICATORS = 32
#: A training row's level is described by the rows of the other folds alone.
N_FOLDS = 5
#: Targets, in their deviations, times this are about as large as the other columns.
_SCALE = 2.0
#: A slope counts if it differs between levels by this many standard errors, and if
#: that explains this share of a signal's variance. At most so many are kept.
_LEAST_Z, _LEAST_SHARE, _MAX_SLOPES = 5, 0.01, 4


def common_levels(codes: Array, n_codes: int, most: int = MAX_INDICATORS) -> Array:
    """The codes that get an indicator. The last, for any other level, never does."""
    counts = np.bincount(codes, minlength=n_codes)[:-1]
    common = np.argsort(-counts, kind="stable")[:most]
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


def standardised(signals: Array, weights: Array) -> Array:
    """Each row with a mean of 0 and, unless it is constant, a deviation of 1."""
    shares = weights / weights.sum()
    signals = signals - (signals @ shares)[:, None]
    deviations = np.sqrt(signals**2 @ shares)[:, None]
    return signals / np.where(deviations > 1e-12, deviations, np.inf)


class Levels:
    """The rows of one category, summed by fold and level.

    Means and slopes have the shape (n_signals, N_FOLDS + 1, n_codes). They come from
    the rows outside each fold and then from all, and are 0 for a new level.
    """

    def __init__(
        self, codes: Array, n_codes: int, folds: Array, weights: Array
    ) -> None:
        self._codes, self._weights = codes, weights / weights.mean()
        self._shape, n_rows = (N_FOLDS + 1, n_codes), len(codes)
        known = self._weights * (codes < n_codes - 1)
        entries = known, folds.astype(np.intp) * n_codes + codes, np.arange(n_rows + 1)
        self._cells = csc_array(entries, (np.prod(self._shape), n_rows))
        self._counts = self._sums(np.ones((1, n_rows)))

    def means(self, signals: Array) -> Array:
        """Each level's mean of each signal, shrunk towards the overall mean."""
        return _shrunk(self._sums(standardised(signals, self._weights)), self._counts)

    def slopes(self, signals: Array, partners: Array) -> Array:
        """How each level's slope of a signal on its partner differs from the rest."""
        y, x = self._within(signals), self._within(partners)
        y -= x * _common_slopes(y, x, self._weights)
        # Centring again without each fold keeps its targets out of its slopes.
        level_y = _outside(self._sums(y)) / _outside(self._counts).clip(1e-9)
        offsets = level_y * _outside(self._sums(x))
        return _shrunk(self._sums(x * y), self._sums(x * x), offsets)

    def interactions(
        self, signals: Array, partners: Array
    ) -> dict[tuple[int, int], float]:
        """The (signal, partner) whose slopes differ most by level, and their shares."""
        x, shares = self._within(partners), []
        squares = self._sums(x * x)
        for y in self._within(signals):
            sums = self._sums(x * (y - x * _common_slopes(y, x, self._weights)))
            pairs, noise = _pairs(sums), np.sqrt(2 * _pairs(sums**2).clip(0))
            share = pairs / _pairs(squares).clip(1e-9) * squares.sum(axis=(1, 2))
            shares.append(share / len(y) * (pairs > _LEAST_Z * noise))
        flat = np.ravel(shares)
        best = np.sort(np.argsort(-flat, kind="stable")[:_MAX_SLOPES]).tolist()
        return {divmod(n, len(x)): flat[n] for n in best if flat[n] > _LEAST_SHARE}

    def _sums(self, values: Array) -> Array:
        return (self._cells @ values.T).T.reshape(len(values), *self._shape)

    def _within(self, values: Array) -> Array:
        """Standardised values, less the mean of their level."""
        values = standardised(values, self._weights)
        means = self._sums(values).sum(axis=1) / self._counts.sum(axis=1).clip(1e-9)
        return values - means[:, self._codes]


def _common_slopes(y: Array, x: Array, weights: Array) -> Array:
    return ((x * y) @ weights / ((x * x) @ weights).clip(1e-9))[:, None]


def _outside(sums: Array) -> Array:
    """Totals without each fold, and then with all."""
    own = sums * (np.arange(N_FOLDS + 1) < N_FOLDS)[:, None]
    return sums.sum(axis=1, keepdims=True) - own


def _pairs(sums: Array) -> Array:
    """The sum of products over pairs of rows that share a level but not a fold.

    Copies of a row share a fold, so they are no evidence for each other.
    """
    return (sums * (sums.sum(axis=1, keepdims=True) - sums)).sum(axis=(1, 2))


def _shrunk(sums: Array, counts: Array, offsets: Array | float = 0) -> Array:
    """Ratios with a prior worth the variance within levels over that between them."""
    between = _pairs(sums) / _pairs(counts).clip(1e-9)
    prior = np.clip(1 / between.clip(1e-9) - 1, 1, 30)[:, None, None]
    ratios = (_outside(sums) - offsets) / (_outside(counts) + prior)
    return (_SCALE * ratios).astype(np.float32)
