"""The steps of a network's `fit`, after its data has been read."""

import math
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._utils import _defaults
from .._utils._fitting import forget_fit
from .._utils._params import make_rng
from .._utils._progress import progress
from ..network import Mapper
from ..training import (
    Choice,
    Design,
    Limits,
    Model,
    Problem,
    Progress,
    RankedColony,
    State,
    Step,
    Trials,
    Validation,
    negated_score,
    train,
)
from ._network_data import Data, Rows
from ._network_state import keep_curves, keep_model, model_of


class Call(NamedTuple):
    """What one call of `fit` sets out with."""

    rng: np.random.Generator
    #: The model to go on from, if any.
    earlier: Model | None
    started: float


def begin(estimator: Any, resume: bool) -> Call:
    """Start the clock, and forget the last fit unless this one is to `resume` it."""
    started, rng = time.perf_counter(), make_rng(estimator.random_state)
    if resume and hasattr(estimator, "coefs_"):
        # With the seed alone, each call would repeat the draws of the first.
        rng = np.random.default_rng([int(rng.integers(2**31)), estimator.n_iter_])
        return Call(rng, model_of(estimator), started)
    forget_fit(estimator)
    # Kept, so that a warm start never trains on rows that were held out.
    estimator._order_seed = int(rng.integers(2**31))
    return Call(rng, None, started)


def choose(
    estimator: Any, call: Call, design: Design, data: Data, mapper: Mapper
) -> Choice:
    """The problem, its penalty and the first state: by trials, or from the last fit."""
    table = data.train.table
    trials = Trials(
        design,
        estimator._search(),
        limits_of(estimator, call, len(table.index), share_of_time=0.5),
        estimator.alpha,
        estimator.input_alpha,
        estimator.detail,
        mapper,
        estimator._slowness,
    )
    if call.earlier is None:
        return trials.choose(data.encoder, table, call.rng)
    problem = Problem.pose(design, data.encoder, table, call.earlier)
    memory = getattr(estimator, "_colony_", None)
    state = State(call.rng, problem.weights(call.earlier), warm=True, memory=memory)
    return Choice(
        problem, trials.strength(kept_alpha(estimator), len(table.index)), state
    )


def run(
    estimator: Any, call: Call, choice: Choice, data: Data, mapper: Mapper
) -> str | None:
    """Train on all the rows, and name the budget that cut it short, if any."""
    (problem, strength, state, looseness, enough), search = choice, estimator._search()
    objective = problem.objective(
        problem.chunks(data.train.table, mapper), strength, mapper
    )
    cost, scoring = objective.loss_of, getattr(estimator, "scoring", None)

    def judge(rows: Rows, plain: Any) -> Any:
        if scoring is None:
            return plain.loss_of
        score = rows.scorer(scoring, getattr(estimator, "classes_", None))
        return negated_score(score, problem, plain)

    if scoring is not None:
        cost = judge(data.train, objective)
        search = RankedColony(search, cost)
    validation = None
    if data.held:
        held = problem.objective(problem.chunks(data.held.table), None, mapper)
        validation = Validation(judge(data.held, held), estimator.early_stopping)
        if state.warm and state.weights is not None:
            state.loss = cost(state.weights)
    limits = limits_of(estimator, call, len(data.train.table.index))
    if isinstance(estimator.tol, str):
        limits = limits._replace(tol=looseness * limits.tol)
        if enough and limits.n_iter_no_change and scoring is None:
            limits = limits._replace(max_iter=enough)
    label, unit = type(estimator).__name__, estimator._iteration
    with progress(estimator.verbose, estimator.max_iter, label, unit) as show:
        callbacks = [lambda step: show(step.loss), *callbacks_of(estimator, state)]
        limit = train(state, search, objective, limits, validation, callbacks)
    chosen = limit == "max_iter" and limits.max_iter < estimator.max_iter
    return None if chosen else limit


def keep(estimator: Any, choice: Choice, n_rows: int) -> None:
    """Store the result of a fit."""
    problem, strength, state, *_ = choice
    keep_curves(estimator, state)
    keep_model(estimator, problem.model(state.weights), strength)
    estimator._colony_ = state.memory if estimator.warm_start else None
    estimator._stream_ = {"n_seen": n_rows, "memory": None}
    estimator.t_ = getattr(estimator, "t_", 0) + n_rows * len(state.losses)


def warn_if_unfinished(estimator: Any, limit: str | None, n_iter: int) -> None:
    """Say so if a budget ended a fit that was to run until its loss settled."""
    if limit and estimator.n_iter_no_change is not None:
        warnings.warn(
            f"{type(estimator).__name__} reached {limit}={getattr(estimator, limit)} "
            f"after {n_iter} {estimator._iteration}s, before the loss had settled. "
            f"Raise {limit}, or set n_iter_no_change=None for a fixed budget.",
            ConvergenceWarning,
            stacklevel=4,
        )


def kept_alpha(estimator: Any) -> float:
    """The penalty for going on, when no rows can be held out to choose one."""
    if isinstance(estimator.alpha, str):
        return float(getattr(estimator, "alpha_", 1.0))
    return float(estimator.alpha)


def limits_of(
    estimator: Any, call: Call, n_rows: int, share_of_time: float = 1.0
) -> Limits:
    """When a run on `n_rows` stops, if it may use that share of `max_time`."""
    tol = estimator.tol
    if isinstance(tol, str):
        tol = _defaults.tolerance(n_rows, hasattr(estimator, "classes_"))
    deadline = call.started + share_of_time * (estimator.max_time or math.inf)
    return Limits(estimator.max_iter, estimator.n_iter_no_change, tol, deadline)


def callbacks_of(estimator: Any, state: State) -> list:
    """The user's callback, if any, as `train` calls it."""
    done = getattr(estimator, "n_iter_", 0)

    def report(step: Step) -> Any:
        return estimator.callback(Progress.of(done + len(state.losses), step))

    return [report] if estimator.callback is not None else []
