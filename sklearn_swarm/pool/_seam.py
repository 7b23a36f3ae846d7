"""All that an ensemble and its pool know of each other."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._utils._memory import check_memory
from .._utils._typing import Array
from ..encoding import Encoder
from ..training import Choice
from ._data import Data
from ._folds import Fold

#: More probabilities than this are held in single precision.
_MANY = 2**24


@dataclass
class Plan:
    """What a pool is to be trained on, and with what means."""

    data: Data
    #: With no folds, members predict the rows that they were given.
    folds: list[Fold]
    rng: np.random.Generator
    n_jobs: int | None = None
    #: When the chosen members must be fitted by, on `time.perf_counter`'s clock.
    deadline: float = math.inf
    #: If given, it is called with a member's error once that member is finished with.
    done: Callable[[float], None] | None = None

    def seconds_left(self) -> float:
        """The time until the deadline, which may be negative."""
        return self.deadline - time.perf_counter()

    def part(self, share: float) -> "Plan":
        """The same plan, with only that share of the time that is left."""
        return replace(self, deadline=time.perf_counter() + share * self.seconds_left())

    def held_out_rows(self) -> Array:
        """The rows to select on, fold after fold."""
        tests = [test for _, test in self.folds]
        return np.concatenate(tests) if tests else self.data.counted()

    def allocate(self, n_members: int) -> Array:
        """Room for that many members' predictions, or a refusal with its size."""
        shape = n_members, len(self.held_out_rows()), self.data.task.n_columns
        small = self.data.task.classes is not None and math.prod(shape) > _MANY
        dtype = np.dtype(np.float32 if small else np.float64)
        check_memory(
            math.prod(shape) * dtype.itemsize,
            "The predictions of {:,} members for {:,} rows in {:,} columns".format(
                *shape
            ),
            "Use fewer members, or a cv that holds out fewer rows.",
        )
        return np.empty(shape, dtype)


class Predictions(NamedTuple):
    """`values[i, j]` is what the member numbered `members[i]` predicts for `rows[j]`.

    Members for which there was no time are left out.
    """

    values: Array
    members: Array
    rows: Array
    #: How much of the time that is left the final fits may need.
    seconds_to_finish: float = 0.0


class Fitted(NamedTuple):
    """A fitted member, with its columns' labels if its `classes_` are only codes."""

    estimator: Any
    labels: Array | None = None


class Maker(Protocol):
    """Makes the public estimators that a built-in pool's members end up as."""

    def network(self, settings: dict[str, Any]) -> Any:
        """An unfitted network."""

    def trained_network(
        self, settings: dict[str, Any], choice: Choice, n_rows: int
    ) -> Any:
        """The network that a finished run on `n_rows` stands for."""

    def encoder(self, detail: bool) -> Any:
        """An unfitted encoder."""

    def fitted_encoder(self, encoder: Encoder) -> Any:
        """The transformer for a fitted encoding."""


class Pool(Protocol):
    """Members that are tried on held-out rows, of which some are then fitted."""

    names: list[str]

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Train at least one member, and as many as the deadline allows."""

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """The members of those numbers, with those weights, fitted on every row."""
