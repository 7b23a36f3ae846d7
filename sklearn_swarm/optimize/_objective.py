"""The cost as `minimize`'s searches see it: rounded, constrained, counted, cached."""

import hashlib
import math

import numpy as np
from joblib import Parallel

from .._utils._typing import Array
from ._constraints import Constraints
from ._function import Function, Value
from ._space import Space

#: An infeasible point costs this many times its violation. It then ranks behind the
#: feasible points and ahead of those that are further out, with no penalty to tune.
_INFEASIBLE = 1e250
#: Repeated and infeasible candidates need no call, so they cannot use up `max_evals`.
#: A search therefore also ends after this many candidates per call allowed,
#: though never before it has had the least number.
_CANDIDATES_PER_CALL, _LEAST_CANDIDATES = 20, 50_000


class Stop(Exception):
    """Ends the whole search, with the result's message."""

    def __init__(self, message: str, success: bool | None = None) -> None:
        #: None leaves `success` to whether a run has converged on the best point.
        self.message, self.success = message, success


class Objective:
    """Evaluates populations within a budget, and keeps the best point."""

    def __init__(
        self,
        function: Function,
        space: Space,
        constraints: Constraints,
        max_evals: float,
        parallel: Parallel,
    ) -> None:
        self.space, self.constraints = space, constraints
        self._function, self._parallel = function, parallel
        self._max_evals = max_evals
        self.n_evals = self._n_candidates = 0
        self.best_cost, self.best_x = math.inf, space.decode(space.low)
        self._seen: dict[bytes, Value] = {}
        self._flat = np.zeros(space.n_dims)

    def __call__(self, vectors: Array) -> tuple[Array, ...]:
        """What an optimiser is told: the costs and, if there are any, the gradients."""
        points = self.space.decode(vectors)
        self._n_candidates += len(points)
        look_up = self._remembered if self.space.size < math.inf else self._ranked
        costs, gradients = zip(*look_up(points), strict=True)
        if self._function.jac:
            return np.array(costs), np.array(gradients)
        return (np.array(costs),)

    def unconstrained(self, vector: Array) -> float:
        """The cost of one vector, feasible or not."""
        points = self.space.decode(vector[None])
        feasible = not self.constraints.violation(points[0])
        return self._evaluated(points, feasible)[0][0]

    def check_budget(self) -> None:
        """Raise `Stop` if nothing more may or can be evaluated."""
        if len(self._seen) >= self.space.size:
            raise Stop("Every point has been tried.", True)
        if self.n_evals >= self._max_evals:
            raise Stop("Reached max_evals.")
        most = max(_CANDIDATES_PER_CALL * self._max_evals, _LEAST_CANDIDATES)
        if self._n_candidates >= most:
            raise Stop("Nearly all candidates were infeasible or already tried.")

    def _remembered(self, points: Array) -> list[Value]:
        """`_ranked`, for which each point is evaluated only once."""
        keys = [hashlib.blake2b(x.tobytes(), digest_size=16).digest() for x in points]
        new = {key: row for row, key in enumerate(keys) if key not in self._seen}
        values = self._ranked(points[list(new.values())])
        self._seen.update(zip(new, values, strict=True))
        return [self._seen[key] for key in keys]

    def _ranked(self, points: Array) -> list[Value]:
        """`_evaluated` for the feasible points. The function never sees the others."""
        if not self.constraints:
            return self._evaluated(points)
        violations = np.array([*map(self.constraints.violation, points)])
        penalties = (_INFEASIBLE * violations.clip(1e-30, 1e50)).tolist()
        for row in np.flatnonzero(violations):
            self._consider(points[row], penalties[row])
        values = iter(self._evaluated(points[violations == 0]))
        return [
            (penalty, self._flat) if violation else next(values)
            for violation, penalty in zip(violations, penalties, strict=True)
        ]

    def _evaluated(self, points: Array, feasible: bool = True) -> list[Value]:
        allowed = points[: int(min(len(points), self._max_evals - self.n_evals))]
        values: list[Value] = []
        outputs = self._function.values(allowed, self._parallel) if len(allowed) else ()
        for x, value in zip(allowed, outputs, strict=False):
            if value is None:
                raise Stop("The function asked to stop.", False)
            values.append(value)
            self.n_evals += 1
            if feasible:
                self._consider(x, value[0])
        if len(allowed) < len(points):
            raise Stop("Reached max_evals.")
        return values

    def _consider(self, x: Array, cost: float) -> None:
        if -math.inf < cost < self.best_cost:
            self.best_cost, self.best_x = cost, x
