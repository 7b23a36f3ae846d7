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


class Table(NamedTuple):
    """The rows `index` of `X`, with the `targets` and `weights` of all its rows."""

    X: Matrix
    targets: Array
    weights: Array
    index: Array  # type: ignore[assignment]

    @classmethod
    def of(cls, X: Matrix, targets: Array, weights: Array | None) -> "Table":
        """Every row of positive weight, with the weights scaled to a mean of 1."""
        weights = np.ones(len(targets)) if weights is None else weights / weights.max()
        index = np.flatnonzero(weights > _NEGLIGIBLE)
        return cls(X, targets, weights * (len(index) / weights.sum()), index)

    def shuffled(self, seed: int) -> "Table":
        """The same rows in an order in which any first few are a fair sample."""
        return self._replace(index=np.random.default_rng(seed).permutation(self.index))

    def split(
        self, fraction: float, stratify: bool, seen: Array
    ) -> tuple["Table", "Table"]:
        """The rows to train on, which include every class, and those held out.

        Rows that the mask `seen` marks are held out only if no others can be.
        """
        n_rows = len(self.index)
        strata = self.targets[self.index] if stratify else np.zeros(n_rows, int)
        order = np.argsort(strata, kind="stable")
        counts = np.bincount(strata)
        sizes = counts[strata[order]]
        ranks = np.arange(n_rows) - (counts.cumsum() - counts)[strata[order]]
        spare = ranks < sizes - 1
        if (fresh := spare & ~seen[self.index[order]]).any():
            spare = fresh
        turn = np.argsort((ranks[spare] + 0.5) / sizes[spare], kind="stable")
        held = order[spare][turn[: math.ceil(fraction * n_rows)]]
        if not len(held):
            raise ValueError(
                f"Too few rows (n_samples={n_rows}) to hold any out for "
                "early_stopping. Turn it off, or pass X_val and y_val."
            )
        return (
            self._replace(index=np.delete(self.index, held)),
            self._replace(index=self.index[held]),
        )

    def parts(self) -> Iterator[Array]:
        """The index in nearly equal pieces, each sorted so that it is quick to read."""
        size = CHUNK_ROWS
        if issparse(self.X):  # a sparse chunk has a cost per column, whatever its rows
            size = min(max(size, self.X.shape[1]), 16 * size)
        for part in np.array_split(self.index, math.ceil(len(self.index) / size)):
            yield np.sort(part)
