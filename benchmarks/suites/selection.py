"""The swarms against least squares and greedy selection, on the same predictions."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn import datasets, ensemble, linear_model, metrics, neighbors, svm, tree
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from sklearn_swarm import select_members

from ..measure import Options, geometric_mean, least_seconds, seeded

N_MEMBERS, N_TRAIN, N_SELECT, N_TEST = 16, 500, 500, 3000
METRICS = {
    "squared error": ({}, metrics.mean_squared_error),
    "log-loss": ({"loss": "log_loss"}, metrics.log_loss),
    "1 - AUC": ({"scoring": "roc_auc"}, lambda *a: 1 - metrics.roc_auc_score(*a)),
}


def _member(number: int, classifies: bool, rng: np.random.Generator) -> Any:
    """Forests, neighbours, kernel models and trees, with random settings."""
    leaf, gamma = int(rng.integers(1, 15)), 10 ** rng.uniform(-2, -0.5)
    size, c = int(rng.integers(3, 30)), 10 ** rng.uniform(0, 2)
    if classifies:
        kernel = Nystroem(gamma=gamma, n_components=5 * size)
        return [
            ensemble.ExtraTreesClassifier(size, min_samples_leaf=leaf),
            neighbors.KNeighborsClassifier(size),
            make_pipeline(kernel, linear_model.LogisticRegression(C=c)),
            tree.DecisionTreeClassifier(min_samples_leaf=2 * leaf),
        ][number % 4]
    return [
        ensemble.ExtraTreesRegressor(size, min_samples_leaf=leaf),
        neighbors.KNeighborsRegressor(size),
        svm.SVR(C=c, gamma=gamma),
        tree.DecisionTreeRegressor(min_samples_leaf=2 * leaf),
    ][number % 4]


def _pool(classifies: bool, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Predictions for new rows, their targets, and each member's time to predict."""
    n_rows, rng = N_TRAIN + N_SELECT + N_TEST, np.random.default_rng(seed)
    if classifies:
        X, y = datasets.make_classification(
            n_rows, 12, n_informative=6, flip_y=0.05, random_state=seed
        )
    else:
        X, y = datasets.make_friedman1(n_rows, 8, noise=1, random_state=seed)
    X, columns, costs = scale(X), [], []
    for number in range(N_MEMBERS):
        model = seeded(_member(number, classifies, rng), number)
        model.fit(X[:N_TRAIN], y[:N_TRAIN])
        predict = model.predict_proba if classifies else model.predict
        columns.append(predict(X[N_TRAIN:]).reshape(n_rows - N_TRAIN, -1)[:, -1])
        costs.append(least_seconds(partial(predict, X[:300]), 3))
    return np.column_stack(columns), y[N_TRAIN:], np.array(costs)


def _least_squares(
    P: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    max_cost: float = np.inf,
    max_members: int = N_MEMBERS,
) -> np.ndarray:
    """Non-negative weights that sum to 1, with backward elimination down to a limit."""

    def solve(kept: np.ndarray) -> tuple[float, np.ndarray]:
        errors = np.r_[P[:, kept] - y[:, None], np.full((1, kept.sum()), 1e5)]
        weights = np.zeros(len(kept))
        weights[kept], norm = nnls(errors, np.r_[0.0 * y, 1e5])
        return norm, weights / weights.sum()

    def fits(weights: np.ndarray) -> bool:
        return costs @ (weights > 0) <= max_cost and sum(weights > 0) <= max_members

    allowed, others = costs <= max_cost, ~np.eye(len(costs), dtype=bool)
    weights = solve(allowed)[1]
    while not fits(weights):
        trials = {n: solve(allowed & others[n]) for n in np.flatnonzero(weights)}
        dropped = min(trials, key=lambda n: trials[n][0])
        allowed[dropped], weights = False, trials[dropped][1]
    return weights


def _weights(
    name: str, P: np.ndarray, y: np.ndarray, objective: dict, seed: int, **limits: Any
) -> np.ndarray:
    if name == "Least squares":
        return _least_squares(P, y, **limits)
    method = {"DePSO": "continuous", "BiPSO": "binary", "Greedy": "greedy"}[name]
    options = objective | limits | {"method": method, "random_state": seed}
    return select_members(P, y, **options).weights


def run(options: Options) -> Iterator[dict]:
    for seed in options.some(range(8)):
        pools = {classifies: _pool(classifies, seed) for classifies in (False, True)}
        for metric, (objective, error) in METRICS.items():
            P, y, costs = pools[bool(objective)]
            limits = {
                "none": {},
                "3 members": {"max_members": 3},
                "15% of the time": {"max_cost": 0.15 * costs.sum()},
            }
            for limit, given in options.some(limits.items()):
                for name in "Least squares", "Greedy", "DePSO", "BiPSO":
                    start, rows = time.process_time(), (P[:N_SELECT], y[:N_SELECT])
                    weights = _weights(
                        name, *rows, objective, seed, costs=costs, **given
                    )
                    seconds = time.process_time() - start
                    made = (P @ weights).clip(0, 1) if objective else P @ weights
                    yield {
                        "metric": metric,
                        "limit": limit,
                        "seed": seed,
                        "model": name,
                        "selection": error(y[:N_SELECT], made[:N_SELECT]),
                        "test": error(y[N_SELECT:], made[N_SELECT:]),
                        "seconds": seconds,
                    }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    def over_least_squares(column: str) -> pd.DataFrame:
        keys = ["metric", "limit", "seed"]
        errors = results.pivot_table(column, keys, "model", sort=False)
        ratios = errors.div(errors.pop("Least squares"), axis=0)
        means = ratios.groupby(keys[:2], sort=False).agg(geometric_mean)
        return means.map("{:.3f}".format).add_suffix(f", {column}")

    both = [over_least_squares(column) for column in ("selection", "test")]
    times = 1000 * results.pivot_table("seconds", "metric", "model", sort=False)
    return {"selection": pd.concat(both, axis=1), "selection-time": times}
