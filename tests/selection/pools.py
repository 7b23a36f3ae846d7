"""Fitted members whose predictions a test chooses."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Column(RegressorMixin, BaseEstimator):
    """Predicts one column of X."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        return self

    def predict(self, X):
        return X[:, self.column]

    def __sklearn_is_fitted__(self):
        return True


def select(cls, predictions, y, sample_weight=None, **params):
    """Fit an ensemble whose members predict the columns of `predictions`."""
    members = [(f"m{n}", Column(n)) for n in range(predictions.shape[1])]
    model = cls(members, **{"cv": "prefit", "random_state": 0} | params)
    return model.fit(predictions, y, sample_weight)


def random_pool(seed, n_members=16, n_rows=200):
    """Predictions with shared and private errors of varied sizes, and their target."""
    rng = np.random.default_rng(seed)
    y, rank = rng.normal(size=n_rows), rng.integers(1, 8)
    shared = rng.normal(size=(n_rows, rank)) @ rng.normal(0.5, 0.6, (rank, n_members))
    private = rng.normal(size=(n_rows, n_members)) * rng.lognormal(0, 0.7, n_members)
    return y[:, None] + 0.3 * (shared + private), y
