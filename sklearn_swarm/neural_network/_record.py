"""The steps of a search, its curves and the weights to keep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils._typing import Array

Cost = Callable[[Array], float]


class Step(NamedTuple):
    """Where a search stands after an iteration."""

    #: The best weights so far. The search must not alter this array later.
    weights: Array
    loss: float
    #: The figure whose plateau ends the search, or None if it is too soon to stop.
    watched: float | None = None


def better(best: Step | None, weights: Array, loss: float) -> Step:
    """`best`, unless `weights` do as well or either loss is NaN."""
    return best if best and loss > best.loss else Step(weights, float(loss))


class Record:
    """Keeps the last step, or with `early_stopping` the one that `judge` likes best.

    `judge` gives the loss on held-out rows, and `incumbent` is a step to beat on them.
    """

    def __init__(
        self, judge: Cost | None, early_stopping: bool, incumbent: Step | None
    ) -> None:
        self.losses: list[float] = []
        self.held_losses: list[float] = []
        self.kept = incumbent
        self._judge, self._early_stopping = judge, early_stopping
        self._least = judge(incumbent.weights) if judge and incumbent else np.inf
        self._judged: Array | None = None

    def add(self, step: Step) -> float | None:
        """Note a step, and return the figure whose plateau ends the search."""
        self.losses.append(step.loss)
        if self._judge and step.weights is self._judged:
            self.held_losses.append(self.held_losses[-1])
        elif self._judge:
            self.held_losses.append(self._judge(step.weights))
            self._judged = step.weights
        if not self._early_stopping:
            self.kept = step
            return step.watched
        if self.kept is None or self.held_losses[-1] < self._least:
            self.kept, self._least = step, self.held_losses[-1]
        return None if step.watched is None else self._least
