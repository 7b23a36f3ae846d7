"""What every method of selection is given: a cost, limits, and a record to keep."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ._costs import Cost
from ._held_out import HeldOut


class SelectionState(NamedTuple):
    """What a callback sees. `positions` has a column per member, and is read-only."""

    n_iter: int
    best_loss: float
    positions: Array


class Limits(NamedTuple):
    """A cap on the number of members, and a budget on the sum of their costs."""

    max_members: int
    costs: Array
    max_cost: float

    @property
    def bind(self) -> bool:
        """Whether they rule out any ensemble."""
        return self.max_members < len(self.costs) or self.costs.sum() > self.max_cost

    def allow(self, stack: Array) -> Array:
        """Whether each row of weights is within them."""
        kept = stack != 0
        affordable = (kept * self.costs).sum(axis=-1) <= self.max_cost
        return affordable & (kept.sum(axis=-1) <= self.max_members)

    def trim(self, stack: Array) -> Array:
        """Zero the smallest entries of each row, until the rest are within them."""
        order = np.argsort(-stack, axis=1, kind="stable")
        fits = self.costs[order].cumsum(axis=1) <= self.max_cost
        fits[:, self.max_members :] = False
        kept = np.empty_like(fits)
        kept[np.arange(len(stack))[:, None], order] = fits
        return stack * kept

    def only(self, members: Array) -> "Limits":
        """The same limits, for some of the members."""
        return self._replace(costs=self.costs[members])


@dataclass
class Record:
    """The curve of best costs, the callback that watches it, and the deadline."""

    #: Which of the caller's members take part in the search.
    usable: Array
    callback: Callable[[SelectionState], Any] | None = None
    deadline: float = math.inf
    curve: list[float] = field(default_factory=list)
    stopped: bool = False

    def add(self, cost: float, positions: Array) -> bool:
        """Note an iteration whose best cost was `cost`, and say whether to stop."""
        self.curve.append(float(min([cost, *self.curve[-1:]])))
        self.stopped = time.perf_counter() > self.deadline
        if self.callback is not None:
            shown = np.zeros((len(positions), len(self.usable)))
            shown[:, self.usable] = positions
            shown.flags.writeable = False
            state = SelectionState(len(self.curve), self.curve[-1], shown)
            self.stopped |= bool(self.callback(state))
        return self.stopped


class Search(NamedTuple):
    """One problem of selection. Each member alone is within the limits."""

    held: HeldOut
    cost: Cost
    limits: Limits
    record: Record
    rng: np.random.Generator
    #: Whether `cost` takes much longer than a swarm's own step.
    dear: bool = False

    def cost_of_each(self) -> Array:
        """The cost of each member alone."""
        return self.cost(np.eye(len(self.held.predictions)))
