"""A network's first weights."""

from .._utils._defaults import start_scale
from .._utils._typing import Array
from ..network import Objective
from ._run import State


def first_weights(draw: Array, state: State, objective: Objective) -> Array:
    """Random weights, shrunk to suit the rows and given the state's baseline."""
    network = objective.network
    n_rows = sum(chunk.rows.n_rows for chunk in objective.chunks)
    weights = draw * start_scale(n_rows, network.sizes[0], objective.penalty.lasso)
    network.blocks(weights)[-1][-1] += state.baseline
    return weights
