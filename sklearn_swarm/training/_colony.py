"""Training a network with an ant colony."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._utils._defaults import SAMPLED_CHUNKS
from .._utils._typing import Array
from ..network import Network, Objective
from ..optimize import ACOR, HACOR
from ..optimize._acor import Pace
from ._run import Limits, State, Step, Steps, better, root_if_asked
from ._sampling import on_samples
from ._start import first_weights, with_discriminant
from ._sweeping import sweep


@dataclass(frozen=True)
class Colony:
    """The search of the ant networks, whose docstrings describe these settings."""

    #: `ACOR` or `HACOR`, and its parameters.
    optimizer: type[ACOR]
    settings: dict[str, Any]
    init: str
    init_scale: float
    weight_bound: float | None
    #: The fewest chunks to start on samples of.
    sampled_chunks: float

    in_tol_units = staticmethod(root_if_asked)

    @property
    def n_vectors(self) -> int:
        """About how many weight vectors the search holds at once."""
        return 7 * (int(self.settings["archive_size"]) + int(self.settings["n_ants"]))

    def steps(self, state: State, objective: Objective, limits: Limits) -> Steps:
        """Train on samples of the rows while they help, and then on all of them."""
        colony, evaluate = (
            self._gather(state, objective),
            partial(self._evaluate, state),
        )
        many = len(objective.chunks) >= max(self.sampled_chunks, SAMPLED_CHUNKS)
        steered = self.optimizer is HACOR and self.settings["adapt_step"]

        def run(rows: Objective) -> Iterator[None]:
            return generations(colony, partial(evaluate, rows))

        best, settled = None, False
        try:
            if many and not state.warm and steered:
                trained = state.weights is not None
                best, settled = yield from sweep(
                    colony, evaluate, objective, limits, trained
                )
            elif many and not state.warm:
                best = yield from on_samples(colony, run, objective, limits)
            if not settled:
                yield from descend(colony, run(objective), best)
        finally:
            archive = colony.archive
            state.memory = archive - archive[0], *colony.pace

    def bounds(self, network: Network) -> Array | None:
        """Each weight's least and greatest value, if `weight_bound` sets them."""
        if self.weight_bound is None:
            return None
        limits = self.weight_bound / network.fan_ins()
        return np.column_stack([-limits, limits])

    def cloud(self, centre: Array, spread: Array, rng: np.random.Generator) -> Array:
        """An archive of `centre` itself and of normal draws around it."""
        shape = self.settings["archive_size"], len(centre)
        archive = rng.standard_normal(shape, np.float32)
        archive[0] = 0
        archive *= spread
        return archive + centre

    def _evaluate(
        self, state: State, objective: Objective, ants: Array
    ) -> tuple[Any, ...]:
        """What the optimiser is told of the ants."""
        state.n_evals += len(ants)
        if self.optimizer is not HACOR:
            return (objective.losses(ants),)
        return tuple(zip(*map(objective.loss_and_gradient, ants), strict=True))

    def _gather(self, state: State, objective: Objective) -> ACOR:
        """A new colony, or one that goes on from the state's weights and memory."""
        network, rng, start, memory = (
            objective.network,
            state.rng,
            state.weights,
            state.memory,
        )
        shape = self.settings["archive_size"], network.n_weights
        spread = self.init_scale * network.glorot_limits()
        resume = start is not None and memory and memory[0].shape == shape
        if resume:
            archive = start + memory[0]
        elif self.init == "uniform" and start is None:
            archive = rng.uniform(-spread, spread, shape).astype("f4")
        else:
            if start is None:
                start = first_weights(network.glorot_point(rng), state, objective)
                if self.init == "discriminant":
                    start = with_discriminant(start, objective)
            archive = self.cloud(start, spread, rng)
        bounds = self.bounds(network)
        colony = self.optimizer(
            bounds, **self.settings, initial=archive, random_state=rng
        )
        if resume:
            colony.pace = Pace(*memory[1:])
        return colony


def generations(colony: ACOR, evaluate: Callable[[Array], tuple]) -> Iterator[None]:
    """Score the archive, and then run one generation each time."""
    colony.rescore()
    colony.tell(*evaluate(colony.ask()))
    while True:
        colony.tell(*evaluate(colony.ask()))
        yield


def descend(colony: ACOR, run: Iterator[None], best: Step | None) -> Steps:
    """Run generations on the true cost, unless it is never finite."""
    for _ in run:
        if colony.best_cost == np.inf:
            return
        best = better(best, colony.best_x, colony.best_cost, colony)
        # The mean stands still just when no ant enters the archive.
        costs = colony.archive_costs
        yield Step(best.weights, best.loss, costs.sum() / len(costs), colony)
