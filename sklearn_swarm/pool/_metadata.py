"""Giving a member the weights, groups and other metadata that it can use."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn import config_context, get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from .._utils._typing import Array
from ._data import Data


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and its parameters' prefix."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_with_metadata(estimator: Any, data: Data, y: Array) -> None:
    """Fit by the member's requests if it has made any, or else by its signature."""
    extras = {"sample_weight": data.weights, "groups": data.groups} | data.metadata
    given = {name: value for name, value in extras.items() if value is not None}
    routed = _requested(estimator, given)
    with config_context(enable_metadata_routing=routed is not None):
        if routed is None:
            _fit_by_signature(estimator, data, y)
        else:
            estimator.fit(data.X, y, **routed)


def _requested(estimator: Any, given: dict[str, Any]) -> dict[str, Any] | None:
    """Under metadata routing, what a member asks for, if it says so of the weights."""
    if not get_config()["enable_metadata_routing"]:
        return None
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
    splitter = vars(last).get("cv")
    if data.groups is not None and has_fit_parameter(last, "groups"):
        params[f"{prefix}groups"] = data.groups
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
