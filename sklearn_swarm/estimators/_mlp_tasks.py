"""The networks' two tasks: labels in and probabilities out, or numbers in and out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags, check_array

from .._utils._params import BOOLEAN, Rule, one_of
from .._utils._typing import Array
from .._utils._validation import (
    CLASS_WEIGHT,
    check_labels,
    check_sample_weight,
    class_weights,
    encode_labels,
    label_matrix,
    places_in,
)
from ..network import Head, MultiLabelLogLoss, classification_head, regression_head
from ..selection import REGRESSION_LOSSES, SELECTION_RULES, check_domain
from ._mlp_base import BaseMLP, Targets

_LOG_LINKS = "poisson", "gamma", "tweedie"


@dataclass(repr=False, eq=False, kw_only=True)
class BaseMLPClassifier(ClassifierMixin, BaseMLP):
    """The classification half of a network estimator."""

    loss: str = "log_loss"
    class_weight: dict[Any, float] | str | None = None

    _task_rules: ClassVar[dict[str, Rule]] = {
        "loss": one_of("log_loss", "squared_error"),
        "class_weight": CLASS_WEIGHT,
    }

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch. It may bring new levels and ranges.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Their labels. Some classes may be missing.
        sample_weight : array-like of shape (n_samples,), default=None
            Only the ratios matter, within a batch and between batches.
        classes : array-like of shape (n_classes,), default=None
            Every class that will appear. The first call needs it, unless `y` has a
            column per label.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError(
                "partial_fit cannot know what class_weight='balanced' comes to. Give a "
                "dict, such as one from sklearn.utils.compute_class_weight."
            )
        return self._partial_fit(X, y, sample_weight, classes=classes)

    def predict(self, X: ArrayLike) -> Array:
        """Predict the most probable class, or each label that is more likely than not.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_labels)
            Labels from `classes_`, or zeros and ones.
        """
        proba = self._outputs(X)
        if self._model().link == MultiLabelLogLoss.link:
            return (proba > 0.5).astype(int)
        return self.classes_[proba.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`. With one label per row, rows sum to 1.
        """
        return self._outputs(X)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Predict the logarithm of each class's probability.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        log_proba : ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.log(self._outputs(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.loss == "log_loss"
        return tags

    def _targets(
        self, y: Any, sample_weight: Any, y_val: Any, resume: bool, **batch: Any
    ) -> tuple[Targets, Targets | None]:
        if (matrix := label_matrix(y)) is not None:
            return self._label_sets(matrix, sample_weight, y_val)
        labels = check_labels(y)
        weights = check_sample_weight(sample_weight, len(labels))
        if not batch:
            classes = encode_labels(labels, weights)[0]
        elif batch["classes"] is not None:
            classes = encode_labels(check_labels(batch["classes"], "classes"))[0]
        elif resume:
            classes = self.classes_
        else:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if resume and classes.tolist() != self.classes_.tolist():
            raise ValueError(
                "warm_start and partial_fit need the same classes as before, "
                f"{self.classes_}; got {classes}."
            )
        self.classes_: Array = classes
        places, factors = places_in(classes, labels, "y"), None
        if self.class_weight is not None:
            totals = np.bincount(
                places,
                None if weights is None else weights / weights.max(),
                len(classes),
            )
            # A batch may lack any class, and the stream still has them all.
            factors = class_weights(self.class_weight, classes, totals + bool(batch))
        if y_val is None:
            return Targets(places, weights, factors), None
        known = places_in(classes, check_labels(y_val, "y_val"), "y_val")
        if factors is not None and not factors[known].any():
            raise ValueError("y_val holds only classes whose class_weight is 0.")
        return Targets(places, weights, factors), Targets(known, None, factors)

    def _label_sets(
        self, matrix: Array, sample_weight: Any, y_val: Any
    ) -> tuple[Targets, Targets | None]:
        scoring = getattr(self, "scoring", None)
        if (
            self.loss != "log_loss"
            or self.class_weight is not None
            or scoring is not None
        ):
            raise ValueError(
                "Several labels per row need loss='log_loss', and take no class_weight "
                "and no scoring."
            )
        self.classes_ = np.arange(matrix.shape[1])
        targets = Targets(matrix, check_sample_weight(sample_weight, len(matrix)))
        known = None if y_val is None else label_matrix(y_val)
        if y_val is not None and (known is None or known.shape[1] != matrix.shape[1]):
            raise ValueError("y_val must have as many columns as y.")
        return targets, None if known is None else Targets(known)

    def _head(self, targets: Array) -> tuple[Head, int]:
        n_classes = len(self.classes_)
        if targets.ndim == 2:
            return MultiLabelLogLoss(), n_classes
        if self.loss == "squared_error" and np.any(
            [
                *(
                    self.monotonic_cst.values()
                    if isinstance(self.monotonic_cst, dict)
                    else [self.monotonic_cst]
                )
            ]
        ):
            raise ValueError("A classifier's monotonic_cst needs loss='log_loss'.")
        return classification_head(self.loss, n_classes), n_classes


@dataclass(repr=False, eq=False, kw_only=True)
class BaseMLPRegressor(RegressorMixin, BaseMLP):
    """The regression half of a network estimator."""

    loss: str = "squared_error"
    quantile: float | Sequence[float] = 0.5
    power: float = 1.5
    scale_target: bool = True

    _task_rules: ClassVar[dict[str, Rule]] = {
        "loss": one_of(*REGRESSION_LOSSES),
        "quantile": SELECTION_RULES["quantile"],
        "power": SELECTION_RULES["power"],
        "scale_target": BOOLEAN,
        "adaptive_alpha": BOOLEAN,
    }

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch. It may bring new levels and ranges.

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
        single = outputs.shape[1] == 1 and self._model().ranks is None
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
        if self._model().ranks is None:
            return float(super().score(X, y, sample_weight))
        return quantiles_score(self.predict(X), y, self.quantile, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in _LOG_LINKS
        return tags

    def _targets(
        self, y: Any, sample_weight: Any, y_val: Any, resume: bool, **batch: Any
    ) -> tuple[Targets, Targets | None]:
        values = _columns(y, "y")
        weights = check_sample_weight(sample_weight, len(values))
        counted = values if weights is None else values[weights > 0]
        sound = np.ones((1, values.shape[1]))  # a batch or a few rows may all be 0
        check_domain(
            self.loss,
            self.quantile,
            np.r_[counted, sound] if batch else counted,
            self.power,
        )
        if self.loss in _LOG_LINKS and weights is not None:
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
        check_domain(self.loss, self.quantile, np.r_[known, sound], self.power)
        return Targets(values, weights), Targets(known)

    def _head(self, targets: Array) -> tuple[Head, int]:
        return regression_head(self.loss, self.quantile, self.power), targets.shape[1]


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
