"""Folds, clocks and scores that the suites share."""

import time
import timeit
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import log_loss

from .datasets import Dataset, encoder

Item = TypeVar("Item")


class Options(NamedTuple):
    """The command line's choices."""

    quick: bool
    data: Path | None
    metaperceptron: str | None

    def some(self, items: Iterable[Item]) -> list[Item]:
        """All the items, or in a quick run the first."""
        return list(islice(items, 1 if self.quick else None))


class Split(NamedTuple):
    """One fold, encoded by what its training rows hold."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def splits(data: Dataset, n_folds: int, seed: int) -> Iterator[Split]:
    """Shuffled folds, which share each class evenly, even one of few rows."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    if data.classifies:
        order = order[np.argsort(data.y[order], kind="stable")]
    fold = np.argsort(order) % n_folds
    for number in range(n_folds):
        train, test = fold != number, fold == number
        encode = encoder().fit(data.X[train])
        X, X_test = encode.transform(data.X[train]), encode.transform(data.X[test])
        yield Split(X, data.y[train], X_test, data.y[test])


def seeded(model: Any, seed: int) -> Any:
    """An unfitted copy, with every unset seed in it set."""
    params = model.get_params().items()
    seeds = {k: seed for k, v in params if k.endswith("random_state") and v is None}
    return clone(model).set_params(**seeds)


def seconds(function: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start


def least_seconds(function: Callable[[], Any], repeats: int = 5) -> float:
    """The least wall time of several calls, for what is too quick to time once."""
    return min(timeit.repeat(function, number=1, repeat=repeats))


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


def compare(
    models: Callable[[Dataset, Split], Mapping[str, Any]],
    sets: Sequence[Dataset],
    options: Options,
    n_seeds: int,
    look: Callable[[Any, Split], dict[str, float]] = lambda model, split: {},
) -> Iterator[dict[str, Any]]:
    """Five folds per seed. The models take turns, so that noise hits them alike."""
    for data in options.some(sets):
        for seed in options.some(range(n_seeds)):
            for fold, split in enumerate(options.some(splits(data, 5, seed))):
                for name, model in models(data, split).items():
                    model = seeded(model, 5 * seed + fold)
                    row = {"data": data.name, "rows": len(data.y), "model": name}
                    yield row | evaluate(model, split, data) | look(model, split)


def by_name(*models: Any) -> dict[str, Any]:
    """Models under their classes' names."""
    return {type(model).__name__: model for model in models}


def per_set(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column's means, with a row per data set and a column per model."""
    return results.pivot_table(column, "data", "model", sort=False)


def geometric_mean(values: Any) -> Any:
    """The geometric mean of a series, or of each column of a frame."""
    return np.exp(np.log(values).mean())
