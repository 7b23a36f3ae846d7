"""What an ensemble gives its pool, and what it gets back."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._utils._params import check_memory
from .._utils._typing import Array, Matrix
from ..encoding import Schema, Table, as_table, grouped, learn_schema, read
from ..selection import LOSSES, HeldOut, take_rows
from ..training import Fold, Splitter

#: More probabilities than this are held in single precision.
_MANY = 2**24


class Task(NamedTuple):
    """What each member predicts. `classes` is None for regression."""

    n_columns: int
    classes: Array | None = None
    loss: str = "squared_error"
    quantile: Any = 0.5
    power: float = 1.5


class Data(NamedTuple):
    """`X` and `y` as the members take them. `metadata` is for metadata routing."""

    X: Any
    y: Array
    weights: Array | None
    groups: Array | None
    metadata: dict[str, Any]
    task: Task

    def take(self, rows: Array) -> "Data":
        """The same data, on `rows` only."""

        def some(values: Any) -> Any:
            by_row = np.shape(values)[:1] == (len(self.y),)
            return take_rows(values, rows) if by_row else values

        metadata = {name: some(values) for name, values in self.metadata.items()}
        y, weights, groups = map(some, (self.y, self.weights, self.groups))
        return Data(take_rows(self.X, rows), y, weights, groups, metadata, self.task)

    def targets(self) -> Array:
        """Class indices, or else a column for each target."""
        y, classes = self.y, self.task.classes
        return y.reshape(len(y), -1) if classes is None else classes.searchsorted(y)

    def counted(self) -> Array:
        """The rows of positive weight."""
        weights = self.weights
        return np.arange(len(self.y)) if weights is None else np.flatnonzero(weights)

    def sample(self, rows: Array, size: int, rng: np.random.Generator) -> Array:
        """About `size` of `rows`, with at least one of each of their classes."""
        if len(rows) <= size:
            return rows
        chosen = np.sort(rng.choice(rows, size, replace=False))
        if self.task.classes is None:
            return chosen
        return np.union1d(chosen, rows[np.unique(self.y[rows], return_index=True)[1]])

    def error_on(self, rows: Array) -> Callable[[Array], float]:
        """A function from one model's predictions for `rows` to their mean loss."""
        n_columns, classes, loss, quantile, power = self.task
        y = self.y[rows] if classes is None else np.searchsorted(classes, self.y[rows])
        weights = None if self.weights is None else self.weights[rows]
        held = HeldOut(np.empty((0, len(y), n_columns)), y, weights, classes)
        # Huber's threshold comes from the whole pool's errors, not known yet.
        loss = "absolute_error" if loss == "huber" else loss
        return LOSSES[loss](held, quantile, power).mean


class Reading(NamedTuple):
    """What the columns hold, and the rows of positive weight with their groups."""

    schema: Schema
    table: Table

    @classmethod
    def of(cls, schema: Schema, matrix: Matrix, data: Data, warn: bool) -> "Reading":
        """Join `data.X`, as `schema` has read it, to its targets.

        With `warn`, near copies give a warning that suggests `groups`.
        """
        table = Table.of(matrix, data.targets(), data.weights)
        return cls(schema, grouped(table, data.groups, warn))


def read_quietly(data: Data, categorical: Any = None) -> tuple[Schema, Matrix] | None:
    """The `X` of the user's own members, if it is a table and not, say, documents."""
    try:
        with warnings.catch_warnings(action="ignore"):  # advice for our own networks
            table = as_table(data.X)
            schema = learn_schema(table, categorical, data.counted())
            return schema, read(table, schema)
    except (TypeError, ValueError):
        return None


def is_prefit(cv: Any) -> bool:
    """Whether `cv`, which may be an array, says that the members are fitted."""
    return isinstance(cv, str) and cv == "prefit"


def make_folds(
    cv: Any, data: Data, rng: np.random.Generator, table: Table | None = None
) -> list[Fold]:
    """The folds of `cv`, if it holds rows out. `table` is `data`, if that is read."""
    if cv is None or is_prefit(cv):
        return []
    rows, labels = data.counted(), np.arange(len(data.y))
    if data.groups is not None:
        labels = np.unique(data.groups, return_inverse=True)[1]
    elif table:
        labels = table.labels()
    elif isinstance(cv, str | Integral) and (known := read_quietly(data)):
        labels = Reading.of(*known, data, warn=True).table.labels()
    if isinstance(cv, str):  # few rows are cheap, and each held-out one is missed
        cv = min(max(1000 // len(rows), 3), 6)
    elif data.groups is not None and isinstance(cv, Integral) and cv > labels.max() + 1:
        raise ValueError(f"cv={cv} is more than the number of groups.")
    return Splitter(rows, data.targets(), labels, rng).folds(
        cv, data.X, data.y, data.groups
    )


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
    #: The table, if a built-in pool has read it.
    reading: Reading | None = None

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


class Pool(Protocol):
    """Members that are tried on held-out rows, of which some are then fitted."""

    names: list[str]

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Train at least one member, and as many as the deadline allows."""

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """The members of those numbers, with those weights, fitted on every row."""
