"""What every method of selection is given: predictions, a cost, limits, a record."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .._utils._typing import Array

#: The costs of many ensembles at once. Each row of a stack holds one's weights.
Cost = Callable[[Array], Array]

#: The most entries in a temporary copy of the predictions.
_BLOCK = 2**22


@dataclass
class HeldOut:
    """`predictions` of shape (n_members, n_rows, n_columns), and what is right.

    For a classifier `y` holds indices into `classes`. Otherwise `classes` is None.
    """

    predictions: Array
    y: Array
    weights: Array | None = None
    classes: Array | None = None

    def only(self, members: Array) -> "HeldOut":
        """The same rows, for some of the members."""
        return replace(self, predictions=self.predictions[members])

    def rows(self, mask: Array) -> "HeldOut":
        """The same members, on some of the rows."""
        weights = None if self.weights is None else self.weights[mask]
        return HeldOut(self.predictions[:, mask], self.y[mask], weights, self.classes)

    @cached_property
    def truth(self) -> Array:
        """The right predictions, of shape (n_rows, n_columns)."""
        if self.classes is not None:
            return self.y[:, None] == np.arange(len(self.classes))
        columns = self.y.reshape(len(self.y), -1)
        return np.broadcast_to(columns, self.predictions.shape[1:])

    @cached_property
    def shares(self) -> Array:
        """Row weights that sum to 1."""
        given = self.weights
        weights = np.ones(len(self.y)) if given is None else given / given.max()
        return weights / weights.sum()

    def combine(self, weights: Array) -> Array:
        """An ensemble's predictions, of shape (n_rows, n_columns)."""
        return np.tensordot(weights.astype(self.predictions.dtype), self.predictions, 1)

    def squared_error(self, weights: Array) -> float:
        """The mean squared error of an ensemble, whatever its weights sum to."""
        return self.shares @ np.square(self.combine(weights) - self.truth).mean(axis=1)

    def weighted(self, values: Array, rows: slice = slice(None)) -> Array:
        """Flatten (..., n_rows, n_columns), so that squares sum to weighted means."""
        scaled = values * np.sqrt(self.shares[rows] / self.truth.shape[1])[:, None]
        return scaled.reshape(*values.shape[:-2], -1)

    @cached_property
    def gram(self) -> Array:
        """C such that ``w @ C @ w`` is the squared error of weights that sum to 1."""
        n_members, n_rows, n_columns = self.predictions.shape
        gram = np.zeros((n_members, n_members))
        for rows in gen_batches(n_rows, max(1, _BLOCK // (n_members * n_columns))):
            errors = self.weighted(self.predictions[:, rows] - self.truth[rows], rows)
            gram += errors @ errors.T
        return gram


def take_rows(X: Any, rows: Array) -> Any:
    """Some rows of an array, a sparse matrix, a data frame or a list."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "num_rows"):  # an Arrow table
        return X.take(rows)
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


class SelectionState(NamedTuple):
    """What a callback sees. `positions` has a column per member, and is read-only."""

    n_iter: int
    best_loss: float
    positions: Array


class MemberLimits(NamedTuple):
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

    def only(self, members: Array) -> "MemberLimits":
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


class SelectionProblem(NamedTuple):
    """One problem of selection. Each member alone is within the limits."""

    held: HeldOut
    cost: Cost
    limits: MemberLimits
    record: Record
    rng: np.random.Generator
    #: Whether `cost` takes much longer than a swarm's own step.
    slow_cost: bool = False

    def cost_of_each(self) -> Array:
        """The cost of each member alone."""
        return self.cost(np.eye(len(self.held.predictions)))
