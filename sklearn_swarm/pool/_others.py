"""The members that the mixed pool adds. None of them stores training rows."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from .._utils._typing import Array
from ..encoding import Encoder, TargetScaling, folds_of
from ._members import Member, fit_member, predict_rows, seed
from ._networks import Maker, View
from ._pool import Data, Fitted, Task

#: Forests and linear models gain little from more rows, and boosters outdo them there.
_MOST_ROWS = 30_000
#: Under a time limit, one in so many of the trees is timed first.
_TRIAL = 16
_ROBUST = ("quantile", "absolute_error", "huber")


@dataclass
class Other:
    """The `Job` of one scikit-learn model on encoded rows."""

    maker: Maker
    task: Task
    names: list[str]
    model: Any
    detail: bool

    def predict(self, view: View, rows: Array, seconds: float) -> Array:
        """The outputs of its one member."""
        data, fitted = self._fit(view, seconds)
        held = data._replace(X=view.encoders[self.detail].encode(view.table.X, rows))
        return predict_rows(self.names[0], fitted, np.arange(len(rows)), held)[None]

    def finish(
        self, view: View, shares: Array, length: float, seconds: float
    ) -> list[Any]:
        """A pipeline of the view's encoder and the model."""
        encoder = self.maker.encoder(self.detail, view.encoders[self.detail])
        model = self._fit(view, seconds)[1].estimator
        return [Pipeline([("encoder", encoder), ("model", model)])]

    def unfitted(self) -> list[Member]:
        """The same pipeline, unfitted."""
        steps = [("encoder", self.maker.encoder(self.detail)), ("model", self.model)]
        return [Member(self.names[0], Pipeline(steps))]

    def _fit(self, view: View, seconds: float) -> tuple[Data, Fitted]:
        """Trees cannot be interrupted, so timing a few shows how many to grow."""
        deadline, data = time.perf_counter() + seconds, self._data(view)
        name, model = self.names[0], clone(self.model)
        inner = model.estimator if isinstance(model, MultiOutputRegressor) else model
        if (directions := view.encoders[self.detail].directions()).any():
            # Each tree of a classifier would negate an int8 array in place.
            inner.set_params(monotonic_cst=directions.tolist())
        if (data.y == data.y[0]).all():  # a fold of one class, or of only zeros
            model = DummyRegressor() if self.task.classes is None else DummyClassifier()
        elif seconds < math.inf and name != "linear":
            size = "max_iter" if name == "boosting" else "n_estimators"
            most, start = getattr(inner, size), time.perf_counter()
            inner.set_params(**{size: most // _TRIAL})
            trial, now = (
                fit_member(Member(name, clone(model)), None, *data),
                time.perf_counter(),
            )
            n_trees = most // _TRIAL * (deadline - now) / (now - start + 1e-9)
            if n_trees < most / _TRIAL + 1:
                return data, trial
            inner.set_params(**{size: int(min(n_trees, most))})
        return data, fit_member(Member(name, model), None, *data)

    def _data(self, view: View) -> Data:
        """The encoded rows to train on."""
        table, task = view.table, self.task
        y, boosts = table.targets, self.names == ["boosting"]
        if not boosts and task.loss in _ROBUST:  # one wild target would move a mean
            y = TargetScaling.learn(table, levels=0.5).tame(y)
        y = y if task.classes is None else task.classes[y]
        y = y[:, 0] if y.shape[1:] == (1,) else y
        weights = table.weights if np.ptp(table.weights[table.index]) else None
        data, rows = (
            Data(np.empty((len(y), 0)), y, weights, None, {}, task),
            table.index,
        )
        rows = (
            rows if boosts else data.sample(rows, _MOST_ROWS, np.random.default_rng(0))
        )
        encode = view.encoders[self.detail].encode
        X = encode(table.X, rows, folds_of(table)[rows], np.float32)
        return data.take(rows)._replace(X=X)


def other_jobs(
    maker: Maker, data: Data, encoder: Encoder, rng: np.random.Generator
) -> list[Other]:
    """Those that suit the task and can keep its constraints, the most useful first."""
    task, n_rows, models = data.task, len(data.counted()), {}
    means = task.loss != "quantile"  # only boosters predict anything else
    free, one_output = not encoder.directions().any(), data.y.ndim == 1
    if not encoder.passes:  # trees would need a sparse matrix dense, or be poor on it
        # A booster moves its leaves to quantiles last, whatever its constraints.
        holds = free or task.loss not in _ROBUST
        if holds and (means or not np.ndim(task.quantile)):
            booster = _booster(task, n_rows)
            models["boosting"] = (
                booster if one_output else MultiOutputRegressor(booster)
            )
        models |= _forests(task, n_rows) if means and (free or one_output) else {}
    if means and free:
        linear: Any = RidgeCV(np.logspace(-2, 4, 7))
        if task.classes is not None:
            linear = LogisticRegression(max_iter=1000)
        scaler = [MaxAbsScaler().set_output(transform="default")] * encoder.passes
        models["linear"] = make_pipeline(*scaler, linear)
    for model in models.values():
        seed(model, rng, overwrite=True)
    # On ramps and steps, the linear model is an additive one.
    return [
        Other(maker, task, [k], model, k == "linear") for k, model in models.items()
    ]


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


def _forests(task: Task, n_rows: int) -> dict[str, Any]:
    from sklearn import ensemble

    kinds = ensemble.ExtraTreesClassifier, ensemble.RandomForestClassifier
    if task.classes is None:
        kinds = ensemble.ExtraTreesRegressor, ensemble.RandomForestRegressor
    # Larger leaves bound the size of a forest.
    shared = {"n_estimators": 40, "min_samples_leaf": min(max(n_rows // 3000, 1), 10)}
    return {
        "extra_trees": kinds[0](max_features=0.4, **shared),
        "random_forest": kinds[1](max_features="sqrt", **shared),
    }
