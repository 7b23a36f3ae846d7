"""`minimize`'s search: runs of an optimiser, each checked and then followed up."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from .._utils._typing import Array
from ._methods import Method
from ._problem import CountedCost, Space, Stop

#: The search ends once this many runs have converged on the best cost.
_AGREEING_RUNS = 3
#: Two runs agree within this many times the tolerance within which one converges.
_AGREEMENT = 1e3
#: The same under constraints, since runs end at different distances from a limit.
_CONSTRAINED_AGREEMENT = 1e6
#: The evaluations, per member, over which a colony must gain or be restarted.
_PATIENCE = 20
#: Scouts give up after this many failures in a row, per dimension.
_SCOUT_PATIENCE = 150
#: A run that refines a point starts within this share of the bounds around it.
_NEARBY = 0.003
#: A scout's spread, as a share of the bounds: enough to reach the next few basins.
_SCOUT_SPREAD = 0.125
#: A neighbour's distance, as a share of the bounds.
_NEIGHBOUR_STEP = 1e-6
#: The most neighbours in one population, which bounds the memory in many dimensions.
_BATCH = 200
#: SLSQP ends a rounding error to either side of a limit, so it aims this far inside.
_INSIDE = 1e-9


@dataclass
class Restarts:
    """Restarts, scouts and the test of convergence."""

    objective: CountedCost
    method: Method
    rng: np.random.Generator
    after_iteration: Callable[[], None]
    restarts: bool
    scouts: bool
    polish: bool

    def __post_init__(self) -> None:
        self._space, limits = self.objective.space, self.objective.constraints
        continuous = not self._space.discrete
        self.polish &= continuous and bool(limits)
        # Random steps cannot follow an equality, so a run may settle anywhere on it.
        self._on_equality = continuous and limits.has_equality
        # Constraints may forbid every step in one whole coordinate, and not in two.
        # Then a run's lack of a better neighbour is no sign of a minimum.
        self._one_run_suffices = not (limits and self._space.whole.any())
        self._agreement = _CONSTRAINED_AGREEMENT if limits else _AGREEMENT
        #: The cost at which each converged run ended.
        self._optima: list[float] = []
        #: The tolerance over the spread of the current run's costs, as in SciPy.
        self.convergence = 0.0

    def run(self, x0: Array | None) -> Stop:
        """Search until a test of convergence ends it. A limit raises `Stop`."""
        objective, optimizer = self.objective, self.method.make(0, self.rng)
        if x0 is not None:
            initial = np.vstack([x0, optimizer.ask()[1:]])
            optimizer = self.method.make(0, self.rng, initial=initial)
        n_restarts = 0
        if (
            self._on_equality and self.polish
        ):  # so that a short search has an answer too
            optimizer.tell(*self._evaluate(first := optimizer.ask()))
            _polished(objective, first[0], False)
        while True:
            record, spent = objective.best_cost, objective.n_evals
            self._descend(optimizer)
            if self.scouts and self._beats(objective.best_cost, record):
                self._scout()
            n_agreeing = sum(
                not self._beats(objective.best_cost, cost) for cost in self._optima
            )
            if n_agreeing >= _AGREEING_RUNS:
                return Stop(f"{_AGREEING_RUNS} runs converged on the same cost.", True)
            converged = n_agreeing > 0 and self._one_run_suffices
            if not self.restarts:
                return Stop("The run ended, and restarts are off.", converged)
            # The next run is larger, so allow it twice the calls of the last.
            needed = objective.n_evals + 2 * (objective.n_evals - spent)
            unaffordable = self.method.default_budget and needed > objective.max_evals
            if converged and unaffordable:
                return Stop("A run converged, and no other fits in the budget.", True)
            n_restarts += 1
            optimizer = self.method.make(n_restarts, self.rng, initial=None)

    def _evaluate(self, vectors: Array) -> tuple[Array, ...]:
        """One iteration."""
        told = self.objective(vectors)
        self.after_iteration()
        self.objective.check_budget()
        return told

    def _descend(self, optimizer: Any) -> None:
        """One run. It has converged if its costs agree and no neighbour is better."""
        settled = self._iterate(optimizer) and not self._on_equality
        if optimizer.best_cost == math.inf:
            return
        x, cost = optimizer.best_x, optimizer.best_cost
        if self.polish:
            x, cost, settled = self._finish(x, settled)
        if settled and not any(
            self._beats(self._least(batch), cost)
            for batch in _neighbours(self._space, x)
        ):
            self._optima.append(cost)

    def _finish(self, x: Array, settled: bool) -> tuple[Array, float, bool]:
        """Polish `x`, and under an equality its neighbours in the whole coordinates.

        There, such a neighbour is infeasible until the real coordinates make up for it.
        """
        axes = np.flatnonzero(self._space.whole & self._on_equality).repeat(2)
        starts, cost, converged = [x], math.inf, False
        while starts:
            found, solved = _polished(self.objective, starts.pop(), settled)
            if self._beats(found_cost := self._least(found[None]), cost):
                x, cost, converged = found, found_cost, solved
                starts = [*_moved(x, axes, np.resize([1, -1], len(axes)))]
        return x, cost, converged

    def _iterate(self, optimizer: Any) -> bool:
        """Step until the costs agree, which gives True, or their median stalls."""
        # A swarm gains little until its inertia has fallen, so a stall means nothing.
        may_stall = (self.restarts or self.scouts) and not self.method.is_swarm
        reference, due = math.inf, 0
        while True:
            optimizer.tell(*self._evaluate(optimizer.ask()))
            costs = self.method.costs(optimizer)
            best, middle, worst = costs[[0, len(costs) // 2, -1]].tolist()
            if not self.objective.unit and best < middle:
                self.objective.unit = min(middle - best, 1.0)
            if worst - best <= self._tolerance(best) and len(costs) > 1:
                return True
            if best < worst:
                self.convergence = self._tolerance(best) / (worst - best)
            if may_stall and optimizer.n_evals >= due:
                if reference - middle < (middle - best) / 2:
                    return False
                reference = middle
                due = optimizer.n_evals + _PATIENCE * len(costs)

    def _scout(self) -> None:
        """Change the best point one coordinate at a time, and refine what is gained."""
        objective, size = self.objective, self.method.size
        start, failures, count = objective.best_cost, 0, size // 3 + 1
        # A few tries for each value of a whole coordinate leave nothing new to try.
        tries = np.where(self._space.whole, 5 * self._space.width, math.inf)
        patience = np.minimum(tries, _SCOUT_PATIENCE).sum()
        while failures < patience:
            record = objective.best_cost
            self._evaluate(_scouts(self._space, objective.best_x, count, self.rng))
            gained = self._beats(objective.best_cost, record)
            failures = 0 if gained else failures + count
        if self._beats(objective.best_cost, start):
            self._descend(self.method.make(0, self.rng, initial=self._nearby(size)))

    def _nearby(self, size: int) -> Array:
        """The best point, and others close to it in the real coordinates."""
        space = self._space
        offsets = self.rng.uniform(-_NEARBY, _NEARBY, (size, space.n_dims))
        offsets[0] = 0
        offsets *= space.width * ~space.whole
        return (self.objective.best_x + offsets).clip(space.low, space.high)

    def _least(self, vectors: Array) -> float:
        costs = self._evaluate(vectors)[0]
        return float(costs.min(initial=math.inf, where=np.isfinite(costs)))

    def _tolerance(self, cost: float) -> float:
        """Near the rounding error of `cost`, or for a cost near 0 of the `unit`."""
        return 1e-13 * abs(cost) + 1e-12 * self.objective.unit

    def _beats(self, cost: float, other: float) -> bool:
        return cost + self._agreement * self._tolerance(cost) < other


def _scouts(space: Space, x: Array, count: int, rng: np.random.Generator) -> Array:
    """Copies of `x`, each with a long random step in one coordinate."""
    axes = rng.integers(space.n_dims, size=count)
    spreads = np.maximum(_SCOUT_SPREAD * space.width, space.whole)[axes]
    return _moved(x, axes, spreads * rng.standard_normal(count))


def _neighbours(space: Space, x: Array) -> Iterator[Array]:
    """Batches of the points a short step from `x`, to each side in each coordinate."""
    lengths = np.where(space.whole, 1, _NEIGHBOUR_STEP * space.width)
    axes, steps = np.tile(np.arange(space.n_dims), 2), np.r_[lengths, -lengths]
    for start in range(0, len(axes), _BATCH):
        batch = slice(start, start + _BATCH)
        yield _moved(space.decode(x), axes[batch], steps[batch])


def _moved(x: Array, axes: Array, steps: Array) -> Array:
    vectors = np.tile(x.astype(np.float64), (len(axes), 1))
    vectors[np.arange(len(axes)), axes] += steps
    return vectors


def _polished(objective: CountedCost, x: Array, settled: bool) -> tuple[Array, bool]:
    """Slide along the constraints by SLSQP. Random steps seldom stay on them.

    Returns the better of the two points, and whether a search has converged on it.
    """
    space, constraints = objective.space, objective.constraints
    x, free = space.decode(x), ~space.whole & (space.width > 0)

    def point(values: Array) -> Array:
        full = x.copy()
        full[free] = values
        return space.decode(full)

    limits = [
        {"type": "eq", "fun": lambda v: constraints.margins(point(v))[0]},
        {"type": "ineq", "fun": lambda v: constraints.margins(point(v))[1] - _INSIDE},
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="scipy.optimize")
        found = optimize.minimize(
            lambda values: objective.unconstrained(point(values)),
            x[free],
            method="SLSQP",
            bounds=space.bounds[free],
            constraints=limits,
            tol=1e-12,
        )
    before, after = objective(np.array([x, point(found.x)]))[0]
    solved = bool(found.success) and not constraints.violation(point(found.x))
    if after < before:
        return point(found.x), solved or (settled and not constraints.violation(x))
    return x, solved or settled
