"""A network's shape, and the forward and backward passes of a stack of them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from .._utils._typing import Array, Matrix
from ._activations import ACTIVATIONS

#: Each layer's coefficients (..., fan_in, fan_out) and intercepts (..., fan_out).
Layers = Sequence[tuple[Array, Array]]
#: Stands for no limit on a weight, where an optimiser needs a finite one.
_UNBOUNDED = 1e30


class Rows:
    """Inputs that end in a constant 1, which multiplies the intercepts."""

    n_rows: int

    def load(self) -> "Rows":
        """The rows, ready for use."""
        return self

    def project(self, block: Array, out: Array) -> None:
        """Write the sums (n_units, n_rows) of a block (n_inputs + 1, n_units)."""

    def back_project(self, deltas: Array, out: Array) -> None:
        """Write the block's gradient, given the derivative by the sums."""


class DenseRows(Rows):
    """Scaled rows, stored column by column."""

    def __init__(self, scaled: Array, dtype: type = np.float32) -> None:
        self.n_rows = len(scaled)
        self._columns: Array = np.ones((scaled.shape[1] + 1, self.n_rows), dtype)
        self._columns[:-1] = scaled.T

    def project(self, block: Array, out: Array) -> None:
        np.matmul(block.T, self._columns, out=out)

    def back_project(self, deltas: Array, out: Array) -> None:
        np.matmul(self._columns, deltas.T, out=out)


class SparseRows(Rows):
    """Stands for ``rows - offset``, which would be dense, without forming it."""

    def __init__(self, rows: Matrix, offset: Array) -> None:
        self.n_rows = rows.shape[0]
        self._rows, self._columns, self._offset = rows, rows.T, offset

    def project(self, block: Array, out: Array) -> None:
        intercept = block[-1] - self._offset @ block[:-1]
        np.add((self._rows @ block[:-1]).T, intercept[:, None], out=out)

    def back_project(self, deltas: Array, out: Array) -> None:
        out[-1] = deltas.sum(axis=1)
        np.dot(-self._offset[:, None], out[-1:], out=out[:-1])
        out[:-1] += self._columns @ deltas.T


def forward(layers: Layers, activation: str, buffers: Sequence[Array]) -> Array:
    """Carry the first layer's sums, in ``buffers[0]``, through the later `layers`.

    The buffers are left holding the hidden outputs, and the last the output sums.
    """
    apply = ACTIVATIONS[activation].apply
    for (coef, intercept), (below, above) in zip(
        layers, pairwise(buffers), strict=True
    ):
        np.matmul(coef.mT, apply(below), out=above)
        above += intercept[..., None]
    return buffers[-1]


class Network:
    """The layout of a flat weight vector.

    Each layer is a block of shape (fan_in + 1, fan_out) in C order, whose last row
    holds the intercepts. With `directions`, a sign for each input, weights within
    `bounds` give outputs that are monotonic in the inputs whose sign is not 0.
    """

    def __init__(
        self, sizes: Sequence[int], activation: str, directions: Array | None = None
    ) -> None:
        self.sizes = tuple(map(int, sizes))
        self.activation = activation
        self.directions = directions if np.any(directions) else None
        self._shapes = [(below + 1, above) for below, above in pairwise(self.sizes)]
        ends = list(accumulate((a * b for a, b in self._shapes), initial=0))
        self._slices = [slice(*pair) for pair in pairwise(ends)]
        self.n_weights = ends[-1]

    def blocks(self, weights: Array) -> list[Array]:
        """Views of each layer's block, in weights of shape (..., n_weights)."""
        lead = weights.shape[:-1]
        return [
            weights[..., part].reshape(lead + shape)
            for part, shape in zip(self._slices, self._shapes, strict=True)
        ]

    def glorot_limits(self) -> Array:
        """For each weight, the half-width of Glorot's uniform initial range."""
        factor = 2.0 if self.activation == "logistic" else 6.0
        limits = [(factor / (a + b)) ** 0.5 for a, b in pairwise(self.sizes)]
        return np.repeat(np.array(limits, np.float32), [a * b for a, b in self._shapes])

    def glorot_point(self, rng: np.random.Generator, *lead: int) -> Array:
        """Random weights within `glorot_limits`, of shape (*lead, n_weights)."""
        draws = rng.random((*lead, self.n_weights), np.float32)
        return self.glorot_limits() * (2 * draws - 1)

    def bounds(self, weight_bound: float | None = None) -> Array | None:
        """Each weight's least and greatest value, of shape (2, n_weights), if any.

        Under `directions`, hidden units take turns to rise with the constrained
        inputs, to fall with them, and to ignore them. Rising units bend the output
        upwards and falling ones downwards. Every activation is itself rising.
        """
        if weight_bound is None and self.directions is None:
            return None
        bounds = np.empty((2, self.n_weights))
        for block in self.blocks(bounds):
            limit = weight_bound / block.shape[1] if weight_bound else _UNBOUNDED
            block[0], block[1] = -limit, limit
        if self.directions is not None:
            hidden = [np.resize([1, -1, 0], size) for size in self.sizes[1:-1]]
            signs = pairwise([self.directions, *hidden, np.ones(self.sizes[-1])])
            for block, (below, above) in zip(self.blocks(bounds), signs, strict=True):
                wanted, free = np.outer(below, above), below[:, None] == 0
                block[0, :-1] *= free | (wanted < 0)
                block[1, :-1] *= free | (wanted > 0)
        return bounds

    def confined(self, weights: Array) -> Array:
        """First weights, with any that break a constraint mirrored or set to 0."""
        if (bounds := self.bounds()) is None:
            return weights
        low, high = bounds.astype(weights.dtype)
        mirrored = np.where((weights < low) | (weights > high), -weights, weights)
        return mirrored.clip(low, high)

    def coefficient_mask(self) -> Array:
        """1 for each coefficient and 0 for each intercept."""
        mask = np.ones(self.n_weights, np.float32)
        for block in self.blocks(mask):
            block[-1] = 0
        return mask

    def output_sums(
        self, blocks: list[Array], rows: Rows, buffers: list[Array]
    ) -> Array:
        """The output layer's sums, for one network or a stack of them."""
        first, sums = blocks[0], buffers[0]
        if first.ndim == 3:  # side by side, the stack's first layers are one product
            first = first.swapaxes(0, 1).reshape(first.shape[1], -1)
            sums = sums.reshape(-1, rows.n_rows)
        rows.project(first, sums)
        later = [(block[..., :-1, :], block[..., -1, :]) for block in blocks[1:]]
        return forward(later, self.activation, buffers)

    def backward(
        self,
        blocks: list[Array],
        rows: Rows,
        buffers: list[Array],
        spare: list[Array],
        out: list[Array],
    ) -> None:
        """Write the gradient of a network or of a stack to the blocks `out`.

        `buffers` are as `output_sums` left them, but with the loss's derivative in
        the last. `spare` has arrays of the same shapes.
        """
        slope = ACTIVATIONS[self.activation].slope
        deltas = buffers[-1]
        for layer in range(len(blocks) - 1, 0, -1):
            below = buffers[layer - 1]
            np.matmul(below, deltas.mT, out=out[layer][..., :-1, :])
            np.add.reduce(deltas, axis=-1, out=out[layer][..., -1, :])
            times = np.multiply if deltas.shape[-2] == 1 else np.matmul
            deltas = times(blocks[layer][..., :-1, :], deltas, out=spare[layer - 1])
            deltas *= slope(below)
        if deltas.ndim == 2:
            return rows.back_project(deltas, out[0])
        first = out[0].swapaxes(0, 1)
        wide = np.empty(first.shape, first.dtype)
        rows.back_project(deltas.reshape(-1, rows.n_rows), wide.reshape(len(wide), -1))
        first[...] = wide
