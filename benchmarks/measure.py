"""Folds, clocks and scores that the suites share."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import log_loss, root_mean_squared_error

from .datasets import Dataset, encoder, more_tables, raw_tables, text_columns

Item = TypeVar("Item")


class Options(NamedTuple):
    """The command line's choices."""

    quick: bool = False
    data: Path | None = None
    metaperceptron: str | None = None
    tables: Path | None = None
    realmlp: str | None = None
    more_tables: Path | None = None
    models: Sequence[str] = ()
    sets: Sequence[str] = ()

    def wants(self, model: str) -> bool:
        """Whether to measure this model."""
        return not self.models or model in self.models

    def chosen(self, sets: Iterable[Dataset]) -> list[Dataset]:
        """The sets that were asked for by name or by kind, or else all."""
        return [d for d in sets if not self.sets or {d.name, d.kind} & {*self.sets}]

    def raw_tables(self) -> list[Dataset]:
        """The chosen tables of both folders, or with neither the generated ones."""
        sets = list(more_tables(self.more_tables)) if self.more_tables else []
        if self.tables or not sets:
            sets += raw_tables(self.tables, 200 if self.quick else 5000)
        return self.chosen(sets)

    def some(self, items: Iterable[Item]) -> list[Item]:
        """All the items, or in a quick run the first."""
        return list(islice(items, 1 if self.quick else None))

    @property
    def pool(self) -> dict[str, int]:
        """Parameters for an ensemble: none, or in a quick run a tiny pool."""
        return {"n_estimators": 2} if self.quick else {}


class Split(NamedTuple):
    """Rows to train on and rows to test on."""

    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray


def splits(data: Dataset, n_folds: int, seed: int) -> Iterator[Split]:
    """Shuffled folds, each encoded by what its training rows hold.

    They share each class evenly, even one of few rows.
    """
    order = np.random.default_rng(seed).permutation(len(data.y))
    if data.classifies:
        order = order[np.argsort(data.y[order], kind="stable")]
    fold = np.argsort(order) % n_folds
    for number in range(n_folds):
        train, test = fold != number, fold == number
        encode = encoder().fit(data.X[train])
        X, X_test = encode.transform(data.X[train]), encode.transform(data.X[test])
        yield Split(X, data.y[train], X_test, data.y[test])


def raw_split(
    data: Dataset, seed: int, most: float = 8000, n_test: int = 10_000
) -> Split:
    """70% of the rows but at most `most`, and up to `n_test` others, left raw."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    n_train = int(min(0.7 * len(order), most))
    return _take(data, order[:n_train], order[n_train : n_train + n_test])


def timed_split(data: Dataset, seed: int) -> Split:
    """8,000 rows of the first three quarters and 10,000 of the last, each in order.

    The cut lies between two times. They are in the text column that is sorted.
    """
    texts = (data.X[name] for name in text_columns(data.X))
    times = next(text for text in texts if text.is_monotonic_increasing)
    cut = times.searchsorted(times.iloc[3 * len(times) // 4])
    rng = np.random.default_rng(seed)
    train = rng.permutation(cut)[:8000]
    test = cut + rng.permutation(len(times) - cut)[:10_000]
    return _take(data, np.sort(train), np.sort(test))


def table_split(data: Dataset, seed: int = 0) -> Split:
    """The split that suits a raw table's kind."""
    if data.kind == "timed":
        return timed_split(data, seed)
    return raw_split(data, seed, *(100_000, 30_000) if data.kind == "large" else ())


def _take(data: Dataset, train: np.ndarray, test: np.ndarray) -> Split:
    return Split(data.X.iloc[train], data.y[train], data.X.iloc[test], data.y[test])


def seeded(model: Any, seed: int) -> Any:
    """An unfitted copy, with every unset seed in it set."""
    params = model.get_params().items()
    seeds = {k: seed for k, v in params if k.endswith("random_state") and v is None}
    return clone(model).set_params(**seeds)


def seconds(function: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    """The CPU time of one call, which other programs disturb less than wall time."""
    start = time.process_time()
    function(*args, **kwargs)
    return time.process_time() - start


def least_seconds(function: Callable[[], Any], repeats: int = 5) -> float:
    """The least CPU time of several calls, or of as many as begin within a second."""
    times = [seconds(function)]
    while len(times) < repeats and sum(times) < 1:
        times.append(seconds(function))
    return min(times)


def evaluate(model: Any, split: Split, data: Dataset) -> dict[str, float]:
    """Fit a model, and measure its times and its quality on the test rows."""
    row = {"fit": seconds(model.fit, split.X, split.y)}
    row["predict"] = least_seconds(lambda: model.predict(split.X_test), 3)
    predicted = model.predict(split.X_test)
    if not data.classifies:
        return row | {"mse": np.mean((predicted - split.y_test) ** 2) / data.y.var()}
    proba = model.predict_proba(split.X_test)
    return row | {
        "accuracy": np.mean(predicted == split.y_test),
        "log_loss": log_loss(split.y_test, proba, labels=model.classes_),
    }


def error(model: Any, split: Split, data: Dataset) -> float:
    """A fitted model's log-loss or root mean squared error on the test rows."""
    if data.classifies:
        proba = model.predict_proba(split.X_test)
        return log_loss(split.y_test, proba, labels=model.classes_)
    return root_mean_squared_error(split.y_test, model.predict(split.X_test))


def on_table(model: Any, split: Split, data: Dataset) -> dict[str, float]:
    """A model's error, and its times to fit and to predict 1 and 10,000 rows."""
    fit = seconds(model.fit, split.X, split.y)
    predict = model.predict_proba if data.classifies else model.predict
    one, many = (
        split.X_test.iloc[np.arange(n) % len(split.y_test)] for n in (1, 10**4)
    )
    return {
        "error": error(model, split, data),
        "fit": fit,
        "predict_one": least_seconds(lambda: predict(one), 20),
        "predict": least_seconds(lambda: predict(many), 3),
    }


def compare(
    models: Callable[[Dataset, Split, int], Mapping[str, Any]],
    sets: Sequence[Dataset],
    options: Options,
    n_folds: int,
    look: Callable[[Any, Split], dict[str, float]] = lambda model, split: {},
    n_repeats: int = 1,
) -> Iterator[dict[str, Any]]:
    """Cross-validation. The models take turns, so that noise hits them alike."""
    for data in options.some(options.chosen(sets)):
        folds = (s for seed in range(n_repeats) for s in splits(data, n_folds, seed))
        for fold, split in enumerate(options.some(folds)):
            row = {"data": data.name, "rows": len(data.y), "fold": fold}
            for name, model in models(data, split, fold).items():
                if options.wants(name):
                    model = seeded(model, fold)
                    measured = evaluate(model, split, data) | look(model, split)
                    yield row | {"model": name} | measured


def by_name(*models: Any) -> dict[str, Any]:
    """Models under their classes' names."""
    return {type(model).__name__: model for model in models}


def per_set(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column's means, with a row per data set and a column per model."""
    return results.pivot_table(column, "data", "model", sort=False)


def geometric_mean(values: Any) -> Any:
    """The geometric mean of a series, or of each column of a frame."""
    return np.exp(np.log(values).mean())
