"""Training a network by scaled conjugate gradient."""

from dataclasses import dataclass

import numpy as np

from .._utils._typing import Array
from ..network import Network, Objective
from ..optimize._chaos import LogisticMap
from ..optimize._scg import scaled_conjugate_gradient
from ._run import Limits, State, Step, Steps, root_if_asked
from ._start import first_weights

#: Steps after which the logistic map's orbits have forgotten their uniform start.
_BURN_IN = 16


@dataclass(frozen=True)
class ConjugateGradient:
    """The search of the SCG networks, whose docstrings describe these settings."""

    init: str = "glorot"
    init_scale: float = 1.0
    curvature: str = "loss"

    n_vectors = 16
    in_tol_units = staticmethod(root_if_asked)

    def steps(self, state: State, objective: Objective, limits: Limits) -> Steps:
        """One step along a conjugate direction each time."""
        start = state.weights
        if start is None:
            start = first_weights(
                self._draw(objective.network, state.rng), state, objective
            )
        probe = objective.loss_of if self.curvature == "loss" else None
        for x, loss in scaled_conjugate_gradient(
            objective.loss_and_gradient, start, probe
        ):
            yield Step(x, loss, loss)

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
