"""A raw table, a grid search and an ensemble, on data that comes with scikit-learn."""

import time

import numpy as np
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from sklearn_swarm import (
    ACORMLPClassifier,
    HACORMLPClassifier,
    PSOSelectiveEnsembleRegressor,
)

HACOR = {"q": [0.1, 0.6], "xi": [0.4, 1.0], "archive_size": [3, 12]}
ACOR = {"q": [0.01, 0.1], "xi": [0.6, 0.9], "archive_size": [10, 20]}
SWARM = {"method": ["binary", "continuous"]}


def raw_wine():
    """The wine data with a column of text and some gaps. A data frame would do too."""
    X, y = load_wine(return_X_y=True)
    table = X.astype(object)
    table[:, 10] = np.where(X[:, 10] > 1, "deep", "pale")
    table[::7, 2] = None
    return table, y


for cls, name, (X, y), metric, grid in [
    (HACORMLPClassifier, "wine, with text and gaps", raw_wine(), "accuracy", HACOR),
    (ACORMLPClassifier, "iris", load_iris(return_X_y=True), "accuracy", ACOR),
    (
        PSOSelectiveEnsembleRegressor,
        "diabetes",
        load_diabetes(return_X_y=True),
        "r2",
        SWARM,
    ),
]:
    start, model = time.perf_counter(), cls(random_state=0)
    print(f"{cls.__name__} on {name}")

    folds = KFold(10, shuffle=True, random_state=0)
    scores = cross_val_score(model, X, y, cv=folds, scoring=metric)
    print(f"  10-fold {metric}: {scores.mean():.3f} +/- {scores.std():.3f}")

    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(model, grid, cv=folds, scoring=metric).fit(X, y)
    print(f"  grid search: {search.best_score_:.3f} with {search.best_params_}")
    print(f"  {time.perf_counter() - start:.1f} s")
