"""Scaling targets for training, and folding that into the weights."""

import numpy as np

from .._utils._typing import Array
from ._table import Table

#: The share of the rows at either end that may be outliers. With more, a minority of
#: real values beside one tight cluster would be taken for them.
_TAIL = 0.05
#: An outlier is this many times the other rows' range from the median.
_OUTLYING = 3
#: Further out than this, its constant loss would drown all the others in float32.
_REMOTE = 200


class TargetScaling:
    """Standardises each output, or leaves all as they are.

    A loss that resists outliers gives the `quantile` that it fits. Outliers then do
    not set the scale, and with it `tol`, the penalty and Huber's bend.
    """

    def __init__(
        self, table: Table, enabled: bool, quantile: float | None = None
    ) -> None:
        y, weights = table.targets[table.index], table.weights[table.index]
        self._bulk = None if quantile is None else _bulk(y, weights, quantile)
        self._mean, self._scale = np.zeros(1), np.ones(1)
        if enabled:
            y = self.tame(y)
            size = np.ptp(y, axis=0)
            unit = (y - y[0]) / np.where(size > 0, size, 1)  # safe to square
            mean = np.average(unit, axis=0, weights=weights)
            variance = np.average((unit - mean) ** 2, axis=0, weights=weights)
            self._mean, self._scale = y[0] + mean * size, np.sqrt(variance) * size
        # A constant target has a scale of 0, and so is predicted exactly.
        self._divisor = np.where(self._scale > 0, self._scale, 1)
        self._enabled = enabled

    def tame(self, targets: Array, reach: float = _OUTLYING) -> Array:
        """`targets`, with any outliers drawn in if the loss resists them."""
        if self._bulk is None:
            return targets
        median, spread = self._bulk
        return targets.clip(median - reach * spread, median + reach * spread)

    def scale(self, targets: Array) -> Array:
        """Targets as the network is trained on them."""
        targets = self.tame(targets, _REMOTE)
        return (targets - self._mean) / self._divisor if self._enabled else targets

    def restore(self, outputs: Array) -> Array:
        """A network's outputs in the targets' own units."""
        return outputs * self._scale + self._mean

    def fold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """An output layer for raw targets, from the one for scaled targets."""
        return coef * self._scale, self.restore(intercept)

    def unfold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """The inverse of `fold`."""
        return coef / self._divisor, (intercept - self._mean) / self._divisor


def _bulk(y: Array, weights: Array, quantile: float) -> tuple[Array, Array]:
    """Each output's median, and the width of a middle range that holds `quantile`.

    The range leaves out less where nearly all the rows are equal.
    """
    tails = min(_TAIL, quantile, 1 - quantile) * np.array([1, 0.2, 0])
    shares = np.r_[0.5, tails, 1 - tails]
    cuts = np.quantile(y, shares, axis=0, weights=weights, method="inverted_cdf")
    lows, highs = np.split(cuts[1:], 2)
    return cuts[0], np.where(highs > lows, highs - lows, np.inf).min(axis=0)
