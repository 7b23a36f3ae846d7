"""The rows that an ensemble is fitted on, and their folds."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from .._utils._typing import Array

Fold = tuple[Array, Array]


def take_rows(X: Any, rows: Array | slice) -> Any:
    """Some rows of an array, a sparse matrix, a data frame or a list."""
    if isinstance(X, list | tuple):
        return [X[row] for row in np.arange(len(X))[rows]]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


class Data(NamedTuple):
    """`X` and `y` as the members take them. `classes` is None for regression."""

    X: Any
    y: Array
    weights: Array | None
    groups: Array | None
    classes: Array | None

    def take(self, rows: Array) -> "Data":
        """The same data, on `rows` only."""
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Data(
            take_rows(self.X, rows), self.y[rows], weights, groups, self.classes
        )

    def counted(self) -> Array:
        """The rows of positive weight."""
        weights = self.weights
        return np.arange(len(self.y)) if weights is None else np.flatnonzero(weights)

    def sample(self, rows: Array, size: int, rng: np.random.Generator) -> Array:
        """About `size` of `rows`, with at least one of each of their classes."""
        if len(rows) <= size:
            return rows
        chosen = np.sort(rng.choice(rows, size, replace=False))
        if self.classes is None:
            return chosen
        return np.union1d(chosen, rows[np.unique(self.y[rows], return_index=True)[1]])

    def truth(self) -> Array:
        """What predictions are compared with: `y` in columns, or one-hot labels."""
        if self.classes is None:
            return self.y.reshape(len(self.y), -1)
        return (self.y[:, None] == self.classes).astype(np.float64)


def make_folds(cv: Any, data: Data, rng: np.random.Generator) -> list[Fold]:
    """The training and held-out rows of each fold, without the rows of weight 0."""
    rows = data.counted()
    if isinstance(cv, str):  # "auto": few rows are cheap, and each one is missed
        cv = min(max(1000 // len(rows), 3), 6)
        if data.groups is not None:
            cv = max(min(cv, len(np.unique(data.groups[rows]))), 2)
    if isinstance(cv, numbers.Integral):
        folds = [(rows[a], rows[b]) for a, b in _k_folds(int(cv), data, rows, rng)]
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


def _k_folds(k: int, data: Data, rows: Array, rng: np.random.Generator) -> list[Fold]:
    """Shuffled folds that keep groups whole, or else spread `y` evenly."""
    y = data.y[rows].reshape(len(rows), -1)[:, 0]
    _, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    fold = np.empty(len(rows), int)
    if data.groups is not None:
        splitter = GroupKFold(k, shuffle=True, random_state=int(rng.integers(2**31)))
        for number, (_, test) in enumerate(splitter.split(y, groups=data.groups[rows])):
            fold[test] = number
    else:
        shuffled = rng.permutation(len(rows))
        order = shuffled[np.argsort(level[shuffled], kind="stable")]
        fold[order] = (np.arange(len(rows)) + rng.integers(k)) % k
        if data.classes is not None:  # a class's only row must always be trained on
            fold[counts[level] == 1] = -1
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(k)]
