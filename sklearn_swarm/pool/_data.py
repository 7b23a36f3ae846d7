"""The rows that an ensemble is fitted on, and what is to be predicted."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ..selection import LOSSES, HeldOut, take_rows


class Task(NamedTuple):
    """What each member predicts. `classes` is None for regression."""

    n_columns: int
    classes: Array | None = None
    loss: str = "squared_error"
    quantile: Any = 0.5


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
        n_columns, classes, loss, quantile = self.task
        y = self.y[rows] if classes is None else np.searchsorted(classes, self.y[rows])
        weights = None if self.weights is None else self.weights[rows]
        held = HeldOut(np.empty((0, len(y), n_columns)), y, weights, classes)
        # Huber's threshold comes from the whole pool's errors, not known yet.
        return LOSSES["absolute_error" if loss == "huber" else loss](
            held, quantile
        ).mean
