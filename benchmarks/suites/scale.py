"""Time and memory as the rows and the columns grow tenfold."""

import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import sklearn_swarm as swarm

from ..measure import Options, by_name, seconds
from ..rivals import scikit_learn as rivals

SHAPES = [(50_000, 100), (500_000, 100), (50_000, 1000)]


def _data(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(0, 0.3, n_rows)


def _peak(function: Callable[..., Any], X: np.ndarray, *args: Any) -> float:
    """The most memory that a call adds, as a multiple of X's."""
    tracemalloc.start()
    function(X, *args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def run(options: Options) -> Iterator[dict]:
    shrink = 200 if options.quick else 1
    fixed = {"max_iter": 20, "n_iter_no_change": None, "random_state": 0}
    models = by_name(
        swarm.HACORMLPClassifier((48,), sample_rows=False, **fixed),
        swarm.ACORMLPClassifier((8,), sample_rows=False, **fixed),
        swarm.SCGMLPClassifier((48,), **fixed),
    )
    for n_rows, n_columns in SHAPES:
        X, y = _data(n_rows // shrink, n_columns)
        for name, model in models.items():
            yield {
                "model": name,
                "shape": f"{n_rows:,} by {n_columns:,}",
                "Fit, s": seconds(model.fit, X, y > 0),
                "Fit, memory / X": _peak(model.fit, X, y > 0),
                "Predict, memory / X": _peak(model.predict, X),
            }
    yield from _whole_fits(shrink)


def _whole_fits(shrink: int) -> Iterator[dict]:
    """Default fits, to their own ends."""
    for n_rows, models in [
        (
            1_000_000,
            by_name(swarm.HACORMLPRegressor())
            | {"MLPRegressor": rivals.mlp_regressor()},
        ),
        (
            100_000,
            by_name(swarm.PSOSelectiveEnsembleRegressor()) | rivals.tree_regressors(),
        ),
    ]:
        n_train = n_rows // shrink
        X, y = _data(n_train + 20_000, 20)
        for name, model in models.items():
            if name != "Random forest":  # it takes minutes
                row = {"model": name, "rows": f"{n_rows:,}"}
                row["Fit, s"] = seconds(model.fit, X[:n_train], y[:n_train])
                yield row | {
                    "Test MSE": np.mean((model.predict(X[n_train:]) - y[n_train:]) ** 2)
                }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    growth = (
        results.dropna(subset="shape")
        .dropna(axis=1)
        .sort_values("model", kind="stable")
    )
    first = growth.groupby("model")["Fit, s"].transform("first")
    growth.insert(3, "Growth", growth["Fit, s"] / first)
    whole = results.dropna(subset="rows").dropna(axis=1)
    return {
        "scale": growth.set_index(["model", "shape"]),
        "whole-fits": whole.set_index(["rows", "model"]),
    }
