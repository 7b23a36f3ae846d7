"""Checks on the arrays that `select_members` is given."""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from .._utils._scoring import scores_classes
from .._utils._typing import Array
from .._utils._validation import check_not_mixed, check_sample_weight
from ._held_out import HeldOut
from ._losses import CLASSIFICATION_LOSSES, REGRESSION_LOSSES, check_domain
from ._search import Limits


def check_held_out(
    predictions: Any,
    y: Any,
    sample_weight: Any,
    classes: Any,
    loss: str,
    quantile: Any,
    scoring: Any,
    power: float,
) -> HeldOut:
    """The predictions by member, with targets or labels that agree with them."""
    made = check_array(
        predictions,
        dtype=(np.float64, np.float32),
        allow_nd=True,
        ensure_all_finite=False,
        input_name="predictions",
    )
    if made.ndim > 3:
        raise ValueError(f"predictions must have 2 or 3 axes; got shape {made.shape}.")
    check_not_mixed(y, "y")
    y = check_array(y, dtype=None, ensure_2d=False, input_name="y")
    check_consistent_length(made, y)
    weights = check_sample_weight(sample_weight, len(y))
    made = np.atleast_3d(made).swapaxes(0, 1)
    labelled = classes is not None or loss == "log_loss" or scores_classes(scoring)
    one_target = y.size == len(y) and loss != "quantile"
    if labelled or isinstance(y.flat[0], str) or (one_target and made.shape[2] > 1):
        return _probabilities(made, column_or_1d(y), weights, classes, loss)
    y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    check_domain(loss, quantile, y if weights is None else y[weights > 0], power)
    n_columns = y.size // len(y) * (np.size(quantile) if loss == "quantile" else 1)
    if made.shape[2] != n_columns:
        raise ValueError(
            f"Each member must predict {n_columns} column(s), one for each output or "
            f"quantile; got {made.shape[2]}."
        )
    return HeldOut(np.ascontiguousarray(made, np.float64), y, weights)


def _probabilities(
    made: Array, y: Array, weights: Array | None, classes: Any, loss: str
) -> HeldOut:
    if loss not in CLASSIFICATION_LOSSES:
        raise ValueError(
            f"loss={loss!r} is for numeric targets, as are {list(REGRESSION_LOSSES)}. "
            "Class probabilities take 'squared_error' or 'log_loss'."
        )
    labels, codes = np.unique(y, return_inverse=True)
    classes = labels if classes is None else column_or_1d(classes)
    if made.shape[2] == 1 and len(classes) == 2:
        made = np.concatenate([1 - made, made], axis=2)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if made.shape[2] != len(places) or not set(labels.tolist()) <= places.keys():
        raise ValueError(
            f"predictions has probabilities of {made.shape[2]} class(es), and y has "
            f"{len(labels)} labels. Give each column's label in `classes`."
        )
    for member in made:
        outside = (member < -1e-6) | (member > 1 + 1e-6)
        if np.isfinite(member[outside]).any():
            raise ValueError("Class probabilities must lie between 0 and 1.")
    codes = np.array([places[label] for label in labels.tolist()])[codes]
    return HeldOut(np.ascontiguousarray(made), codes, weights, classes)


def check_limits(
    n_members: int, max_members: int | None, costs: Any, max_cost: float | None
) -> Limits:
    """The cap and the budget, of which a missing one binds nothing."""
    if costs is None and max_cost is not None:
        raise ValueError("max_cost needs costs, with one number for each member.")
    costs = np.zeros(n_members) if costs is None else costs
    costs = check_array(costs, dtype=np.float64, ensure_2d=False, input_name="costs")
    if costs.shape != (n_members,) or costs.min() < 0:
        raise ValueError(
            f"costs must hold {n_members} numbers of at least 0, one for each member."
        )
    budget = math.inf if max_cost is None else max_cost
    if costs.min() > budget:
        raise ValueError(
            f"No member is within max_cost={budget}: the cheapest costs {costs.min()}."
        )
    return Limits(max_members or n_members, costs, budget)
