"""Checks on what an ensemble's `fit` is given."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import check_array, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import validate_data

from .._utils._typing import Array
from .._utils._validation import (
    check_not_mixed,
    check_sample_weight,
    encode_labels,
)
from ..encoding import counted_rows
from ..pool import Data, Task, is_built_in, is_prefit, listed, prefit_classes
from ..selection import check_domain
from ._labels import check_labels, class_weights


def check_rows(model: Any, X: Any, reset: bool) -> Any:
    """`X` as the user's own members get it."""
    if getattr(X, "ndim", 2) > 1 and (reset or hasattr(model, "n_features_in_")):
        validate_data(model, X, skip_check_array=True, reset=reset)
    return indexable(X)[0]


def regression_data(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, metadata: dict
) -> Data:
    """The rows of a regressor, whose targets lie in the domain of its loss."""
    y = check_array(_given(y), dtype=np.float64, ensure_2d=False, input_name="y")
    y = y[:, 0] if y.shape[1:] == (1,) else y
    weights = check_sample_weight(sample_weight, len(y))
    check_domain(model.loss, model.quantile, y if weights is None else y[weights > 0])
    n_levels = np.size(model.quantile) if model.loss == "quantile" else 1
    task = Task(n_levels * y.size // len(y), None, model.loss, model.quantile)
    return _data(model, X, y, weights, groups, metadata, task)


def classification_data(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, metadata: dict
) -> Data:
    """The rows of a classifier, whose weights include those of their classes."""
    y = check_labels(_given(y))
    weights = check_sample_weight(sample_weight, len(y))
    classes, codes = encode_labels(y, weights)
    if model.class_weight is not None:
        totals = np.bincount(codes, weights)
        by_class = class_weights(model.class_weight, classes, totals)
        weights = by_class[codes] * (1 if weights is None else weights)
    if is_prefit(model.cv):
        classes = prefit_classes(model.estimators, classes)
    task = Task(len(classes), classes, model.loss)
    return _data(model, X, y, weights, groups, metadata, task)


def make_router(model: Any) -> MetadataRouter:
    """The ensemble's own requests, with those of its members and its scorer."""
    router = MetadataRouter(type(model).__name__).add_self_request(model)
    for name, member in listed(model.estimators):
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router.add(method_mapping=to_fit, **{f"member {name}": member})
    if callable(getattr(model, "scoring", None)):
        to_score = MethodMapping().add(caller="fit", callee="score")
        router.add(method_mapping=to_score, scorer=model.scoring)
    return router


def _given(y: Any) -> Any:
    if y is None:
        raise ValueError(
            "An ensemble requires y to be passed, but the target y is None."
        )
    return y


def _data(
    model: Any,
    X: Any,
    y: Array,
    weights: Array | None,
    groups: Any,
    metadata: dict,
    task: Task,
) -> Data:
    if groups is not None:
        check_not_mixed(groups, "groups")
        groups = check_array(groups, dtype=None, ensure_2d=False, input_name="groups")
    X, y, groups = indexable(X, y, groups)
    if weights is not None and is_built_in(model.estimators):
        given, weights = weights, np.zeros(len(weights))
        rows = counted_rows(given)
        weights[rows] = given[rows] / given.max()
        weights /= weights[weights > 0].mean()
    if metadata:
        routes = get_config()["enable_metadata_routing"]
        asked = make_router(model).consumes("fit", metadata) if routes else set()
        if unknown := sorted(metadata.keys() - asked):
            raise TypeError(
                f"fit got the unexpected keyword argument(s) {unknown}. Under metadata "
                "routing, it takes those that a member or the scorer requests."
            )
    return Data(X, y, weights, groups, metadata, task)
