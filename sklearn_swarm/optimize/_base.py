"""What the searches share: the ask-and-tell protocol, and the rule for stopping."""

import math
import time
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .._utils._params import NONE, POSITIVE, integer, make_rng, real
from .._utils._typing import Array, Seed

RESULT_DOC = """
random_state : int, RandomState, Generator or None, default=None
    Seeds the optimiser's own generator.

Attributes
----------
best_cost : float
    The cost of `best_x`.
n_evals : int
    The number of costs told.
"""

STOPPING_RULES = {
    "max_iter": integer(1),
    "n_iter_no_change": integer(1) | NONE,
    "tol": real(),
    "max_time": POSITIVE | NONE,
}


def check_bounds(bounds: ArrayLike) -> tuple[Array, Array]:
    """Split bounds of shape (n_dims, 2) into the lower and the upper ones."""
    pairs = np.asarray(bounds, dtype=np.float64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(
            "bounds must hold one (low, high) pair per dimension; "
            f"got shape {pairs.shape}."
        )
    low, high = np.ascontiguousarray(pairs.T)
    if not (np.isfinite(pairs).all() and (low <= high).all()):
        raise ValueError("bounds must be finite, with low <= high in every pair.")
    return low, high


class Optimizer(ABC):
    """Keeps the best candidate told; subclasses propose and learn."""

    def __init__(self, random_state: Seed) -> None:
        self.best_cost = np.inf
        self.n_evals = 0
        self._rng = make_rng(random_state)
        self._best_x: Array | None = None
        self._asked: Array | None = None

    @property
    def best_x(self) -> Array:
        """The candidate of least cost so far, of shape (n_dims,)."""
        if self._best_x is None:
            raise ValueError(
                "There is no best candidate: every cost told was NaN or infinite."
                if self.n_evals
                else "There is no best candidate yet: call ask() and tell() first."
            )
        return self._best_x

    def ask(self) -> Array:
        """Propose a population. Until `tell`, further calls return the same one.

        Returns
        -------
        candidates : ndarray of shape (n_candidates, n_dims)
            The caller's own copy.
        """
        if self._asked is None:
            self._asked = self._propose()
        return self._asked.copy()

    def tell(self, costs: ArrayLike) -> None:
        """Learn the costs of the population last asked for.

        Parameters
        ----------
        costs : array-like of shape (n_candidates,)
            Lower is better. NaN and infinite costs rank last.
        """
        candidates = self._asked
        if candidates is None:
            raise ValueError("Call ask() before each tell().")
        ranked = np.asarray(costs, dtype=np.float64)
        if ranked.shape != candidates.shape[:1]:
            raise ValueError(
                f"Expected one cost per candidate, shape {candidates.shape[:1]}; "
                f"got shape {ranked.shape}."
            )
        ranked = np.where(np.isfinite(ranked), ranked, np.inf)
        self._asked = None
        self.n_evals += len(candidates)
        best = ranked.argmin()
        if ranked[best] < self.best_cost:
            self.best_cost, self._best_x = float(ranked[best]), candidates[best].copy()
        self._update(candidates, ranked)

    @abstractmethod
    def _propose(self) -> Array:
        """The next population."""

    @abstractmethod
    def _update(self, candidates: Array, costs: Array) -> None:
        """Learn from a population whose costs are finite or +inf."""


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
