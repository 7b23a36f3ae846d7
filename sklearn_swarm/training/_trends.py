"""Keeping a trend when a stream's rows come in the order of time.

Within a batch a trend looks like an intercept, so the past would be forgotten. So the
trend is taken from the batches' means, and each batch is learnt at other times.
"""

import math
from typing import cast

import numpy as np

from .._utils._typing import Array
from ..encoding import Table, dense_rows, layout, phrases_of
from ..network import Head, Objective
from ._problem import Problem

#: A trend is that of about this many of the latest rows.
_MEMORY = 100_000
#: It takes this many rows past a number's greatest value for it to count as a time.
_LEAST_ROWS = 10
#: Time moves on if its variance over the stream is this multiple of that in a batch.
_MOVING = 4
#: In deviations from their mean: evenly spread times so far, and a quarter more.
_TIMES = -1.75, 2.6

#: For each raw column, its greatest value. For those that tell the time, sums over the
#: rows of 1, the time, its square, the output sums and their products with the time.
Trends = tuple[Array | float, dict[int, Array]]


class _Offset(Head):
    """A head whose targets are a pair: the usual ones, and what to add to the sums."""

    def __init__(self, head: Head) -> None:
        self._head, self.link, self.quadratic = head, head.link, head.quadratic

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums += targets[1]
        return self._head.rows(sums, targets[0], derivative)


def offset_objective(
    problem: Problem, table: Table, size: int, offsets: Array | None
) -> Objective:
    """The problem's objective, with any `offsets` added to the output sums."""
    objective = problem.objective(table, size)
    if offsets is not None:
        pairs = zip(objective.chunks, table.parts(size), strict=True)
        objective.chunks = [
            c._replace(targets=cast(Array, (c.targets, offsets[:, part])))
            for c, part in pairs
        ]
        objective.head = _Offset(objective.head)
    return objective


def redated(
    problem: Problem,
    table: Table,
    outputs: Array,
    trends: Trends,
    rng: np.random.Generator,
) -> tuple[Table, Array | None, Trends]:
    """`table` at other times if time moves on, offsets to undo that, and `trends`.

    The trend is that of the batches' mean `outputs`, which suits any loss.
    """
    schema, head, rows = (
        problem.encoder.state["schema"],
        problem.design.head,
        table.index,
    )
    if problem.encoder.passes or phrases_of(table.X):
        return table, None, trends
    # A classifier's sums spread out as it learns, which is no trend.
    spread = 1 + head.classifies * outputs.std(axis=1).mean()
    level = problem.targets.fold(np.zeros(1), outputs.mean(axis=1))[1] / spread
    if head.link == "identity" and head.levels is None:
        level = table.targets[rows].mean(axis=0)  # which does not lag
    X, latest, sums = (
        dense_rows(table.X, slice(None)).copy(),
        trends[0],
        dict(trends[1]),
    )
    kinds = np.array([entry["kind"] for entry in schema])
    firsts = layout(schema)[0].searchsorted(np.arange(len(schema)))
    low, high = (end.reduce(X[rows][:, firsts]) for end in (np.fmin, np.fmax))
    ahead = (low >= latest) & (high > latest) & (len(rows) >= _LEAST_ROWS)
    trends = np.fmax(latest, high), sums
    clocks = (kinds == "date") & ~np.isnan(low), (kinds == "number") & ahead
    for n in np.nonzero(clocks)[1].tolist():
        t = X[:, firsts[n]]
        now, within = np.nanmean(t[rows]), np.nanvar(t[rows])
        own = np.array(np.broadcast_arrays(1, now, now**2 + within, level, now * level))
        sums[n] = math.exp(-len(rows) / _MEMORY) * sums.get(n, 0) + len(rows) * own
        mean, square, middle, product = sums[n][1:] / sums[n][0]
        variance, rounding = (square - mean**2)[0], 1e-13 * square[0]
        if variance > _MOVING * within + rounding:
            times = mean[0] + variance**0.5 * rng.uniform(*_TIMES, len(t))
            t += (shifts := np.nan_to_num(times - t))
            slopes = (product - mean * middle) / variance
            slopes = spread * problem.targets.unfold(slopes, 0 * level)[0]
            return table._replace(X=X), -np.outer(slopes, shifts).astype("f4"), trends
    return table, None, trends
