"""Raw tables, as `read_csv` gives them: error and time beside CatBoost's."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import sklearn_swarm as swarm

from ..datasets import Dataset, raw_tables
from ..measure import (
    Options,
    Split,
    error,
    geometric_mean,
    least_seconds,
    raw_split,
    seconds,
    seeded,
)
from ..rivals import boosters
from ..rivals import scikit_learn as rivals

#: The defaults were tuned on these. Every other table only confirms them.
TUNING = {"adult", "credit_data", "hpc_jobs", "sick", "splice"}
TUNING |= {"ames", "bike_sharing", "california_housing", "pol"}
#: Each model's class, without its task, and its arguments.
OURS = {
    "h-ACO_R": ("HACORMLP", ()),
    "SCG": ("SCGMLP", ()),
    "ACO_R": ("ACORMLP", ()),
    "Ensemble": ("PSOSelectiveEnsemble", ()),
    "Mixed ensemble": ("PSOSelectiveEnsemble", ("mixed",)),
}


def run(options: Options) -> Iterator[dict]:
    sets = raw_tables(options.tables, 200 if options.quick else 5000)
    for seed, data in options.some(product(range(3), sets)):
        split = raw_split(data, seed, 500 if options.quick else 8000)
        row = {"data": data.name, "split": seed}
        for name, (model, rows) in _entrants(data, split, seed, options).items():
            yield row | {"model": name} | _measure(model, rows, data)


def ours(name: str, data: Dataset, seed: int, options: Options) -> Any:
    """One of `OURS`, for the data's task."""
    stem, args = OURS[name]
    cls = getattr(swarm, stem + ("Classifier" if data.classifies else "Regressor"))
    return cls(*args, random_state=seed, **options.pool if "Ensemble" in stem else {})


def _entrants(
    data: Dataset, split: Split, seed: int, options: Options
) -> dict[str, tuple[Any, Split]]:
    return {
        **{name: (ours(name, data, seed, options), split) for name in OURS},
        "CatBoost": boosters.cat_boost(split, data.classifies, seed, options.quick),
        "LightGBM": boosters.light_gbm(split, data.classifies, seed),
        "scikit-learn's MLP": (seeded(rivals.raw_mlp(data.classifies), seed), split),
    }


def _measure(model: Any, split: Split, data: Dataset) -> dict[str, float]:
    fit = seconds(model.fit, split.X, split.y)
    predict = model.predict_proba if data.classifies else model.predict
    return {
        "error": error(model, split, data),
        "fit": fit,
        "predict_one": least_seconds(partial(predict, split.X_test[:1]), 5),
        "predict": least_seconds(partial(predict, split.X_test), 2),
    }


def _per_set(results: pd.DataFrame, column: str) -> pd.DataFrame:
    return results.pivot_table(column, "data", "model", geometric_mean, sort=False)


def _over_catboost(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each table's geometric mean, over the splits that a model was run on."""
    cells = results.pivot_table(column, ["data", "split"], "model", sort=False)
    ratios = cells.div(cells.CatBoost, axis=0)
    return np.exp(np.log(ratios).groupby("data", sort=False).mean())


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Geometric means over the splits and the tables, mostly over CatBoost's."""
    errors = _over_catboost(results, "error")
    wins = (errors < 1).sum().map(lambda n: f"{n} of {len(errors)}")
    return pd.DataFrame(
        {
            "Error": geometric_mean(errors),
            "Worst table": errors.max(),
            "Wins": wins.mask(wins.index == "CatBoost", ""),
            "Fit, s": geometric_mean(_per_set(results, "fit")),
            "Speed": 1 / geometric_mean(_over_catboost(results, "fit")),
        }
    )


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    tuned = results.data.isin(TUNING)
    parts = {
        "tables": results,
        "tables-tuning": results[tuned],
        "tables-confirming": results[~tuned],
    }
    predict = {
        f"{label}, ms": 1000 * geometric_mean(_per_set(results, column))
        for label, column in [("One row", "predict_one"), ("Test rows", "predict")]
    }
    sets = _over_catboost(results, "error").drop(columns="CatBoost")
    sets["CatBoost's error"] = _per_set(results, "error").CatBoost
    sets["Tuned on"] = np.where(sets.index.isin(TUNING), "yes", "no")
    return {name: summary(rows) for name, rows in parts.items() if len(rows)} | {
        "tables-predict": pd.DataFrame(predict),
        "tables-sets": sets,
    }
