"""Seeding and fitting any one member, and reading its predictions."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ..selection import take_rows
from ._data import Data
from ._metadata import fit_with_metadata
from ._seam import Fitted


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
        fit_with_metadata(member.estimator, data, y)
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
