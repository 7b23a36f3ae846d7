"""Validated rows, picked by index so that `X` is never copied whole."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix

#: Rows whose activations fit in a core's cache.
CHUNK_ROWS = 2048
#: A smaller share of the largest weight could vanish in float32.
_NEGLIGIBLE = 1e-30
#: For draws that must be the same in every fit. Data that was itself generated from a
#: common seed, such as 0, would line up with that seed's draws.
FIXED_SEED = 0x5A17C0DE


def counted_rows(weights: Array) -> Array:
    """The rows whose weight is not 0, or next to it."""
    return np.flatnonzero(weights / weights.max() > _NEGLIGIBLE)


def dense_rows(X: Matrix, rows: Array | slice) -> Array:
    """Some rows of a matrix, as a float64 array that the caller must not alter."""
    part = X[rows]
    return np.asarray(part.toarray() if issparse(part) else part, np.float64)


class Table(NamedTuple):
    """The rows `index` of `X`, with the `targets` and `weights` of all its rows.

    Targets are class indices of shape (n_rows,), or else have a column per output.
    Rows to learn from also have `groups`, which are equal for copies of a row.
    """

    X: Matrix
    targets: Array
    weights: Array
    index: Array  # type: ignore[assignment]
    groups: Array | None = None
    #: Each row's fold for the levels' mean targets, if that does not go by its place.
    folds: Array | None = None
    #: Whether the groups are sets of copies, and not the user's own.
    copies: bool = True

    @classmethod
    def of(cls, X: Matrix, targets: Array, weights: Array | None) -> "Table":
        """Every row of positive weight, with the weights scaled to a mean of 1."""
        weights = np.ones(len(targets)) if weights is None else weights / weights.max()
        index = counted_rows(weights)
        return cls(X, targets, weights * (len(index) / weights.sum()), index)

    def shuffled(self, seed: int) -> "Table":
        """The same rows in an order in which any first few are a fair sample."""
        return self._replace(index=np.random.default_rng(seed).permutation(self.index))

    def in_order(self) -> "Table":
        """The same rows as they lie in `X`, which is quicker to read."""
        return self._replace(index=np.sort(self.index))

    def first(self, n_rows: int) -> "Table":
        """At most `n_rows` of the rows."""
        return self._replace(index=self.index[:n_rows])

    def subset(self, rows: Array) -> "Table":
        """Those of its rows that are among `rows`, in its own order."""
        return self._replace(index=self.index[np.isin(self.index, rows)])

    def n_effective(self) -> float:
        """How many rows of equal weight would say as much as these (Kish's formula)."""
        weights = self.weights[self.index]
        return float(weights.sum() ** 2 / (weights @ weights))

    def n_minority(self) -> float:
        """The rows outside the largest class, or as many as uneven weights leave."""
        targets = self.targets[self.index]
        common = np.bincount(targets).max() if targets.ndim == 1 else 0
        return max(min(len(targets) - common, self.n_effective()), 1)

    def labels(self) -> Array:
        """For each row of `X`, a number that it shares with its group alone."""
        return np.arange(len(self.targets)) if self.groups is None else self.groups

    def group_sizes(self) -> Array:
        """For each row of `index`, how many of those rows are in its group."""
        labels = self.labels()[self.index]
        return np.bincount(labels)[labels]

    def n_distinct(self) -> int:
        """The number of rows, without their copies."""
        labels = self.labels()[self.index] if self.copies else self.index
        return int(np.count_nonzero(np.bincount(labels)))

    def parts(self, size: int = CHUNK_ROWS) -> Iterator[Array]:
        """The index in nearly equal pieces, each sorted so that it is quick to read."""
        if issparse(self.X) and size == CHUNK_ROWS:  # a chunk has a cost per column
            size = min(max(size, self.X.shape[1]), 16 * size)
        for part in np.array_split(self.index, math.ceil(len(self.index) / size)):
            yield np.sort(part)
