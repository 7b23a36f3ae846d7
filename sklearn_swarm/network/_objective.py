"""A network's penalised loss on a data set that is held in chunks."""

import copy
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ._losses import Loss
from ._network import Network
from ._penalty import Penalty
from ._rows import Rows

#: Activations worked on at once: few enough to stay in a core's cache.
_CACHED_VALUES = 2**17
#: Keeps the root smooth at a perfect fit.
_ROOT_FLOOR = 1e-8


class Chunk(NamedTuple):
    """Some rows, their encoded targets and their weights, which average about 1."""

    rows: Rows
    targets: Array
    weights: Array


class Objective:
    """The weighted mean loss, plus a penalty.

    With `root`, the penalty joins the loss's root:
    ``(sqrt(2 loss) + penalty)**2 / 2``.
    An instance reuses its buffers, so it belongs to one thread.
    """

    def __init__(
        self,
        network: Network,
        loss: Loss,
        chunks: Sequence[Chunk],
        penalty: Penalty,
        root: bool = False,
    ) -> None:
        self.network, self.loss, self.penalty, self.root = network, loss, penalty, root
        self._use(chunks)
        self._dtype = chunks[0].weights.dtype
        self._values = sum(network.sizes[1:]) * max(c.rows.n_rows for c in chunks)
        self._stack = max(1, _CACHED_VALUES // max(self._values, network.n_weights))
        self._memory = np.empty((2, self._stack * self._values), self._dtype)
        # One network's weights and one chunk's gradient, with views made only once.
        self._weights, self._part = np.empty((2, network.n_weights), self._dtype)
        self._blocks = network.blocks(self._weights)
        self._part_blocks = network.blocks(self._part)
        self._views: dict[tuple[tuple[int, ...], int, int], list[Array]] = {}

    def samples(self, n_chunks: int) -> Iterator["Objective"]:
        """The same objective, estimated from each run of chunks in turn, for ever."""
        chunks = cycle(self.chunks)
        while True:
            sample = copy.copy(self)  # it shares the buffers
            sample._use(list(islice(chunks, n_chunks)))
            yield sample

    def losses(self, weights: Array) -> Array:
        """The objective of each row of `weights`, shape (n_networks, n_weights)."""
        totals = np.empty(len(weights))
        for start in range(0, len(weights), self._stack):
            part = slice(start, start + self._stack)
            totals[part] = self._mean_loss(self.network.blocks(weights[part]))
        return self._combine(totals, self.penalty.values(weights))[0]

    def loss_of(self, weights: Array) -> float:
        """The objective at `weights`, shape (n_weights,)."""
        self._weights[:] = weights
        loss, penalty = self._mean_loss(self._blocks), self.penalty.values(weights)
        return self._combine(float(loss), float(penalty))[0]

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        """The objective and its gradient at `weights`, shape (n_weights,)."""
        network = self.network
        total, gradient = 0.0, np.zeros(len(weights), weights.dtype)
        self._weights[:], blocks = weights, self._blocks
        for rows, targets, row_weights in self.chunks:
            buffers = self._buffers((), rows.n_rows)
            sums = network.output_sums(blocks, rows, buffers)
            shares = row_weights * self._share
            total += float(self.loss.rows(sums, targets, True) @ shares)
            sums *= shares
            spare = self._buffers((), rows.n_rows, 1)
            network.backward(blocks, rows, buffers, spare, self._part_blocks)
            gradient += self._part
        penalty, pull = self.penalty.value_and_gradient(weights)
        cost, by_loss, by_penalty = self._combine(total, penalty)
        if self.root:
            gradient *= by_loss
            pull *= by_penalty
        gradient += pull
        return cost, gradient

    def output_sums(self, weights: Array) -> Array:
        """One network's output sums on every row, shape (n_outputs, n_rows)."""
        blocks = self.network.blocks(weights)
        parts = [
            self.network.output_sums(
                blocks, rows, self._buffers((), rows.n_rows)
            ).copy()
            for rows, _, _ in self.chunks
        ]
        return np.concatenate(parts, axis=1)

    def _use(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = chunks
        self._share = 1 / sum(float(chunk.weights.sum()) for chunk in chunks)

    def _mean_loss(self, blocks: list[Array]) -> Any:
        """The unpenalised loss of one network, or of each of a stack."""
        total: Any = np.float64(0)
        for rows, targets, row_weights in self.chunks:
            buffers = self._buffers(blocks[0].shape[:-2], rows.n_rows)
            sums = self.network.output_sums(blocks, rows, buffers)
            total = total + self.loss.rows(sums, targets, False) @ row_weights
        return total * self._share

    def _combine(self, loss: Any, penalty: Any) -> tuple[Any, Any, Any]:
        """The objective, and its derivatives by the loss and by the penalty."""
        if not self.root:
            return loss + penalty, 1.0, 1.0
        root = (2 * loss + _ROOT_FLOOR) ** 0.5
        return loss + penalty * (root + penalty / 2), 1 + penalty / root, root + penalty

    def _buffers(
        self, lead: tuple[int, ...], n_rows: int, bank: int = 0
    ) -> list[Array]:
        """One array of shape (*lead, n_units, n_rows) per layer."""
        key = lead, n_rows, bank
        if key not in self._views:
            ends = np.cumsum(self.network.sizes[1:]) * n_rows * (lead or (1,))[0]
            self._views[key] = [
                part.reshape(*lead, -1, n_rows)
                for part in np.split(self._memory[bank], ends)[:-1]
            ]
        return self._views[key]
