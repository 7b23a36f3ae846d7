"""Numeric targets in and out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array

from .._utils._params import BOOLEAN, Rule, one_of, real
from .._utils._typing import Array
from .._utils._validation import check_numbers, check_sample_weight
from ..network import AbsoluteError, HuberLoss, Loss, QuantileLoss, SquaredError
from ._base import BaseMLP
from ._table import Table
from ._targets import TargetScaling

_HUBER_DELTA = 0.25


@dataclass(repr=False, eq=False, kw_only=True)
class BaseMLPRegressor(RegressorMixin, BaseMLP):
    """The regression half of a network estimator."""

    loss: str = "squared_error"
    quantile: float = 0.5
    scale_target: bool = True
    adaptive_alpha: bool = True

    def predict(self, X: ArrayLike) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, on the scale of the training data.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            One-dimensional if there is one output.
        """
        outputs = self._outputs(self._check_rows(X))
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {
            "loss": one_of("squared_error", "huber", "absolute_error", "quantile"),
            "quantile": real(0, 1, "()"),
            "scale_target": BOOLEAN,
            "adaptive_alpha": BOOLEAN,
        }

    def _encode(
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, resume: bool
    ) -> tuple[Table, Table | None]:
        table = self._table(X, y, sample_weight, reset=not resume)
        if X_val is None:
            return table, None
        held_out = self._table(X_val, y_val, None, reset=False)
        if held_out.targets.shape[1] != table.targets.shape[1]:
            raise ValueError("y_val must have as many columns as y.")
        return table, held_out

    def _table(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Table:
        X, y = check_numbers(self, X, y, reset=reset, multi_output=True)
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        weights = check_sample_weight(sample_weight, len(y))
        return Table.of(X, y.reshape(len(y), -1), weights)

    def _output_layer(self, train: Table) -> tuple[Loss, int, TargetScaling]:
        losses = {
            "squared_error": SquaredError(),
            "huber": HuberLoss(_HUBER_DELTA),
            "absolute_error": AbsoluteError(),
            "quantile": QuantileLoss(self.quantile),
        }
        quantile = {"squared_error": None, "quantile": self.quantile}.get(
            self.loss, 0.5
        )
        scaling = TargetScaling(train, self.scale_target, quantile)
        return losses[self.loss], train.targets.shape[1], scaling

    def _penalty_on_root(self) -> bool:
        return self.adaptive_alpha and self.loss in ("squared_error", "huber")
