"""Training a network by scaled conjugate gradient."""

from dataclasses import dataclass

import numpy as np

from .._utils._typing import Array
from ..network import Network, Objective
from ..optimize._pso import LogisticMap
from ..optimize._scg import scaled_conjugate_gradient
from ._run import State, Step, Steps
from ._search import SingleSearch, first_weights

#: Steps after which the logistic map's orbits have forgotten their uniform start.
_BURN_IN = 16


@dataclass(frozen=True)
class ConjugateGradient(SingleSearch):
    """The search of the SCG networks, whose docstrings describe these settings."""

    init: str = "glorot"
    init_scale: float = 1.0
    curvature: str = "loss"

    _round = 20

    def steps(self, state: State, objective: Objective) -> Steps:
        """One step along a conjugate direction each time."""
        network = objective.network
        if state.weights is None:
            start = first_weights(self._draw(network, state.rng), state, objective)
        else:
            start = state.weights[0]
        if (bounds := network.bounds()) is not None:
            yield from _within(bounds, start, objective)
            return
        probe = objective.loss_of if self.curvature == "loss" else None
        points = scaled_conjugate_gradient(objective.loss_and_gradient, start, probe)
        for weights, loss in points:
            yield Step(weights[None], loss, loss)

    def _draw(self, network: Network, rng: np.random.Generator) -> Array:
        if self.init == "chaotic":
            orbits = LogisticMap(network.n_weights, rng)
            for _ in range(_BURN_IN):
                values = orbits.advance()
            weights = network.glorot_limits() * (2 * values - 1).astype(np.float32)
        else:
            weights = network.glorot_point(rng)
        network.blocks(weights)[0][...] *= self.init_scale
        return weights


def _within(bounds: Array, start: Array, objective: Objective) -> Steps:
    """The method knows no bounds, so it searches the root of a weight of fixed sign."""
    signs, free = np.sign(bounds).sum(axis=0, dtype=np.float32), bounds.all(axis=0)

    def weights_of(roots: Array) -> Array:
        return np.where(free, roots, signs * roots**2)

    def loss_and_gradient(roots: Array) -> tuple[float, Array]:
        loss, gradient = objective.loss_and_gradient(weights_of(roots))
        return loss, gradient * np.where(free, 1, 2 * signs * roots)

    first = np.where(free, start, np.sqrt(abs(start) + 1e-6))
    for roots, loss in scaled_conjugate_gradient(loss_and_gradient, first):
        yield Step(weights_of(roots)[None], loss, loss)
