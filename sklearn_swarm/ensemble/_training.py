"""Training a pool on folds, and its chosen members on all the rows."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ._data import Data, Fold, take_rows
from ._held_out import HeldOut, mean_squared_error
from ._members import Member, fit_member, member_outputs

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


@dataclass
class _Entrant:
    """A member's best state so far, with one model per fold."""

    member: Member
    models: list[Any]
    predictions: Array = field(init=False)
    error: float = math.inf
    #: The share by which its last round cut its error.
    gain: float = math.inf
    n_iter: int = 0


class Trainer:
    """Makes held-out predictions, and then the final models, through joblib."""

    def __init__(
        self, pool: list[Member], data: Data, race: bool, n_jobs: int | None, lazy: bool
    ) -> None:
        self._entrants = [_Entrant(member, []) for member in pool]
        self._data, self._race = data, race
        self._finished: list[Any] = []
        # Only a progress bar needs results as they come, which not every backend has.
        self._parallel = Parallel(n_jobs, return_as="generator" if lazy else "list")

    def cross_predict(
        self, folds: list[Fold], rng: np.random.Generator, done: Callable[[float], None]
    ) -> HeldOut:
        """Train each member on each fold, calling `done` as each is finished with."""
        sample = partial(self._data.sample, size=_RACE_ROWS, rng=rng)
        if all(entrant.member.raced for entrant in self._entrants):
            folds = [(train, sample(test)) for train, test in folds]
        samples = [(sample(train), test) for train, test in folds]
        held = self._data.take(np.concatenate([test for _, test in folds]))
        truth = held.truth()
        rounds = _ROUNDS if self._race else [(FULL_RACE, 1.0)]
        n_raced = sum(entrant.member.raced for entrant in self._entrants)
        running = self._entrants
        for number, (n_iter, share) in enumerate(rounds):
            if number:
                running = self._survivors(running, math.ceil(share * n_raced), done)
            results = iter(self._parallel(self._tasks(running, n_iter, folds, samples)))
            for entrant in running:
                models, parts = zip(*(next(results) for _ in folds), strict=True)
                predictions = np.concatenate(parts)
                error = mean_squared_error(predictions, truth, held.weights)
                if number:
                    entrant.gain = 1 - error / max(entrant.error, np.finfo(float).tiny)
                if entrant.gain > 0:
                    entrant.models, entrant.predictions = list(models), predictions
                    entrant.error, entrant.n_iter = error, entrant.n_iter + n_iter
                if not entrant.member.raced or number == len(rounds) - 1:
                    done(self._least_error())
            next(results, None)  # joblib frees its workers when the results end
            running = [entrant for entrant in running if entrant.member.raced]
        return self._held_out(held)

    def predict_all_rows(self, prefit: bool, done: Callable[[float], None]) -> HeldOut:
        """Predict with the members as they are, or once they are fitted on the rows."""
        data = self._data.take(self._data.counted())
        given = [entrant.member.estimator for entrant in self._entrants]
        models = given if prefit else self._refit(range(len(given)))
        truth = data.truth()
        for entrant, model in zip(self._entrants, models, strict=True):
            self._finished.append(model)
            entrant.predictions = member_outputs(model, data.X, data.classes)
            entrant.error = mean_squared_error(entrant.predictions, truth, data.weights)
            done(self._least_error())
        return self._held_out(data)

    def finish(self, chosen: Iterable[int]) -> list[Any]:
        """The `chosen` members, fitted on every row."""
        if self._finished:
            return [self._finished[number] for number in chosen]
        return list(self._refit(chosen))

    def _held_out(self, data: Data) -> HeldOut:
        return HeldOut(np.array([e.predictions for e in self._entrants]), data)

    def _refit(self, chosen: Iterable[int]) -> Iterable[Any]:
        counted = self._data.counted()
        rows = None if len(counted) == len(self._data.y) else counted
        return self._parallel(
            delayed(_fit)(self._final(self._entrants[n], n), *self._data, rows)
            for n in chosen
        )

    def _least_error(self) -> float:
        return min(entrant.error for entrant in self._entrants)

    def _survivors(
        self, running: list[_Entrant], n_places: int, done: Callable[[float], None]
    ) -> list[_Entrant]:
        """The networks that are among the best and still getting better."""
        errors = sorted(e.error for e in self._entrants if e.member.raced)
        kept = [
            entrant
            for entrant in running
            if entrant.error <= errors[n_places - 1] and entrant.gain > _LEAST_GAIN
        ]
        for _ in range(len(running) - len(kept)):
            done(self._least_error())
        return kept

    def _tasks(
        self,
        running: list[_Entrant],
        n_iter: int,
        folds: list[Fold],
        samples: list[Fold],
    ) -> Iterable[Any]:
        for entrant in running:
            _, estimator, raced, head_start = entrant.member
            budget = n_iter if entrant.models else n_iter + head_start
            for n, fold in enumerate(samples if raced else folds):
                model = (
                    copy.copy(entrant.models[n]) if entrant.models else clone(estimator)
                )
                if raced:
                    model.max_iter, model.warm_start = budget, True
                yield delayed(_fit_and_predict)(model, raced, *self._data, *fold)

    def _final(self, entrant: _Entrant, number: int) -> Any:
        """A member to fit on every row. A raced one goes on from one of its folds."""
        model = clone(entrant.member.estimator)
        if not entrant.member.raced:
            return model
        n_iter: float = entrant.n_iter or FULL_RACE
        if _STEEP_GAIN < entrant.gain < math.inf:
            n_iter *= _EXTENSION
        if entrant.models:
            start = entrant.models[number % len(entrant.models)]
            classes = self._data.classes
            if classes is None or len(start.classes_) == len(classes):
                model = start
                # With many more rows each iteration is dear, and the start is good.
                n_iter *= min(1, 3 * _RACE_ROWS / len(self._data.counted())) ** 0.5
        return model.set_params(max_iter=math.ceil(n_iter) + entrant.member.head_start)


# The data's arrays are passed one by one, so that Dask sends each only once.


def _fit(model: Any, *arrays: Any) -> Any:
    data, rows = Data(*arrays[:-1]), arrays[-1]
    return fit_member(model, data if rows is None else data.take(rows))


def _fit_and_predict(model: Any, keep: bool, *arrays: Any) -> tuple[Any, Array]:
    data, test = Data(*arrays[:-2]), arrays[-1]
    model = _fit(model, *arrays[:-1])
    with one_thread():
        outputs = member_outputs(model, take_rows(data.X, test), data.classes)
    return model if keep else None, outputs
