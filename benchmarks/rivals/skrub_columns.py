"""What a careful user does with dates and phrases before a rival sees them."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from skrub import DatetimeEncoder, StringEncoder, ToDatetime

from ..datasets import Dataset, text_columns


class _Encoded:
    """A model behind skrub's encoders. Dates are replaced, and phrases also stay."""

    def __init__(self, model: Any, dates: list[str], phrases: list[str]) -> None:
        self.model, self.dates = model, dates
        self.encoders = {name: StringEncoder(random_state=0) for name in phrases} | {
            name: make_pipeline(ToDatetime(), DatetimeEncoder(add_weekday=True))
            for name in dates
        }

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.model.fit(self._encode(X, "fit_transform"), y)
        self.classes_ = getattr(self.model, "classes_", None)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self._encode(X))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self._encode(X))

    def _encode(self, X: pd.DataFrame, method: str = "transform") -> pd.DataFrame:
        X = X.reset_index(drop=True)
        parts = [getattr(step, method)(X[name]) for name, step in self.encoders.items()]
        return pd.concat([X.drop(columns=self.dates), *parts], axis=1)


def with_skrub(model: Any, data: Dataset) -> Any:
    """The model, behind the encoders if the table has dates or phrases.

    A column of phrases has over 40 values, and over 30% of its cells hold a space.
    """
    dates = _dates(data)
    texts = (data.X[name].dropna() for name in categories(data))
    phrases = [
        text.name
        for text in texts
        if text.nunique() > 40 and text.str.contains(" ").mean() > 0.3
    ]
    return _Encoded(model, dates, phrases) if dates or phrases else model


def categories(data: Dataset) -> list[str]:
    """The text columns that reach the model."""
    dates = _dates(data)
    return [name for name in text_columns(data.X) if name not in dates]


def _dates(data: Dataset) -> list[str]:
    """The columns of dates. In a basic table, every text column is a category."""
    dates = []
    for name in text_columns(data.X) if data.kind != "basic" else []:
        with suppress(ValueError):
            ToDatetime().fit(data.X[name].head(1000))
            dates.append(name)
    return dates
