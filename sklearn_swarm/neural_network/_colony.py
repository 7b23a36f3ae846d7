"""Running an ant colony on a network: on samples of rows, on the loss, on a score."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .._params import BOOLEAN, NONE, POSITIVE, Rule, one_of
from .._scoring import SCORING, Scoring
from .._typing import Array
from ..network import Network, Objective
from ..optimize import ACOR
from ..optimize._acor import COLONY_RULES, Pace
from ..optimize._stopping import Stopping, relative
from ._base import BaseMLP, Step
from ._by_score import Costs, negated_scores
from ._problem import Problem
from ._table import Table

#: Generations between two looks at the true cost, while a colony trains on a stand-in.
_ROUND = 10
#: Each sample of rows is this many times the size of the one before.
_GROWTH = 4
#: Colonies that rank by a score start this widely spread over the output intercepts.
_INTERCEPT_SPREAD = 1.0
#: Over the other weights they start with this share of `init_scale`.
_WEIGHT_SPREAD = 0.1
#: A sample is used up when less than this share of its gains holds on all the rows.
_CARRY_OVER = 0.3


@dataclass(repr=False, eq=False, kw_only=True)
class BaseColonyMLP(BaseMLP):
    """The ant-colony half of a network estimator."""

    archive_size: int = 5
    n_ants: int = 1
    q: float = 0.01
    xi: float = 0.7
    momentum: float = 0.95
    recombination: float = 0.0
    sigma_sharing: float = 0.5
    adapt_step: bool = True
    init: str = "cloud"
    init_scale: float = 0.15
    weight_bound: float | None = None
    sample_rows: bool = True
    scoring: Scoring = None

    _iteration: ClassVar[str] = "generation"
    _optimizer: ClassVar[type[ACOR]]

    @staticmethod
    @abstractmethod
    def _evaluate(objective: Objective, ants: Array) -> tuple[Any, ...]:
        """What the optimiser is told of the ants."""

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {
            **COLONY_RULES,
            "init": one_of("cloud", "uniform"),
            "init_scale": POSITIVE,
            "weight_bound": POSITIVE | NONE,
            "sample_rows": BOOLEAN,
            "scoring": SCORING,
        }

    def _n_vectors(self) -> int:
        return 7 * (self.archive_size + self.n_ants)

    def _search(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
    ) -> Iterator[Step]:
        objective = self._objective(problem, train)
        self.n_evals_: int = getattr(self, "n_evals_", 0)
        colony = self._colony(problem, train, start, rng)
        evaluate: Callable[[Array], tuple] = partial(self._evaluate, objective)
        cost: Costs = objective.losses
        stand_ins = self._samples(objective) if start is None else []
        if self.scoring is not None:
            cost = self._scorer(problem, train)
            stand_ins = [*stand_ins, objective] if start is None else []
        best = None
        for best in self._prepare(colony, stand_ins, objective, cost, self._tol(train)):
            yield best
        if self.scoring is not None:
            centre = colony.archive[0] if start is None else start
            colony = self._score_colony(problem.network, centre, rng)
            evaluate = lambda ants: (cost(ants),)  # noqa: E731
        self._colony_ = None
        for _ in self._generations(colony, evaluate):
            if colony.best_cost == np.inf:
                return
            if best is None or not colony.best_cost > best.loss:
                best = Step(colony.best_x, colony.best_cost, None)
            if self.warm_start and self.scoring is None:
                self._colony_ = colony.archive - colony.best_x, *colony.pace
            # The mean stands still just when no ant enters the archive.
            mean = colony.archive_costs.sum() / self.archive_size
            yield Step(best.weights, best.loss, mean)

    def _watched(self, loss: float) -> float:
        if self.scoring is None:
            return super()._watched(loss)
        return relative(loss)

    def _generations(
        self, colony: ACOR, evaluate: Callable[[Array], tuple[Any, ...]]
    ) -> Iterator[None]:
        """Score the archive, and then run one generation each time."""
        colony.rescore()
        colony.tell(*evaluate(colony.ask()))
        self.n_evals_ += self.archive_size
        while True:
            ants = colony.ask()
            colony.tell(*evaluate(ants))
            self.n_evals_ += len(ants)
            yield

    def _prepare(
        self,
        colony: ACOR,
        stand_ins: list[Objective],
        objective: Objective,
        cost: Costs,
        tol: float,
    ) -> Iterator[Step]:
        """Train on each stand-in for `cost` while it helps, in half of `max_iter`."""
        best = None
        budget = self.max_iter // 2
        for place, stand_in in enumerate(stand_ins):
            share = budget // (len(stand_ins) - place)
            stopping = Stopping(share, self.n_iter_no_change or _ROUND, tol)
            last = None
            for _ in self._generations(colony, partial(self._evaluate, stand_in)):
                done = stopping.update(
                    BaseMLP._watched(self, colony.archive_costs.mean())
                )
                if best is None or done or stopping.n_iter % _ROUND == 0:
                    weights = colony.archive[:1]
                    now = colony.best_cost, float(cost(weights)[0])
                    if best is None or not now[1] > best.loss:  # or either is NaN
                        best = Step(weights[0], now[1], None)
                    if last and stand_in is not objective and self.scoring is None:
                        done |= last[1] - now[1] < _CARRY_OVER * (last[0] - now[0])
                    last = now
                yield best
                if done:
                    break
            budget -= stopping.n_iter

    def _samples(self, objective: Objective) -> list[Objective]:
        """The objective on growing samples of the rows."""
        counts = [len(objective.chunks) // _GROWTH**power for power in (3, 2, 1)]
        return [objective.head(n) for n in counts if n and self.sample_rows]

    def _colony(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
    ) -> ACOR:
        """A new colony, or on a warm start one that is centred on `start`."""
        network = problem.network
        shape = self.archive_size, network.n_weights
        spread = self.init_scale * network.glorot_limits()
        saved: Any = getattr(self, "_colony_", None)
        resume = start is not None and saved and saved[0].shape == shape
        if resume:
            archive = start + saved[0]
        elif self.init == "uniform" and start is None:
            archive = rng.uniform(-spread, spread, shape).astype("f4")
        else:
            if start is None:
                start = network.glorot_point(rng) * problem.start_scale(train)
            archive = self._cloud(start, spread, rng)
        settings = {name: getattr(self, name) for name in COLONY_RULES}
        bounds = self._bounds(network)
        colony = self._optimizer(bounds, **settings, initial=archive, random_state=rng)
        if resume:
            colony.pace = Pace(*saved[1:])
        return colony

    def _bounds(self, network: Network) -> Array | None:
        if self.weight_bound is None:
            return None
        limits = self.weight_bound / network.fan_ins()
        return np.column_stack([-limits, limits])

    def _cloud(self, centre: Array, spread: Array, rng: np.random.Generator) -> Array:
        """An archive of `centre` itself and of normal draws around it."""
        archive = rng.standard_normal((self.archive_size, len(centre)), np.float32)
        archive[0] = 0
        archive *= spread
        return archive + centre

    def _score_colony(
        self, network: Network, centre: Array, rng: np.random.Generator
    ) -> ACOR:
        """A score has no gradient, so these ants take ACO_R's published step."""
        spread = _WEIGHT_SPREAD * self.init_scale * network.glorot_limits()
        network.blocks(spread)[-1][-1] = _INTERCEPT_SPREAD
        return ACOR(
            self._bounds(network),
            archive_size=self.archive_size,
            n_ants=max(self.n_ants, _ROUND),
            q=self.q,
            xi=self.xi,
            initial=self._cloud(centre, spread, rng),
            random_state=rng,
        )

    def _scorer(self, problem: Problem, table: Table) -> Costs:
        classes = getattr(self, "classes_", None)
        return negated_scores(self.scoring, problem, table, classes)

    def _judge(self, problem: Problem, table: Table) -> Callable[[Array], float]:
        if self.scoring is None:
            return super()._judge(problem, table)
        cost = self._scorer(problem, table)
        return lambda weights: float(cost(weights[None])[0])
