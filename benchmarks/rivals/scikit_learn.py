"""scikit-learn's own models, with their inputs and targets standardised."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_swarm import PSOSelectiveEnsembleRegressor
from sklearn_swarm.ensemble._data import Data
from sklearn_swarm.ensemble._pool import make_pool
from sklearn_swarm.ensemble._training import FULL_RACE


def mlp_classifier(*args: Any, centre: bool = True, **params: Any) -> Pipeline:
    return make_pipeline(
        StandardScaler(with_mean=centre), MLPClassifier(*args, **params)
    )


def lbfgs_classifier() -> Pipeline:
    return mlp_classifier((32,), solver="lbfgs", alpha=1, max_iter=100)


def mlp_regressor(centre: bool = True) -> Pipeline:
    return _scaled(MLPRegressor(), centre)


def bagged_regressor(n_members: int = 20, centre: bool = True) -> Pipeline:
    # Inside a pipeline, a network gets resampled rows. Alone it would get weights,
    # and fail on a batch whose weights are all 0.
    bagging = ensemble.BaggingRegressor(make_pipeline(MLPRegressor()), n_members)
    return _scaled(bagging, centre)


def tree_classifiers() -> dict[str, Any]:
    return {
        "Random forest": ensemble.RandomForestClassifier(),
        "Boosting": ensemble.HistGradientBoostingClassifier(),
    }


def tree_regressors() -> dict[str, Any]:
    return {
        "Random forest": ensemble.RandomForestRegressor(),
        "Boosting": ensemble.HistGradientBoostingRegressor(),
    }


def stacked_mixed_pool(X: np.ndarray, y: np.ndarray) -> ensemble.StackingRegressor:
    """The members of the mixed pool, each network with a full race's iterations."""
    size, data = (
        PSOSelectiveEnsembleRegressor().n_estimators,
        Data(X, y, None, None, None),
    )
    return ensemble.StackingRegressor(
        [
            (name, model.set_params(max_iter=FULL_RACE + extra) if raced else model)
            for name, model, raced, extra in make_pool(
                "mixed", size, data, np.random.default_rng(0)
            )
        ]
    )


def _scaled(model: Any, centre: bool = True) -> Pipeline:
    target = TransformedTargetRegressor(model, transformer=StandardScaler())
    return make_pipeline(StandardScaler(with_mean=centre), target)
