"""A network's penalised loss on a data set that is held in chunks."""

import copy
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ._heads import Head
from ._network import Network, Rows

#: `map`, or a thread pool's. Results are summed in order, so both give the same sums.
Mapper = Callable[[Callable, Sequence], Iterable]
#: Activations worked on at once: few enough to stay in a core's cache.
_CACHED_VALUES = 2**17
#: Keeps the root smooth at a perfect fit.
_ROOT_FLOOR = 1e-8
#: Rounds off the group lasso's corner at 0.
_SMOOTHING = 1e-3


class LazyRows(Rows):
    """Rows that are made anew for each use, to save memory."""

    def __init__(self, make: Callable[[], Rows], n_rows: int) -> None:
        self._make, self.n_rows = make, n_rows

    def load(self) -> Rows:
        return self._make()


class Chunk(NamedTuple):
    """Some rows, their encoded targets and their weights, which average about 1."""

    rows: Rows
    targets: Array
    weights: Array


@dataclass(frozen=True)
class Penalty:
    """``sum(ridge * (weights - centre)**2) / 2``, plus `lasso` times columns' norms.

    A column's coefficients are a row of ``axes @ coefs``, for the first layer's. With
    `root`, it joins the root of the loss: ``(sqrt(2 loss) + penalty)**2 / 2``.
    """

    network: Network
    ridge: Array
    lasso: float = 0.0
    axes: Array | None = None
    centre: Array | None = None
    root: bool = False

    def values(self, weights: Array) -> Array:
        """The penalty on one vector, or on each of a stack."""
        gaps = weights if self.centre is None else weights - self.centre
        values = 0.5 * (np.square(gaps) @ self.ridge)
        if self.lasso:
            values += self.lasso * self._columns(weights)[1].sum(axis=-1)
        return values

    def value_and_gradient(self, weights: Array) -> tuple[float, Array]:
        """The penalty on one vector, and its gradient."""
        gaps = weights if self.centre is None else weights - self.centre
        gradient = self.ridge * gaps
        value = 0.5 * float(gradient @ gaps)
        if self.lasso:
            coefs, norms = self._columns(weights)
            value += self.lasso * float(norms.sum())
            pull = coefs * (self.lasso / norms)[:, None]
            first = self._first_coefs(gradient)
            first += pull if self.axes is None else self.axes.T @ pull
        return value, gradient

    def join(self, loss: Any, value: Any) -> tuple[Any, Any, Any]:
        """The objective, and its derivatives by the loss and by the penalty."""
        if not self.root:
            return loss + value, 1.0, 1.0
        root = (2 * loss + _ROOT_FLOOR) ** 0.5
        return loss + value * (root + value / 2), 1 + value / root, root + value

    def _first_coefs(self, weights: Array) -> Array:
        shape = self.network.sizes[:2]
        return weights[..., : shape[0] * shape[1]].reshape(weights.shape[:-1] + shape)

    def _columns(self, weights: Array) -> tuple[Array, Array]:
        coefs = self._first_coefs(weights)
        if self.axes is not None:
            coefs = self.axes @ coefs
        return coefs, np.sqrt(np.vecdot(coefs, coefs) + _SMOOTHING)


class _Workspace(threading.local):
    """Each thread's buffers, made once for each size of stack and of chunk."""

    def __init__(self, network: Network, dtype: Any) -> None:
        self._sizes, self._dtype = network.sizes[1:], dtype
        self._made: dict[tuple[tuple[int, ...], int, int], list[Array]] = {}

    def buffers(self, lead: tuple[int, ...], n_rows: int, bank: int = 0) -> list[Array]:
        """One array of shape (*lead, n_units, n_rows) per layer."""
        if (key := (lead, n_rows, bank)) not in self._made:
            shapes = ((*lead, size, n_rows) for size in self._sizes)
            self._made[key] = [np.empty(shape, self._dtype) for shape in shapes]
        return self._made[key]


class Objective:
    """The weighted mean loss, plus a `penalty` that is given for a strength of 1.

    It has no penalty until `penalised` sets the strengths. An instance and its copies
    reuse their buffers, so they take one call at a time.
    """

    def __init__(
        self,
        head: Head,
        chunks: Sequence[Chunk],
        penalty: Penalty,
        mapper: Mapper = map,
    ) -> None:
        self.network, self.head, self.chunks = penalty.network, head, chunks
        self._unit = penalty
        self.penalty = replace(penalty, ridge=0 * penalty.ridge, lasso=0.0, root=False)
        self.n_rows = sum(chunk.rows.n_rows for chunk in chunks)
        self._share = 1 / sum(float(chunk.weights.sum()) for chunk in chunks)
        self._mapper = mapper
        n_values = sum(self.network.sizes[1:]) * chunks[0].rows.n_rows
        self._stack = max(1, _CACHED_VALUES // max(n_values, self.network.n_weights))
        self._work = _Workspace(self.network, chunks[0].weights.dtype)

    def penalised(self, alpha: float, input_alpha: float) -> "Objective":
        """The same, with a ridge and a group lasso that the number of rows divides."""
        other, unit = copy.copy(self), self._unit
        ridge = unit.ridge * float(alpha / self.n_rows)
        lasso = unit.lasso * float(input_alpha / self.n_rows)
        other.penalty = replace(unit, ridge=ridge, lasso=lasso)
        return other

    def losses(self, weights: Array) -> Array:
        """The objective of each row of `weights`, shape (n_networks, n_weights)."""
        stacks = self._stacks(weights)

        def of_chunk(chunk: Chunk) -> Array:
            totals = [part @ chunk.weights for part in self._losses(stacks, chunk)]
            return np.concatenate(totals, dtype=np.float64)

        total: Any = sum(self._map(of_chunk, self.chunks))
        return self.penalty.join(total * self._share, self.penalty.values(weights))[0]

    def loss_of(self, weights: Array) -> float:
        """The objective at a vector, or at the mean of a stack's output sums."""
        stack = np.atleast_2d(weights)

        def of_chunk(chunk: Chunk) -> float:
            sums = self.output_sums(stack, chunk).mean(axis=0)
            return float(self.head.rows(sums, chunk.targets, False) @ chunk.weights)

        loss = sum(self._map(of_chunk, self.chunks)) * self._share
        return self.penalty.join(loss, float(self.penalty.values(stack).mean()))[0]

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        """The objective and its gradient at `weights`, shape (n_weights,)."""
        penalty, pull = self.penalty.value_and_gradient(weights)
        loss, gradient = self.gradients(weights, self.chunks)
        cost, by_loss, by_penalty = self.penalty.join(float(loss), penalty)
        if self.penalty.root:
            gradient *= by_loss
            pull *= by_penalty
        gradient += pull
        return cost, gradient

    def gradients(self, weights: Array, chunks: Sequence[Chunk]) -> tuple[Array, Array]:
        """What `chunks` add to the plain loss and its gradient, for each of a stack."""
        of_chunk = partial(self._gradients, self.network.blocks(weights), weights.shape)
        parts = iter(self._map(of_chunk, chunks))
        total, gradient = next(parts)
        for loss, part in parts:
            total += loss
            gradient += part
        return total, gradient

    def share_of(self, chunks: Sequence[Chunk]) -> float:
        """Their share of the rows' weight."""
        return sum(float(chunk.weights.sum()) for chunk in chunks) * self._share

    def output_sums(self, weights: Array, chunk: Chunk) -> Array:
        """A stack's sums (n_networks, n_outputs, n_rows), in a reused buffer."""
        return self._sums(self.network.blocks(weights), chunk.rows.load())

    def row_losses(self, weights: Array) -> Array:
        """Each network's plain loss on each row, times the row's weight."""
        stacks = self._stacks(weights)
        parts = [np.vstack([*self._losses(stacks, c)]) * c.weights for c in self.chunks]
        return np.hstack(parts, dtype=np.float64)

    def _map(self, function: Callable, chunks: Sequence[Chunk]) -> Iterable:
        return (self._mapper if len(chunks) > 1 else map)(function, chunks)

    def _stacks(self, weights: Array) -> list[list[Array]]:
        starts = range(0, len(weights), self._stack)
        return [self.network.blocks(weights[n : n + self._stack]) for n in starts]

    def _sums(self, blocks: list[Array], rows: Rows) -> Array:
        buffers = self._work.buffers(blocks[0].shape[:-2], rows.n_rows)
        return self.network.output_sums(blocks, rows, buffers)

    def _losses(self, stacks: list[list[Array]], chunk: Chunk) -> Iterable[Array]:
        rows = chunk.rows.load()
        for blocks in stacks:
            yield self.head.rows(self._sums(blocks, rows), chunk.targets, False)

    def _gradients(
        self, blocks: list[Array], shape: tuple[int, ...], chunk: Chunk
    ) -> tuple[Array, Array]:
        rows, network = chunk.rows.load(), self.network
        buffers, spare = (
            self._work.buffers(shape[:-1], rows.n_rows, n) for n in (0, 1)
        )
        sums = network.output_sums(blocks, rows, buffers)
        shares = chunk.weights * self._share
        losses = self.head.rows(sums, chunk.targets, True) @ shares
        sums *= shares
        gradient = np.empty(shape, sums.dtype)
        network.backward(blocks, rows, buffers, spare, network.blocks(gradient))
        return losses.astype(np.float64), gradient
