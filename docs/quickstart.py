"""The three main estimators, on data sets that come with scikit-learn."""

import time

from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline

from sklearn_swarm import (
    ACORMLPClassifier,
    HACORMLPClassifier,
    PSOSelectiveEnsembleRegressor,
)

COLONY = {"q": [0.01, 0.1], "xi": [0.6, 0.9], "archive_size": [10, 20]}
SWARM = {"method": ["binary", "continuous"]}

for cls, load, metric, grid in [
    (HACORMLPClassifier, load_wine, "accuracy", COLONY),
    (ACORMLPClassifier, load_iris, "accuracy", COLONY),
    (PSOSelectiveEnsembleRegressor, load_diabetes, "r2", SWARM),
]:
    start = time.perf_counter()
    X, y = load(return_X_y=True)
    pipeline = Pipeline([("fill", SimpleImputer()), ("model", cls(random_state=0))])
    print(f"{cls.__name__} on {load.__name__.removeprefix('load_')}")

    folds = KFold(10, shuffle=True, random_state=0)
    scores = cross_val_score(pipeline, X, y, cv=folds, scoring=metric)
    print(f"  10-fold {metric}: {scores.mean():.3f} +/- {scores.std():.3f}")

    folds = KFold(3, shuffle=True, random_state=0)
    params = {f"model__{name}": values for name, values in grid.items()}
    search = GridSearchCV(pipeline, params, cv=folds, scoring=metric).fit(X, y)
    print(f"  grid search: {search.best_score_:.3f} with {search.best_params_}")
    print(f"  {time.perf_counter() - start:.1f} s")
