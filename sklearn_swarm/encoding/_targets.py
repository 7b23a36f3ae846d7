"""Scaling targets for training, and folding that into the weights."""

from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ._table import FIXED_SEED, Table

#: The share of the rows at either end that may be outliers. With more, a minority of
#: real values beside one tight cluster would be taken for them.
_TAIL = 0.05
#: An outlier is this many times the other rows' range from the median.
OUTLYING = 3


class TargetScaling(NamedTuple):
    """Targets are trained on as ``(y - mean) / size``, or as ``y / size`` under `log`.

    A constant target has a size of 0, and so is predicted exactly.
    """

    mean: Array = np.zeros(1)
    size: Array = np.ones(1)
    log: bool = False
    #: If the loss resists outliers and there are some: each output's median, usual
    #: range, least and greatest value. Far targets are then drawn in by a logarithm,
    #: which leaves their quantiles as they are, and `expanded` puts them back.
    bulk: Array | None = None

    @classmethod
    def learn(
        cls, table: Table, enabled: bool = True, levels: Any = None, log: bool = False
    ) -> "TargetScaling":
        """Standardise each output.

        A loss that resists outliers gives the quantile `levels` that it fits. Outliers
        then do not set the scale, and with it `tol`, the penalty and Huber's bend.
        """
        y, weights = table.targets[table.index], table.weights[table.index]
        plain = cls(log=log, bulk=None if levels is None else _bulk(y, weights, levels))
        if not enabled:
            return plain
        y = plain.tame(y, 3 * OUTLYING)
        width = np.ptp(y, axis=0)
        unit = (y - y[0]) / np.where(width > 0, width, 1)  # safe to square
        mean = np.average(unit, axis=0, weights=weights)
        variance = np.average((unit - mean) ** 2, axis=0, weights=weights)
        mean, size = y[0] + mean * width, np.sqrt(variance) * width
        if log:
            return plain._replace(size=np.where(mean > 0, mean, 1))
        return plain._replace(mean=mean, size=size)

    def tame(self, targets: Array, reach: float = OUTLYING) -> Array:
        """`targets`, with any outliers clipped if the loss resists them."""
        if self.bulk is None:
            return targets
        median, spread = self.bulk[:2]
        return targets.clip(median - reach * spread, median + reach * spread)

    def scale(self, targets: Array) -> Array:
        """Targets as the network is trained on them. Labels stay as they are."""
        if targets.ndim == 1 or targets.dtype == bool:
            return targets
        if self.bulk is not None:
            tamed, spread = self.tame(targets), self.bulk[1]
            excess = (targets - tamed) / spread
            targets = tamed + np.sign(excess) * np.log1p(abs(excess)) * spread
        return (targets - self.mean) / self._divisor()

    def expanded(self, outputs: Array) -> Array:
        """Predictions in the targets' units, from a network's unscaled outputs."""
        if self.bulk is None:
            return outputs
        tamed, (_, spread, least, most) = self.tame(outputs), self.bulk
        excess = (outputs - tamed) / spread
        far = tamed + np.sign(excess) * np.expm1(abs(excess).clip(0, 700)) * spread
        return far.clip(np.minimum(least, tamed), np.maximum(most, tamed))

    def fold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """An output layer for raw targets, from the one for scaled targets."""
        if self.log:
            return coef, intercept + np.log(self.size)
        return coef * self.size, intercept * self.size + self.mean

    def unfold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """The inverse of `fold`."""
        if self.log:
            return coef, intercept - np.log(self.size)
        return coef / self._divisor(), (intercept - self.mean) / self._divisor()

    def _divisor(self) -> Array:
        return np.where(self.size > 0, self.size, 1)


def signals_of(table: Table, most: int = 4) -> Array:
    """At most so many rows that stand for the targets, for an encoder to learn from.

    Classes give zeros and ones. Numbers are standardised, with outliers drawn in.
    """
    y, rng = table.targets[table.index], np.random.default_rng(FIXED_SEED)
    if y.ndim == 1:
        n_classes = int(table.targets.max()) + 1
        if n_classes <= most:
            return 1.0 * (y == np.arange(n_classes == 2, n_classes)[:, None])
        # Parities of the bits of a class's number: a few of them tell all apart.
        masks = sorted(range(1, 2 ** (n_classes - 1).bit_length()), key=int.bit_count)
        return 1.0 * (np.bitwise_count(np.c_[masks[:most]] & y) % 2)
    if y.dtype == bool and y.shape[1] <= most:
        return 1.0 * y.T
    y = y.astype(np.float64)
    scaling = TargetScaling.learn(table, levels=0.5)
    y = scaling.scale(scaling.tame(y))
    if y.shape[1] > most:
        y = y @ rng.normal(0, y.shape[1] ** -0.5, (y.shape[1], most))
    return np.ascontiguousarray(y.T)


def _bulk(y: Array, weights: Array, levels: Any) -> Array | None:
    """`TargetScaling.bulk`. The usual range is a middle one that holds `levels`.

    It leaves out less where nearly all the rows are equal.
    """
    tails = min(_TAIL, np.min(levels), 1 - np.max(levels)) * np.array([1, 0.2, 0])
    shares = np.r_[0.5, tails, 1 - tails]
    cuts = np.quantile(y, shares, axis=0, weights=weights, method="inverted_cdf")
    lows, highs = np.split(cuts[1:], 2)
    spread = np.where(highs > lows, highs - lows, np.inf).min(axis=0)
    spread[np.isinf(spread)] = 1
    if (abs(y - cuts[0]) <= OUTLYING * spread).all():
        return None
    return np.array([cuts[0], spread, y.min(axis=0), y.max(axis=0)])
