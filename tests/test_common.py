"""scikit-learn's contract, for every estimator."""

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import sklearn_swarm as swarm
from tests.helpers import (
    ANTS,
    CLASSIFIERS,
    ENSEMBLES,
    ESTIMATORS,
    NETWORKS,
    SWARMS,
    data_for,
    outputs,
    quick,
)

CHECKED = [
    *(cls() if cls in NETWORKS else quick(cls) for cls in ESTIMATORS),
    swarm.PSOSelectiveEnsembleRegressor(Ridge(), n_estimators=2, max_iter=5),
    swarm.PSOSelectiveEnsembleClassifier(
        [("linear", LogisticRegression())], method="binary", max_iter=5
    ),
]


def stochastic(estimator):
    reason = "Repeating a row changes the folds, the penalty and the random draws."
    stem = "check_sample_weight_equivalence_on_"
    return {f"{stem}dense_data": reason, f"{stem}sparse_data": reason}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(CHECKED, expected_failed_checks=stochastic)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_column_names_are_checked(cls):
    check_dataframe_column_names_consistency(cls.__name__, quick(cls))


#: For each parameter, a value that is no estimator's default.
OTHER_VALUES = {
    "hidden_layer_sizes": (5, 3),
    "activation": "tanh",
    "alpha": 30.0,
    "input_alpha": 5.0,
    "scaling": "minmax",
    "whiten": False,
    "detail": True,
    "categorical_features": [0],
    "monotonic_cst": [-1, 0, -1, -1],
    "max_iter": 3,
    "n_iter_no_change": 1,
    "tol": 10.0,
    "max_time": 1e-9,
    "early_stopping": True,
    "validation_fraction": 0.4,
    "random_state": 1,
    "class_weight": {0: 1, 1: 5, 2: 1},
    "quantile": 0.9,
    "power": 1.1,
    "scale_target": False,
    "adaptive_alpha": False,
    "archive_size": 7,
    "n_ants": 3,
    "q": 0.5,
    "xi": 0.5,
    "momentum": 0.1,
    "recombination": 0.5,
    "sigma_sharing": 0.0,
    "adapt_step": False,
    "init_scale": 0.4,
    "weight_bound": 0.5,
    "batch_size": 20,
    "orthogonalize": False,
    "linear_share": 0.7,
    "n_components": 1,
    "curvature": "gradient",
    "estimators": "mixed",
    "n_estimators": 3,
    "cv": 3,
    "max_members": 1,
    "n_particles": 4,
    "c1": 0.1,
    "c2": 0.1,
    "inertia": 0.2,
    "chaos": 0.5,
    "min_weight": 0.95,
    "shrinkage": 1.0,
    "n_restarts": 3,
    "callback": bool,  # a state is true, so it stops the search at once
}
#: Their effects, which are not on the model, have tests of their own.
ELSEWHERE = {"verbose", "n_jobs", "warm_start"}


FITTED = {}


def fitted_once(model, X, y):
    key = joblib.hash((model, X, y))
    if key not in FITTED:
        FITTED[key] = clone(model).fit(X, y)
    return FITTED[key]


def other_value(cls, name):
    classifies = cls in CLASSIFIERS
    return {
        "loss": "absolute_error"
        if not classifies
        else "log_loss"
        if cls in ENSEMBLES
        else "squared_error",
        "scoring": "neg_log_loss" if classifies else "neg_mean_absolute_error",
        "init": "uniform" if cls in ANTS else "chaotic" if cls in NETWORKS else "beam",
        "method": "gem" if cls is swarm.ClassicEnsembleRegressor else "binary",
        **OTHER_VALUES,
    }[name]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("cls", "name"),
    [(cls, n) for cls in ESTIMATORS for n in cls().get_params() if n not in ELSEWHERE],
)
def test_every_parameter_survives_a_search_and_has_an_effect(cls, name):
    X, y = data_for(cls)
    setting = {
        "quantile": {"loss": "quantile"},
        "power": {"loss": "tweedie"},
        "validation_fraction": {"early_stopping": True},
        "tol": {"n_iter_no_change": 5},
        "n_iter_no_change": {"tol": 10.0},
    }.get(name, {})
    if cls in ENSEMBLES:
        X, y = X[:60], y[:60]
        if cls in CLASSIFIERS:  # a task on which no one member is best
            X, y = make_moons(60, noise=0.3, random_state=1)
        setting = {"n_estimators": 5} | {
            "quantile": {"loss": "quantile"},
            "power": {"loss": "tweedie", "estimators": ExtraTreeRegressor()}
            | ({"method": "greedy"} if cls not in SWARMS else {}),
            "n_restarts": {"n_iter_no_change": 2},
            "callback": {"method": "greedy"} if cls not in SWARMS else {},
        }.get(name, {})
    if name == "monotonic_cst":
        X, y = np.c_[X, X][:, :4], y > 0 if cls in CLASSIFIERS else y
    base, value = quick(cls, **setting), other_value(cls, name)
    fold = [(np.arange(40), np.arange(40, 60))]
    search = GridSearchCV(base, {name: [value]}, cv=fold, error_score="raise").fit(X, y)
    changed, plain = search.best_estimator_, fitted_once(base, X, y)
    assert changed.get_params()[name] == value
    same_curve = changed.loss_curve_ == plain.loss_curve_
    assert not (same_curve and np.array_equal(outputs(changed, X), outputs(plain, X)))
