"""`minimize`'s search: runs of an optimiser, each checked and then followed up."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._utils._typing import Array
from ._local import neighbours, polish, scouts
from ._methods import Colonies, Swarms
from ._objective import Objective, Stop

#: The search ends once this many runs have converged on the best cost.
_AGREEING_RUNS = 3
#: Two runs agree within this many times the tolerance within which one converges.
_AGREEMENT = 1e3
#: The same under constraints, since runs end at different distances from a limit.
_CONSTRAINED_AGREEMENT = 1e6
#: Scouts give up after this many failures in a row, per dimension.
_SCOUT_PATIENCE = 150
#: A run that refines a point starts within this share of the bounds around it.
_NEARBY = 0.003


class Search:
    """Restarts, scouts and the test of convergence."""

    def __init__(
        self,
        objective: Objective,
        method: Colonies | Swarms,
        rng: np.random.Generator,
        after_iteration: Callable[[], None],
        *,
        restarts: bool,
        scouts: bool,
        polish: bool,
    ) -> None:
        self._objective, self._space, self._method = objective, objective.space, method
        self._rng, self._after_iteration = rng, after_iteration
        self._restarts, self._scouts = restarts, scouts
        limits, continuous = objective.constraints, self._space.size == math.inf
        self._polish = polish and continuous and bool(limits)
        # Random steps cannot follow an equality, so a run may settle anywhere on it.
        self._blind = continuous and limits.has_equality
        self._agreement = _CONSTRAINED_AGREEMENT if limits else _AGREEMENT
        #: The cost at which each converged run ended.
        self._optima: list[float] = []
        #: How far costs differ across the space, up to 1; None until it is known.
        self._unit: float | None = None
        #: The tolerance over the spread of the current run's costs, as in SciPy.
        self.convergence = 0.0

    @property
    def n_agreeing(self) -> int:
        """How many runs have converged on the best cost so far."""
        best = self._objective.best_cost
        return sum(not self._beats(best, cost) for cost in self._optima)

    def run(self, x0: Array | None) -> Stop:
        """Search, and say why the search ended."""
        try:
            return Stop(self._restart(x0))
        except Stop as stop:
            return stop

    def _restart(self, x0: Array | None) -> str:
        optimizer, n_restarts = self._first(x0), 0
        while True:
            record = self._objective.best_cost
            self._descend(optimizer)
            if self._scouts and self._beats(self._objective.best_cost, record):
                self._scout()
            if not self._restarts:
                return "The run ended, and restarts are off."
            if self.n_agreeing >= _AGREEING_RUNS:
                return f"{_AGREEING_RUNS} runs converged on the same cost."
            n_restarts += 1
            optimizer = self._method.make(n_restarts, self._rng, initial=None)

    def _first(self, x0: Array | None) -> Any:
        optimizer = self._method.make(0, self._rng)
        if x0 is None:
            return optimizer
        population = optimizer.ask()
        population[0] = x0
        return self._method.make(0, self._rng, initial=population)

    def _evaluate(self, vectors: Array) -> tuple[Array, ...]:
        """One iteration."""
        told = self._objective(vectors)
        self._after_iteration()
        self._objective.check_budget()
        return told

    def _descend(self, optimizer: Any) -> None:
        """One run. It has converged if its costs agree and no neighbour is better."""
        settled = self._iterate(optimizer) and not self._blind
        if optimizer.best_cost == math.inf:
            return
        x, cost = optimizer.best_x, optimizer.best_cost
        if self._polish:
            x, settled = polish(self._objective, x, settled)
            cost = self._least(x[None])
        if settled and not any(
            self._beats(self._least(batch), cost)
            for batch in neighbours(self._space, x)
        ):
            self._optima.append(cost)

    def _iterate(self, optimizer: Any) -> bool:
        """Step until the costs agree, which gives True, or their median stalls."""
        reference, due = math.inf, 0.0
        while True:
            optimizer.tell(*self._evaluate(optimizer.ask()))
            costs = self._method.costs(optimizer)
            best, middle, worst = costs[[0, len(costs) // 2, -1]].tolist()
            if self._unit is None and best < middle:
                self._unit = min(middle - best, 1.0)
            if worst - best <= self._tolerance(best) and len(costs) > 1:
                return True
            if best < worst:
                self.convergence = self._tolerance(best) / (worst - best)
            if (self._restarts or self._scouts) and optimizer.n_evals >= due:
                if reference - middle < (middle - best) / 2:
                    return False
                reference = middle
                due = optimizer.n_evals + self._method.patience * len(costs)

    def _scout(self) -> None:
        """Change the best point one coordinate at a time, and refine what is gained."""
        objective, size = self._objective, self._method.size()
        start, failures, count = objective.best_cost, 0, size // 3 + 1
        while failures < _SCOUT_PATIENCE * self._space.n_dims:
            record = objective.best_cost
            self._evaluate(scouts(self._space, objective.best_x, count, self._rng))
            gained = self._beats(objective.best_cost, record)
            failures = 0 if gained else failures + count
        if self._beats(objective.best_cost, start):
            self._descend(self._method.make(0, self._rng, initial=self._nearby(size)))

    def _nearby(self, size: int) -> Array:
        """The best point, and others close to it in the real coordinates."""
        space = self._space
        offsets = self._rng.uniform(-_NEARBY, _NEARBY, (size, space.n_dims))
        offsets[0] = 0
        offsets *= space.width * ~space.whole
        return (self._objective.best_x + offsets).clip(space.low, space.high)

    def _least(self, vectors: Array) -> float:
        costs = self._evaluate(vectors)[0]
        return float(costs.min(initial=math.inf, where=np.isfinite(costs)))

    def _tolerance(self, cost: float) -> float:
        """Near the rounding error of `cost`, or for a cost near 0 of the `_unit`."""
        return 1e-13 * abs(cost) + 1e-12 * (self._unit or 0)

    def _beats(self, cost: float, other: float) -> bool:
        return cost + self._agreement * self._tolerance(cost) < other
