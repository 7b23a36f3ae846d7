"""From the `cv` parameter to folds."""

import numbers
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from .._utils._params import NONE, Rule, integer, one_of
from .._utils._typing import Array
from ._data import Data

Fold = tuple[Array, Array]

CV = (
    integer(2)
    | one_of("auto", "prefit")
    | NONE
    | Rule(
        "a splitter or an iterable of (train, test) indices",
        lambda value: (
            not isinstance(value, str | type)
            and (hasattr(value, "split") or hasattr(value, "__iter__"))
        ),
    )
)


def is_prefit(cv: Any) -> bool:
    """Whether `cv`, which may be an array, says that the members are fitted."""
    return isinstance(cv, str) and cv == "prefit"


def make_folds(cv: Any, data: Data, rng: np.random.Generator) -> list[Fold]:
    """The training and held-out rows of each fold, without the rows of weight 0.

    There are none if `cv` holds nothing out.
    """
    if cv is None or is_prefit(cv):
        return []
    rows = data.counted()
    if isinstance(cv, str):  # "auto": few rows are cheap, and each one is missed
        cv = min(max(1000 // len(rows), 3), 6)
        if data.groups is not None:
            cv = max(min(cv, len(np.unique(data.groups[rows]))), 2)
    if isinstance(cv, numbers.Integral):
        together = _kept_together(data, rows)
        pairs = _k_folds(int(cv), data, rows, together, rng)
        folds = [(rows[a], rows[b]) for a, b in pairs]
    else:
        splits = check_cv(cv).split(data.X, data.y, data.groups)
        index = np.arange(len(data.y))
        folds = [
            (index[a][np.isin(index[a], rows)], index[b][np.isin(index[b], rows)])
            for a, b in splits
        ]
        if any(np.isin(test, train).any() for train, test in folds):
            raise ValueError(
                "cv holds out rows that the same fold trains on. To select on "
                "training error, use cv=None."
            )
    folds = [(train, test) for train, test in folds if len(train) and len(test)]
    if not folds:
        raise ValueError(
            f"cv gives no fold with rows on both sides (n_samples={len(rows)}). "
            "Give more rows or another cv."
        )
    return folds


def _kept_together(data: Data, rows: Array) -> Array | None:
    """A label for each of `rows`, such that rows of one label must share a fold."""
    return None if data.groups is None else data.groups[rows]


def _k_folds(
    k: int, data: Data, rows: Array, groups: Array | None, rng: np.random.Generator
) -> list[Fold]:
    """Shuffled folds that keep groups whole, or else spread `y` evenly."""
    y = data.y[rows].reshape(len(rows), -1)[:, 0]
    _, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    fold = np.empty(len(rows), int)
    if groups is not None:
        splitter = GroupKFold(k, shuffle=True, random_state=int(rng.integers(2**31)))
        for number, (_, test) in enumerate(splitter.split(y, groups=groups)):
            fold[test] = number
    else:
        shuffled = rng.permutation(len(rows))
        order = shuffled[np.argsort(level[shuffled], kind="stable")]
        fold[order] = (np.arange(len(rows)) + rng.integers(k)) % k
        if (
            data.task.classes is not None
        ):  # a class's only row must always be trained on
            fold[counts[level] == 1] = -1
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(k)]
