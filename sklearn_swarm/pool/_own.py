"""The user's own members: checking them, and fitting each afresh on each fold."""

import math
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._utils._params import NONE, Rule, one_of
from .._utils._typing import Array
from ._members import Member, final_step, fit_member, predict_rows, seed
from ._pool import Data, Fitted, Plan, Predictions, is_prefit

#: Predictions of more bytes than this are collected a few members at a time.
_MANY_BYTES = 2**26
#: The shares of the rows, and the fewest rows, of the two trial fits.
_TRIALS = (1 / 64, 20), (1 / 8, 40)
#: The second trial is cut down to take at most about this share of the time.
_TRIAL_TIME = 0.2
#: Most fits grow a little faster than their rows.
_MARGIN = 1.3


def is_named_list(value: Any) -> bool:
    """Whether `value` is a non-empty list of (name, estimator or "drop") pairs."""
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(
            isinstance(pair, list | tuple)
            and len(pair) == 2
            and isinstance(pair[0], str)
            and (_is_estimator(pair[1]) or one_of("drop").accepts(pair[1]))
            for pair in value
        )
    )


def is_built_in(estimators: Any) -> bool:
    """Whether `estimators` asks for one of our own pools."""
    return estimators is None or isinstance(estimators, str)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


ESTIMATORS = (
    NONE
    | one_of("mixed")
    | Rule("an estimator", _is_estimator)
    | Rule("a non-empty list of (name, estimator or 'drop') pairs", is_named_list)
)


def listed(estimators: Any) -> list[Member]:
    """The estimators that the user gave, without those set to "drop"."""
    if is_named_list(estimators):
        return [Member(*pair) for pair in estimators if _is_estimator(pair[1])]
    if not _is_estimator(estimators):
        return []
    return [Member(type(final_step(estimators)[1]).__name__.lower(), estimators)]


def own_members(
    estimators: Any, n_clones: int, cv: Any, classifies: bool, rng: np.random.Generator
) -> list[Member]:
    """Seeded clones, or under ``cv="prefit"`` the fitted members themselves."""
    given, named = listed(estimators), is_named_list(estimators)
    if is_prefit(cv) and not named:
        raise ValueError("cv='prefit' needs a list of (name, fitted estimator) pairs.")
    if not given:
        raise ValueError("Every member is 'drop': at least one must be an estimator.")
    if named and len(dict(estimators)) < len(estimators):
        names = [name for name, _ in estimators]
        raise ValueError(f"The members' names must be unique; got {names}.")
    for member in given:
        _check(member, cv, classifies)
    if is_prefit(cv):
        return given
    if not named:
        given = [Member(f"{given[0].name}-{n}", estimators) for n in range(n_clones)]
    members = [Member(name, clone(estimator)) for name, estimator in given]
    for member in members:
        seed(member.estimator, rng, overwrite=not named)
    return members


def prefit_classes(estimators: Any, labels: Array) -> Array:
    """The labels of `y`, and any more that fitted members know."""
    classes, present = labels, set(labels.tolist())
    for member in listed(estimators):
        _check(member, "prefit", classifies=True)
        known = np.asarray(member.estimator.classes_).tolist()
        if not (present <= set(known) or present >= set(known)):
            raise ValueError(
                f"The member {member.name!r} was trained on the labels {known}, but y "
                f"has {labels.tolist()}. Give y in the labels that the members know."
            )
        if not present >= set(known):
            classes = np.union1d(classes, known)
    return classes


def _check(member: Member, cv: Any, classifies: bool) -> None:
    """Refuse a member that cannot do its part, before any is trained."""
    name, estimator = member
    if classifies and (
        is_regressor(estimator) or not hasattr(estimator, "predict_proba")
    ):
        raise ValueError(
            f"The member {name!r} must be a classifier with predict_proba. "
            "CalibratedClassifierCV adds that method to any classifier."
        )
    if not classifies and is_classifier(estimator):
        raise ValueError(f"The member {name!r} must be a regressor.")
    last = final_step(estimator)[1]
    if is_prefit(cv):
        if not _is_fitted(estimator, last):
            raise NotFittedError(
                f"cv='prefit' needs fitted members, but {name!r} is not fitted. If "
                "the ensemble is cloned, as in a search, wrap each in FrozenEstimator."
            )
    elif cv is not None and isinstance(last, FrozenEstimator):
        raise ValueError(
            f"The member {name!r} is frozen, so it may have been trained on the "
            "rows that cv holds out. Use cv='prefit', on rows it has not seen."
        )


def _is_fitted(estimator: Any, last: Any) -> bool:
    if hasattr(last, "is_fitted"):  # CatBoost looks fitted to scikit-learn at all times
        return bool(last.is_fitted())
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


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
                self._reserve += (time.perf_counter() - start) * _refit_share(plan)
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
            needs[number] = 0 if self._prefit else _forecast(member, plan, spare)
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


def _forecast(member: Member, plan: Plan, spare: float) -> float:
    """The time of a member's fits on the folds and on all rows, from trial fits.

    The second trial is skipped if the first shows which side of `spare` it is on.
    """
    n_rows = len(plan.data.counted())
    turns = math.ceil(len(plan.folds) / effective_n_jobs(plan.n_jobs))
    fold_rows = np.mean([len(train) for train, _ in plan.folds] or [0])
    n_fits, all_rows = turns + 1, float(turns * fold_rows + n_rows)
    few, more = (max(round(share * n_rows), least) for share, least in _TRIALS)
    first = _trial(member, plan, few)
    least, most = first * n_fits, _MARGIN * first * all_rows / few
    if least >= spare or most < spare:
        return max(least, most)
    affordable = few * _TRIAL_TIME * spare / first
    more = int(max(min(more, affordable), 2 * few))
    per_row = max(_trial(member, plan, more) - first, 0) / (more - few)
    return least + _MARGIN * per_row * max(all_rows - n_fits * few, 0)


def _refit_share(plan: Plan) -> float:
    """The time of a fit on every row, as a share of that on all the folds."""
    n_trained = sum(len(train) for train, _ in plan.folds)
    workers = min(effective_n_jobs(plan.n_jobs), len(plan.folds))
    return workers * len(plan.data.counted()) / n_trained if n_trained else 0.0


def _trial(member: Member, plan: Plan, n_rows: int) -> float:
    # A generator of its own, so that a limit that does not bind changes no model.
    rows = plan.data.sample(plan.data.counted(), n_rows, np.random.default_rng(0))
    start = time.perf_counter()
    # A member may object to so few rows. A real fault shows again on its folds.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        fit_member(Member(member.name, clone(member.estimator)), rows, *plan.data)
    return time.perf_counter() - start
