"""CatBoost and LightGBM with their defaults, on one thread.

Each gets a frame in the form that its manual asks for. Converting it is not timed.
"""

from typing import Any

import catboost
import lightgbm
import pandas as pd

from ..datasets import text_columns
from ..measure import Split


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


def cat_boost(
    split: Split, classifies: bool, seed: int, quick: bool
) -> tuple[Any, Split]:
    """The model, and the split with text in place of its categories' gaps."""
    text = text_columns(split.X)
    model = (_Classifier if classifies else _Regressor)(
        iterations=20 if quick else None,
        cat_features=text,
        thread_count=1,
        allow_writing_files=False,
        verbose=0,
        random_seed=seed,
    )
    gaps = dict.fromkeys(text, "(gap)")
    return model, split._replace(
        X=split.X.fillna(gaps), X_test=split.X_test.fillna(gaps)
    )


def light_gbm(split: Split, classifies: bool, seed: int) -> tuple[Any, Split]:
    """The model, and the split with its text as categories. It aligns their levels."""
    cls = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
    types = dict.fromkeys(text_columns(split.X), "category")
    converted = split._replace(
        X=split.X.astype(types), X_test=split.X_test.astype(types)
    )
    return cls(n_jobs=1, verbose=-1, random_state=seed), converted
