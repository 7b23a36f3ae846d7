"""Estimators and data that many tests use."""

import numpy as np
from sklearn.base import is_classifier
from sklearn.datasets import load_iris, make_friedman1

import sklearn_swarm as swarm

ANTS = [
    swarm.ACORMLPClassifier,
    swarm.ACORMLPRegressor,
    swarm.HACORMLPClassifier,
    swarm.HACORMLPRegressor,
]
NETWORKS = [*ANTS, swarm.SCGMLPClassifier, swarm.SCGMLPRegressor]
SWARMS = [swarm.PSOSelectiveEnsembleClassifier, swarm.PSOSelectiveEnsembleRegressor]
ENSEMBLES = [*SWARMS, swarm.ClassicEnsembleRegressor]
ESTIMATORS = NETWORKS + ENSEMBLES
CLASSIFIERS = [cls for cls in ESTIMATORS if is_classifier(cls())]
REGRESSORS = [cls for cls in ESTIMATORS if cls not in CLASSIFIERS]


#: A network with a fixed penalty, whose `coefs_` act on the raw columns.
AFFINE = {"scaling": "standard", "alpha": 3.0}


def quick(cls, **params):
    """A seeded estimator with a small budget."""
    if cls in NETWORKS:
        small = {"max_iter": 40, "n_iter_no_change": None}
    else:
        small = {"n_estimators": 2, "cv": 2} | (
            {"max_iter": 15} if cls in SWARMS else {}
        )
    return cls(**{"random_state": 0} | small | params)


def data_for(cls):
    """150 shuffled rows of the task that an estimator class is for."""
    if cls in CLASSIFIERS:
        X, y = load_iris(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(y))
        return X[order], y[order]
    return make_friedman1(150, 5, noise=0.3, random_state=0)


def outputs(model, X):
    """The most detailed predictions that a model makes."""
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)
