"""Tian et al. (2008): seven combiners on Friedman #1 and #3."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1, make_friedman3

from sklearn_swarm import ClassicEnsembleRegressor, PSOSelectiveEnsembleRegressor

from ..measure import Options

_FIRST = partial(make_friedman1, n_features=5)
#: Each problem's function, and the standard deviation of its training noise.
PROBLEMS = {
    "Friedman #1": (_FIRST, 1.0),
    "Friedman #1, no noise": (_FIRST, 0.0),
    "Friedman #3": (make_friedman3, 0.1),
}
_METHODS = ["BEM", "GEM", "LR", "PCR", "GASEN", "BiPSO", "DePSO"]
#: The mean training and test errors.
PUBLISHED = {
    "Friedman #1": (
        [0.207, 0.270, 0.270, 0.184, 0.183, 0.0077, 0.0073],
        [0.341, 0.467, 0.469, 0.280, 0.281, 0.0214, 0.0237],
    ),
    "Friedman #3": (
        [0.00258, 0.00368, 0.00370, 0.00288, 0.00252, 0.00258, 0.00262],
        [0.00820, 0.01624, 0.01638, 0.00960, 0.00806, 0.00829, 0.00835],
    ),
}


def run(options: Options) -> Iterator[dict]:
    for problem, (make, noise) in options.some(PROBLEMS.items()):
        for seed in options.some(range(20)):
            X, truth = make(2200, random_state=seed)
            y = np.random.default_rng(seed).normal(truth[:200], noise)
            models = {"Defaults": PSOSelectiveEnsembleRegressor(random_state=seed)}
            if options.models != ["Defaults"]:
                models = _models(X[:200], y, seed, noise) | models
            for method, model in models.items():
                errors = (model.fit(X[:200], y).predict(X) - truth) ** 2
                yield {
                    "problem": problem,
                    "method": method,
                    "train": errors[:200].mean(),
                    "test": errors[200:].mean(),
                    "cost": model.held_out_error_,
                    "kept": model.support_.sum(),
                }


def _models(X: np.ndarray, y: np.ndarray, seed: int, noise: float) -> dict[str, Any]:
    """The combiners on one pool, which selecting on its training rows shares."""
    pool = ClassicEnsembleRegressor.as_published(random_state=seed).fit(X, y)
    members = list(zip(pool.members_["name"], pool.estimators_, strict=True))
    shared = {"estimators": members, "cv": "prefit", "random_state": seed}
    classic = partial(ClassicEnsembleRegressor.as_published, **shared)
    swarm = partial(PSOSelectiveEnsembleRegressor.as_published, **shared)
    larger = {"estimators__hidden_layer_sizes": (12,), "estimators__max_iter": 600}
    larger_pool = PSOSelectiveEnsembleRegressor.as_published(
        random_state=seed, **larger
    )
    return {
        **{name: classic(method=name.lower()) for name in _METHODS[:5]},
        "BiPSO": swarm(method="binary"),
        "DePSO": swarm(method="continuous"),
        "BiPSO, no chaos": swarm(method="binary", chaos=0),
        "DePSO, no chaos": swarm(method="continuous", chaos=0),
        **({} if noise else {"DePSO, 12 units, 600 iterations": larger_pool}),
    }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    made, chaos = {}, {}
    for number, (problem, rows) in enumerate(results.groupby("problem", sort=False)):
        runs, columns = rows.groupby("method", sort=False), {}
        for part, paper in zip(["train", "test"], PUBLISHED[problem[:11]], strict=True):
            columns[f"{part.title()}, paper"] = pd.Series(paper, _METHODS)
            for label, how in ("best", "min"), ("worst", "max"), ("mean", "mean"):
                columns[f"{part.title()}, {label}"] = runs[part].agg(how)
        table = pd.DataFrame(columns | {"Kept": runs.kept.mean()})
        shown = [name for name in rows.method.unique() if "chaos" not in name]
        made[f"paper-2008-{number + 1}"] = table.loc[shown].rename_axis("method")
        for method in _METHODS[5:]:
            on, off = (runs.get_group(method + end) for end in ("", ", no chaos"))
            gain = off.cost.to_numpy() - on.cost.to_numpy()
            chaos[problem, method] = {
                "Cost, chaos": on.cost.mean(),
                "Cost, none": off.cost.mean(),
                "Chaos wins / loses": f"{(gain > 0).sum()} / {(gain < 0).sum()}",
                "Test, chaos": on.test.mean(),
                "Test, none": off.test.mean(),
            }
    frame = pd.DataFrame.from_dict(chaos, orient="index")
    return made | {"paper-2008-chaos": frame.rename_axis(["problem", "method"])}
