"""Seeding and fitting any one member, and reading its predictions."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ..selection import take_rows
from ._pool import Data, Fitted


class Member(NamedTuple):
    """An entry of the pool."""

    name: str
    estimator: Any


def seed(estimator: Any, rng: np.random.Generator, overwrite: bool) -> None:
    """Give a seed to each part of `estimator` that takes one."""
    params = estimator.get_params()
    seeds = {k: v for k, v in params.items() if k.split("__")[-1] == "random_state"}
    for prefix, part in _parts(estimator).items():
        # CatBoost lists only the parameters that were set, and its seed has two names.
        if f"{prefix}random_seed" in params:
            seeds[f"{prefix}random_seed"] = params[f"{prefix}random_seed"]
        elif "random_state" in inspect.signature(type(part).__init__).parameters:
            seeds.setdefault(f"{prefix}random_state", None)
    unset = [name for name, value in seeds.items() if overwrite or value is None]
    estimator.set_params(**{name: int(rng.integers(2**31)) for name in unset})


def fit_member(member: Member, rows: Array | None, *arrays: Any) -> Fitted:
    """Fit the member itself on some or all rows of ``Data(*arrays)``.

    The arrays come one by one, so that Dask sends each only once.
    """
    data = Data(*arrays) if rows is None else Data(*arrays).take(rows)
    labels, y = None, data.y
    if data.task.classes is not None and _needs_codes(member.estimator):
        labels, y = np.unique(y, return_inverse=True)
    with _blaming(member.name), one_thread():
        routed = _requested(member.estimator, data)
        with config_context(enable_metadata_routing=routed is not None):
            if routed is None:
                _fit_by_signature(member.estimator, data, y)
            else:
                member.estimator.fit(data.X, y, **routed)
    return Fitted(member.estimator, labels)


def predict_rows(name: str, fitted: Fitted, rows: Array, data: Data) -> Array:
    """A member's predictions for `rows`, checked to have the task's columns."""
    with _blaming(name), one_thread():
        outputs = member_outputs(fitted, take_rows(data.X, rows), data.task.classes)
        if outputs.shape != (len(rows), data.task.n_columns):
            raise ValueError(
                f"It must predict {data.task.n_columns} column(s), one for each output "
                f"or quantile, for {len(rows)} rows; got shape {outputs.shape}."
            )
    return outputs


def member_outputs(fitted: Fitted, X: Any, classes: Array | None) -> Array:
    """Predictions (n_rows, n_outputs), or probabilities with a column per class."""
    estimator, labels = fitted
    if classes is None:
        outputs = np.asarray(estimator.predict(X), dtype=np.float64)
        return outputs.reshape(len(outputs), -1)
    known = np.asarray(estimator.predict_proba(X))
    if known.dtype != np.float64:  # its rows sum to 1 only in its own precision
        known = known / known.sum(axis=1, keepdims=True, dtype=np.float64)
    return in_class_columns(
        known, estimator.classes_ if labels is None else labels, classes
    )


def in_class_columns(known: Array, labels: Array, classes: Array) -> Array:
    """The probabilities of `labels`, with a column of zeros for each other class."""
    if np.array_equal(labels, classes):
        return known
    outputs = np.zeros((len(known), len(classes)))
    outputs[:, np.searchsorted(classes, labels)] = known
    return outputs


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and its parameters' prefix."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _parts(estimator: Any) -> dict[str, Any]:
    """An estimator and the unfrozen ones inside it, by their parameters' prefix."""
    parts = {"": estimator}
    for name, part in estimator.get_params().items():
        if hasattr(part, "get_params") and not isinstance(part, type):
            parts[f"{name}__"] = part
    frozen = tuple(k for k, part in parts.items() if isinstance(part, FrozenEstimator))
    return {k: part for k, part in parts.items() if not k.startswith(frozen)}


def _needs_codes(estimator: Any) -> bool:
    """XGBoost takes only labels 0, 1, ... Others get the labels that they may name."""
    return any(
        cls.__module__.partition(".")[0] == "xgboost"
        for part in _parts(estimator).values()
        for cls in type(part).__mro__
    )


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the member's name on its error, and keep the error's type."""
    try:
        yield
    except Exception as error:
        blame = f"The member {name!r} failed."
        if len(error.args) == 1 and not isinstance(error, KeyError):
            error.args = (f"{blame} {error.args[0]}",)
        else:
            error.add_note(blame)
        raise


def _requested(estimator: Any, data: Data) -> dict[str, Any] | None:
    """Under metadata routing, what a member asks for, if it says so of the weights."""
    if not get_config()["enable_metadata_routing"]:
        return None
    extras = {"sample_weight": data.weights, "groups": data.groups} | data.metadata
    given = {name: value for name, value in extras.items() if value is not None}
    routing = get_routing_for_object(estimator)
    last = get_routing_for_object(final_step(estimator)[1])
    spoke = any(_weight_requests(routing)) or False in _weight_requests(last)
    if "sample_weight" in given and not spoke:
        return None
    asked = routing.consumes("fit", given)
    mapping = MethodMapping().add(caller="fit", callee="fit")
    router = MetadataRouter("ensemble").add(member=estimator, method_mapping=mapping)
    params = {name: given[name] for name in asked}
    return dict(router.route_params(caller="fit", params=params).member.fit)


def _weight_requests(routing: Any) -> Iterator[bool | str | None]:
    """What an estimator, and each one inside it, has said of `fit`'s weights."""
    if isinstance(routing, MetadataRouter):
        for _, route in routing:
            yield from _weight_requests(route.router)
    else:
        yield routing.fit.requests.get("sample_weight")


def _fit_by_signature(estimator: Any, data: Data, y: Array) -> None:
    prefix, last = final_step(estimator)
    params = {}
    if data.weights is not None and not isinstance(last, FrozenEstimator):
        if not (has_fit_parameter(last, "sample_weight") or _takes_any_keyword(last)):
            raise ValueError(
                f"{type(last).__name__} takes no sample_weight. Leave out that member, "
                "or the weights and any class_weight."
            )
        params[f"{prefix}sample_weight"] = data.weights
    splitter, inner, learner = vars(last).get("cv"), "", last
    if isinstance(last, TransformedTargetRegressor) and last.regressor is not None:
        inner, learner = final_step(last.regressor)
    if data.groups is not None and has_fit_parameter(learner, "groups"):
        params[f"{prefix}{inner}groups"] = data.groups
    elif data.groups is not None and _splits_by_groups(splitter):
        # Without routing, some estimators have no way to pass groups to their cv.
        last.cv = list(splitter.split(data.X, y, data.groups))
        estimator.fit(data.X, y, **params)
        last.cv = splitter
        return
    estimator.fit(data.X, y, **params)


def _takes_any_keyword(estimator: Any) -> bool:
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in parameters)


def _splits_by_groups(cv: Any) -> bool:
    if hasattr(cv, "get_metadata_routing"):
        return bool(get_routing_for_object(cv).consumes("split", ["groups"]))
    return hasattr(cv, "get_n_splits")  # a splitter that does not say may need them
