"""A few directions among many columns, for a search that pays for every weight."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.linalg import orth

from .._utils._typing import Array
from ..network import Rows
from ._basis import Basis, Reader, TargetScaling, whitening
from ._table import Table

#: Rounds of partial least squares, and of the search for the principal axes.
_ROUNDS = 3
#: The curvature's axes stand out less from the noise, so they take more rounds.
_CURVATURE_ROUNDS = 8
#: What is left of a unit vector at this length is float32 rounding.
_ROUNDING = 1e-4


class Covariance:
    """The weighted covariance of scaled columns, as products that never form it."""

    def __init__(
        self, chunks: Sequence[Rows], shares: Sequence[Array], n_columns: int
    ) -> None:
        self._chunks, self._shares, self.n_columns = chunks, shares, n_columns

    def times(self, vectors: Array, factors: Sequence[Array] = ()) -> Array:
        """Its product with `vectors`, of shape (n_columns, n_vectors).

        `factors` has, for each chunk, one more weight of any sign for each row.
        """
        block = np.pad(vectors.astype(np.float32), [(0, 1), (0, 0)])
        sums = [np.empty((block.shape[1], r.n_rows), np.float32) for r in self._chunks]
        for rows, out in zip(self._chunks, sums, strict=True):
            rows.project(block, out)
        for out, factor in zip(sums, factors, strict=False):
            out *= factor
        return self.with_values(sums)

    def centred(self, values: Sequence[Array]) -> list[Array]:
        """Values of shape (..., n_rows) for each chunk, less their mean."""
        mean = np.expand_dims(sum(map(np.dot, values, self._shares)), -1)
        return [part - mean.astype(np.float32) for part in values]

    def with_values(self, values: Sequence[Array]) -> Array:
        """The columns' covariance with values (n_values, n_rows) for each chunk."""
        product = np.empty((self.n_columns + 1, len(values[0])), np.float32)
        total = np.zeros(product.shape)
        parts = zip(self._chunks, self.centred(values), self._shares, strict=True)
        for rows, part, shares in parts:
            rows.back_project((part * shares).astype(np.float32), product)
            total += product
        if not np.isfinite(total).all():
            raise ValueError("The columns are too large to use with scaling=None.")
        return total[:-1]


def reduced(
    basis: Basis,
    read: Reader,
    table: Table,
    n_inputs: int,
    whiten: bool,
    earlier: Array | None,
) -> Basis:
    """`basis` with only a few directions, and any more that an `earlier` layer uses."""
    basis, parts = basis._replace(axes=None), list(table.parts())
    total = table.weights[table.index].sum()
    covariance = Covariance(
        [basis.rows(read(part)) for part in parts],
        [table.weights[part] / total for part in parts],
        len(basis.columns),
    )
    if table.targets.ndim == 1:
        classes = np.arange(table.targets.max() + 1)[:, None]
        targets = [table.targets[part] == classes for part in parts]
    else:
        table = table._replace(targets=table.targets.astype(np.float64))
        scale = TargetScaling.learn(table).scale
        targets = [scale(table.targets[part]).T for part in parts]
    axes = leading_directions(covariance, targets, n_inputs)
    if earlier is not None:
        axes = extend(axes, basis.scaled_coef(earlier))
    stretch = np.ones(axes.shape[1])
    if whiten:
        turn, stretch = whitening(axes.T @ covariance.times(axes), len(table.index))
        axes = axes @ turn
    return basis._replace(axes=axes, stretch=stretch)


def leading_directions(
    covariance: Covariance, targets: Sequence[Array], n_directions: int
) -> Array:
    """At most `n_directions` orthonormal columns, which keep what matters of the rows.

    Up to half are those of partial least squares, which hold a linear signal however
    little variance it has. An eighth are the principal Hessian directions (Li, 1992),
    which hold squares and products. The others are near the leading principal axes.
    """
    basis, known = np.empty((covariance.n_columns, 0)), 0
    block, n_linear = covariance.with_values(targets), (n_directions + 1) // 2
    basis = extend(basis, block)[:, :n_linear]
    for _ in range(_ROUNDS - 1):
        if not known < basis.shape[1] < n_linear:
            break
        block, known = covariance.times(basis[:, known:]), basis.shape[1]
        basis = extend(basis, block)[:, :n_linear]
    # A fixed start, so that a warm start on the same rows finds the same directions.
    rng = np.random.default_rng(0)
    start = rng.normal(size=(covariance.n_columns, n_directions))
    if n_curved := n_directions // 8:
        mixture = rng.normal(size=len(targets[0]))
        factors = covariance.centred([mixture @ part for part in targets])
        curvature = partial(covariance.times, factors=factors)
        axes = _leading_axes(curvature, start[:, : 2 * n_curved], _CURVATURE_ROUNDS)
        basis = extend(basis, axes[:, :n_curved])
    axes = _leading_axes(covariance.times, start, _ROUNDS)
    return extend(basis, axes[:, : n_directions - basis.shape[1]])


def _leading_axes(times: Callable[[Array], Array], axes: Array, n_rounds: int) -> Array:
    """The power method, for the matrix that `times` multiplies by."""
    for _ in range(n_rounds):
        axes = orth(times(axes), 1e-6) if axes.size else axes
    return axes


def extend(basis: Array, vectors: Array) -> Array:
    """An orthonormal `basis`, and after it what `vectors` add, the most first."""
    rest = vectors / (np.linalg.norm(vectors, axis=0).max(initial=0) or 1)
    rest -= basis @ (basis.T @ rest)
    directions, lengths, _ = np.linalg.svd(rest, full_matrices=False)
    return np.hstack([basis, directions[:, lengths > _ROUNDING]])
