"""A few directions among many columns, for a search that pays for every weight."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth

from .._typing import Array
from ..network import Rows

#: Rounds of partial least squares, and of the power method for the principal axes.
_ROUNDS = 3
#: What is left of a unit vector at this length is float32 rounding.
_ROUNDING = 1e-4


class Covariance:
    """The weighted covariance of scaled columns, as products that never form it."""

    def __init__(
        self, chunks: Sequence[Rows], shares: Sequence[Array], n_columns: int
    ) -> None:
        self._chunks, self._shares, self.n_columns = chunks, shares, n_columns

    def times(self, vectors: Array) -> Array:
        """Its product with `vectors`, of shape (n_columns, n_vectors)."""
        block = np.pad(vectors.astype(np.float32), [(0, 1), (0, 0)])
        sums = [np.empty((block.shape[1], r.n_rows), np.float32) for r in self._chunks]
        for rows, out in zip(self._chunks, sums, strict=True):
            rows.project(block, out)
        return self.with_values(sums)

    def with_values(self, values: Sequence[Array]) -> Array:
        """The columns' covariance with values (n_values, n_rows) for each chunk."""
        mean = sum(map(np.dot, values, self._shares))
        product = np.empty((self.n_columns + 1, len(values[0])), np.float32)
        total = np.zeros(product.shape)
        for rows, part, shares in zip(self._chunks, values, self._shares, strict=True):
            rows.back_project(((part.T - mean).T * shares).astype(np.float32), product)
            total += product
        return total[:-1]


def leading_directions(
    covariance: Covariance, targets: Sequence[Array], n_directions: int
) -> Array:
    """At most `n_directions` orthonormal columns, which keep what matters of the rows.

    Up to half are those of partial least squares, which hold a linear signal however
    little variance it has. The others are near the leading principal axes.
    """
    linear, block = np.empty((covariance.n_columns, 0)), covariance.with_values(targets)
    for _ in range(_ROUNDS):
        known = linear.shape[1]
        linear = extend(linear, block)[:, : -(-n_directions // 2)]
        if linear.shape[1] == known:
            break
        block = covariance.times(linear[:, known:])
    # A fixed start, so that a warm start on the same rows finds the same directions.
    axes = np.random.default_rng(0).normal(size=(covariance.n_columns, n_directions))
    for _ in range(_ROUNDS):
        axes = orth(covariance.times(axes), 1e-6)
    return extend(linear, axes[:, : n_directions - linear.shape[1]])


def extend(basis: Array, vectors: Array) -> Array:
    """An orthonormal `basis`, and after it what `vectors` add, the most first."""
    rest = vectors / (np.linalg.norm(vectors, axis=0).max(initial=0) or 1)
    rest -= basis @ (basis.T @ rest)
    directions, lengths, _ = np.linalg.svd(rest, full_matrices=False)
    return np.hstack([basis, directions[:, lengths > _ROUNDING]])
