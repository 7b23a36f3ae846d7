"""A pool of ordinary estimators, each fitted afresh on each fold."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from .._utils._typing import Array
from ._data import Data
from ._members import Member, fit_member, predict_rows
from ._seam import Fitted, Plan, Predictions
from ._timing import foreseen_seconds, refit_share

#: Predictions of more bytes than this are collected a few members at a time.
_MANY_BYTES = 2**26


class OwnPool:
    """The user's own members, or any others that are trained in one go."""

    def __init__(self, members: list[Member], prefit: bool = False) -> None:
        self.names = [member.name for member in members]
        self._members, self._prefit = members, prefit
        #: The members that are already fitted on every row, by number.
        self._finished: dict[int, Fitted] = {}
        #: The seconds that it would take to refit the members trained so far.
        self._reserve = 0.0

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Train members in pool order, while there is time to fit them all again."""
        rows, values = plan.held_out_rows(), plan.allocate(len(self.names))
        error, trained = plan.data.error_on(rows), list[int]()
        with Parallel(plan.n_jobs) as parallel:
            for batch in self._batches(plan, values.nbytes):
                start = time.perf_counter()
                for place, outputs in enumerate(self._predict(batch, plan, parallel)):
                    values[len(trained) + place] = outputs
                    if plan.done:
                        plan.done(error(outputs))
                trained += batch
                self._reserve += (time.perf_counter() - start) * refit_share(plan)
        members = np.array(trained, int)
        return Predictions(values[: len(members)], members, rows, self._reserve)

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """The members of those numbers, fitted on every row."""
        if self._finished:
            return [self._finished[n] for n in chosen]
        return fit_on_all_rows([self._fresh(n) for n in chosen], plan)

    def _batches(self, plan: Plan, n_bytes: int) -> Iterator[list[int]]:
        """The numbers of the members to train together."""
        numbers = list(range(len(self.names)))
        if plan.deadline < math.inf:
            yield from ([number] for number in self._in_time(plan))
            return
        stepwise = plan.done or n_bytes > _MANY_BYTES
        step = effective_n_jobs(plan.n_jobs) if stepwise else len(numbers)
        yield from (numbers[first : first + step] for first in numbers[::step])

    def _in_time(self, plan: Plan) -> Iterator[int]:
        """The members that there is time for, or else the quickest one."""
        needs, wanted = {}, True
        for number, member in enumerate(self._members):
            spare = plan.seconds_left() - self._reserve
            if spare <= 0:
                break
            needs[number] = 0 if self._prefit else foreseen_seconds(member, plan, spare)
            if needs[number] < plan.seconds_left() - self._reserve:
                wanted = False
                yield number
        if wanted:
            yield min(needs, key=needs.__getitem__, default=0)

    def _predict(self, batch: list[int], plan: Plan, parallel: Parallel) -> list[Array]:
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


def _fit_and_predict(member: Member, train: Array, test: Array, *arrays: Any) -> Array:
    fitted = fit_member(member, train, *arrays)
    return predict_rows(member.name, fitted, test, Data(*arrays))
