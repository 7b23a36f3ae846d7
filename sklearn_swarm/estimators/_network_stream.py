"""The step of a network's `partial_fit`, after its batch has been read."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils import _defaults
from ..encoding import Encoder, Table, stays_sparse
from ..network import Objective
from ..optimize import ACOR
from ..training import (
    Batch,
    Design,
    Limits,
    Progress,
    Search,
    State,
    Step,
    Stream,
    Strength,
    train,
)
from ._network_data import Data, Targets, read_data
from ._network_state import keep_curves, keep_model
from ._network_steps import Call, kept_alpha, limits_of

#: Iterations on each batch. Without a gradient, most ants fail, so more are needed.
_BATCH_ITER, _GRADIENT_FREE_ITER = 6, 40
#: A stream keeps this many of its latest losses, so that its memory does not grow.
_STREAM_CURVE = 10_000
#: Fewer rows than this show too little of the columns to learn their limits from.
_FEW_ROWS = 30
#: Later numbers are followed this many deviations past the first batch's limits.
_MARGIN = 12
#: Releases up to 0.2.0 did not count a model's rows, so it is taken for this many.
_UNCOUNTED = 1000


def learn_batch(estimator: Any, call: Call, design: Design, data: Data) -> None:
    """Train on one batch of a stream, and store the result."""
    stream = Stream(**getattr(estimator, "_stream_", {"n_seen": _UNCOUNTED}))
    (table, X, targets), encoder, earlier = data.train, data.encoder, call.earlier
    if stream.young and stream.n_seen < _FEW_ROWS <= len(table.index):
        # An encoding that knows the categories is worth more than the few rows so far.
        data, earlier = read_data(estimator, X, targets, None, None), None
        table, encoder = data.train.table, data.encoder
    if earlier is None:
        stream, encoder = Stream(), _first_encoder(estimator, encoder, table)
    if _is_gradient_free(estimator) and callable(design.hidden):
        design = design._replace(hidden=_gradient_free_layers)
    problem, scales, weights = stream.pose(design, encoder, table, earlier)
    search, state = estimator._search(), State(call.rng, weights, warm=True)
    run = partial(_run, estimator, call, search, state)
    lasso = 0.0 if isinstance(estimator.input_alpha, str) else estimator.input_alpha
    strength = Strength(kept_alpha(estimator), lasso)
    batch = Batch(table, _mean_weight(targets, table), strength)
    model = stream.learn(problem, batch, search, state, run)
    keep_curves(estimator, replace(state, losses=state.losses[-1:]))
    keep_model(estimator, model._replace(scales=scales), strength)
    estimator.loss_curve_ = estimator.loss_curve_[-_STREAM_CURVE:]
    estimator._colony_, estimator._stream_ = None, vars(stream)
    estimator.t_ = getattr(estimator, "t_", 0) + len(table.index)


def _run(
    estimator: Any, call: Call, search: Search, state: State, objective: Objective
) -> None:
    def report(step: Step) -> Any:
        return estimator.callback(Progress.of(len(state.losses), step))

    budget = _GRADIENT_FREE_ITER if _is_gradient_free(estimator) else _BATCH_ITER
    deadline = limits_of(estimator, call, 1).deadline
    limits = Limits(min(budget, estimator.max_iter), deadline=deadline)
    callbacks = [] if estimator.callback is None else [report]
    train(state, search, objective, limits, None, callbacks)


def _is_gradient_free(estimator: Any) -> bool:
    return getattr(estimator, "_optimizer", None) is ACOR


def _gradient_free_layers(n_rows: int, n_inputs: int, n_outputs: int) -> list[int]:
    """A stream brings more evaluations than a fit, so each output gets three units."""
    return _defaults.gradient_free_layers(n_rows, n_inputs, 3 * n_outputs)


def _first_encoder(estimator: Any, encoder: Encoder, table: Table) -> Encoder:
    """The encoding of a whole stream, from its first batch."""
    schema = encoder.state["schema"]
    if issparse(table.X) and stays_sparse(table.X, _defaults.STREAM_ROWS):
        return Encoder.passthrough(schema)
    if len(table.index) < _FEW_ROWS:
        return Encoder.learn(schema, table, robust=False)
    encoder = _loosened(encoder).taught(table)
    return encoder.detailed(table) if estimator.detail is True else encoder


def _loosened(encoder: Encoder) -> Encoder:
    """The same encoding with wider limits, as a first batch may be no fair sample."""
    numbers = encoder.state["numbers"]
    margin = _MARGIN * numbers["scale"]
    limits = {"low": numbers["low"] - margin, "high": numbers["high"] + margin}
    return Encoder(encoder.state | {"numbers": numbers | limits})


def _mean_weight(targets: Targets, table: Table) -> float:
    """The mean weight of the rows that count, before any scaling."""
    weights = np.ones(len(table.index))
    if targets.sample_weight is not None:
        weights = targets.sample_weight[table.index]
    if targets.class_weight is not None:
        weights = weights * targets.class_weight[targets.values[table.index]]
    return float((weights / len(weights)).sum())
