"""Penalties on a network's weights."""

import numpy as np

from .._utils._typing import Array
from ._network import Network

#: Rounds off the group lasso's corner at 0.
_SMOOTHING = 1e-3


class Penalty:
    """``sum(ridge * weights**2) / 2``, plus `lasso` times each column's norm.

    A column's coefficients are a row of ``axes @ coefs``, for the first layer's.
    The ridge draws the weights towards `centre`, if that is given.
    """

    def __init__(
        self,
        network: Network,
        ridge: Array,
        lasso: float = 0.0,
        axes: Array | None = None,
        centre: Array | None = None,
    ) -> None:
        self._centre = centre
        self._shape, self._ridge, self.lasso = network.sizes[:2], ridge, float(lasso)
        self._axes = None if axes is None else axes.astype(ridge.dtype)

    def values(self, weights: Array) -> Array:
        """The penalty on one vector, or on each of a stack."""
        gaps = weights if self._centre is None else weights - self._centre
        values = 0.5 * (np.square(gaps) @ self._ridge)
        if self.lasso:
            values += self.lasso * self._columns(weights)[1].sum(axis=-1)
        return values

    def value_and_gradient(self, weights: Array) -> tuple[float, Array]:
        """The penalty on one vector, and its gradient."""
        gaps = weights if self._centre is None else weights - self._centre
        gradient = self._ridge * gaps
        value = 0.5 * float(gradient @ gaps)
        if self.lasso:
            coefs, norms = self._columns(weights)
            value += self.lasso * float(norms.sum())
            pull = coefs * (self.lasso / norms)[:, None]
            first = self._first_coefs(gradient)
            first += pull if self._axes is None else self._axes.T @ pull
        return value, gradient

    def _first_coefs(self, weights: Array) -> Array:
        flat = weights[..., : self._shape[0] * self._shape[1]]
        return flat.reshape(weights.shape[:-1] + self._shape)

    def _columns(self, weights: Array) -> tuple[Array, Array]:
        coefs = self._first_coefs(weights)
        if self._axes is not None:
            coefs = self._axes @ coefs
        return coefs, np.sqrt(np.vecdot(coefs, coefs) + _SMOOTHING)
