"""What the displays share."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._utils._imports import import_extra


def axes_or_new(ax: Any, **figure: Any) -> Any:
    """`ax`, or if it is None the axes of a new figure."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(layout="constrained", **figure)[1]


def unwrap(estimator: Any, attribute: str) -> Any:
    """The fitted estimator with `attribute`, from inside pipelines and searches."""
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        inside = isinstance(estimator, Pipeline)
        estimator = estimator[-1] if inside else estimator.best_estimator_
    check_is_fitted(estimator)
    if not hasattr(estimator, attribute):
        raise TypeError(f"{type(estimator).__name__} has no {attribute} to draw.")
    return estimator
