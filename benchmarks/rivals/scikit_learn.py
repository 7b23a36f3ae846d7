"""scikit-learn's own models, with their inputs and targets standardised."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_swarm import ClassicEnsembleRegressor

from ..datasets import text_columns


def mlp_classifier(*args: Any, centre: bool = True, **params: Any) -> Pipeline:
    return make_pipeline(
        StandardScaler(with_mean=centre), MLPClassifier(*args, **params)
    )


def lbfgs_classifier() -> Pipeline:
    return mlp_classifier((32,), solver="lbfgs", alpha=1, max_iter=100)


def mlp_regressor(centre: bool = True) -> Pipeline:
    return _scaled(MLPRegressor(), centre)


def lbfgs_regressor() -> Pipeline:
    return _scaled(MLPRegressor(hidden_layer_sizes=(32,), solver="lbfgs", alpha=0.3))


def raw_mlp(classifies: bool) -> Pipeline:
    return _on_raw_frame(MLPClassifier() if classifies else mlp_regressor()[-1])


def prose_mlp(classifies: bool) -> Pipeline:
    """The MLP on the TF-IDF of the column "notes", and on the standardised others."""
    columns = ColumnTransformer(
        [("notes", TfidfVectorizer(max_features=1000), "notes")],
        remainder=StandardScaler(),
    )
    return make_pipeline(columns, raw_mlp(classifies)[-1])


def raw_ridge(classifies: bool) -> Pipeline:
    """Ridge or logistic regression, with the penalty chosen by cross-validation."""
    penalties = np.logspace(-3, 4, 8)
    if not classifies:
        return _on_raw_frame(RidgeCV(penalties))
    logistic = LogisticRegression(max_iter=1000)
    search = GridSearchCV(logistic, {"C": 1 / penalties}, scoring="neg_log_loss")
    return _on_raw_frame(search)


def _on_raw_frame(model: Any) -> Pipeline:
    """The model with text one-hot, and with numbers filled in and standardised."""
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=100)
    filled = SimpleImputer(
        strategy="median", add_indicator=True, keep_empty_features=True
    )
    columns = ColumnTransformer(
        [("text", one_hot, text_columns)],
        remainder=make_pipeline(filled, StandardScaler()),
        sparse_threshold=0,
    )
    # Indicators stay at 0 and 1. Standardised, rare levels would be the loudest inputs.
    return make_pipeline(columns, model)


def bagged_regressor(n_members: int = 20) -> Pipeline:
    # Inside a pipeline, a network gets resampled rows. Alone it would get weights,
    # and fail on a batch whose weights are all 0.
    bagging = ensemble.BaggingRegressor(make_pipeline(MLPRegressor()), n_members)
    return _scaled(bagging)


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


def stacked_mixed_pool(
    X: np.ndarray, y: np.ndarray, **params: Any
) -> ensemble.StackingRegressor:
    """Unfitted copies of all the mixed pool's members, stacked on shuffled folds."""
    pool = ClassicEnsembleRegressor("mixed", method="bem", random_state=0, **params)
    pool.fit(X, y)
    members = [(f"m{n}", clone(model)) for n, model in enumerate(pool.estimators_)]
    # Its default folds are not shuffled, and many files are sorted.
    return ensemble.StackingRegressor(members, cv=KFold(shuffle=True, random_state=0))


def _scaled(model: Any, centre: bool = True) -> Pipeline:
    target = TransformedTargetRegressor(model, transformer=StandardScaler())
    return make_pipeline(StandardScaler(with_mean=centre), target)
