"""The members that the mixed pool adds. None of them stores training rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from .._utils._typing import Array
from ..encoding import Encoder
from ._members import seed
from ._pool import Data, Task


class OtherMember(NamedTuple):
    """A scikit-learn model for encoded rows."""

    name: str
    model: Any
    detail: bool = False


def other_members(
    data: Data, encoder: Encoder, rng: np.random.Generator
) -> list[OtherMember]:
    """Those that suit the task and can keep its constraints, the most useful first."""
    task, n_rows, members = data.task, len(data.counted()), []
    means = task.loss != "quantile"  # only boosters predict anything else
    free, one_output = not encoder.directions().any(), data.y.ndim == 1
    if not encoder.passes:  # trees would need a sparse matrix dense, or be poor on it
        # A booster moves its leaves to quantiles last, whatever its constraints.
        holds = free or task.loss not in ("quantile", "absolute_error", "huber")
        if holds and (means or not np.ndim(task.quantile)):
            booster = _booster(task, n_rows)
            booster = booster if one_output else MultiOutputRegressor(booster)
            members.append(OtherMember("boosting", booster))
        members += _forests(task, n_rows) if means and (free or one_output) else []
    if means and free:  # on ramps and steps, the linear model is an additive one
        linear: Any = RidgeCV(np.logspace(-2, 4, 7))
        if task.classes is not None:
            linear = LogisticRegression(max_iter=1000)
        scaler = [MaxAbsScaler().set_output(transform="default")] * encoder.passes
        members.append(
            OtherMember("linear", clone(make_pipeline(*scaler, linear)), True)
        )
    for member in members:
        seed(member.model, rng, overwrite=True)
    return members


def with_constraints(model: Any, directions: Array) -> Any:
    """A booster or a forest that is monotonic in the encoded columns that must be."""
    if directions.any():
        inner = model.estimator if isinstance(model, MultiOutputRegressor) else model
        # Each tree of a classifier would negate an int8 array in place.
        inner.set_params(monotonic_cst=directions.tolist())
    return model


def _booster(task: Task, n_rows: int) -> Any:
    from sklearn import ensemble  # slow to import, and only this pool needs it

    booster: Any = ensemble.HistGradientBoostingClassifier()
    if task.classes is None:
        loss = {"huber": "absolute_error", "tweedie": "poisson"}.get(
            task.loss, task.loss
        )
        quantile = task.quantile if loss == "quantile" else None
        booster = ensemble.HistGradientBoostingRegressor(loss=loss, quantile=quantile)
    # Its own early stopping would part copies and groups, and fail on a rare class.
    n_trees = min(2 * n_rows**0.5, 400) / max(
        task.n_columns / 4 if task.classes is not None else 1, 1
    )
    return booster.set_params(
        early_stopping=False,
        max_iter=max(round(n_trees), 30),
        min_samples_leaf=min(max(n_rows // 100, 2), 20),
        l2_regularization=1.0,
        max_leaf_nodes=20,
        max_features=0.3,
    )


def _forests(task: Task, n_rows: int) -> list[OtherMember]:
    from sklearn import ensemble

    kinds = ensemble.ExtraTreesClassifier, ensemble.RandomForestClassifier
    if task.classes is None:
        kinds = ensemble.ExtraTreesRegressor, ensemble.RandomForestRegressor
    # Larger leaves bound the size of a forest.
    shared = {"n_estimators": 40, "min_samples_leaf": min(max(n_rows // 3000, 1), 10)}
    return [
        OtherMember("extra_trees", kinds[0](max_features=0.4, **shared)),
        OtherMember("random_forest", kinds[1](max_features="sqrt", **shared)),
    ]
