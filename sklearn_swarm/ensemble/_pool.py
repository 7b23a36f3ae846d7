"""From the `estimators` parameter to a list of members."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils._params import NONE, Rule, one_of
from ._data import Data
from ._members import Member, final_step
from ._recipes import networks, other_models


def is_named_list(value: Any) -> bool:
    """Whether `value` is a non-empty list of (name, estimator) pairs."""
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(
            isinstance(pair, list | tuple)
            and len(pair) == 2
            and isinstance(pair[0], str)
            and _is_estimator(pair[1])
            for pair in value
        )
    )


def is_built_in(estimators: Any) -> bool:
    """Whether `estimators` asks for one of our own pools, which need numbers."""
    return estimators is None or isinstance(estimators, str)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


ESTIMATORS = (
    NONE
    | one_of("mixed")
    | Rule("an estimator", _is_estimator)
    | Rule("a non-empty list of (name, estimator) pairs", is_named_list)
)


def make_pool(
    estimators: Any, n_estimators: int, data: Data, rng: np.random.Generator
) -> list[Member]:
    """Unfitted members, each with a seed."""
    if is_built_in(estimators):
        pool = networks(n_estimators, data)
        pool += other_models(data) if estimators == "mixed" else []
    elif is_named_list(estimators):
        pool = [Member(name, clone(member)) for name, member in estimators]
    else:
        stem = type(final_step(estimators)[1]).__name__.lower()
        pool = [Member(f"{stem}-{n}", clone(estimators)) for n in range(n_estimators)]
    for _, member, *_ in pool:
        seeds = {
            name: int(rng.integers(2**31))
            for name, value in member.get_params().items()
            if name.rpartition("__")[2] == "random_state"
            and (value is None or not is_named_list(estimators))
        }
        member.set_params(**seeds)
    return pool


def prefit_pool(estimators: Any, classes: np.ndarray | None) -> list[Member]:
    """The user's own fitted members."""
    if not is_named_list(estimators):
        raise ValueError("cv='prefit' needs a list of (name, fitted estimator) pairs.")
    for name, member in estimators:
        check_is_fitted(
            member,
            msg=f"cv='prefit' needs fitted members, but {name!r} is not fitted. If "
            "the ensemble is cloned, as in a search, wrap each in FrozenEstimator.",
        )
        if classes is not None and not hasattr(member, "classes_"):
            raise ValueError(f"The member {name!r} is not a classifier.")
    return [Member(name, member) for name, member in estimators]


def check_pool(pool: list[Member], classifies: bool, holds_out: bool) -> None:
    """Refuse members that cannot do their part, before any is trained."""
    names = [member.name for member in pool]
    if len(set(names)) < len(names):
        raise ValueError(f"The members' names must be unique; got {names}.")
    for name, member, *_ in pool:
        if classifies and (
            is_regressor(member) or not hasattr(member, "predict_proba")
        ):
            raise ValueError(
                f"The member {name!r} must be a classifier with predict_proba. "
                "CalibratedClassifierCV adds that method to any classifier."
            )
        if not classifies and is_classifier(member):
            raise ValueError(f"The member {name!r} must be a regressor.")
        if holds_out and isinstance(final_step(member)[1], FrozenEstimator):
            raise ValueError(
                f"The member {name!r} is frozen, so it may have been trained on the "
                "rows that cv holds out. Use cv='prefit', on rows it has not seen."
            )
