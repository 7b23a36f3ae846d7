"""The members that the mixed pool adds. None of them stores training rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from .._utils import _defaults
from ._members import seed
from ._pool import Data, Task

#: The numbers of trees at which a booster and a forest are judged.
_BOOSTER_STAGES, _FOREST_STAGES = (30, 70, 160, 400), (8, 40)
#: The trees of a booster that is not stopped on held-out rows.
_BOOSTER_TREES = 150


class OtherMember(NamedTuple):
    """A scikit-learn model for encoded rows."""

    name: str
    model: Any
    detail: bool = False
    #: The parameter that a warm start can raise, and the values to stop at.
    size: str | None = None
    stages: tuple[int, ...] = (0,)

    @property
    def boosts(self) -> bool:
        """Whether more trees can overfit, and more rows are worth their time."""
        return self.size == "max_iter"


def other_members(
    data: Data, sparse: bool, rng: np.random.Generator
) -> list[OtherMember]:
    """Those that suit the task, the most useful first."""
    task, n_rows = data.task, len(data.counted())
    members = []
    means = task.loss != "quantile"  # only boosters predict anything else
    if not sparse:  # boosting would need it dense, and forests are slow and poor on it
        members += _boosters(task, n_rows, data.y.ndim == 2)
        members += _forests(task, n_rows) if means else []
    members += _smooth_models(task, sparse) if means else []
    for member in members:
        seed(member.model, rng, overwrite=True)
    return members


def _boosters(task: Task, n_rows: int, several_outputs: bool) -> list[OtherMember]:
    from sklearn import ensemble  # slow to import, and only this pool needs it

    if task.loss == "quantile" and np.ndim(task.quantile):
        return []
    booster: Any = ensemble.HistGradientBoostingClassifier()
    if task.classes is None:
        booster = ensemble.HistGradientBoostingRegressor(
            loss="absolute_error" if task.loss == "huber" else task.loss,
            quantile=task.quantile if task.loss == "quantile" else None,
        )
    # The folds stop it. Its own split would part copies, and fail on a rare class.
    booster.set_params(
        early_stopping=False,
        max_iter=_BOOSTER_TREES,
        min_samples_leaf=_defaults.booster_leaf(n_rows),
        l2_regularization=1.0,
        max_leaf_nodes=20,
        max_features=0.3,
    )
    if several_outputs:
        return [OtherMember("boosting", MultiOutputRegressor(booster))]
    return [OtherMember("boosting", booster, size="max_iter", stages=_BOOSTER_STAGES)]


def _forests(task: Task, n_rows: int) -> list[OtherMember]:
    from sklearn import ensemble

    kinds = ensemble.ExtraTreesClassifier, ensemble.RandomForestClassifier
    if task.classes is None:
        kinds = ensemble.ExtraTreesRegressor, ensemble.RandomForestRegressor
    shared = {
        "n_estimators": _FOREST_STAGES[-1],
        "min_samples_leaf": _defaults.forest_leaf(n_rows),
    }
    models = {
        "extra_trees": kinds[0](max_features=0.4, **shared),
        "random_forest": kinds[1](max_features="sqrt", **shared),
    }
    return [
        OtherMember(name, model, size="n_estimators", stages=_FOREST_STAGES)
        for name, model in models.items()
    ]


def _smooth_models(task: Task, sparse: bool) -> list[OtherMember]:
    """On ramps and steps, the linear model is an additive one."""
    linear: Any = RidgeCV(np.logspace(-2, 4, 7))
    if task.classes is not None:
        linear = LogisticRegression(max_iter=1000)
    scaler = [MaxAbsScaler()] if sparse else []  # no encoder has scaled those
    features = RBFSampler(gamma="scale", n_components=100)
    for step in *scaler, features:  # a data frame cannot hold sparse columns
        step.set_output(transform="default")
    return [
        OtherMember("linear", clone(make_pipeline(*scaler, linear)), detail=True),
        OtherMember("kernel", clone(make_pipeline(*scaler, features, linear))),
    ]
