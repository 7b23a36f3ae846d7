"""A network's penalised loss on a data set that is held in chunks."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ._heads import Head
from ._network import Network
from ._penalty import Penalty
from ._rows import Rows

#: `map`, or a thread pool's. Results are summed in order, so both give the same sums.
Mapper = Callable[[Callable, Sequence], Iterable]

#: Activations worked on at once: few enough to stay in a core's cache.
_CACHED_VALUES = 2**17
#: Keeps the root smooth at a perfect fit.
_ROOT_FLOOR = 1e-8


class Chunk(NamedTuple):
    """Some rows, their encoded targets and their weights, which average about 1."""

    rows: Rows
    targets: Array
    weights: Array


class _Workspace(threading.local):
    """Each thread's buffers, with the views of them made only once."""

    def __init__(self, network: Network, n_values: int, dtype: Any) -> None:
        self._sizes, self._memory = network.sizes[1:], np.empty((2, n_values), dtype)
        self.gradient = np.empty(network.n_weights, dtype)
        self.gradient_blocks = network.blocks(self.gradient)
        self._views: dict[tuple[tuple[int, ...], int, int], list[Array]] = {}

    def buffers(self, lead: tuple[int, ...], n_rows: int, bank: int = 0) -> list[Array]:
        """One array of shape (*lead, n_units, n_rows) per layer."""
        key = lead, n_rows, bank
        if key not in self._views:
            ends = np.cumsum(self._sizes) * n_rows * (lead or (1,))[0]
            self._views[key] = [
                part.reshape(*lead, -1, n_rows)
                for part in np.split(self._memory[bank], ends)[:-1]
            ]
        return self._views[key]


class Objective:
    """The weighted mean loss, plus a penalty.

    With `root`, the penalty joins the loss's root:
    ``(sqrt(2 loss) + penalty)**2 / 2``.
    An instance reuses its buffers, so it takes one call at a time.
    """

    def __init__(
        self,
        network: Network,
        head: Head,
        chunks: Sequence[Chunk],
        penalty: Penalty,
        root: bool = False,
        mapper: Mapper = map,
    ) -> None:
        self.network, self.head, self.penalty, self.root = network, head, penalty, root
        self._mapper = mapper
        self._use(chunks)
        n_values = sum(network.sizes[1:]) * max(c.rows.n_rows for c in chunks)
        self._stack = max(1, _CACHED_VALUES // max(n_values, network.n_weights))
        self._dtype = chunks[0].weights.dtype
        self._weights = np.empty(network.n_weights, self._dtype)
        self._weight_blocks = network.blocks(self._weights)
        self._work = _Workspace(network, self._stack * n_values, self._dtype)

    def samples(self, n_chunks: int) -> Iterator["Objective"]:
        """The same objective, estimated from each run of chunks in turn, for ever."""
        chunks = cycle(self.chunks)
        while True:
            sample = copy.copy(self)  # it shares the buffers
            chosen = list(islice(chunks, n_chunks))
            if n_chunks <= 4:  # few enough to hold, and used many times
                chosen = [chunk._replace(rows=chunk.rows.load()) for chunk in chosen]
            sample._use(chosen)
            yield sample

    def losses(self, weights: Array) -> Array:
        """The objective of each row of `weights`, shape (n_networks, n_weights)."""
        stacks = [
            self.network.blocks(weights[start : start + self._stack])
            for start in range(0, len(weights), self._stack)
        ]
        return self._combine(self._mean_losses(stacks), self.penalty.values(weights))[0]

    def loss_of(self, weights: Array) -> float:
        """The objective at `weights`, shape (n_weights,)."""
        of_chunk = partial(self._chunk_loss, self._blocks(weights))
        loss = sum(map(float, self._map(of_chunk, self.chunks))) * self._share
        return self._combine(loss, float(self.penalty.values(weights)))[0]

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        """The objective and its gradient at `weights`, shape (n_weights,)."""
        penalty, pull = self.penalty.value_and_gradient(weights)
        of_chunk = partial(self._chunk_gradient, self._blocks(weights))
        parts = iter(self._map(of_chunk, self.chunks))
        total, gradient = next(parts)
        for loss, part in parts:
            total += loss
            gradient += part
        cost, by_loss, by_penalty = self._combine(total, penalty)
        if self.root:
            gradient *= by_loss
            pull *= by_penalty
        gradient += pull
        return cost, gradient

    def output_sums(self, weights: Array) -> Array:
        """One network's output sums on every row, shape (n_outputs, n_rows)."""
        blocks = self._blocks(weights)
        parts = [self._sums(blocks, rows.load()).copy() for rows, _, _ in self.chunks]
        return np.concatenate(parts, axis=1)

    def row_losses(self, weights: Array) -> Array:
        """One network's unpenalised loss on each row, times the row's weight."""
        blocks = self._blocks(weights)
        parts = [
            self.head.rows(self._sums(blocks, rows.load()), targets, False)
            * row_weights
            for rows, targets, row_weights in self.chunks
        ]
        return np.concatenate(parts, dtype=np.float64)

    def _use(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = chunks
        self._share = 1 / sum(float(chunk.weights.sum()) for chunk in chunks)
        self._map = self._mapper if len(chunks) > 1 else map

    def _blocks(self, weights: Array) -> list[Array]:
        self._weights[:] = weights  # quicker than making new views
        return self._weight_blocks

    def _sums(self, blocks: list[Array], rows: Rows) -> Array:
        buffers = self._work.buffers(blocks[0].shape[:-2], rows.n_rows)
        return self.network.output_sums(blocks, rows, buffers)

    def _chunk_loss(self, blocks: list[Array], chunk: Chunk) -> Any:
        sums = self._sums(blocks, chunk.rows.load())
        return self.head.rows(sums, chunk.targets, False) @ chunk.weights

    def _chunk_gradient(self, blocks: list[Array], chunk: Chunk) -> tuple[float, Array]:
        rows, network, work = chunk.rows.load(), self.network, self._work
        buffers, spare = work.buffers((), rows.n_rows), work.buffers((), rows.n_rows, 1)
        sums = network.output_sums(blocks, rows, buffers)
        shares = chunk.weights * self._share
        loss = float(self.head.rows(sums, chunk.targets, True) @ shares)
        sums *= shares
        network.backward(blocks, rows, buffers, spare, work.gradient_blocks)
        return loss, work.gradient.copy()

    def _mean_losses(self, stacks: list[list[Array]]) -> Array:
        """The unpenalised loss of each network in `stacks`."""

        def of_chunk(chunk: Chunk) -> Array:
            chunk = Chunk(chunk.rows.load(), chunk.targets, chunk.weights)
            totals = [self._chunk_loss(blocks, chunk) for blocks in stacks]
            return np.concatenate(totals, dtype=np.float64)

        totals: Any = sum(self._map(of_chunk, self.chunks))
        return totals * self._share

    def _combine(self, loss: Any, penalty: Any) -> tuple[Any, Any, Any]:
        """The objective, and its derivatives by the loss and by the penalty."""
        if not self.root:
            return loss + penalty, 1.0, 1.0
        root = (2 * loss + _ROOT_FLOOR) ** 0.5
        return loss + penalty * (root + penalty / 2), 1 + penalty / root, root + penalty
