"""Applying any scikit-learn scorer to predictions that are already made."""

import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer_names

from ._fast_metrics import fast_metric
from ._params import CALLABLE, NONE, Rule
from ._typing import Array

Scoring: TypeAlias = str | Callable[..., float] | None

SCORING = (
    Rule(
        "one of sklearn.metrics.get_scorer_names()",
        lambda value: isinstance(value, str) and value in get_scorer_names(),
    )
    | CALLABLE
    | NONE
)


def prediction_scorer(
    scoring: Scoring, X: Any, y: Array, weights: Array | None, classes: Array | None
) -> Callable[[Array], float]:
    """A function from predictions for the rows `X` to their score; higher is better.

    For a classifier, `y` holds indices into `classes`, and predictions are
    probabilities of shape (n_rows, n_classes). For a regressor, `classes` is None,
    and predictions have as many entries as `y`. `X` is only handed to the scorer.
    """
    metric = fast_metric(scoring, classes) if isinstance(scoring, str) else None
    if metric is not None:
        shares = np.full(len(y), 1.0) if weights is None else weights
        shares = shares / shares.sum()
        truth = y.reshape(len(y), -1) if classes is None else y
        return lambda made: float(metric(truth, made.reshape(len(y), -1), shares))

    model = _Regressor(X) if classes is None else _Classifier(X, classes)
    scorer = check_scoring(model, scoring)
    truth = y if classes is None else classes[y]
    keywords = {} if weights is None else {"sample_weight": weights}

    def score(made: Array) -> float:
        model.made_ = made.reshape(y.shape) if classes is None else made
        with warnings.catch_warnings():  # poor candidates may never predict a class
            warnings.simplefilter("ignore", UndefinedMetricWarning)
            return float(scorer(model, X, truth, **keywords))

    return score


class _Candidate(BaseEstimator):
    """Stands in for a fitted model, on the one table that it has predictions for."""

    made_: Array

    def __init__(self, X: Any) -> None:
        self.X = X

    def fit(self, X: Any, y: Any) -> None:
        raise ValueError("A scoring callable may not refit the candidate it scores.")

    def _made_for(self, X: Any) -> Array:
        if X is not self.X:
            raise ValueError(
                "A scoring callable must predict on the very X that it is given. "
                "To score some of the rows, select them from the predictions."
            )
        return self.made_


class _Regressor(RegressorMixin, _Candidate):
    def predict(self, X: Any) -> Array:
        return self._made_for(X)


class _Classifier(ClassifierMixin, _Candidate):
    def __init__(self, X: Any, classes_: Array) -> None:
        self.X, self.classes_ = X, classes_

    def predict(self, X: Any) -> Array:
        return self.classes_[self._made_for(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Array:
        return self._made_for(X)
