"""A network's shape, and its forward and backward passes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from .._utils._typing import Array, Matrix
from ._activations import ACTIVATIONS
from ._rows import Rows


def forward(
    layers: Sequence[tuple[Array, Array]], activation: str, buffers: Sequence[Array]
) -> Array:
    """Carry the first layer's sums, in ``buffers[0]``, to the output layer's.

    `layers` holds each later layer's coefficients (..., fan_in, fan_out) and
    intercepts (..., fan_out). The buffers are left holding the hidden outputs.
    """
    apply = ACTIVATIONS[activation].apply
    for (coef, intercept), (below, above) in zip(
        layers, pairwise(buffers), strict=True
    ):
        np.matmul(coef.swapaxes(-1, -2), apply(below), out=above)
        above += intercept[..., None]
    return buffers[-1]


def predict_sums(
    layers: Sequence[tuple[Array, Array]], activation: str, X: Matrix
) -> Array:
    """The output sums (n_outputs, n_rows) of (coef, intercept) layers, in float64."""
    coef, intercept = layers[0]
    first = coef.T @ X.T
    first += intercept[:, None]
    later = [np.empty((len(intercept), X.shape[0])) for _, intercept in layers[1:]]
    return forward(layers[1:], activation, [first, *later])


class Network:
    """The layout of a flat weight vector.

    Each layer is a block of shape (fan_in + 1, fan_out) in C order, whose last row
    holds the intercepts.
    """

    def __init__(self, sizes: Sequence[int], activation: str) -> None:
        self.sizes = tuple(map(int, sizes))
        self.activation = activation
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

    def fan_ins(self) -> Array:
        """For each weight, how many its unit has, the intercept among them."""
        return np.concatenate([np.full(a * b, a) for a, b in self._shapes])

    def glorot_point(self, rng: np.random.Generator) -> Array:
        """Random weights within `glorot_limits`."""
        return self.glorot_limits() * (2 * rng.random(self.n_weights, np.float32) - 1)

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
        """Write one network's gradient to the blocks `out`.

        `buffers` are as `output_sums` left them, but with the loss's derivative in
        the last. `spare` has arrays of the same shapes.
        """
        slope = ACTIVATIONS[self.activation].slope
        deltas = buffers[-1]
        for layer in range(len(blocks) - 1, 0, -1):
            below = buffers[layer - 1]
            np.dot(below, deltas.T, out=out[layer][:-1])
            np.add.reduce(deltas, axis=1, out=out[layer][-1])
            deltas = np.dot(blocks[layer][:-1], deltas, out=spare[layer - 1])
            deltas *= slope(below)
        rows.back_project(deltas, out[0])
