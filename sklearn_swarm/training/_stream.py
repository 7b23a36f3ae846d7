"""Learning from one batch of a stream."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..encoding import Table
from ..network import Objective, Penalty
from ._problem import Problem
from ._run import Limits, Search, State, Step, train

#: The tie to the last weights is this multiple of the root of the rows seen so far.
_STIFFNESS = 1.0


def train_on_batch(
    state: State,
    search: Search,
    problem: Problem,
    batch: Table,
    alpha: float,
    n_seen: int,
    limits: Limits,
    callbacks: Sequence[Callable[[Step], Any]],
) -> None:
    """Minimise the batch's loss, while tied to the weights that earlier ones gave.

    The tie stands in for the `n_seen` rows that are gone. It keeps a small batch, or
    one that lacks a class, from undoing what they taught.
    """
    network, n_rows = problem.network, len(batch.index)
    ridge = network.coefficient_mask() * np.float32(alpha / (n_seen + n_rows))
    centre = None
    if state.weights is not None:
        tie = np.float32(_STIFFNESS * (n_seen + 1) ** 0.5 / n_rows)
        ridge = ridge + tie
        centre = state.weights * (tie / ridge)  # where the two pulls cancel
    penalty = Penalty(network, ridge, centre=centre)
    objective = Objective(network, problem.design.head, problem.chunks(batch), penalty)
    train(state, search, objective, limits, None, callbacks)
