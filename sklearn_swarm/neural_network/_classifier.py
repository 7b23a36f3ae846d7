"""Labels in, probabilities out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils._params import NONE, Rule, one_of, real
from .._utils._typing import Array
from .._utils._validation import (
    check_not_mixed,
    check_numbers,
    check_sample_weight,
    encode_labels,
)
from ..estimators._classifying import ProbabilisticClassifier
from ..network import (
    BinaryLogLoss,
    LogisticSquaredError,
    Loss,
    SoftmaxLogLoss,
    probabilities,
)
from ._base import BaseMLP
from ._table import Table
from ._targets import TargetScaling

_CLASS_WEIGHTS = Rule(
    "a dict from labels to non-negative numbers",
    lambda value: isinstance(value, dict) and all(map(real().accepts, value.values())),
)


@dataclass(repr=False, eq=False, kw_only=True)
class BaseMLPClassifier(ProbabilisticClassifier, BaseMLP):
    """The classification half of a network estimator."""

    loss: str = "log_loss"
    class_weight: dict[Any, float] | str | None = None

    def predict_proba(self, X: ArrayLike) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, on the scale of the training data.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            Rows sum to 1, and columns follow `classes_`.
        """
        return self._outputs(self._check_rows(X))

    def _finish(self, sums: Array) -> Array:
        return probabilities(sums, self.out_activation_)

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {
            "loss": one_of("log_loss", "squared_error"),
            "class_weight": _CLASS_WEIGHTS | one_of("balanced") | NONE,
        }

    def _encode(
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, resume: bool
    ) -> tuple[Table, Table | None]:
        check_not_mixed(y, "y")
        X, y = check_numbers(self, X, y, reset=not resume)
        weights = check_sample_weight(sample_weight, len(y))
        classes, labels = encode_labels(y, weights)
        if resume and classes.tolist() != self.classes_.tolist():
            raise ValueError(
                f"warm_start needs the same classes as before, {self.classes_}; "
                f"got {classes}."
            )
        self.classes_ = classes
        per_class = self._class_weights(np.bincount(labels, weights))
        weights = per_class[labels] * (1 if weights is None else weights)
        table = Table.of(X, labels, weights)
        if X_val is None:
            return table, None
        check_not_mixed(y_val, "y_val")
        X_val, y_val = check_numbers(self, X_val, y_val, reset=False)
        if unknown := set(y_val.tolist()) - set(classes.tolist()):
            raise ValueError(f"y_val holds labels that y does not: {unknown}.")
        labels = np.searchsorted(classes, y_val)
        weights = check_sample_weight(per_class[labels], len(labels))
        return table, Table.of(X_val, labels, weights)

    def _class_weights(self, totals: Array) -> Array:
        if self.class_weight is None:
            return np.ones(len(totals))
        if isinstance(self.class_weight, str):
            return 1 / np.where(totals > 0, totals, np.inf)
        # Not compute_class_weight, which takes a label such as "1" for a number.
        labels, given = self.classes_.tolist(), self.class_weight
        if given.keys() - labels and labels - given.keys():
            raise ValueError(
                f"class_weight is for {list(given)}, but the classes are {labels}."
            )
        weights = np.array([given.get(label, 1) for label in labels], float)
        if np.count_nonzero(weights * totals) < 2:
            raise ValueError("class_weight leaves fewer than two classes to learn.")
        return weights

    def _output_layer(self, train: Table) -> tuple[Loss, int, TargetScaling]:
        n_classes, unscaled = len(self.classes_), TargetScaling(train, False)
        if self.loss == "squared_error":
            return LogisticSquaredError(n_classes), n_classes, unscaled
        if n_classes == 2:
            return BinaryLogLoss(), 1, unscaled
        return SoftmaxLogLoss(), n_classes, unscaled
