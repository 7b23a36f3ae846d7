"""scikit-learn's common scorers without their input checks, which cost a millisecond.

Each takes the truth, the predictions and row weights that sum to 1. For a classifier
these are class indices and probabilities of shape (n_rows, n_classes); for a regressor
both have shape (n_rows, n_outputs).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._typing import Array

Metric = Callable[[Array, Array, Array], Any]

_EPS = np.finfo(np.float64).eps


def fast_metric(name: str, classes: Array | None) -> Metric | None:
    """The metric behind a scorer's name, if there is a fast one for this task."""
    if classes is None:
        return _REGRESSION.get(name)
    metrics = dict(_CLASSIFICATION)
    if len(classes) == 2:
        metrics["roc_auc"] = _roc_auc
        if classes.tolist()[1] == 1:  # the label that these scorers take as positive
            metrics |= _BINARY
    return metrics.get(name)


def _tally(y: Array, proba: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Per class, the weight of the hits, of the true rows and of the predicted rows."""
    k = proba.shape[1]
    matrix = np.bincount(y * k + proba.argmax(axis=1), weights, k * k).reshape(k, k)
    return matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)


def _f_score(
    recall_share: float, average: str, y: Array, proba: Array, weights: Array
) -> Any:
    """A weighted harmonic mean: precision at 0, F1 at 0.5 and recall at 1."""
    hits, true, predicted = _tally(y, proba, weights)
    total = recall_share * true + (1 - recall_share) * predicted
    scores = hits / np.where(total > 0, total, 1)
    if average == "macro":
        return scores[true + predicted > 0].mean()
    return scores @ true if average == "weighted" else scores[1]


def _balanced_accuracy(y: Array, proba: Array, weights: Array) -> Any:
    hits, true, _ = _tally(y, proba, weights)
    return np.mean(hits[true > 0] / true[true > 0])


def _matthews(y: Array, proba: Array, weights: Array) -> Any:
    hits, true, predicted = _tally(y, proba, weights)
    spread = (true @ (true.sum() - true)) * (predicted @ (predicted.sum() - predicted))
    return (hits.sum() - true @ predicted) / spread**0.5 if spread > 0 else 0.0


def _by_threshold(y: Array, proba: Array, weights: Array) -> tuple[Array, Array]:
    """The positive and the negative weight at each distinct score, highest first."""
    level = np.unique(-proba[:, 1], return_inverse=True)[1]
    return np.bincount(level, weights * y), np.bincount(level, weights * (1 - y))


def _roc_auc(y: Array, proba: Array, weights: Array) -> Any:
    positive, negative = _by_threshold(y, proba, weights)
    ordered = negative @ (positive.cumsum() - positive / 2)
    pairs = positive.sum() * negative.sum()
    return ordered / pairs if pairs > 0 else np.nan


def _roc_auc_ovr(average: str, y: Array, proba: Array, weights: Array) -> Any:
    """Each class against the rest. A class with no row has no curve to count."""
    totals = np.bincount(y, weights)
    present = np.flatnonzero(totals)
    areas = [_roc_auc(y == k, proba[:, [k, k]], weights) for k in present]
    return np.average(areas, weights=totals[present] if average == "weighted" else None)


def _average_precision(y: Array, proba: Array, weights: Array) -> Any:
    positive, negative = _by_threshold(y, proba, weights)
    precision = positive.cumsum() / np.maximum((positive + negative).cumsum(), _EPS)
    return precision @ positive / max(positive.sum(), _EPS)


def _neg_log_loss(y: Array, proba: Array, weights: Array) -> Any:
    return weights @ np.log(np.maximum(proba[np.arange(len(y)), y], _EPS))


def _r2(y: Array, predicted: Array, weights: Array) -> Any:
    if len(y) < 2:
        return np.nan
    shifted = y - y[0]  # a constant output then has no variance, whatever the rounding
    error = weights @ (y - predicted) ** 2
    variance = weights @ (shifted - weights @ shifted) ** 2
    unexplained = np.divide(error, variance, out=np.sign(error), where=variance > 0)
    return 1 - unexplained.mean()


_SHARES = {"precision": 0.0, "f1": 0.5, "recall": 1.0}
_CLASSIFICATION: dict[str, Metric] = {
    "accuracy": lambda y, proba, weights: weights @ (proba.argmax(axis=1) == y),
    "balanced_accuracy": _balanced_accuracy,
    "matthews_corrcoef": _matthews,
    "neg_log_loss": _neg_log_loss,
    "roc_auc_ovr": partial(_roc_auc_ovr, "macro"),
    "roc_auc_ovr_weighted": partial(_roc_auc_ovr, "weighted"),
    **{
        f"{name}_{average}": partial(_f_score, share, average)
        for name, share in _SHARES.items()
        for average in ("macro", "weighted")
    },
}
_BINARY: dict[str, Metric] = {
    "average_precision": _average_precision,
    "neg_brier_score": lambda y, proba, weights: -weights @ (proba[:, 1] - y) ** 2,
    **{name: partial(_f_score, share, "binary") for name, share in _SHARES.items()},
}
_REGRESSION: dict[str, Metric] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda y, p, w: -np.mean(w @ (y - p) ** 2),
    "neg_root_mean_squared_error": lambda y, p, w: -np.sqrt(w @ (y - p) ** 2).mean(),
    "neg_mean_absolute_error": lambda y, p, w: -np.mean(w @ abs(y - p)),
    "neg_mean_absolute_percentage_error": lambda y, p, w: (
        -np.mean(w @ (abs(y - p) / np.maximum(abs(y), _EPS)))
    ),
}
