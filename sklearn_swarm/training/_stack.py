"""h-ACO_R on batches of rows, with an archive of whole networks that train as a stack.

Every member takes the paper's step on every batch. Between steps its own penalties
shrink its weights. What is judged and kept is a running mean of each member's weights.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array
from ..encoding import Table
from ..network import Chunk, Objective
from ..optimize._equations import cumulative_odds, mean_distance
from ._run import Limits, State, Step, Steps, Validation, train
from ._search import LEAST_ROWS, Schedule, Search

#: A typical sigma at ``xi=1``.
_SIGMA = 0.0086
#: The penalties act, and the running mean is updated, after this many steps.
_PERIOD = 4
#: Each update of the running mean gives the latest weights this share.
_MEAN_RATE = 0.12
#: The step grows over this many, while the mean gradient forms.
_WARM_UP = 20
#: The share of the steps that come before the held-out rows are released.
_TUNING_SHARE = 0.6
#: For each unit of the step's length, the decay and the group lasso at penalties of 1.
_SHRINKAGE = np.array([0.665, 0.2])
#: The least and the greatest of the members' first `alpha` and `input_alpha`.
_FIRST_PENALTIES = np.array([[0.15, 3.5], [85, 48]])
#: A table of so many rows gets so many steps, on batches of so many rows.
_ROWS, _STEPS, _BATCH = 8000, 620, 256
#: Fewer labels than this are soon learnt, by one small layer.
_FEW_LABELS = 1000
#: A batch of more rows is two chunks, so that two threads can share it.
_CHUNK_ROWS = 512
#: The least `alpha` that draws weights to where a warm start set out from.
_ANCHORED = 300
#: With more inputs than this share of the rows, the lasso also joins the gradient.
_WIDE = 0.1


@dataclass(frozen=True)
class Stack(Search):
    """The search of the default h-ACO_R networks, which describe these settings."""

    archive_size: int = 6
    n_ants: int = 2
    q: float = 0.3
    xi: float = 0.7
    momentum: float = 0.9
    sigma_sharing: float = 0.6
    batch_size: int | str = "auto"
    orthogonalize: bool = True
    init_scale: float = 1.0
    weight_bound: float | None = None
    #: Whether the result is the best member alone, and not all of them.
    keeps_one: bool = False
    #: Whether `input_alpha` is the user's own, and so joins the gradient in full.
    full_lasso: bool = False
    #: A factor on the planned number of steps.
    length: float = 1.0

    @property
    def n_vectors(self) -> int:  # type: ignore[override]
        """About how many weight vectors the search holds at once."""
        return 12 * int(self.archive_size)

    @property
    def n_members(self) -> int:
        """How many networks a run on all the rows trains."""
        return int(self.archive_size)

    def chunk_rows(self, table: Table) -> int:
        """A batch, or half of a large one."""
        batch = self.batch(len(table.index))
        if issparse(table.X) and isinstance(self.batch_size, str):
            # A step has a cost per column, beside which more rows cost little.
            roomy = min(table.X.shape[1], len(table.index) // 2, _CHUNK_ROWS)
            batch = max(batch, roomy)
        return batch if batch <= _CHUNK_ROWS else math.ceil(batch / 2)

    def batch(self, n_rows: int) -> int:
        """The rows that a step learns from."""
        if not isinstance(self.batch_size, str):
            return int(self.batch_size)
        return round(min(max(n_rows / 16, 64), _BATCH * max(n_rows / _ROWS, 1) ** 0.3))

    def hidden_layers(
        self, n_rows: int, n_inputs: int, n_outputs: int, classifies: bool
    ) -> list[int]:
        """Wide input leaves room for fewer units, and many outputs need more."""
        affordable = max(8, max(10_000, 8 * n_rows) // (n_inputs + 1))
        last = min(max(16, n_outputs), 64)
        if classifies and n_rows < _FEW_LABELS:
            return [min(last, affordable)]
        return [min(32, affordable), last]

    def tolerance(self, n_rows: int, classifies: bool) -> float:
        """The length of a run is planned, so no plateau ends it."""
        return -math.inf

    def schedule(self, table: Table, n_outputs: int, classifies: bool) -> Schedule:
        """Strong penalties look bad early, so the first round is the longest."""
        size, n_rows = self.n_members, len(table.index)
        low, high = _FIRST_PENALTIES * min(_ROWS / n_rows, 1)
        if not classifies and n_rows < 2000:  # small sets of numbers are often clean
            low /= 10
        penalties = np.geomspace(low, high, size)
        penalties[:, 1] *= min(n_rows / 1000, 1) ** 0.5
        # In the order of the golden ratio's multiples, the two are unrelated.
        penalties[:, 1] = penalties[np.argsort(np.arange(size) * 0.618 % 1), 1]
        total = _TUNING_SHARE * self._n_generations(
            n_rows, table.X.shape[1], classifies
        )
        rounds = [math.ceil(total * share) for share in (0.5, *[0.1] * 5)]
        further = [math.ceil(total * 0.3)] * 6
        return Schedule(
            penalties, rounds, further, n_rows, self.n_ants, self.q, self.xi
        )

    def members(self, state: State, objective: Objective) -> "Members":
        """The networks of `state`, ready to step."""
        return Members(self, state, objective)

    def advance(
        self, state: State, objective: Objective, limits: Limits, due: Sequence[int]
    ) -> None:
        """Every member trains on, at the full length of step."""
        members = self.members(state, objective)
        for _ in range(limits.max_iter):
            members.advance(1.0)
            if time.perf_counter() > limits.deadline:
                break
        state.weights, state.memory = members.mean, members.memory(members.mean)

    def run(
        self,
        state: State,
        objective: Objective,
        limits: Limits,
        validation: Validation | None = None,
        callbacks: Sequence[Callable[[Step], Any]] = (),
    ) -> str | None:
        share = 1 if state.weights is None else 1 - _TUNING_SHARE
        n_generations = self._n_generations(
            objective.n_rows, objective.network.sizes[0], objective.head.classifies
        )
        planned = math.ceil(share * state.patience * n_generations)
        length = min(planned if limits.n_iter_no_change else math.inf, limits.max_iter)
        if validation and validation.decides:
            limits = limits._replace(tol=max(limits.tol, 0))
        steps = self._steps(
            state, objective, int(length), n_generations, limits.seconds_left()
        )
        limit = train(state, steps, limits, float, validation, callbacks)
        if state.weights is not None:
            state.loss = objective.loss_of(state.weights)
        return None if limit == "max_iter" and planned <= limits.max_iter else limit

    def _steps(
        self,
        state: State,
        objective: Objective,
        length: int,
        whole: float,
        seconds: float,
    ) -> Steps:
        """So many generations, with a step that shrinks as they or the time run out."""
        start, best = time.perf_counter(), Step(np.empty(0), math.inf)
        if state.warm and state.weights is not None:
            best = Step(state.weights, objective.loss_of(state.weights))
            state.loss = best.loss
        before, members = best, self.members(state, objective)
        # Short warm starts follow one schedule, and then take steps of a middle length.
        done = members.n_generations if state.warm else 0
        done = min(done if done < whole else 0.65 * whole, whole - length)
        done, total = (done, whole) if done > 0 else (0, length)
        settling = 1 - _TUNING_SHARE if state.weights is None or done else 1
        least = last_share(state.penalties)
        try:
            for n in range(1, length + 1):
                late = (time.perf_counter() - start) / seconds
                left = 1 - max((done + n - 1) / total, late)
                members.advance(min(max(left / settling, least), 1))
                weights, loss = members.kept(), float(members.losses.mean())
                if n == length:
                    loss = objective.loss_of(weights)
                    if loss > before.loss:
                        weights = before.weights
                watched = loss if members.n_steps > _WARM_UP else None
                best = Step(weights, min(loss, best.loss), watched, members.ranked)
                yield best
        finally:
            state.memory = members.memory(best.weights)

    def _n_generations(self, n_rows: int, n_inputs: int, classifies: bool) -> float:
        """More rows need more steps, but fewer passes. A handful are to be fitted."""
        n_steps = max(_STEPS * (n_rows / _ROWS) ** 0.45, 220)
        if classifies and LEAST_ROWS <= n_rows < _FEW_LABELS:
            n_steps = max(n_rows / 5, 70)
        n_steps *= (
            min(1500 / max(n_inputs, 1), 1) ** 0.4
        )  # each is dear on very wide input
        return self.length * n_steps / (_PERIOD * _n_periods(n_rows))


def last_share(penalties: Array) -> float:
    """The share of the full step that ends a fit. A weak penalty suits a close fit."""
    return float(np.clip(0.2 * penalties[:, 0].mean() ** 0.5, 0.02, 0.3))


def _n_periods(n_rows: int) -> int:
    """A generation is longer on many rows, so that judging each costs little."""
    return math.ceil((n_rows / 10_000) ** 0.7)


def _inverse_root(grams: Array) -> Array:
    """A damped multiple of each matrix to the power of -1/2.

    It takes three Newton-Schulz steps with the coefficients of Muon (Jordan et al.,
    2024), which is several times as fast as an eigendecomposition.
    """
    grams = grams / (np.einsum("mii->m", grams)[:, None, None] + 1e-30)
    product = diagonal = 3.4445 * np.eye(grams.shape[1], dtype=np.float32)
    for step in range(3):
        factor = 2.0315 * (grams @ grams) - 4.775 * grams + diagonal
        product = product @ factor if step else factor
        grams = factor @ grams @ factor if step < 2 else grams
    return product


class Members:
    """The networks of a stack in training. Arrays have shape (n_members, n_weights)."""

    def __init__(self, stack: Stack, state: State, objective: Objective) -> None:
        self._stack, self._state, self._objective = stack, state, objective
        network, rng = objective.network, state.rng
        if state.weights is None:
            state.memory, mean = None, network.glorot_point(rng, len(state.penalties))
            mean *= network.coefficient_mask() * stack.init_scale
            last = network.blocks(mean)[-1]
            last[:, :-1] /= 2
            first = network.blocks(mean)[0][:, -1]
            first[:] = rng.normal(
                0, 0.3, first.shape
            )  # so that units bend in many places
            last[:, -1] = state.baseline
            self.mean = network.confined(mean)
        else:
            self.mean = state.weights.astype(np.float32)
        fits = state.memory and state.memory[0].shape == self.mean.shape
        zeros = np.zeros_like(self.mean)
        start = 0 if state.weights is None else _WARM_UP
        lead, trend, n_steps = state.memory if fits else (zeros, zeros, start)
        #: The weights that step, and the running mean of their gradients.
        self._weights, self._trend = self.mean + lead, trend.copy()
        self._sides, self._moves = zeros.copy(), zeros.copy()
        self._trend_blocks, self._side_blocks = map(
            network.blocks, (self._trend, self._sides)
        )
        self._whiteners: list[Array] = []
        self.n_steps, self.losses = int(n_steps), np.zeros(len(self.mean))
        bounds = network.bounds(stack.weight_bound)
        self._bounds = None if bounds is None else bounds.astype(np.float32)
        self._coefficients = network.coefficient_mask()
        # Drawing normal numbers takes longer than a step, so each step reads its own
        # window of one long draw.
        self._noise = abs(rng.standard_normal(self.mean.size + 4096, np.float32))
        width = network.sizes[0] / objective.n_rows
        self._pull: Any = None
        pull = 1 if stack.full_lasso else min(width / 2, 0.7) * (width > _WIDE)
        if pull and state.penalties[:, 1].any() and objective.penalty.centre is None:
            self._pull = state.penalties[:, 1] * pull / objective.n_rows
        # A layer of few inputs needs larger weights, and a short run must reach them.
        few = objective.head.classifies and objective.n_rows < _FEW_LABELS
        fan_ins = np.array(network.sizes[:-1]) + 1
        self._scales = np.sqrt((400 if few else 32) / fan_ins).clip(1, 10).tolist()
        self._odds = cumulative_odds(len(self.mean), stack.q)
        size = 1 if stack.batch(objective.n_rows) <= _CHUNK_ROWS else 2
        self._sigma, self._batches = (
            self._spread(),
            _batches(objective.chunks, size, rng),
        )

    def advance(self, share: float) -> None:
        """Run one generation, with steps of that `share` of the full length."""
        totals, weight = np.zeros(len(self.mean)), 0.0
        for _ in range(_n_periods(self._objective.n_rows)):
            warmth = min((self.n_steps + _PERIOD) / _WARM_UP, 1)
            length = _SIGMA * self._stack.xi * share * warmth
            for batch in islice(self._batches, _PERIOD):
                totals += self._step(batch, length)
                weight += self._objective.share_of(batch)
            self._shrink(_PERIOD * length)
            rate = max(_MEAN_RATE, _PERIOD / self.n_steps)
            self.mean = self.mean + np.float32(rate) * (self._weights - self.mean)
            if self.n_steps % (4 * _PERIOD) == 0:
                self._sigma = self._spread()
        rate = 0.3 if self.losses.any() else 1
        self.losses += rate * (totals / weight - self.losses)
        self._state.n_evals += len(self.mean)

    @property
    def n_generations(self) -> float:
        """How many have been run, in this run and in those that it goes on from."""
        return self.n_steps / (_PERIOD * _n_periods(self._objective.n_rows))

    def kept(self) -> Array:
        """The members that make the model."""
        return self.mean[[self.losses.argmin()]] if self._stack.keeps_one else self.mean

    def ranked(self) -> tuple[Array, Array]:
        """The members and their recent losses, from best to worst."""
        order = self.losses.argsort()
        return self.mean[order], self.losses[order]

    def memory(self, kept: Array) -> tuple[Array, Array, int]:
        """What a later run needs beside the weights that were `kept`."""
        return (
            self._weights - (kept if kept.shape == self.mean.shape else self.mean),
            self._trend,
            self.n_steps,
        )

    def _spread(self) -> Array:
        """Each weight's relative sigma, from the members' distances to a guide."""
        sigma, sharing = np.ones_like(self.mean[0]), self._stack.sigma_sharing
        if len(self.mean) > 1:
            rank = self._odds.searchsorted(self._state.rng.random())  # eq. 10-12
            guide = self._weights[self.losses.argsort()[rank]]
            sigma = mean_distance(self._weights, guide) + 1e-20  # eq. 14
        blocks = self._objective.network.blocks(sigma)
        for block, scale in zip(blocks, self._scales, strict=True):
            block[:] = scale * (sharing + (1 - sharing) / block.mean() * block)
        return sigma

    def _step(self, batch: list[Chunk], length: float) -> Array:
        """Move every member on a batch, and give their losses before the move."""
        losses, gradients = self._objective.gradients(self._weights, batch)
        if self._pull is not None:
            self._add_lasso(gradients, losses, self._objective.share_of(batch))
        self._trend *= self._stack.momentum
        self._trend += gradients
        self._weights -= self._uphill(length)
        self.n_steps += 1
        if self._bounds is not None:
            self._weights.clip(*self._bounds, out=self._weights)
        return losses

    def _uphill(self, length: float) -> Array:
        """The opposite of h-ACO_R's step, sign(G) |N(0, sigma)| (eq. 20, 21)."""
        slopes = self._trend  # -G, averaged over the last batches
        if self._bounds is not None:  # a weight that is held at a bound has no say
            above, below = (
                self._weights > self._bounds[0],
                self._weights < self._bounds[1],
            )
            slopes = slopes * np.where(slopes > 0, above, below)
        if self._stack.orthogonalize:
            slopes = self._orthogonalised(slopes)
        start = self._state.rng.integers(4096)
        draws = self._noise[start : start + slopes.size].reshape(slopes.shape)
        moves = np.copysign(draws, slopes, out=self._moves)
        moves *= self._sigma * length
        return moves

    def _add_lasso(self, gradients: Array, losses: Array, share: float) -> None:
        """Add the group lasso's slope, for a batch that is that `share` of the rows.

        Among many columns and few rows, noise too has a gradient of steady sign. Only
        its size tells it from signal, so the penalty must act before the sign is taken.
        """
        blocks, pull = self._objective.network.blocks, self._pull * share
        if self._objective.head.quadratic:  # the penalty follows the noise
            pull = pull * np.sqrt(2 * losses / share)
        columns = blocks(self._weights)[0][:, :-1]
        pull = pull[:, None] / np.sqrt(np.vecdot(columns, columns) + 1e-3)
        blocks(gradients)[0][:, :-1] += columns * pull.astype(np.float32)[:, :, None]

    def _orthogonalised(self, slopes: Array) -> Array:
        """`slopes` with each hidden layer's singular values evened out.

        The matrices that do so change slowly, and are found again at every other step.
        """
        blocks = self._objective.network.blocks
        *hidden, last = self._trend_blocks if slopes is self._trend else blocks(slopes)
        if self.n_steps % 2 == 0 or not self._whiteners:
            self._whiteners = [_inverse_root(block.mT @ block) for block in hidden]
        for block, whitener, out in zip(
            hidden, self._whiteners, self._side_blocks, strict=False
        ):
            np.matmul(block, whitener, out=out)
        self._side_blocks[-1][:] = last
        return self._sides

    def _shrink(self, length: float) -> None:
        """Apply each member's weight decay and group lasso."""
        weights, objective = self._weights, self._objective
        penalties, centre = self._state.penalties, objective.penalty.centre
        if centre is not None:  # steps wander where the rows say nothing, unless held
            penalties = penalties.clip(_ANCHORED)
        decay, lasso = (
            (length * _SHRINKAGE * np.sqrt(penalties)).astype("f4").T[:, :, None]
        )
        lost = -np.expm1(-decay)
        if centre is not None:
            weights -= lost * (weights - centre)
            return
        weights -= lost * self._coefficients * weights
        if self._stack.full_lasso:
            return
        columns = objective.network.blocks(weights)[0][:, :-1]
        norms = np.sqrt(np.vecdot(columns, columns) * (32 / columns.shape[2]) + 1e-18)
        columns *= np.maximum(1 - lasso / norms, 0)[:, :, None]


def _batches(
    chunks: Sequence[Chunk], size: int, rng: np.random.Generator
) -> Iterator[list[Chunk]]:
    """Batches of `size` chunks. As a method, it would keep them alive in a cycle."""
    while True:
        order = rng.permutation(len(chunks))
        for start in range(0, len(order), size):
            yield [chunks[n] for n in order[start : start + size]]
