"""Checks on a classifier's labels, and the weights of its classes."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d

from .._utils._params import NONE, Rule, one_of, real
from .._utils._typing import Array
from .._utils._validation import check_not_mixed

CLASS_WEIGHT = (
    Rule(
        "a dict from labels to non-negative numbers",
        lambda value: (
            isinstance(value, dict) and all(map(real().accepts, value.values()))
        ),
    )
    | one_of("balanced")
    | NONE
)


def check_labels(y: Any, name: str = "y") -> Array:
    """One label per row, with none missing."""
    check_not_mixed(y, name)
    labels = column_or_1d(y, warn=True)
    return check_array(labels, dtype=None, ensure_2d=False, input_name=name)


def label_matrix(y: Any) -> Array | None:
    """Booleans with a column per label, or None if `y` has one label per row."""
    matrix = y.toarray() if issparse(y) else np.asarray(y)
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return None
    if not np.isin(matrix, [0, 1]).all():
        raise ValueError(
            "A y of several columns must hold only 0 and 1, with a column per label. "
            "For several sets of classes, use MultiOutputClassifier."
        )
    return matrix.astype(bool)


def places_in(classes: Array, labels: Array, name: str) -> Array:
    """Each label's index in the sorted `classes`."""
    if unknown := set(labels.tolist()) - set(classes.tolist()):
        raise ValueError(
            f"{name} holds labels that are not among the classes {classes}: {unknown}."
        )
    return np.searchsorted(classes, labels)


def class_weights(class_weight: Any, classes: Array, totals: Array) -> Array:
    """A factor for each class, given the total weight of its rows."""
    if isinstance(class_weight, str):
        mean = totals.sum() / np.count_nonzero(totals)
        return mean / np.where(totals > 0, totals, np.inf)
    # Not compute_class_weight, which takes a label such as "1" for a number.
    labels = classes.tolist()
    if class_weight.keys() - labels and labels - class_weight.keys():
        raise ValueError(
            f"class_weight is for {list(class_weight)}, but the classes are {labels}."
        )
    weights = np.array([class_weight.get(label, 1.0) for label in labels], float)
    if np.count_nonzero(weights * totals) < min(2, int(np.count_nonzero(totals))):
        raise ValueError("class_weight leaves fewer than two classes to learn.")
    return weights
