"""Checks on the data that every estimator takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from ._typing import Array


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
