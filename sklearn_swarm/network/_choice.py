"""The head that each value of the `loss` parameter stands for."""

from collections.abc import Callable
from typing import Any

from . import _heads as heads

REGRESSION_LOSSES: dict[str, Callable[..., heads.Head]] = {
    "squared_error": heads.SquaredError,
    "huber": heads.HuberLoss,
    "absolute_error": heads.AbsoluteError,
    "quantile": heads.QuantileLoss,
    "poisson": heads.PoissonLoss,
    "gamma": heads.GammaLoss,
}


def regression_head(loss: str, quantile: Any) -> heads.Head:
    """The head for numeric targets."""
    make = REGRESSION_LOSSES[loss]
    return make(quantile) if loss == "quantile" else make()


def classification_head(loss: str, n_classes: int) -> heads.Head:
    """The head for one class per row."""
    if loss == "squared_error":
        return heads.LogisticSquaredError(n_classes)
    return heads.BinaryLogLoss() if n_classes == 2 else heads.SoftmaxLogLoss(n_classes)
