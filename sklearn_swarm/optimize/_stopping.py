"""The stopping rule of every iterative search."""

import math
import time

from .._utils._params import NONE, POSITIVE, integer, real

STOPPING_RULES = {
    "max_iter": integer(1),
    "n_iter_no_change": integer(1) | NONE,
    "tol": real(),
    "max_time": POSITIVE | NONE,
}


def relative(cost: float) -> float:
    """A cost of any sign and units, on a scale where `tol` is a share of it."""
    size = math.log(abs(cost)) + 1000 if cost else 0  # no float's log is under -1000
    return math.copysign(size, cost)


class Stopping:
    """Stops on a plateau, an iteration limit or a time limit.

    A plateau is `n_iter_no_change` iterations in a row that leave the cost within
    `tol` of where it stood before them. The clock starts on construction.
    """

    def __init__(
        self,
        max_iter: float,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        max_time: float | None = None,
    ) -> None:
        self.n_iter = 0
        self._max_iter = max_iter
        self._patience = n_iter_no_change or math.inf
        self._tol = tol
        self._deadline = time.perf_counter() + (max_time or math.inf)
        self._reference = math.inf
        self._stalled = 0

    def update(self, cost: float | None) -> bool:
        """Count an iteration that ended at `cost`, and say whether to stop.

        A cost of None counts against the limits, but not towards a plateau.
        """
        self.n_iter += 1
        if cost is None:
            self._reference, self._stalled = math.inf, 0
        elif cost < self._reference - self._tol:
            self._reference, self._stalled = cost, 0
        else:
            self._stalled += 1
        return self.converged or self.limit is not None

    @property
    def converged(self) -> bool:
        """Whether the cost has reached a plateau."""
        return self._stalled >= self._patience

    @property
    def limit(self) -> str | None:
        """The name of the budget that has run out, if one has."""
        if self.n_iter >= self._max_iter:
            return "max_iter"
        return "max_time" if time.perf_counter() > self._deadline else None
