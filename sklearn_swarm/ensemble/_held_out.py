"""The members' predictions on the rows that select among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils._typing import Array
from ._data import Data


def mean_squared_error(
    predictions: Array, truth: Array, weights: Array | None
) -> float:
    """The weighted mean over rows and columns, or infinity if it is not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        error = np.average(np.square(predictions - truth).mean(axis=1), weights=weights)
    return float(error) if np.isfinite(error) else np.inf


@dataclass
class HeldOut:
    """`predictions`, of shape (n_members, n_rows, n_columns), for the rows `data`."""

    predictions: Array
    data: Data

    def only(self, members: Array) -> "HeldOut":
        """The same rows, for some of the members."""
        return HeldOut(self.predictions[members], self.data)

    def rows(self, mask: Array) -> "HeldOut":
        """The same members, on some of the rows."""
        return HeldOut(self.predictions[:, mask], self.data.take(np.flatnonzero(mask)))

    @cached_property
    def truth(self) -> Array:
        """The right predictions, of shape (n_rows, n_columns)."""
        return self.data.truth()

    @cached_property
    def shares(self) -> Array:
        """Row weights that sum to 1."""
        weights = self.data.weights
        weights = (
            np.ones(len(self.truth)) if weights is None else weights / weights.max()
        )
        return weights / weights.sum()

    def error(self, predictions: Array) -> float:
        """The mean squared error of predictions for these rows."""
        return mean_squared_error(predictions, self.truth, self.shares)

    def error_of(self, weights: Array) -> float:
        """The mean squared error of an ensemble, whatever its weights sum to."""
        return self.error(self.combine(weights))

    def combine(self, weights: Array) -> Array:
        """An ensemble's predictions, of shape (n_rows, n_columns)."""
        return np.tensordot(weights, self.predictions, 1)

    def weighted(self, values: Array) -> Array:
        """Flatten (..., n_rows, n_columns), so that squares sum to weighted means."""
        scaled = values * np.sqrt(self.shares / self.truth.shape[1])[:, None]
        return scaled.reshape(*values.shape[:-2], -1)

    @cached_property
    def gram(self) -> Array:
        """C such that ``w @ C @ w`` is the error of weights that sum to 1."""
        errors = self.weighted(self.predictions - self.truth)
        return errors @ errors.T

    def errors_of(self, weights: Array) -> Array:
        """The error of each row of `weights`, whatever the number of held-out rows."""
        return ((weights @ self.gram) * weights).sum(axis=1)
