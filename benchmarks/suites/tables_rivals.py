"""The rivals of the suite `tables`, whose tables show them.

They take far longer than our models and do not change with our code, so they are
measured and stored apart.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from ..datasets import Dataset
from ..measure import Options, Split, on_table, seeded, table_split
from ..rivals import boosters
from ..rivals import scikit_learn as rivals
from ..rivals.skrub_columns import with_skrub


def run(options: Options) -> Iterator[dict]:
    for data in options.some(options.raw_tables()):
        for seed in options.some(range(3 if data.kind == "basic" else 1)):
            row = {"kind": data.kind, "data": data.name, "split": seed}
            entrants = _entrants(data, table_split(data, seed), seed, options.quick)
            for name, (model, split) in entrants.items():
                if options.wants(name):
                    yield row | {"model": name} | on_table(model, split, data)


def _entrants(
    data: Dataset, split: Split, seed: int, quick: bool
) -> dict[str, tuple[Any, Split]]:
    entrants = {
        "CatBoost": boosters.cat_boost(data, split, seed, quick),
        "LightGBM": boosters.light_gbm(data, split, seed),
        "Tuned LightGBM": boosters.light_gbm(data, split, seed, tuned=True),
    }
    if data.kind == "basic":
        mlp = seeded(rivals.raw_mlp(data.classifies), seed)
        entrants["scikit-learn's MLP"] = mlp, split
    if data.kind == "timed":
        entrants["Ridge"] = with_skrub(rivals.raw_ridge(data.classifies), data), split
        constant = DummyClassifier() if data.classifies else DummyRegressor()
        entrants["Constant"] = constant, split
    return entrants


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {}
