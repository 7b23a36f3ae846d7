"""Losses of the output layer's sums."""

from abc import ABC, abstractmethod

import numpy as np

from .._utils._typing import Array
from ._activations import logistic


class Loss(ABC):
    """A loss per row, and its derivative by the output layer's sums."""

    #: The function between the sums and the prediction.
    out_activation = "identity"

    def encode(self, targets: Array) -> Array:
        """One chunk's targets, in the form that `rows` takes."""
        return np.ascontiguousarray(targets.T, dtype=np.float32)

    @abstractmethod
    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        """Losses of shape (..., n_rows), for sums of shape (..., n_outputs, n_rows).

        `sums` is overwritten: with the derivative, if that is asked for.
        """


class SquaredError(Loss):
    """Half the squared error, averaged over the outputs (2017 paper, eq. 7, 8)."""

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= targets
        losses = _mean_over_outputs(np.square(sums), 0.5)
        if derivative and sums.shape[-2] > 1:
            sums /= sums.shape[-2]
        return losses


class HuberLoss(Loss):
    """Half the squared error up to `delta`, then linear; averaged over the outputs."""

    def __init__(self, delta: float) -> None:
        self._delta = float(delta)

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= targets
        slope = sums.clip(-self._delta, self._delta)
        losses = _mean_over_outputs(slope * (sums - slope / 2))
        if derivative:
            np.divide(slope, sums.shape[-2], out=sums)
        return losses


class QuantileLoss(Loss):
    """The pinball loss, averaged over the outputs."""

    def __init__(self, quantile: float) -> None:
        self._under, self._over = -float(quantile), 1 - float(quantile)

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
        self._under, self._over = -1.0, 1.0


class BinaryLogLoss(Loss):
    """Log-loss of one logistic output."""

    out_activation = "logistic"

    def encode(self, targets: Array) -> Array:
        return super().encode(1 - 2 * targets[:, None])

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums *= targets  # positive where the network is wrong
        # Past 30, log(1 + exp(x)) is x to the last bit.
        odds = np.exp(np.minimum(sums, 30))
        total = odds + 1
        losses = np.maximum(np.log(total), sums)
        if derivative:
            np.divide(odds, total, out=sums)
            sums *= targets
        return losses[..., 0, :]


class SoftmaxLogLoss(Loss):
    """Log-loss of one softmax output per class."""

    out_activation = "softmax"

    def encode(self, targets: Array) -> Array:
        return _true_class_positions(targets)

    def rows(self, sums: Array, targets: Array, derivative: bool) -> Array:
        sums -= np.maximum.reduce(sums, axis=-2, keepdims=True)
        flat = sums.reshape(*sums.shape[:-2], -1)
        true = flat.take(targets, axis=-1)
        total = np.add.reduce(np.exp(sums, out=sums), axis=-2)
        if derivative:
            sums /= total
            flat[targets] -= 1
        return np.log(total) - true


class LogisticSquaredError(SquaredError):
    """The 2017 paper's error: one logistic output per class, one-hot targets."""

    out_activation = "logistic"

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


def probabilities(sums: Array, out_activation: str) -> Array:
    """Class probabilities of shape (n_classes, n_rows), from the output sums."""
    if len(sums) == 1:
        sums = np.concatenate([np.zeros_like(sums), sums])
    elif out_activation == "logistic":
        sums = -np.logaddexp(0, -sums)  # separate outputs, rescaled to sum to 1
    odds = np.exp(sums - sums.max(axis=0))
    return np.divide(odds, odds.sum(axis=0), out=odds)


def _true_class_positions(labels: Array) -> Array:
    """Where each row's true class lies in flattened (n_classes, n_rows) sums."""
    return labels.astype(np.intp) * len(labels) + np.arange(len(labels))


def _mean_over_outputs(errors: Array, factor: float = 1.0) -> Array:
    total = errors[..., 0, :] if errors.shape[-2] == 1 else np.add.reduce(errors, -2)
    total *= factor / errors.shape[-2]
    return total
