"""Every estimator and costly option, on inputs of five shapes, beside a rival."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV

import sklearn_swarm as swarm

from ..measure import Options, least_seconds, seconds, seeded
from ..rivals import scikit_learn as rivals

#: Rows, columns, the share of cells that are filled, and classes.
SHAPES = {
    "tiny": (40, 3, 1, 2),
    "wide": (200, 1000, 1, 2),
    "tall": (15_000, 8, 1, 2),
    "sparse": (1500, 2000, 0.01, 2),
    "many classes": (2000, 12, 1, 40),
}


def _data(n_rows: int, n_columns: int, density: float, n_classes: int) -> tuple:
    """Twice `n_rows` rows near a curved space of few dimensions, with both targets."""
    rng = np.random.default_rng(1)
    hidden = rng.normal(size=(2 * n_rows, 3))
    X = hidden @ rng.normal(size=(3, n_columns)) + rng.normal(
        0, 0.3, (2 * n_rows, n_columns)
    )
    if density < 1:
        X = sparse.csr_array(X * (np.quantile(X, 1 - density, axis=0) < X))
    labels = (hidden @ rng.normal(size=(3, n_classes))).argmax(axis=1)
    labels = labels if n_classes > 2 else 1 * (hidden[:, 0] > hidden[:, 1] ** 2 - 0.5)
    return X, labels, hidden[:, 0] * hidden[:, 1] + hidden[:, 2]


def _models(dense: bool) -> dict[str, list[Any]]:
    """For each rival, itself and then the models that are measured against it."""
    mlp, hacor = rivals.mlp_classifier(centre=dense), swarm.HACORMLPClassifier
    return {
        "MLPClassifier": [
            mlp,
            hacor(),
            hacor(early_stopping=True),
            hacor(scoring="f1_macro"),
            hacor(class_weight="balanced"),
            swarm.ACORMLPClassifier(),
            swarm.SCGMLPClassifier(),
        ],
        "MLPRegressor": [
            rivals.mlp_regressor(dense),
            swarm.HACORMLPRegressor(),
            swarm.HACORMLPRegressor(loss="quantile"),
            swarm.ACORMLPRegressor(),
            swarm.SCGMLPRegressor(),
        ],
        "5 bagged MLPClassifier": [
            BaggingClassifier(mlp, 5),
            swarm.PSOSelectiveEnsembleClassifier(),
        ],
        "5 bagged MLPRegressor": [
            rivals.bagged_regressor(5, dense),
            swarm.PSOSelectiveEnsembleRegressor(),
            swarm.PSOSelectiveEnsembleRegressor("mixed"),
            swarm.ClassicEnsembleRegressor(),
        ],
    }


def run(options: Options) -> Iterator[dict]:
    for shape, size in options.some(SHAPES.items()):
        X, labels, targets = _data(*size)
        train, test = slice(size[0]), slice(size[0], None)
        for rival, models in _models(size[2] == 1).items():
            for number, model in enumerate(models):
                if size[3] > 2 and not is_classifier(model):
                    continue
                name = repr(model) if number else rival
                model, y = seeded(model, 0), labels if is_classifier(model) else targets
                row = {"shape": shape, "rival": rival, "model": name}
                row["fit"] = seconds(model.fit, X[train], y[train])
                row["predict"] = least_seconds(lambda: model.predict(X[test]), 3)  # noqa: B023
                row["score"] = model.score(X[test], y[test])
                if number < 2 and "bagged" not in rival:
                    key = next(
                        k for k in model.get_params() if k.split("__")[-1] == "alpha"
                    )
                    search = GridSearchCV(model, {key: [0.1, 3]}, cv=2, refit=False)
                    row["search"] = seconds(search.fit, X[train], y[train])
                yield row


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    columns = ["fit", "predict", "search", "score"]
    peer = results.groupby(["shape", "rival"])[columns].transform("first")
    ours = results.assign(**{c: peer[c] / results[c] for c in columns[:3]})
    ours["score"] = (results.score - peer.score).map("{:+.3f}".format)
    ours = ours[ours.model != ours.rival]
    return {
        f"width-{column}": ours.pivot_table(
            column, "model", "shape", "first", sort=False
        ).fillna("")
        for column in columns
    }
