"""Fitting any one member, and reading its predictions."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ._data import Data


class Member(NamedTuple):
    """An entry of the pool."""

    name: str
    estimator: Any
    #: Whether it is a network that is trained in rounds.
    raced: bool = False
    #: Extra iterations in its first round.
    head_start: int = 0


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and its parameters' prefix."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_member(estimator: Any, data: Data) -> Any:
    """Fit `estimator` itself, with the weights and groups that it can use."""
    extras = {"sample_weight": data.weights, "groups": data.groups}
    given = {name: value for name, value in extras.items() if value is not None}
    routed = _requested(estimator, given)
    params = _accepted(estimator, given) if routed is None else routed
    with config_context(enable_metadata_routing=routed is not None), one_thread():
        return estimator.fit(data.X, data.y, **params)


def _requested(estimator: Any, given: dict[str, Array]) -> dict[str, Array] | None:
    """Under metadata routing, what a member asks for, if it says so of the weights."""
    if not get_config()["enable_metadata_routing"]:
        return None
    asked = get_routing_for_object(estimator).consumes("fit", given)
    own = getattr(get_routing_for_object(final_step(estimator)[1]), "fit", None)
    declined = own is not None and own.requests.get("sample_weight") is False
    if "sample_weight" in given and "sample_weight" not in asked and not declined:
        return None
    return {name: given[name] for name in asked}


def _accepted(estimator: Any, given: dict[str, Array]) -> dict[str, Array]:
    """The parameters for a member's last step, without routing."""
    prefix, last = final_step(estimator)
    open_ended = any(has_fit_parameter(last, name) for name in ("params", "fit_params"))
    params = {}
    if "sample_weight" in given:
        if not (open_ended or has_fit_parameter(last, "sample_weight")):
            raise ValueError(
                f"The member {type(last).__name__} takes no sample_weight. Leave out "
                "that member or the weights."
            )
        params[f"{prefix}sample_weight"] = given["sample_weight"]
    searches = open_ended and hasattr(last, "cv") and hasattr(last, "refit")
    if "groups" in given and (searches or has_fit_parameter(last, "groups")):
        params[f"{prefix}groups"] = given["groups"]
    return params


def member_outputs(estimator: Any, X: Any, classes: Array | None) -> Array:
    """Predictions (n_rows, n_outputs), or probabilities with a column per class."""
    if classes is None:
        outputs = np.asarray(estimator.predict(X), dtype=np.float64)
        return outputs.reshape(len(outputs), -1)
    known = np.asarray(estimator.predict_proba(X), dtype=np.float64)
    if np.array_equal(estimator.classes_, classes):
        return known
    outputs = np.zeros((len(known), len(classes)))
    outputs[:, np.searchsorted(classes, estimator.classes_)] = known
    return outputs
