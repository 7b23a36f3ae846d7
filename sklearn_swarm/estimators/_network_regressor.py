"""Numeric targets in and out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags, check_array

from .._utils._params import BOOLEAN, one_of
from .._utils._typing import Array
from .._utils._validation import check_sample_weight
from ..network import REGRESSION_LOSSES, Head, regression_head
from ..selection import SELECTION_RULES, check_domain
from ._network import BaseMLP
from ._network_data import Targets
from ._network_state import model_of


@dataclass(repr=False, eq=False, kw_only=True)
class BaseMLPRegressor(RegressorMixin, BaseMLP):
    """The regression half of a network estimator."""

    loss: str = "squared_error"
    quantile: float | Sequence[float] = 0.5
    scale_target: bool = True
    adaptive_alpha: bool = True

    _task_rules: ClassVar[dict] = {
        "loss": one_of(*REGRESSION_LOSSES),
        "quantile": SELECTION_RULES["quantile"],
        "scale_target": BOOLEAN,
        "adaptive_alpha": BOOLEAN,
    }

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch. The first call of all fixes the encoding.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Only the ratios matter, within a batch and between batches.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._partial_fit(X, y, sample_weight, partial=True)

    def predict(self, X: ArrayLike) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            One-dimensional if there is one output. A list of quantiles gives a column
            for each.
        """
        outputs = self._outputs(X)
        single = outputs.shape[1] == 1 and model_of(self).ranks is None
        return outputs[:, 0] if single else outputs

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Give R2, or for a list of quantiles the mean of their D2 pinball scores.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            1 is perfect, and 0 is as good as the best constant.
        """
        if model_of(self).ranks is None:
            return float(super().score(X, y, sample_weight))
        return quantiles_score(self.predict(X), y, self.quantile, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma")
        return tags

    def _targets(
        self, y: Any, sample_weight: Any, y_val: Any, resume: bool, **batch: Any
    ) -> tuple[Targets, Targets | None]:
        values = _columns(y, "y")
        weights = check_sample_weight(sample_weight, len(values))
        counted = values if weights is None else values[weights > 0]
        sound = np.ones((1, values.shape[1]))  # a batch or a few rows may all be 0
        check_domain(
            self.loss, self.quantile, np.r_[counted, sound] if batch else counted
        )
        if self.loss in ("poisson", "gamma") and weights is not None:
            values = np.where(weights[:, None] > 0, values, 1)
        several = self.loss == "quantile" and np.ndim(self.quantile)
        if several and getattr(self, "scoring", None) is not None:
            raise ValueError(
                "A scorer judges one prediction a row, not a list of quantiles."
            )
        if y_val is None:
            return Targets(values, weights), None
        known = _columns(y_val, "y_val")
        if known.shape[1] != values.shape[1]:
            raise ValueError("y_val must have as many columns as y.")
        check_domain(self.loss, self.quantile, np.r_[known, sound])
        return Targets(values, weights), Targets(known)

    def _head(self, targets: Array) -> tuple[Head, int]:
        return regression_head(self.loss, self.quantile), targets.shape[1]


def quantiles_score(
    predictions: Array, y: Any, levels: Any, sample_weight: Any
) -> float:
    """The mean D2 pinball score of predictions that have a column per level."""
    scores = [
        d2_pinball_score(y, column, sample_weight=sample_weight, alpha=level)
        for column, level in zip(predictions.T, levels, strict=True)
    ]
    return float(np.mean(scores))


def _columns(y: Any, name: str) -> Array:
    values = check_array(y, dtype=np.float64, ensure_2d=False, input_name=name)
    return values.reshape(len(values), -1)
