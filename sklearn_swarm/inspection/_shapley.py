"""Shapley values, from walks that turn one row into another a column at a time.

Each walk goes there and back in the same order of columns. That is exact for any sum
of effects of one or two columns, so that a few orders are enough.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import gen_batches

from .._utils._typing import Array, Matrix
from ..encoding import FIXED_SEED

#: The background rows that correct for the choice of those that walks start from.
SAMPLE_ROWS = 512
#: The cells that a model is given at once, and the steps that are held at once.
_CELLS, _STEPS = 2**22, 2**14


class Walks(NamedTuple):
    """At stop ``t``, a walk has changed the columns whose rank is below ``t``."""

    starts: Array
    ends: Array
    #: Of shape (n_walks, n_raw_columns).
    ranks: Array
    n_stops: int

    def part(self, first: int, size: int) -> "Walks":
        """Some of the walks."""
        starts, ends, ranks = (each[first : first + size] for each in self[:3])
        return Walks(starts, ends, ranks, self.n_stops)


class BlackBox(NamedTuple):
    """Any function of the rows of an array, a CSR matrix or a narwhals frame."""

    predict: Callable[[Matrix], Array]
    table: Matrix
    #: The raw column of each of the table's.
    sources: Array

    def along(self, walks: Walks) -> Array:
        """Predictions (2, n_stops, n_walks, n_outputs) on the way there and back."""
        ranks, parts = walks.ranks[:, self.sources], []
        pairs = np.array([walks.starts, walks.ends])[:, None, :, None]
        for stops in gen_batches(walks.n_stops, _CELLS // ranks.size + 1):
            changed = ranks < np.arange(walks.n_stops)[stops, None, None]
            outputs = self.predict(self._mixed(changed, pairs))
            parts.append(outputs.reshape(2, *changed.shape[:2], -1))
        return np.concatenate(parts, axis=1)

    def _mixed(self, changed: Array, pairs: Array) -> Matrix:
        """Rows that take their `changed` cells from the other row of their pair."""
        table, n_columns = self.table, len(self.sources)
        if issparse(table):
            rows = np.broadcast_to(pairs, (2, *changed.shape[:2], 1))
            own, other = table[rows.ravel()].tocoo(), table[rows[::-1].ravel()].tocoo()
            flat = changed.reshape(-1, n_columns)
            own.data[flat[own.row % len(flat), own.col]] = 0
            other.data[~flat[other.row % len(flat), other.col]] = 0
            return (own + other).tocsr()
        rows = np.where(changed, pairs[::-1], pairs).reshape(-1, n_columns)
        if isinstance(table, np.ndarray):
            return np.take_along_axis(table, rows, axis=0)
        pieces = zip(table.iter_columns(), rows.T.copy(), strict=True)
        columns = [nw.maybe_reset_index(cells[n]).to_frame() for cells, n in pieces]
        return nw.concat(columns, how="horizontal").to_native()


def shapley_values(
    along: Callable[[Walks], Array], X: Matrix, sample: Matrix, n_outputs: int
) -> Array:
    """The values (n_rows, n_columns, n_outputs) of `X`, against a background `sample`.

    `along` numbers the rows of `X` and then the sample's, which are sorted by their
    predictions. A row's values do not depend on the other rows of `X`.
    """
    (n_rows, n_columns), n_sampled = X.shape, sample.shape[0]
    # Few columns make short walks, and leave time for more of them.
    n_starts = min(max(150_000 // n_columns**3, 16), 256)
    if n_sampled < n_starts:
        n_starts = n_sampled * math.ceil(n_starts / n_sampled)
    starts = (2 * np.arange(n_starts) + 1) * n_sampled // (2 * n_starts)
    orders = np.tile(np.arange(n_columns), (n_starts, 1))
    orders = np.random.default_rng(FIXED_SEED).permuted(orders, axis=1)
    # Each start stands for the sampled rows around it, and walks to those too.
    nearest = np.arange(n_sampled * (n_sampled > n_starts)) * n_starts // n_sampled
    counts = np.bincount(nearest) if len(nearest) else np.ones(n_starts)
    which = np.r_[np.tile(np.arange(n_starts), n_rows), nearest]
    ends = np.r_[np.arange(n_rows).repeat(n_starts), n_rows + np.arange(len(nearest))]
    weights = np.where(ends < n_rows, counts[which], 1) / counts.sum()
    values = np.zeros((n_rows + 1, n_columns, n_outputs))
    for batch in gen_batches(len(ends), max(_STEPS // n_columns, 16)):
        start, end, order = starts[which[batch]], ends[batch], orders[which[batch]]
        n_steps = n_columns
        if issparse(X):  # columns that are 0 at both ends come last, and are left out
            filled = X[end[end < n_rows]], sample[end[end >= n_rows] - n_rows]
            idle = np.vstack([part.toarray() == 0 for part in filled])
            idle = np.take_along_axis(idle & (sample[start].toarray() == 0), order, 1)
            order = np.take_along_axis(order, idle.argsort(1, kind="stable"), 1)
            n_steps = max((~idle).sum(axis=1).max(), 1)
        ranks = np.empty_like(order)
        np.put_along_axis(ranks, order, np.arange(n_columns), axis=1)
        there, back = along(Walks(start + n_rows, end, ranks, n_steps + 1))
        steps = np.diff(there - back, axis=0) * weights[batch, None] / 2
        np.add.at(values, (end.clip(max=n_rows), order.T[:n_steps]), steps)
    # The sample's own values average 0, so their mean here is the starts' bias.
    return values[:-1] - values[-1]
