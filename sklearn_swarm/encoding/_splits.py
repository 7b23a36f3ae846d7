"""Where the target changes: the splits of a few small boosted trees.

The trees are thrown away. Each level of one has a single split for all its leaves, as
in CatBoost, so a level costs one histogram. scikit-learn's fast trees keep their
splits private, and its others take longer than the whole fit.
"""

import numpy as np

from .._utils._typing import Array

_DEPTH, _RATE = 4, 0.4
#: The most columns that the trees consider, as each costs a histogram.
_MAX_COLUMNS = 64


def bin_edges(values: Array, n_bins: int) -> Array:
    """At most `n_bins` of the values, with about as many rows between each two."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= n_bins:
        return distinct
    ends = np.minimum(counts, len(values) / n_bins).cumsum()  # one value fills one bin
    places = ends.searchsorted(np.linspace(0, ends[-1], n_bins))
    return np.unique(distinct[places.clip(0, len(ends) - 1)])


def split_gains(bins: Array, signals: Array, weights: Array, n_trees: int) -> Array:
    """What splitting after each bin of each column gained, over all the trees.

    `bins` has a row per column. Signals of zeros and ones are fitted by log-loss.
    """
    gains = np.zeros((len(bins), bins.max() + 1))
    binary = bool(((signals == 0) | (signals == 1)).all())
    means = (signals @ weights / weights.sum())[:, None]
    if binary:
        means = np.log((means + 1e-6) / (1 - means + 1e-6))
    scores = np.repeat(means, len(weights), axis=1)
    columns = _promising(bins, signals, weights, gains.shape[1])
    bins, n_rows = bins[columns], len(weights)
    # Each tree sees some of the rows, so that wide tables cost little more.
    size = min(n_rows, max(60_000 // len(columns), n_rows // 4, 1000))
    for tree in range(n_trees):
        signal, score = signals[tree % len(signals)], scores[tree % len(signals)]
        fitted = 0.5 + 0.5 * np.tanh(0.5 * score) if binary else score
        slopes = weights * (signal - fitted)
        curves = weights * fitted * (1 - fitted) if binary else weights
        rows = np.arange(tree * size, (tree + 1) * size) % n_rows
        level = _Level(
            bins[:, rows], slopes[rows], curves[rows], gains.shape[1], binary
        )
        leaves = np.zeros(n_rows, np.intp)
        for _ in range(_DEPTH):
            found = level.gains(leaves[rows])
            column, cut = divmod(int(found.argmax()), found.shape[1])
            gains[columns[column], cut] += max(found[column, cut], 0)
            leaves += leaves + (bins[column] > cut)
        steps = np.bincount(leaves, slopes) / (
            np.bincount(leaves, curves) + level.ridge
        )
        score += _RATE * steps[leaves]
    return gains


def _promising(bins: Array, signals: Array, weights: Array, n_bins: int) -> Array:
    """The columns to grow trees on: of many, those with the best single splits."""
    columns = np.flatnonzero(bins.any(axis=1))
    if len(columns) <= _MAX_COLUMNS:
        return columns
    best = np.zeros(len(columns))
    for signal in signals:
        slopes = weights * (signal - np.average(signal, weights=weights))
        level = _Level(bins[columns], slopes, weights, n_bins, False)
        best += level.gains(np.zeros(len(weights), np.intp)).max(axis=1)
    return np.sort(columns[np.argsort(-best, kind="stable")[:_MAX_COLUMNS]])


class _Level:
    """Scores every split of some rows, given the loss's first two derivatives."""

    def __init__(
        self, bins: Array, slopes: Array, curves: Array, n_bins: int, binary: bool
    ) -> None:
        self._shape, self.ridge = (n_bins, len(bins)), 1.0 if binary else 3.0
        self._cells = bins * len(bins) + np.arange(len(bins))[:, None]
        self._values = np.tile(slopes, len(bins)), np.tile(curves, len(bins))

    def gains(self, leaves: Array) -> Array:
        """The gain of each (column, bin), if it split every one of `leaves`."""
        size = self._shape[0] * self._shape[1]
        cells, n_cells = (
            (self._cells + leaves * size).ravel(),
            (leaves.max() + 1) * size,
        )
        slope, curve = (
            np.bincount(cells, values, n_cells).reshape(-1, *self._shape).cumsum(axis=1)
            for values in self._values
        )
        total, weight = slope[:, -1:], curve[:, -1:] + self.ridge
        gains = slope**2 / (curve + self.ridge) + (total - slope) ** 2 / (
            weight - curve
        )
        return (gains.sum(axis=0) - (total**2 / weight).sum(axis=0)).T
