"""Running an ant colony on a network: on samples of rows, on the loss, on a score."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .._utils._params import BOOLEAN, NONE, POSITIVE, Rule, one_of
from .._utils._scoring import SCORING, Scoring
from .._utils._typing import Array
from ..network import Network, Objective
from ..optimize import ACOR
from ..optimize._acor import COLONY_RULES, Pace
from ..optimize._stopping import Stopping, relative
from ._base import BaseMLP
from ._by_score import negated_score
from ._problem import Problem
from ._record import Cost, Step, better
from ._sampling import on_samples
from ._table import Table

#: Generations between two looks at the score, while a colony trains on the loss.
_ROUND = 10
#: The fewest ants that a colony ranked by a score sends out.
_SCORE_ANTS = 10
#: Early stopping may end a fit within one sample, so fewer chunks are not sampled.
_EARLY_STOPPING_CHUNKS = 32
#: Colonies that rank by a score start this widely spread over the output intercepts.
_INTERCEPT_SPREAD = 1.0
#: Over the other weights they start with this share of `init_scale`.
_WEIGHT_SPREAD = 0.1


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
        return 7 * (int(self.archive_size) + int(self.n_ants))

    def _search(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
    ) -> Iterator[Step]:
        self.n_evals_: int = getattr(self, "n_evals_", 0)
        saved = getattr(self, "_colony_", None)
        self._colony_: Any = None
        if self.scoring is None:
            return self._by_loss(problem, train, start, rng, saved)
        return self._by_score(problem, train, start, rng)

    def _by_loss(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
        saved: Any = None,
    ) -> Iterator[Step]:
        """Train on samples of the rows while they help, and then on all of them."""
        objective = self._objective(problem, train)
        colony, best = self._colony(problem, train, start, rng, saved), None

        def run(rows: Objective) -> Iterator[None]:
            return self._generations(colony, partial(self._evaluate, rows))

        few = self.early_stopping and len(objective.chunks) < _EARLY_STOPPING_CHUNKS
        if start is None and self.sample_rows and not few:
            limits = self.max_iter, self._tol(train), self._loss_for_tol
            for best in on_samples(colony, run, objective, *limits):
                yield best
        for step in self._descend(colony, run(objective), best):
            if self.warm_start and self.scoring is None:
                self._colony_ = colony.archive - colony.best_x, *colony.pace
            yield step

    def _by_score(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
    ) -> Iterator[Step]:
        """Train on the loss, in at most half of `max_iter`, and then on the score."""
        cost, centre = self._cost(problem, train), start
        best: Any = None
        if start is None:
            patience = self.n_iter_no_change or _ROUND
            stopping = Stopping(self.max_iter // 2, patience, self._tol(train))
            for weights, _, mean in self._by_loss(problem, train, None, rng):
                done = stopping.update(mean and self._loss_for_tol(mean))
                due = best is None or done or stopping.n_iter % _ROUND == 0
                if due and weights is not centre:
                    centre = weights
                    best = better(best, weights, cost(weights))
                yield best
                if done:
                    break
        if centre is not None:
            colony = self._score_colony(problem.network, centre, rng)
            generations = self._generations(colony, lambda ants: ([*map(cost, ants)],))
            yield from self._descend(colony, generations, best)

    def _watched(self, loss: float) -> float:
        return self._loss_for_tol(loss) if self.scoring is None else relative(loss)

    def _generations(
        self, colony: ACOR, evaluate: Callable[[Array], tuple]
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

    def _descend(
        self, colony: ACOR, generations: Iterator[None], best: Step | None
    ) -> Iterator[Step]:
        """Run generations on the true cost, unless it is never finite."""
        for _ in generations:
            if colony.best_cost == np.inf:
                return
            best = better(best, colony.best_x, colony.best_cost)
            # The mean stands still just when no ant enters the archive.
            mean = colony.archive_costs.sum() / self.archive_size
            yield Step(best.weights, best.loss, mean)

    def _colony(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
        saved: Any,
    ) -> ACOR:
        """A new colony, or on a warm start one that is centred on `start`."""
        network = problem.network
        shape = self.archive_size, network.n_weights
        spread = self.init_scale * network.glorot_limits()
        resume = start is not None and saved and saved[0].shape == shape
        if resume:
            archive = start + saved[0]
        elif self.init == "uniform" and start is None:
            archive = rng.uniform(-spread, spread, shape).astype("f4")
        else:
            if start is None:
                scale = problem.start_scale(train, self.input_alpha > 0)
                start = network.glorot_point(rng) * scale
            archive = self._cloud(start, spread, rng)
        settings = {name: getattr(self, name) for name in COLONY_RULES}
        bounds = self._bounds(network)
        colony = self._optimizer(bounds, **settings, initial=archive, random_state=rng)
        if resume:
            colony.pace = Pace(*saved[1:])
        return colony

    def _last_weights(self, problem: Problem) -> Array:
        weights, bounds = super()._last_weights(problem), self._bounds(problem.network)
        return weights if bounds is None else weights.clip(*bounds.T.astype("f4"))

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
            n_ants=max(self.n_ants, _SCORE_ANTS),
            q=self.q,
            xi=self.xi,
            initial=self._cloud(centre, spread, rng),
            random_state=rng,
        )

    def _cost(self, problem: Problem, train: Table) -> Cost:
        if self.scoring is None:
            return super()._cost(problem, train)
        return self._judge(problem, train)

    def _judge(self, problem: Problem, table: Table) -> Cost:
        if self.scoring is None:
            return super()._judge(problem, table)
        classes = getattr(self, "classes_", None)
        return negated_score(self.scoring, problem, table, classes)
