"""Checks on the weights, groups and labels that come with the rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._params import NONE, Rule, one_of, real
from ._typing import Array

_BY_LABEL = Rule(
    "a dict from labels to non-negative numbers",
    lambda value: isinstance(value, dict) and all(map(real().accepts, value.values())),
)
CLASS_WEIGHT = _BY_LABEL | one_of("balanced") | NONE


def check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """Row weights as float64, or None if none were given."""
    if sample_weight is None:
        return None
    given: Any = sample_weight
    weights: Array = check_array(
        np.full(n_rows, given) if np.isscalar(given) else given,
        ensure_2d=False,
        dtype=np.float64,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape {(n_rows,)}; got {weights.shape}."
        )
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight are not allowed.")
    if not weights.any():
        raise ValueError("sample_weight is all zero: some row needs a positive weight.")
    return weights


def check_not_mixed(labels: Any, name: str) -> None:
    """Refuse labels that cannot be sorted, before NumPy turns a NaN into text."""
    if labels is None or getattr(getattr(labels, "dtype", None), "kind", "O") != "O":
        return
    values = np.asarray(labels, dtype=object).ravel()
    try:
        sorted(set(values))
    except TypeError as error:
        raise ValueError(
            f"{name} mixes labels of different types, or has missing ones. "
            "Give every row a label, all strings or all numbers."
        ) from error


def encode_labels(y: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The sorted classes of a one-dimensional `y`, and each row's index in them."""
    classes = np.unique(y)
    if classes.dtype.kind not in "biuU" and not isinstance(classes[0], str):
        check_classification_targets(y)
    labels = np.searchsorted(classes, y)
    counted = labels if weights is None else labels[weights > 0]
    if counted.min() == counted.max():
        raise ValueError(
            f"y holds only one class of positive weight ({classes[counted[0]]}); "
            "a classifier needs rows of at least two."
        )
    return classes, labels


def check_groups(groups: ArrayLike | None, n_rows: int) -> Array | None:
    """A label for each row, or None if none were given."""
    if groups is None:
        return None
    check_not_mixed(groups, "groups")
    labels: Array = check_array(
        groups, dtype=None, ensure_2d=False, input_name="groups"
    )
    if labels.shape != (n_rows,):
        raise ValueError(f"groups must have shape {(n_rows,)}; got {labels.shape}.")
    return labels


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
