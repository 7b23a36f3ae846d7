"""From the `estimators` parameter to a checked list of the user's own members."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils._params import NONE, Rule, one_of
from .._utils._typing import Array
from ._folds import is_prefit
from ._members import Member, seed
from ._metadata import final_step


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
