"""Zhao et al. (2017): ACO_R and h-ACO_R on zoo, iris and tic-tac-toe."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sklearn_swarm import ACORMLPClassifier, HACORMLPClassifier

from ..datasets import paper_sets
from ..measure import Options, Split, splits

MODELS = {"ACO_R": ACORMLPClassifier, "h-ACO_R": HACORMLPClassifier}
#: Generations, least validation error and accuracy.
PUBLISHED = {
    ("zoo", "ACO_R"): (404, 0.0225, 83.1),
    ("zoo", "h-ACO_R"): (223, 0.0188, 91.1),
    ("iris", "ACO_R"): (672, 0.0238, 88.7),
    ("iris", "h-ACO_R"): (393, 0.0102, 93.3),
    ("tic_tac_toe", "ACO_R"): (3650, 0.0358, 91.6),
    ("tic_tac_toe", "h-ACO_R"): (1817, 0.0237, 95.9),
}
_DRAWN = np.unique(np.geomspace(1, 5000, 50).round().astype(int))


def run(options: Options) -> Iterator[dict]:
    for data in options.some(paper_sets()):
        curves: dict[str, list] = {name: [] for name in MODELS}
        for seed in options.some(range(5)):
            for fold, split in enumerate(options.some(splits(data, 10, seed))):
                for row in _fold(split, 10 * seed + fold, curves):
                    yield {"data": data.name, "seed": seed} | row
        for name, runs in curves.items():
            for generation, *pair in zip(_DRAWN, *np.mean(runs, axis=0), strict=True):
                point = dict(zip(["training", "validation"], pair, strict=True))
                yield {
                    "data": data.name,
                    "model": name,
                    "generation": generation,
                } | point


def _fold(split: Split, seed: int, curves: dict[str, list]) -> Iterator[dict]:
    goal = None
    for name, cls in MODELS.items():
        model = cls.as_published(random_state=seed)
        model.fit(split.X, split.y, X_val=split.X_test, y_val=split.y_test)
        both = np.array([model.loss_curve_, model.validation_loss_curve_])
        curves[name].append(both[:, np.minimum(_DRAWN, model.n_iter_) - 1])
        goal = model.best_loss_ if goal is None else goal
        yield {
            "model": name,
            "generations": model.n_iter_,
            "least_validation": both[1].min(),
            "accuracy": 100 * model.score(split.X_test, split.y_test),
            "reached": int(model.best_loss_ <= goal),
            "needed": generations_to(goal, model),
        }


def generations_to(goal: float, model: Any) -> int:
    """How many it took to reach a training error, or else the whole run's."""
    reached = np.array(model.loss_curve_) <= goal
    return int(reached.argmax()) + 1 if reached.any() else model.n_iter_


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    folds = results.dropna(subset="accuracy")
    runs = folds.groupby(["data", "model"], sort=False)
    seeds = folds.groupby(["data", "model", "seed"], sort=False).mean()
    paper = pd.DataFrame(PUBLISHED).T

    def spread(column: str, style: str) -> pd.Series:
        values = seeds[column].groupby(["data", "model"], sort=False)
        return values.apply(lambda v: f"{v.mean():{style}} ± {v.std():{style}}")

    main = pd.DataFrame(index=runs.size().index).assign(
        **{
            "Generations, paper": paper[0].astype(int),
            "Generations": spread("generations", ".0f"),
            "Least validation E, paper": paper[1],
            "Least validation E": spread("least_validation", ".4f"),
            "Accuracy, paper": paper[2],
            "Accuracy": spread("accuracy", ".1f"),
        }
    )
    means = runs[["generations", "needed", "reached"]].mean()
    plain, steered = (means.xs(name, level="model") for name in MODELS)
    saving = {
        "ACO_R's generations": plain.generations,
        "h-ACO_R's, to the same error": steered.needed,
        "Runs that reach it, %": 100 * steered.reached,
    }
    return {"paper-2017": main, "paper-2017-generations": pd.DataFrame(saving)}
