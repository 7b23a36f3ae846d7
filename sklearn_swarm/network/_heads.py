"""Output heads: each is a loss of the output layer's sums, and names its link."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import ndtri, xlogy

from .._utils._typing import Array
from ._activations import logistic

#: A mean this many e-folds from the overall one is still far from overflowing float32.
_LARGEST_LOG = 20


class Head(ABC):
    """A loss per row, and its derivative by the output layer's sums."""

    #: The key in `LINKS` of the function from the sums to the prediction.
    link = "identity"
    #: The quantiles that it fits, if it resists outliers.
    levels: Any = None
    #: Whether it grows like the square of the noise, so that its root is a deviation.
    quadratic = False
    #: Whether it is for counts and amounts, whose predictions should add up.
    keeps_totals = False

    @property
    def classifies(self) -> bool:
        """Whether the outputs are probabilities."""
        return self.link not in ("identity", "exp")

    def n_outputs(self, n_columns: int) -> int:
        """The number of output units, for so many classes or columns of targets."""
        return n_columns

    def baseline(self, targets: Array, weights: Array) -> Array | float:
        """Output sums that do about as well as any constant."""
        return 0.0

    def encode(self, targets: Array) -> Array:
        """One chunk's targets, in the form that `rows` takes."""
        return np.ascontiguousarray(targets.T, dtype=np.float32)

    @abstractmethod
    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        """Losses of shape (..., n_rows), for sums of shape (..., n_outputs, n_rows).

        `sums` is overwritten: with the derivative, if that is asked for.
        """


class SquaredError(Head):
    """Half the squared error, averaged over the outputs (2017 paper, eq. 7, 8)."""

    quadratic = True

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= targets
        losses = _mean_over_outputs(np.square(sums), 0.5)
        if derivative and sums.shape[-2] > 1:
            sums /= sums.shape[-2]
        return losses


class HuberLoss(Head):
    """Half the squared error up to `delta`, then linear; averaged over the outputs."""

    levels, quadratic = 0.5, True

    def __init__(self, delta: float = 0.25) -> None:
        self._delta = float(delta)

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= targets
        slope = sums.clip(-self._delta, self._delta)
        losses = _mean_over_outputs(slope * (sums - slope / 2))
        if derivative:
            np.divide(slope, sums.shape[-2], out=sums)
        return losses


class QuantileLoss(Head):
    """The pinball loss, averaged over the outputs. Several levels get one each.

    Outer levels have small losses, beside which a penalty and `tol` would loom large.
    So a list's loss is scaled to be as large as the absolute error, for normal noise.
    """

    def __init__(self, quantile: Any) -> None:
        self.levels = np.array(quantile, np.float64)
        column = self.levels.reshape(-1, 1).astype(np.float32)
        self._under: Any = -column if self.levels.ndim else -float(quantile)
        self._over: Any = 1 + self._under
        if self.levels.ndim:
            factor = float(2 / np.exp(-(ndtri(self.levels) ** 2) / 2).mean())
            self._under, self._over = factor * self._under, factor * self._over

    def n_outputs(self, n_columns: int) -> int:
        return n_columns * self.levels.size

    def baseline(self, targets: Array, weights: Array) -> Array | float:
        options: Any = {"weights": weights, "method": "inverted_cdf"}
        return np.quantile(targets, self.levels, axis=0, **options).ravel()

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= targets
        losses = _mean_over_outputs(np.maximum(sums * self._under, sums * self._over))
        if derivative:
            np.multiply(sums > 0, self._over - self._under, out=sums)
            sums += self._under
            sums /= sums.shape[-2]
        return losses


class AbsoluteError(QuantileLoss):
    """The absolute error, averaged over the outputs."""

    def __init__(self) -> None:
        super().__init__(0.5)
        self._under, self._over = -1.0, 1.0


class PoissonLoss(Head):
    """Half the Poisson deviance, averaged over the outputs."""

    link, quadratic, keeps_totals = "exp", True, True

    def encode(self, targets: Array) -> Array:
        least = targets - xlogy(targets, targets)
        return np.array([targets.T, least.T], np.float32)

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        y, least = targets
        means = np.exp(np.minimum(sums, _LARGEST_LOG))
        # Past the cap the loss goes on rising, so that a search is led back.
        losses = means * (1 + np.maximum(sums - _LARGEST_LOG, 0)) - y * sums - least
        if derivative:
            np.divide(means - y, sums.shape[-2], out=sums)
        return _mean_over_outputs(losses).clip(0)


class GammaLoss(Head):
    """Half the gamma deviance, averaged over the outputs."""

    link, quadratic = "exp", True

    def encode(self, targets: Array) -> Array:
        return super().encode(np.log(targets))

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        logs = targets - sums
        ratios = np.exp(np.minimum(logs, _LARGEST_LOG))
        losses = ratios * (1 + np.maximum(logs - _LARGEST_LOG, 0)) - logs - 1
        if derivative:
            np.divide(1 - ratios, sums.shape[-2], out=sums)
        return _mean_over_outputs(losses).clip(0)


class TweedieLoss(Head):
    """Half the Tweedie deviance for a `power` other than 1 and 2, per output."""

    link, quadratic, keeps_totals = "exp", True, True

    def __init__(self, power: float) -> None:
        self._a, self._b = 1 - float(power), 2 - float(power)

    def encode(self, targets: Array) -> Array:
        least = targets**self._b / (self._a * self._b)
        return np.array([targets.T, least.T], np.float32)

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        (y, least), logs = targets, sums.clip(-_LARGEST_LOG, _LARGEST_LOG)
        below, above = y * np.exp(self._a * logs), np.exp(self._b * logs)
        losses = least - below / self._a + above / self._b
        losses += (above - below) * (sums - logs)
        if derivative:
            np.divide(above - below, sums.shape[-2], out=sums)
        return _mean_over_outputs(losses).clip(0)


class BinaryLogLoss(Head):
    """Log-loss of one logistic output."""

    link = "binary"

    def n_outputs(self, n_columns: int) -> int:
        return 1

    def baseline(self, targets: Array, weights: Array) -> Array | float:
        positive = weights @ targets
        return np.log((positive + 0.5) / (weights.sum() - positive + 0.5))

    def encode(self, targets: Array) -> Array:
        return super().encode(1 - 2 * targets.reshape(len(targets), -1))

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums *= targets  # positive where the network is wrong
        # Past 30, log(1 + exp(x)) is x to the last bit.
        odds = np.exp(np.minimum(sums, 30))
        total = odds + 1
        losses = np.maximum(np.log(total), sums)
        if derivative:
            np.divide(odds, total, out=sums)
            sums *= targets
        return losses[..., 0, :] if sums.shape[-2] == 1 else losses.sum(axis=-2)


class MultiLabelLogLoss(BinaryLogLoss):
    """Log-loss of one logistic output per label, summed over them."""

    link = "logistic"

    def n_outputs(self, n_columns: int) -> int:
        return n_columns


class SoftmaxLogLoss(Head):
    """Log-loss of one softmax output per class."""

    link = "softmax"

    def __init__(self, n_classes: int = 0) -> None:
        self._n_classes = n_classes

    def baseline(self, targets: Array, weights: Array) -> Array | float:
        logs = np.log(np.bincount(targets, weights, self._n_classes) + 0.5)
        return logs - logs.mean()

    def encode(self, targets: Array) -> Array:
        # Where each row's true class lies in flattened (n_classes, n_rows) sums.
        return targets.astype(np.intp) * len(targets) + np.arange(len(targets))

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= np.maximum.reduce(sums, axis=-2, keepdims=True)
        flat = sums.reshape(*sums.shape[:-2], -1)
        true = flat.take(targets, axis=-1)
        total = np.add.reduce(np.exp(sums, out=sums), axis=-2)
        if derivative:
            sums /= total[..., None, :]
            flat[..., targets] -= 1
        return np.log(total) - true


class LogisticSquaredError(SquaredError):
    """The 2017 paper's error: one logistic output per class, one-hot targets."""

    link, quadratic = "rescaled", False

    def __init__(self, n_classes: int) -> None:
        self._classes = np.arange(n_classes)

    def encode(self, targets: Array) -> Array:
        return super().encode(targets[:, None] == self._classes)

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        logistic(sums)
        slope = sums * (1 - sums) if derivative else None
        losses = super().rows(sums, targets, derivative)
        if slope is not None:
            sums *= slope
        return losses


def regression_head(loss: str, quantile: Any, power: float) -> Head:
    """The head for numeric targets."""
    if loss == "quantile":
        return QuantileLoss(quantile)
    if loss == "tweedie" and power not in (1, 2):
        return TweedieLoss(power)
    heads: dict[str, type[Head]] = {
        "squared_error": SquaredError,
        "huber": HuberLoss,
        "absolute_error": AbsoluteError,
        "poisson": PoissonLoss,
        "gamma": GammaLoss,
        "tweedie": PoissonLoss if power == 1 else GammaLoss,
    }
    return heads[loss]()


def classification_head(loss: str, n_classes: int) -> Head:
    """The head for one class per row."""
    if loss == "squared_error":
        return LogisticSquaredError(n_classes)
    return BinaryLogLoss() if n_classes == 2 else SoftmaxLogLoss(n_classes)


def _mean_over_outputs(errors: Array, factor: float = 1.0) -> Array:
    total = errors[..., 0, :] if errors.shape[-2] == 1 else np.add.reduce(errors, -2)
    total *= factor / errors.shape[-2]
    return total
