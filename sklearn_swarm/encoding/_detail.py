"""Ramps and steps where the target changes, and a weight for each column.

The changes are the splits of a few small boosted trees, which are then thrown away.
Each level of one has a single split for all its leaves, as in CatBoost, so a level
costs one histogram. scikit-learn's fast trees keep their splits private, and its
others take longer than the whole fit.
"""

from typing import Any

import numpy as np

from .._utils._typing import Array

#: A column weighs ``(share of the gain over the mean share + floor) ** power``.
_WEIGHT_FLOOR, _WEIGHT_POWER = 0.2, 0.35
#: This share of the mean score is added to each column's, so that all may get ramps.
_SCORE_FLOOR = 0.3
#: The height of a step of average gain, where a ramp's is 1.
_STEP_HEIGHT = 0.7

#: An outer ramp goes on for at most this many times its width.
_REACH = 4
#: More ramps than this on one column are together as large as this many.
_FULL_RAMPS = 8

NO_DETAIL = {
    "column": np.empty(0, np.intp),
    "start": np.empty(0),
    "end": np.empty(0),
    "height": np.empty(0),
}

_DEPTH, _RATE = 4, 0.4
#: The most columns that the trees consider, as each costs a histogram.
_MAX_COLUMNS = 64
#: A tree needs no more rows times columns than about this.
_CELLS = 120_000


def learn_detail(
    numbers: Array, others: Array, signals: Array | None, weights: Array
) -> tuple[dict[str, Any], Array]:
    """Ramps on the `numbers`, and the gain of each of them and then of the `others`.

    A step is a ramp between two neighbouring values. With no `signals`, the ramps
    are shared evenly and there are no steps.
    """
    # A ramp needs a few dozen rows to learn from, and slows every iteration. With many
    # rows the network bends by itself, and gains more from exact steps.
    n_rows = len(weights)
    n_bins = max(min(n_rows // 8, 128), n_rows // 64, 8)
    n_trees = min(max(n_rows // 100, 4), 32)
    n_ramps = min(n_rows // 25, 96 if n_rows < 20_000 else 56, 56 * len(numbers))
    n_steps = min(n_rows // 100, 32 if n_rows < 20_000 else 48)
    columns = [binned(column, n_bins) for column in (*numbers, *others)]
    bins = np.array([places for places, _ in columns], np.int16)
    edges = [edges for _, edges in columns[: len(numbers)]]
    gains = np.zeros((len(columns), 1))
    if signals is not None and bins.any():
        gains = split_gains(bins, signals, weights, n_trees)
    useful = gains[: len(numbers)] * np.array([len(e) > 2 for e in edges])[:, None]
    ramps = _ramps(edges, np.sqrt(useful).sum(axis=1), n_ramps)
    ramps += _steps(numbers, edges, useful, n_steps)
    fields = map(np.array, zip(*ramps, strict=True))
    return dict(zip(NO_DETAIL, fields, strict=False)) or NO_DETAIL, gains.sum(axis=1)


def extended(detail: dict[str, Any], low: Array, high: Array) -> dict[str, Any]:
    """The same slopes, with each column's outer ramps going on to its limits.

    A trend is then followed a little way past the training rows.
    """
    column, start, end, height = (detail[key] for key in NO_DETAIL)
    least, most = np.full((2, len(low)), [[np.inf], [-np.inf]])
    np.minimum.at(least, column, start)
    np.maximum.at(most, column, end)
    ramps, width = height == 1, end - start
    reach = _REACH * width
    first, last = ramps & (start == least[column]), ramps & (end == most[column])
    start = np.where(first, low[column].clip(start - reach, start), start)
    end = np.where(last, high[column].clip(end, end + reach), end)
    # Many ramps are lowered, so that the penalty prefers a straight trend without them.
    n_ramps = np.bincount(column, ramps, len(low))[column]
    height = height * np.sqrt(_FULL_RAMPS / np.maximum(n_ramps, _FULL_RAMPS))
    height = height * (end - start) / width
    return detail | {"start": start, "end": end, "is_step": ~ramps, "height": height}


def column_weights(gains: Array) -> Array:
    """Factors with a mean square of 1. The penalty weighs less on a larger column."""
    factors = (gains / (gains.mean() or 1) + _WEIGHT_FLOOR) ** _WEIGHT_POWER
    return factors / np.sqrt(np.mean(factors**2))


def ramp_shares(detail: dict[str, Any], numbers: Array, out: Array) -> None:
    """Write how far up each ramp the numbers are, from 0 to 1."""
    start, end = detail["start"][:, None], detail["end"][:, None]
    values = numbers.take(detail["column"], axis=0)
    values -= start
    values *= 1 / (end - start)
    values.clip(0, 1, out=out)


def _ramps(edges: list[Array], scores: Array, n_ramps: int) -> list[tuple]:
    """Ramps between quantiles, shared among the columns in proportion to `scores`."""
    if not edges:
        return []
    scores = scores + (_SCORE_FLOOR * scores.mean() or 1)
    n_edges = np.array([*map(len, edges)])
    counts = np.arange(2, n_edges.max())
    priority = scores[:, None] / counts * (counts < n_edges[:, None])
    best = np.argsort(-priority, axis=None, kind="stable")[:n_ramps]
    best = best[priority.flat[best] > 0]
    columns, extras = np.unique(best // len(counts), return_counts=True)
    ramps = []
    for column, extra in zip(columns, extras, strict=True):
        places = np.linspace(0, len(edges[column]) - 1, extra + 2)
        knots = edges[column][np.rint(places).astype(int)]
        ramps += [(column, *knots[n : n + 2], 1.0) for n in range(extra + 1)]
    return ramps


def _steps(
    numbers: Array, edges: list[Array], gains: Array, n_steps: int
) -> list[tuple]:
    best = np.argsort(-gains, axis=None, kind="stable")[:n_steps]
    best = best[gains.flat[best] > 1e-9]
    # A cut after the last bin splits nothing, and its gain is only rounding.
    last = np.array([len(each) - 1 for each in edges], np.intp)
    best = best[best % gains.shape[1] < last[best // gains.shape[1]]]
    steps = []
    for column, cut in zip(*np.unravel_index(best, gains.shape), strict=True):
        start, values = edges[column][cut], numbers[column]
        height = _STEP_HEIGHT * (gains[column, cut] / gains.flat[best].mean()) ** 0.25
        steps.append((column, start, values[values > start].min(), height))
    return steps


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
