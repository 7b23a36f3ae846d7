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
#: A tree needs no more rows times columns than about this.
_CELLS = 30_000


def binned(values: Array, n_bins: int) -> tuple[Array, Array]:
    """Each value's bin, and the bins' upper edges, which share the rows evenly."""
    distinct, places, counts = np.unique(
        values, return_inverse=True, return_counts=True
    )
    if len(distinct) <= n_bins:
        return places, distinct
    ends = np.minimum(counts, len(values) / n_bins).cumsum()  # one value fills one bin
    chosen = ends.searchsorted(np.linspace(0, ends[-1], n_bins))
    edges = np.unique(distinct[chosen.clip(0, len(ends) - 1)])
    return edges.searchsorted(distinct)[places], edges


def split_gains(bins: Array, signals: Array, weights: Array, n_trees: int) -> Array:
    """What splitting after each bin of each column gained, over all the trees.

    `bins` has a row per column. Signals of zeros and ones are fitted by log-loss.
    """
    gains = np.zeros((len(bins), int(bins.max()) + 1))
    binary = bool(((signals == 0) | (signals == 1)).all())
    means, ridge = (signals @ weights / weights.sum())[:, None], 1 if binary else 3
    columns = np.flatnonzero(bins.any(axis=1))
    if len(columns) > _MAX_COLUMNS:  # keep those with the best single splits
        splits, best = _Splits(bins[columns], ridge), np.zeros(len(columns))
        for residuals in signals - means:
            splits.look_at(slice(None), weights * residuals, weights)
            found = splits.gains(np.zeros(len(weights), np.intp))
            best += np.maximum.reduceat(found, splits.starts)
        columns = np.sort(columns[np.argsort(-best, kind="stable")[:_MAX_COLUMNS]])
    if binary:
        means = np.log((means + 1e-6) / (1 - means + 1e-6))
    bins, n_rows = bins[columns], len(weights)
    splits, scores = _Splits(bins, ridge), np.repeat(means, n_rows, axis=1)
    # Each tree sees some of the rows, so that wide tables cost little more.
    n_parts = int(np.clip(min(n_rows * len(bins) // _CELLS, n_rows // 1000), 1, 4))
    for tree in range(n_trees):
        turn, n = divmod(tree, len(signals))
        fitted = 0.5 + 0.5 * np.tanh(0.5 * scores[n]) if binary else scores[n]
        slopes = weights * (signals[n] - fitted)
        curves = weights * fitted * (1 - fitted) if binary else weights
        rows = slice((turn + n) % n_parts, None, n_parts)
        splits.look_at(rows, slopes, curves)
        leaves = np.zeros(n_rows, np.intp)
        for _ in range(_DEPTH):
            found = splits.gains(leaves[rows])
            place = found.argmax()
            column = splits.columns[place]
            cut = int(place - splits.starts[column])
            gains[columns[column], cut] += max(found[place], 0)
            leaves += leaves + (bins[column] > cut)
        steps = np.bincount(leaves, slopes) / (np.bincount(leaves, curves) + ridge)
        scores[n] += _RATE * steps[leaves]
    return gains


class _Splits:
    """Scores every split of some rows. The bins of all the columns lie end to end."""

    def __init__(self, bins: Array, ridge: float) -> None:
        sizes = bins.max(axis=1).astype(np.intp) + 1
        self.starts, self._ridge = sizes.cumsum() - sizes, ridge
        self.columns = np.repeat(np.arange(len(bins)), sizes)
        self._all_cells = bins + self.starts[:, None]

    def look_at(self, rows: slice, slopes: Array, curves: Array) -> None:
        """Hold the loss's two derivatives as a complex number, to sum both at once."""
        self._cells = np.ascontiguousarray(self._all_cells[:, rows])
        self._values = np.tile(slopes[rows] + 1j * curves[rows], len(self._cells))

    def gains(self, leaves: Array) -> Array:
        """The gain of a cut after each bin, if it split every one of `leaves`."""
        left = np.zeros((leaves.max() + 1, len(self.columns)), complex)
        cells = self._cells + leaves * len(self.columns)
        np.add.at(left.ravel(), cells.ravel(), self._values)
        total = left[:, self.starts[-1] :].sum(axis=1, keepdims=True)
        left[:, self.starts[1:]] -= total  # so that each column's sum starts from 0
        left = left.cumsum(axis=1)
        sides = (left, total - left, total)
        a, b, whole = ((s.real**2 / (s.imag + self._ridge)).sum(axis=0) for s in sides)
        return a + b - whole
