"""From the `cv` parameter to folds."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from .._utils._defaults import n_folds
from .._utils._params import NONE, Rule, integer, one_of
from .._utils._typing import Array
from ._pool import Data, Fold, copies_in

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


def make_folds(
    cv: Any,
    data: Data,
    rng: np.random.Generator,
    copies: Callable[[Data], Array | None] = copies_in,
) -> list[Fold]:
    """The training and held-out rows of each fold, without the rows of weight 0.

    There are none if `cv` holds nothing out. `copies` gives each row a label that
    it shares with its copies, and is called only if the folds are ours to make.
    """
    if cv is None or is_prefit(cv):
        return []
    rows = data.counted()
    if isinstance(cv, str):
        cv = n_folds(len(rows))
        if data.groups is not None:
            cv = max(min(cv, len(np.unique(data.groups[rows]))), 2)
    if isinstance(cv, numbers.Integral):
        if data.groups is None:
            fold = _stratified(int(cv), data, rows, copies(data), rng)
        else:
            fold = _grouped(int(cv), data.groups[rows], rng)
        folds = [(rows[fold != n], rows[fold == n]) for n in range(int(cv))]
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


def _grouped(k: int, groups: Array, rng: np.random.Generator) -> Array:
    """Each row's fold, which it shares with its group."""
    splitter = GroupKFold(k, shuffle=True, random_state=int(rng.integers(2**31)))
    fold = np.empty(len(groups), int)
    for number, (_, test) in enumerate(splitter.split(groups, groups=groups)):
        fold[test] = number
    return fold


def _stratified(
    k: int, data: Data, rows: Array, copies: Array | None, rng: np.random.Generator
) -> Array:
    """A fold for each of `rows`, that spreads `y` evenly and keeps copies together."""
    y = data.y[rows].reshape(len(rows), -1)[:, 0]
    level = np.unique(y, return_inverse=True)[1]
    labels = rows if copies is None else copies[rows]
    _, firsts, original = np.unique(labels, return_index=True, return_inverse=True)
    shuffled, fold = rng.permutation(len(firsts)), np.empty(len(firsts), int)
    order = shuffled[np.argsort(level[firsts][shuffled], kind="stable")]
    fold[order] = (np.arange(len(firsts)) + rng.integers(k)) % k
    if data.task.classes is not None:  # a class's only row must always be trained on
        distinct = np.unique(level * len(firsts) + original) // len(firsts)
        fold[original[np.bincount(distinct)[level] == 1]] = -1
    return fold[original]
