"""CatBoost and LightGBM, on one thread.

Each gets categories in the form that its manual asks for. Converting them is not timed.
"""

from typing import Any, Self

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ..datasets import Dataset
from ..measure import Split
from .skrub_columns import categories, with_skrub

#: LGBM-TD of Holzmüller, Grinsztajn and Steinwart, "Better by default" (2024), with
#: pytabkit's values: for regression, and for classification.
_TUNED = {
    "n_estimators": (1000, 1000),
    "learning_rate": (0.05, 0.04),
    "num_leaves": (100, 50),
    "subsample": (0.7, 0.75),
    "subsample_freq": (1, 1),
    "min_child_samples": (3, 40),
    "min_child_weight": (1e-7, 1e-7),
}


class _OneThread:
    """CatBoost predicts on every core, whatever it was trained with."""

    def predict(self, X: pd.DataFrame) -> Any:
        return super().predict(X, thread_count=1)

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return super().predict_proba(X, thread_count=1)


class _Classifier(_OneThread, catboost.CatBoostClassifier):
    pass


class _Regressor(_OneThread, catboost.CatBoostRegressor):
    pass


class _EarlyStopping:
    """A LightGBM model that keeps its best round on a held-out fifth of the rows."""

    def __init__(self, model: lightgbm.LGBMModel) -> None:
        self.model = model

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        strata = None
        if isinstance(self.model, lightgbm.LGBMClassifier):
            self.classes_, y = np.unique(y, return_inverse=True)  # `eval_y` needs codes
            strata = y
        X, X_held, y, y_held = train_test_split(
            X, y, test_size=0.2, stratify=strata, random_state=self.model.random_state
        )
        stop = lightgbm.early_stopping(300, verbose=False)
        self.model.fit(X, y, eval_X=X_held, eval_y=y_held, callbacks=[stop])
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)


def cat_boost(
    data: Dataset, split: Split, seed: int, quick: bool, **params: Any
) -> tuple[Any, Split]:
    """The model, and the split with text in place of its categories' gaps."""
    text = categories(data)
    model = (_Classifier if data.classifies else _Regressor)(
        iterations=20 if quick else None,
        cat_features=text,
        thread_count=1,
        allow_writing_files=False,
        verbose=0,
        random_seed=seed,
        **params,
    )
    gaps = dict.fromkeys(text, "(gap)")
    filled = split._replace(X=split.X.fillna(gaps), X_test=split.X_test.fillna(gaps))
    return with_skrub(model, data), filled


def light_gbm(
    data: Dataset, split: Split, seed: int, tuned: bool = False, **params: Any
) -> tuple[Any, Split]:
    """The model, and the split with its text as categories. It aligns their levels."""
    cls = lightgbm.LGBMClassifier if data.classifies else lightgbm.LGBMRegressor
    model = cls(n_jobs=1, verbose=-1, random_state=seed, **params)
    if tuned:
        settings = {name: pair[data.classifies] for name, pair in _TUNED.items()}
        model = _EarlyStopping(model.set_params(**settings))
    types = dict.fromkeys(categories(data), "category")
    typed = split._replace(X=split.X.astype(types), X_test=split.X_test.astype(types))
    return with_skrub(model, data), typed
