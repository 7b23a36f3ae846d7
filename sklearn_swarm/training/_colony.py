"""The paper's colony: an archive of one network's weights, ranked on all the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils._typing import Array
from ..network import ACTIVATIONS, Objective
from ..optimize import ACOR, HACOR
from ..optimize._acor import Pace
from ._run import State, Step, Steps
from ._search import SingleSearch, first_weights

#: From this many classes, ants with no gradient take too long to find the last layer.
_MANY_CLASSES = 10


@dataclass(frozen=True)
class Colony(SingleSearch):
    """ACO_R or h-ACO_R on one network. The estimators describe these settings."""

    #: `ACOR` or `HACOR`, and its parameters.
    optimizer: type[ACOR]
    settings: dict[str, Any]
    init: str
    init_scale: float
    weight_bound: float | None

    _round = 50

    @property
    def n_vectors(self) -> int:  # type: ignore[override]
        """About how many weight vectors the search holds at once."""
        return 7 * (int(self.settings["archive_size"]) + int(self.settings["n_ants"]))

    def hidden_layers(
        self, n_rows: int, n_inputs: int, n_outputs: int, classifies: bool
    ) -> list[int]:
        """Without a gradient every weight costs evaluations, and depth is thriftier."""
        if self.optimizer is HACOR:
            return super().hidden_layers(n_rows, n_inputs, n_outputs, classifies)
        return (
            [8, 8]
            if n_rows >= 2000 and n_outputs <= 4
            else [min(max(n_outputs, 12), 32)]
        )

    def tolerance(self, n_rows: int, classifies: bool) -> float:
        """Ants would run out of generations before smaller gains ended."""
        return max(super().tolerance(n_rows, classifies), 1e-3)

    def steps(self, state: State, objective: Objective) -> Steps:
        """One generation each time."""

        def evaluate(ants: Array) -> tuple[Any, ...]:
            state.n_evals += len(ants)
            if self.optimizer is not HACOR:
                return (objective.losses(ants),)
            return tuple(zip(*map(objective.loss_and_gradient, ants), strict=True))

        colony = self._gather(state, objective)
        try:
            yield from generations(colony, evaluate)
        finally:
            archive = colony.archive
            state.memory = archive - archive[0], *colony.pace

    def _gather(self, state: State, objective: Objective) -> ACOR:
        """A new colony, or one that goes on from the state's weights and memory."""
        network, rng, memory = objective.network, state.rng, state.memory
        shape = self.settings["archive_size"], network.n_weights
        spread = self.init_scale * network.glorot_limits()
        resume = state.weights is not None and memory and memory[0].shape == shape
        if resume:
            archive = state.weights + memory[0]
        elif state.weights is not None:
            archive = cloud(state.weights[0], spread, shape[0], rng)
        elif self.init == "uniform":
            archive = rng.uniform(-spread, spread, shape).astype("f4")
        else:
            start = first_weights(network.glorot_point(rng), state, objective)
            if self.init == "discriminant":
                start = _with_discriminant(start, objective)
            archive = cloud(start, spread, shape[0], rng)
        bounds = network.bounds(self.weight_bound)
        colony = self.optimizer(
            None if bounds is None else bounds.T,
            **self.settings,
            initial=archive,
            random_state=rng,
        )
        if resume:
            colony.pace = Pace(*memory[1:])
        return colony


def cloud(centre: Array, spread: Array, size: int, rng: np.random.Generator) -> Array:
    """An archive of `centre` itself and of normal draws around it."""
    archive = rng.standard_normal((size, len(centre)), np.float32)
    archive[0] = 0
    archive *= spread
    return archive + centre


def generations(colony: ACOR, evaluate: Callable[[Array], tuple]) -> Steps:
    """Score the archive, and then run generations, unless no cost is ever finite."""
    colony.tell(*evaluate(colony.ask()))
    best = stack = np.empty(0)
    while True:
        colony.tell(*evaluate(colony.ask()))
        if colony.best_cost == np.inf:
            return
        if colony.best_x is not best:
            best, stack = colony.best_x, colony.best_x[None]
        # The mean stands still just when no ant enters the archive.
        costs = colony.archive_costs
        watched = costs.sum() / len(costs)
        yield Step(
            stack,
            colony.best_cost,
            watched,
            lambda: (colony.archive, colony.archive_costs),
        )


def _with_discriminant(weights: Array, objective: Objective) -> Array:
    """`weights`, with a softmax over many classes set by linear discriminant analysis.

    It comes from the last hidden layer's means and covariance, with no gradient.
    """
    network, n_classes = objective.network, objective.network.sizes[-1]
    many = objective.head.link == "softmax" and n_classes >= _MANY_CLASSES
    if not many or len(network.sizes) < 3:
        return weights
    width, (*hidden, last) = network.sizes[-2], network.blocks(weights)
    hidden[-1][-1] += 1  # keeps most units on, so that little of the input is lost
    totals, sums = np.zeros(n_classes), np.zeros((n_classes, width))
    products = np.zeros((width, width))
    for lazy, places, shares in objective.chunks:
        rows = lazy.load()
        buffers = [np.empty((n, rows.n_rows), np.float32) for n in network.sizes[1:-1]]
        units = network.output_sums(hidden, rows, buffers)
        units = ACTIVATIONS[network.activation].apply(units)
        labels = places // rows.n_rows  # the head holds places among (class, row)
        totals += np.bincount(labels, shares, n_classes)
        np.add.at(sums, labels, (units * shares).T)
        products += (units * shares).astype(np.float64) @ units.T
    centre = sums.sum(axis=0) / totals.sum()
    means = (sums + centre) / (totals + 1)[:, None]  # a class of few rows says little
    within = (products - sums.T @ (sums / totals.clip(1e-9)[:, None])) / totals.sum()
    ridge = (np.trace(within) / width or 1) * (0.01 + width / totals.sum())
    last[:-1] = coef = np.linalg.solve(
        within + ridge * np.eye(width), (means - centre).T
    )
    last[-1] = np.log(totals + 0.5) - np.vecdot(means + centre, coef.T) / 2
    return weights
