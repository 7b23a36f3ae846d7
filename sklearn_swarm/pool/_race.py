"""The built-in pools, whose networks race each other in rounds."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from .._utils._typing import Array
from ._data import Data
from ._folds import Fold
from ._members import Member, fit_member, predict_rows, seed
from ._own import OwnPool, fit_on_all_rows
from ._recipes import networks, other_models
from ._seam import Fitted, Plan, Pool, Predictions

#: Each round's iterations, and the share of the networks that it is open to.
_ROUNDS = ((30, 1.0), (50, 0.55), (100, 0.33))
FULL_RACE = sum(n_iter for n_iter, _ in _ROUNDS)
#: A network runs in the next round only if this one cut its error by this share.
_LEAST_GAIN = 0.005
#: A network that still gained this share in the last round is far from finished,
_STEEP_GAIN = 0.02
#: and is refitted for this many times its iterations so far.
_EXTENSION = 3.0
#: Networks race on at most this many rows of either side of a fold.
_RACE_ROWS = 6000
#: The share of the networks' time that the race may take. The rest is for the refit.
_RACE_TIME = 0.65


def built_in_pool(
    network: Any,
    n_networks: int,
    mixed: bool,
    race: bool,
    holds_out: bool,
    data: Data,
    rng: np.random.Generator,
) -> Pool:
    """Instances of the class `network`, and if `mixed` other kinds of model too."""
    entrants = [_Entrant(*each) for each in networks(network, n_networks, data)]
    others = other_models(data) if mixed else []
    members = [entrant.member for entrant in entrants] + others
    for member in members:
        seed(member.estimator, rng, overwrite=True)
    for entrant in entrants:
        entrant.member.estimator.set_params(max_iter=FULL_RACE + entrant.head_start)
    if not holds_out:
        return OwnPool(members)
    rounds = _ROUNDS if race else [(FULL_RACE, 1.0)]
    return _Race(entrants, OwnPool(others, optional=True), rounds)


@dataclass
class _Entrant:
    """A network's best state so far, with one model per fold."""

    member: Member
    #: Extra iterations in its first round.
    head_start: int
    models: list[Any] = field(default_factory=list)
    predictions: Array = field(init=False)
    error: float = math.inf
    #: The share by which its last round cut its error.
    gain: float = math.inf
    n_iter: int = 0

    def next_model(self, fold: int, n_iter: int, seconds: float | None) -> Member:
        """Its model for a fold, set to go on for `n_iter` iterations."""
        if self.models:
            model = copy.copy(self.models[fold])
        else:
            model, n_iter = clone(self.member.estimator), n_iter + self.head_start
        model.max_iter, model.warm_start, model.max_time = n_iter, True, seconds
        return Member(self.member.name, model)

    def final_model(self, number: int, data: Data, seconds: float | None) -> Member:
        """A model to fit on every row, which goes on from one of its folds."""
        n_iter: float = self.n_iter
        if _STEEP_GAIN < self.gain < math.inf:
            n_iter *= _EXTENSION
        model, classes = self.models[number % len(self.models)], data.task.classes
        if classes is None or len(model.classes_) == len(classes):
            # With many more rows each iteration is dear, and the start is good.
            n_iter *= min(1, 3 * _RACE_ROWS / len(data.counted())) ** 0.5
        else:
            model = clone(self.member.estimator)
        model.set_params(max_iter=math.ceil(n_iter) + self.head_start, max_time=seconds)
        return Member(self.member.name, model)


class _Race:
    """Networks trained in rounds, followed in the pool by `others`."""

    def __init__(
        self,
        entrants: list[_Entrant],
        others: OwnPool,
        rounds: Sequence[tuple[int, float]],
    ) -> None:
        self.names = [entrant.member.name for entrant in entrants] + others.names
        self._entrants, self._others, self._rounds = entrants, others, rounds

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Race the networks, and then train the others."""
        sample = partial(plan.data.sample, size=_RACE_ROWS, rng=plan.rng)
        if not self._others.names:
            plan = replace(plan, folds=[(a, sample(b)) for a, b in plan.folds])
        folds = [(sample(train), test) for train, test in plan.folds]
        values = plan.allocate(len(self.names))
        seconds = plan.seconds_left() / (2 if self._others.names else 1)
        end = time.perf_counter() + _RACE_TIME * seconds
        self._run(replace(plan, deadline=end), folds)
        members = [n for n, entrant in enumerate(self._entrants) if entrant.models]
        for place, n in enumerate(members):
            values[place] = self._entrants[n].predictions
        reserve = (1 - _RACE_TIME) * seconds / 2 if seconds < math.inf else 0.0
        if self._others.names:
            more = self._others.predict_held_out(
                replace(plan, deadline=plan.deadline - reserve)
            )
            values[len(members) : len(members) + len(more.members)] = more.values
            members += (len(self._entrants) + more.members).tolist()
            reserve += more.seconds_to_finish
        rows = plan.held_out_rows()
        return Predictions(values[: len(members)], np.array(members), rows, reserve)

    def fit_chosen(self, plan: Plan, chosen: Sequence[int]) -> list[Fitted]:
        """Fit the others first: the networks can then use just the time left."""
        first = len(self._entrants)
        rest = self._others.fit_chosen(plan, [n - first for n in chosen if n >= first])
        raced = [n for n in chosen if n < first]
        seconds = _seconds_each(plan, len(raced))
        models = [self._entrants[n].final_model(n, plan.data, seconds) for n in raced]
        return fit_on_all_rows(models, plan) + rest

    def _run(self, plan: Plan, folds: list[Fold]) -> None:
        running = self._entrants
        with Parallel(plan.n_jobs) as parallel:
            for number, (n_iter, share) in enumerate(self._rounds):
                if number:
                    running = self._survivors(running, share, plan)
                timed = plan.deadline < math.inf
                step = effective_n_jobs(plan.n_jobs) if timed else len(self._entrants)
                for first in range(0, len(running), step):
                    if (number or first) and plan.seconds_left() <= 0:
                        break
                    _train(running[first : first + step], n_iter, folds, plan, parallel)
        _report(running, plan)

    def _survivors(
        self, running: list[_Entrant], share: float, plan: Plan
    ) -> list[_Entrant]:
        """The networks that are among the best and still getting better."""
        errors = sorted(entrant.error for entrant in self._entrants)
        worst = errors[math.ceil(share * len(errors)) - 1]
        stays = [e.error <= worst and e.gain > _LEAST_GAIN for e in running]
        _report([e for e, stay in zip(running, stays, strict=True) if not stay], plan)
        return [e for e, stay in zip(running, stays, strict=True) if stay]


def _train(
    batch: list[_Entrant],
    n_iter: int,
    folds: list[Fold],
    plan: Plan,
    parallel: Parallel,
) -> None:
    """One round for some networks. Each keeps the result only if it is better."""
    seconds = _seconds_each(plan, len(batch) * len(folds))
    results = iter(
        parallel(
            delayed(_fit_and_predict)(
                e.next_model(n, n_iter, seconds), *fold, *plan.data
            )
            for e in batch
            for n, fold in enumerate(folds)
        )
    )
    error_of = plan.data.error_on(plan.held_out_rows())
    for entrant in batch:
        models, parts = zip(*(next(results) for _ in folds), strict=True)
        predictions = np.concatenate(parts)
        error = error_of(predictions)
        if entrant.models:
            entrant.gain = 1 - error / max(entrant.error, np.finfo(float).tiny)
        if entrant.gain > 0:
            entrant.models, entrant.predictions = list(models), predictions
            entrant.error, entrant.n_iter = error, entrant.n_iter + n_iter


def _seconds_each(plan: Plan, n_fits: int) -> float | None:
    """An equal part of the time that is left, for each of some fits."""
    if plan.deadline == math.inf:
        return None
    turns = math.ceil(max(n_fits, 1) / effective_n_jobs(plan.n_jobs))
    return max(plan.seconds_left() / turns, 1e-6)


def _report(finished: list[_Entrant], plan: Plan) -> None:
    if plan.done:
        for entrant in finished:
            plan.done(entrant.error)


def _fit_and_predict(
    member: Member, train: Array, test: Array, *arrays: Any
) -> tuple[Any, Array]:
    fitted = fit_member(member, train, *arrays)
    return fitted.estimator, predict_rows(member.name, fitted, test, Data(*arrays))
