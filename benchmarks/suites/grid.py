"""Accuracy over the usual grid of q, xi and archive_size, with alpha fixed."""

from collections.abc import Iterator
from itertools import product

import pandas as pd
from sklearn.model_selection import ParameterGrid

from sklearn_swarm import ACORMLPClassifier, HACORMLPClassifier

from ..datasets import classification_sets
from ..measure import Options, evaluate, splits

GRID = {
    "archive_size": [10, 25, 50],
    "q": [0.01, 0.1, 0.5],
    "xi": [0.5, 0.7, 0.85, 1.0],
}


def run(options: Options) -> Iterator[dict]:
    for data in options.some(classification_sets(options.data, 400)):
        split = next(splits(data, 3, 0))
        cells = product([HACORMLPClassifier, ACORMLPClassifier], ParameterGrid(GRID))
        for cls, params in options.some(cells):
            row = evaluate(cls(**params, alpha=2.25, random_state=0), split, data)
            yield {"data": data.name, "model": cls.__name__, **params, **row}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    means = 100 * results.groupby(["model", *GRID]).accuracy.mean()
    sets = results.groupby(["model", "data"]).accuracy
    table = {
        "Worst cell, %": means.groupby("model").min(),
        "Best cell, %": means.groupby("model").max(),
        "Widest range on one set, points": 100
        * (sets.max() - sets.min()).groupby("model").max(),
    }
    return {"grid": pd.DataFrame(table)}
