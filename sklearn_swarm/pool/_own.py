"""A pool of ordinary estimators, each fitted afresh on each fold."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from .._utils._typing import Array
from ._data import Data
from ._members import Member, fit_member, predict_rows
from ._seam import Fitted, Plan, Predictions

#: Predictions of more bytes than this are collected a few members at a time.
_MANY_BYTES = 2**26


class OwnPool:
    """The user's own members, or any others that are trained in one go."""

    def __init__(self, members: list[Member], prefit: bool = False) -> None:
        self.names = [member.name for member in members]
        self._members, self._prefit = members, prefit
        #: The members that are already fitted on every row, by number.
        self._finished: dict[int, Fitted] = {}

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Train members in pool order, while there is time to fit them all again."""
        rows, values = plan.held_out_rows(), plan.allocate(len(self.names))
        error = plan.data.error_on(rows)
        watched = plan.done or plan.deadline < math.inf or values.nbytes > _MANY_BYTES
        step = effective_n_jobs(plan.n_jobs) if watched else len(values)
        start, n_done, reserve = time.perf_counter(), 0, 0.0
        with Parallel(plan.n_jobs) as parallel:
            while n_done < len(values):
                batch = range(n_done, min(n_done + step, len(values)))
                for n, outputs in zip(
                    batch, self._predict(batch, plan, parallel), strict=True
                ):
                    values[n] = outputs
                    if plan.done:
                        plan.done(error(outputs))
                n_done, spent = batch.stop, time.perf_counter() - start
                reserve = spent * _refit_share(plan)
                if reserve + (spent + reserve) * step / n_done > plan.seconds_left():
                    break
        return Predictions(values[:n_done], np.arange(n_done), rows, reserve)

    def fit_chosen(self, plan: Plan, chosen: Sequence[int]) -> list[Fitted]:
        """The members of those numbers, fitted on every row."""
        if self._finished:
            return [self._finished[n] for n in chosen]
        return fit_on_all_rows([self._fresh(n) for n in chosen], plan)

    def _predict(self, batch: range, plan: Plan, parallel: Parallel) -> list[Array]:
        if plan.folds:
            results = iter(
                parallel(
                    delayed(_fit_and_predict)(self._fresh(n), train, test, *plan.data)
                    for n in batch
                    for train, test in plan.folds
                )
            )
            return [np.concatenate([next(results) for _ in plan.folds]) for _ in batch]
        if self._prefit:
            fitted = [Fitted(self._members[n].estimator) for n in batch]
        else:
            fitted = fit_on_all_rows([self._fresh(n) for n in batch], plan)
        self._finished.update(zip(batch, fitted, strict=True))
        rows = plan.held_out_rows()
        return [
            predict_rows(self.names[n], self._finished[n], rows, plan.data)
            for n in batch
        ]

    def _fresh(self, number: int) -> Member:
        name, estimator = self._members[number]
        return Member(name, clone(estimator))


def fit_on_all_rows(members: list[Member], plan: Plan) -> list[Fitted]:
    """Fit the members themselves on every row of positive weight."""
    counted = plan.data.counted()
    rows = None if len(counted) == len(plan.data.y) else counted
    return Parallel(plan.n_jobs)(
        delayed(fit_member)(member, rows, *plan.data) for member in members
    )


def _refit_share(plan: Plan) -> float:
    """The time of a fit on every row, as a share of that on all the folds."""
    n_trained = sum(len(train) for train, _ in plan.folds)
    return len(plan.data.counted()) / n_trained if n_trained else 0.0


def _fit_and_predict(member: Member, train: Array, test: Array, *arrays: Any) -> Array:
    fitted = fit_member(member, train, *arrays)
    return predict_rows(member.name, fitted, test, Data(*arrays))
