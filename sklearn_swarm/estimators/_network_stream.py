"""The step of a network's `partial_fit`, after its batch has been read."""

import math
from dataclasses import replace
from typing import Any

from ..training import (
    Design,
    Problem,
    State,
    Strength,
    train_on_batch,
)
from ._network_data import Data
from ._network_state import keep_curves, keep_model
from ._network_steps import Call, callbacks_of, kept_alpha, limits_of

#: Iterations on each batch of a stream, for a search that has the gradient.
_BATCH_ITER = 6
#: A stream keeps this many of its latest losses, so that its memory does not grow.
_STREAM_CURVE = 10_000


def learn_batch(estimator: Any, call: Call, design: Design, data: Data) -> None:
    """Train on one batch of a stream, and store the result."""
    table, encoder = data.train.table, data.encoder
    if call.earlier is None:
        encoder = encoder.taught(table)
        encoder = encoder.detailed(table) if estimator.detail is True else encoder
    problem = Problem.for_batch(design, table, call.earlier, encoder)
    stream = getattr(estimator, "_stream_", {"n_seen": 0, "memory": None})
    weights = call.earlier and problem.weights(call.earlier)
    state = State(call.rng, weights, warm=True, memory=stream["memory"])
    budget = min(math.ceil(_BATCH_ITER * estimator._slowness), estimator.max_iter)
    limits = limits_of(estimator, call, 1)._replace(
        max_iter=budget, n_iter_no_change=None
    )
    alpha, search = kept_alpha(estimator), estimator._search()
    callbacks = callbacks_of(estimator, state)
    train_on_batch(
        state, search, problem, table, alpha, stream["n_seen"], limits, callbacks
    )
    keep_curves(estimator, replace(state, losses=state.losses[-1:]))
    keep_model(estimator, problem.model(state.weights), Strength(alpha))
    n_rows = len(table.index)
    estimator.loss_curve_ = estimator.loss_curve_[-_STREAM_CURVE:]
    estimator._colony_ = None
    estimator._stream_ = {"n_seen": stream["n_seen"] + n_rows, "memory": state.memory}
    estimator.t_ = getattr(estimator, "t_", 0) + n_rows
