"""Applying any scikit-learn scorer to predictions that are already made."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.utils.metadata_routing import get_routing_for_object

from ._fast_metrics import fast_metric
from ._params import CALLABLE, NONE, Rule
from ._typing import Array

Scoring: TypeAlias = str | Callable[..., float] | None

_NAMED = Rule(
    "one of sklearn.metrics.get_scorer_names()",
    lambda value: isinstance(value, str) and value in get_scorer_names(),
)
SCORING = _NAMED | CALLABLE | NONE


def scores_classes(scoring: Scoring) -> bool:
    """Whether `scoring` is the name of a metric for classifiers."""
    return isinstance(scoring, str) and not any(
        word in scoring for word in ("r2", "error", "deviance", "variance")
    )


def scorer_weights(
    scoring: Scoring, weights: Array | None, metadata: Mapping[str, Any]
) -> Array | None:
    """The weights that a scorer asks for: `weights`, none, or an alias's."""
    request = _weight_request(scoring)
    if isinstance(request, str):
        return metadata.get(request)
    return None if request is False else weights


def _weight_request(scoring: Scoring) -> bool | str | None:
    if not (callable(scoring) and get_config()["enable_metadata_routing"]):
        return None
    routing = getattr(get_routing_for_object(scoring), "score", None)
    return None if routing is None else routing.requests.get("sample_weight")


def prediction_scorer(
    scoring: Scoring, X: Any, y: Array, weights: Array | None, classes: Array | None
) -> Callable[[Array], float]:
    """A function from predictions for the rows `X` to their score; higher is better.

    For a classifier, `y` holds indices into `classes`, and predictions are
    probabilities of shape (n_rows, n_classes). For a regressor, `classes` is None,
    and predictions have as many entries as `y`. `X` is only handed to the scorer.
    A scorer that takes no weights, or declines them, scores every row alike.
    Predictions outside the metric's domain score minus infinity.
    """
    metric = fast_metric(scoring, classes) if isinstance(scoring, str) else None
    if metric is not None:
        shares = np.full(len(y), 1.0) if weights is None else weights
        shares = shares / shares.sum()
        truth = y.reshape(len(y), -1) if classes is None else y
        return lambda made: float(metric(truth, made.reshape(len(y), -1), shares))

    weights = None if _weight_request(scoring) is False else weights
    call = _working_call(scoring, X, y, weights, classes)

    def score(made: Array) -> float:
        try:
            return call(made)
        except ValueError:  # the call works on sound predictions, so these are not
            return -np.inf

    return score


def _working_call(
    scoring: Scoring, X: Any, y: Array, weights: Array | None, classes: Array | None
) -> Callable[[Array], float]:
    """The first way to call a scorer that works on sound predictions.

    scikit-learn has no public way to ask whether a scorer takes weights, or whether it
    takes a column for a class that `y` lacks.
    """
    models: list[_Candidate]
    if classes is None:
        models, truth, sound = [_Regressor(X)], y, (y + y.mean(axis=0)) / 2
    else:
        every, truth = np.arange(len(classes)), classes[y]
        models = [_Classifier(X, classes, each) for each in (every, np.unique(y))]
        sound = ((y[:, None] == every) + 1 / len(every)) / 2
    scorer = check_scoring(models[0], scoring)

    def call(model: _Candidate, keywords: dict[str, Array], made: Array) -> float:
        model.made_ = made.reshape(y.shape) if classes is None else made
        with warnings.catch_warnings():  # poor candidates may never predict a class
            warnings.simplefilter("ignore", UndefinedMetricWarning)
            return float(scorer(model, X, truth, **keywords))

    failures = []
    choices = [{}] if weights is None else [{"sample_weight": weights}, {}]
    for keywords, model in product(choices, models):
        try:
            call(model, keywords, sound)
        except (TypeError, ValueError) as error:
            failures.append(error)
        else:
            return partial(call, model, keywords)
    raise failures[-len(models)]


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
    """Gives the probabilities of the classes numbered in `shown`."""

    def __init__(self, X: Any, labels: Array, shown: Array) -> None:
        self.X, self.labels, self.shown = X, labels, shown
        self.classes_ = labels[shown]

    def predict(self, X: Any) -> Array:
        return self.labels[self._made_for(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Array:
        if len(self.shown) == len(self.labels):
            return self._made_for(X)
        proba = self._made_for(X)[:, self.shown] + np.finfo(np.float32).tiny
        return proba / proba.sum(axis=1, keepdims=True)
