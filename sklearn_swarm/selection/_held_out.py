"""The members' predictions on the rows that select among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._utils._typing import Array

#: The most entries in a temporary copy of the predictions.
_BLOCK = 2**22


@dataclass
class HeldOut:
    """`predictions` of shape (n_members, n_rows, n_columns), and what is right.

    For a classifier `y` holds indices into `classes`. Otherwise `classes` is None.
    """

    predictions: Array
    y: Array
    weights: Array | None = None
    classes: Array | None = None

    def only(self, members: Array) -> "HeldOut":
        """The same rows, for some of the members."""
        return replace(self, predictions=self.predictions[members])

    def rows(self, mask: Array) -> "HeldOut":
        """The same members, on some of the rows."""
        weights = None if self.weights is None else self.weights[mask]
        return HeldOut(self.predictions[:, mask], self.y[mask], weights, self.classes)

    @cached_property
    def truth(self) -> Array:
        """The right predictions, of shape (n_rows, n_columns)."""
        if self.classes is not None:
            return self.y[:, None] == np.arange(len(self.classes))
        columns = self.y.reshape(len(self.y), -1)
        return np.broadcast_to(columns, self.predictions.shape[1:])

    @cached_property
    def shares(self) -> Array:
        """Row weights that sum to 1."""
        given = self.weights
        weights = np.ones(len(self.y)) if given is None else given / given.max()
        return weights / weights.sum()

    def combine(self, weights: Array) -> Array:
        """An ensemble's predictions, of shape (n_rows, n_columns)."""
        return np.tensordot(weights.astype(self.predictions.dtype), self.predictions, 1)

    def squared_error(self, weights: Array) -> float:
        """The mean squared error of an ensemble, whatever its weights sum to."""
        return self.shares @ np.square(self.combine(weights) - self.truth).mean(axis=1)

    def weighted(self, values: Array, rows: slice = slice(None)) -> Array:
        """Flatten (..., n_rows, n_columns), so that squares sum to weighted means."""
        scaled = values * np.sqrt(self.shares[rows] / self.truth.shape[1])[:, None]
        return scaled.reshape(*values.shape[:-2], -1)

    @cached_property
    def gram(self) -> Array:
        """C such that ``w @ C @ w`` is the squared error of weights that sum to 1."""
        n_members, n_rows, n_columns = self.predictions.shape
        gram = np.zeros((n_members, n_members))
        for rows in gen_batches(n_rows, max(1, _BLOCK // (n_members * n_columns))):
            errors = self.weighted(self.predictions[:, rows] - self.truth[rows], rows)
            gram += errors @ errors.T
        return gram


def take_rows(X: Any, rows: Array) -> Any:
    """Some rows of an array, a sparse matrix, a data frame or a list."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "num_rows"):  # an Arrow table
        return X.take(rows)
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
