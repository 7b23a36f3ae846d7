"""A run's state, and the loop that every kind of training goes through."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ..optimize._base import Stopping

Cost = Callable[[Array], float]
NEVER_FINITE = (
    "Every loss was NaN or infinite. Leave the scaling of inputs and targets on, and "
    "check that any scorer returns finite numbers."
)
_NEVER_VALIDATED = (
    "early_stopping has nothing to go by: the loss or score on the held-out rows was "
    "never finite. They may be too few, or lack a class. Raise validation_fraction, "
    "pass X_val and y_val, or turn early_stopping off."
)


@dataclass
class State:
    """All that a run needs to go on. It can be pickled between two calls of `train`."""

    rng: np.random.Generator
    #: Each member's `alpha` and `input_alpha`, of shape (n_members, 2).
    penalties: Array
    #: The weights kept so far, of shape (n_members, n_weights), once there are any.
    weights: Array | None = None
    #: Output intercepts for the first weights.
    baseline: Array | float = 0.0
    #: Whether the weights come from a finished run, and so are the ones to beat.
    warm: bool = False
    #: What the search has learnt beside the weights, as plain arrays and numbers.
    memory: Any = None
    #: How many times as long as planned the tuning went on.
    patience: float = 1.0
    loss: float = math.inf
    losses: list[float] = field(default_factory=list)
    held_losses: list[float] = field(default_factory=list)
    n_evals: int = 0


class Step(NamedTuple):
    """Where a search stands after an iteration."""

    #: The weights to keep, as a stack. The search must not alter this array later.
    weights: Array
    loss: float
    #: The figure whose plateau ends the search, or None if it is too soon to stop.
    watched: float | None = None
    #: Gives the archive and its costs, from best to worst.
    archive: Callable[[], tuple[Array, Array]] | None = None


Steps = Generator[Step, None, None]


class Limits(NamedTuple):
    """When a run stops. `deadline` is a time on `time.perf_counter`'s clock."""

    max_iter: int
    n_iter_no_change: int | None = None
    tol: float = 0.0
    deadline: float = math.inf

    def seconds_left(self) -> float:
        """The time until the deadline, which is never quite 0."""
        return max(self.deadline - time.perf_counter(), 1e-12)

    def part(self, share: float) -> "Limits":
        """The same limits, with only that share of the time that is left."""
        return self._replace(deadline=time.perf_counter() + share * self.seconds_left())


class Validation(NamedTuple):
    """The loss on held-out rows, and whether it stops the run and picks the weights."""

    judge: Cost
    decides: bool


class Progress(NamedTuple):
    """What a callback sees. The arrays are its own copies, from best to worst."""

    n_iter: int
    best_loss: float
    archive: Array
    costs: Array

    @classmethod
    def of(cls, n_iter: int, step: Step) -> "Progress":
        """The view of a step. A search with no archive shows its one vector."""
        arrays = step.weights.copy(), np.array([step.loss])
        arrays = step.archive() if step.archive else arrays
        for array in arrays:
            array.setflags(write=False)
        return cls(n_iter, step.loss, *arrays)


def train(
    state: State,
    steps: Steps,
    limits: Limits,
    in_tol_units: Callable[[float], float] = float,
    validation: Validation | None = None,
    callbacks: Sequence[Callable[[Step], Any]] = (),
) -> str | None:
    """Write `steps` to `state` until they stop, and name a budget that ended them.

    A callback stops the run by returning True. Under a `validation` that decides, a
    warm state's weights are the ones to beat, and its `loss` must be theirs.
    """
    stopping = Stopping(*limits[:3], limits.seconds_left())
    keeper, stopped = _Keeper(state, validation), False
    with closing(steps):
        for step in steps:
            watched = keeper.add(step)
            stopped = any([callback(step) for callback in callbacks])  # noqa: C419
            if stopping.update(watched and in_tol_units(watched)) or stopped:
                break
    if keeper.least == math.inf:
        raise ValueError(_NEVER_VALIDATED)
    if not (state.losses and math.isfinite(state.loss)):
        raise ValueError(NEVER_FINITE)
    return None if stopped or stopping.converged else stopping.limit


class _Keeper:
    """Writes each step to the state, and keeps the last or the best validated one."""

    def __init__(self, state: State, validation: Validation | None) -> None:
        self._state, self._validation = state, validation
        self._judged: Array | None = None
        #: The held-out loss of the weights kept, if that decides. NaN ranks last.
        self.least: float | None = None
        if validation and validation.decides and state.warm:
            assert state.weights is not None
            self.least = _ranked(validation.judge(state.weights))

    def add(self, step: Step) -> float | None:
        """Note a step, and return the figure whose plateau ends the search."""
        state, validation = self._state, self._validation
        state.losses.append(step.loss)
        if validation:
            same, self._judged = step.weights is self._judged, step.weights
            held = state.held_losses[-1] if same else validation.judge(step.weights)
            state.held_losses.append(held)
        if not (validation and validation.decides):
            state.weights, state.loss = step.weights, step.loss
            return step.watched
        if self.least is None or held < self.least:
            state.weights, state.loss = step.weights, step.loss
            self.least = _ranked(held)
        return None if step.watched is None else self.least


def _ranked(loss: float) -> float:
    return math.inf if math.isnan(loss) else loss
