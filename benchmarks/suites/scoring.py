"""Ranking the archive by a score, against tuning MLPClassifier's threshold."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from sklearn_swarm import HACORMLPClassifier

from ..measure import Options, seeded
from ..rivals import scikit_learn as rivals


def _cost(y: np.ndarray, predicted: np.ndarray) -> float:
    """A missed rare row costs 10, and a false alarm 1."""
    return np.mean(np.where(y > 0, 10, 1) * (y != predicted))


METRICS = {
    "macro F1": "f1_macro",
    "negated cost": make_scorer(_cost, greater_is_better=False),
}
#: Each problem's shares of the classes, and how far apart they lie.
PROBLEMS = {
    "5% rare, overlapping": ([0.95, 0.05], 0.5),
    "5% rare, apart": ([0.95, 0.05], 1.5),
    "three classes": ([0.88, 0.08, 0.04], 0.7),
}


def run(options: Options) -> Iterator[dict]:
    for seed, (problem, metric) in options.some(enumerate(product(PROBLEMS, METRICS))):
        (shares, gap), scoring = PROBLEMS[problem], METRICS[metric]
        X, y = make_classification(
            22_000,
            10,
            n_informative=4,
            n_classes=len(shares),
            weights=shares,
            class_sep=gap,
            random_state=seed,
        )
        models = {
            "h-ACO_R": HACORMLPClassifier(),
            "h-ACO_R, scoring": HACORMLPClassifier(scoring=scoring),
            "MLP": rivals.mlp_classifier(),
        }
        if len(shares) == 2:
            models["MLP, tuned threshold"] = TunedThresholdClassifierCV(
                models["MLP"], scoring=scoring
            )
        for name, model in models.items():
            model, n_rows = seeded(model, seed), 200 if options.quick else 2000
            row = {"problem": problem, "metric": metric, "model": name}
            model.fit(X[:n_rows], y[:n_rows])
            yield row | {"score": get_scorer(scoring)(model, X[2000:], y[2000:])}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    table = results.pivot_table("score", ["problem", "metric"], "model", sort=False)
    return {"scoring": table}
