"""Ranking a colony by a scikit-learn scorer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._utils._typing import Array
from ..network import LINKS, Network, Objective
from ..optimize import ACOR
from ..optimize._stopping import Stopping, relative
from ._colony import Colony, descend, generations
from ._problem import Problem
from ._run import Cost, Limits, State, Steps, better, root_if_asked

#: Generations between two looks at the score, while a colony trains on the loss.
_ROUND = 10
#: The fewest ants that a colony ranked by a score sends out.
_SCORE_ANTS = 10
#: Colonies that rank by a score start this widely spread over the output intercepts.
_INTERCEPT_SPREAD = 1.0
#: Over the other weights they start with this share of `init_scale`.
_WEIGHT_SPREAD = 0.1
#: Scores that differ by less than this share differ only by float32 rounding.
_ROUNDING = 1e-6


def negated_score(
    score: Callable[[Array], float], problem: Problem, objective: Objective
) -> Cost:
    """A function from weights to the negated score of their predictions."""
    link = LINKS[problem.design.head.link].apply

    def cost(vector: Array) -> float:
        sums = objective.output_sums(vector).astype(np.float64).T
        return -score(link(problem.targets.fold(sums[:0], sums)[1].T).T)

    return cost


@dataclass(frozen=True)
class RankedColony:
    """A colony that trains on the loss, for up to half its budget, then on `cost`."""

    colony: Colony
    cost: Cost

    def steps(self, state: State, objective: Objective, limits: Limits) -> Steps:
        """Generations, whose losses are all values of `cost`."""
        centre, cost = state.weights, self.cost
        best: Any = None
        if not state.warm:
            patience = limits.n_iter_no_change or _ROUND
            stopping = Stopping(limits.max_iter // 2, patience, limits.tol)
            for weights, _, mean, ants in self.colony.steps(state, objective, limits):
                done = stopping.update(mean and root_if_asked(objective, mean))
                due = best is None or done or stopping.n_iter % _ROUND == 0
                if due and weights is not centre and ants:
                    centre = weights
                    best = better(best, weights, cost(weights), ants)
                yield best
                if done:
                    break
        state.memory = None
        if centre is not None:
            colony = self._gather(objective.network, centre, state.rng)
            run = generations(colony, partial(self._evaluate, state))
            steps = descend(colony, run, best)
            yield from self._calibrated(steps, objective.network, centre)

    def in_tol_units(self, objective: Objective, loss: float) -> float:
        """`tol` is a share of the score."""
        return relative(loss)

    def _calibrated(self, steps: Steps, network: Network, centre: Array) -> Steps:
        """The same steps, with the intercepts of `centre` wherever those score as well.

        A score of ranks, such as the AUC, is blind to the output intercepts. They would
        drift, and take the probabilities and the predicted labels with them.
        """
        found = kept = centre
        for step in steps:
            if step.weights is not found:
                found, kept = step.weights, step.weights.copy()
                network.blocks(kept)[-1][-1] = network.blocks(centre)[-1][-1]
                if not self.cost(kept) <= step.loss + _ROUNDING * abs(step.loss):
                    kept = found
            yield step._replace(weights=kept)

    def _evaluate(self, state: State, ants: Array) -> tuple[list[float]]:
        state.n_evals += len(ants)
        return ([*map(self.cost, ants)],)

    def _gather(
        self, network: Network, centre: Array, rng: np.random.Generator
    ) -> ACOR:
        """A score has no gradient, so these ants take ACO_R's published step."""
        spread = _WEIGHT_SPREAD * self.colony.init_scale * network.glorot_limits()
        network.blocks(spread)[-1][-1] = _INTERCEPT_SPREAD
        settings = self.colony.settings
        return ACOR(
            self.colony.bounds(network),
            **{name: settings[name] for name in ("archive_size", "q", "xi")},
            n_ants=max(settings["n_ants"], _SCORE_ANTS),
            initial=self.colony.cloud(centre, spread, rng),
            random_state=rng,
        )
