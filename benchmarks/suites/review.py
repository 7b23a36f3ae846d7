"""What a model's reviewer asks for: constraints, reasons, and answers that repeat."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import comb

import sklearn_swarm as swarm

from ..datasets import Dataset, generated
from ..measure import (
    Options,
    Split,
    error,
    geometric_mean,
    least_seconds,
    raw_split,
    seconds,
)
from ..rivals import boosters
from .tables import ours

MODELS = "h-ACO_R", "Ensemble", "CatBoost"
#: How the price, or the chance of the second class, should move with a column.
SIGNS = {
    "credit_data": {"seniority": 1, "income": 1, "expenses": -1, "amount": -1},
    "diamonds": {"carat": 1},
    "california_housing": {"median_income": 1},
    "generated_classes": {"x3": 1, "x6": 1},
}


def run(options: Options) -> Iterator[dict]:
    for data in options.raw_tables():
        if data.name in SIGNS:
            yield from _constraints(data, options)
        if data.name in SIGNS and data.classifies:
            yield from _seeds(data, options)
    yield from _reasons(options)


def _entrant(
    name: str, data: Dataset, split: Split, seed: int, options: Options, signs: Any
) -> tuple[Any, Split]:
    if name == "CatBoost":
        return boosters.cat_boost(
            data, split, seed, options.quick, monotone_constraints=signs
        )
    return ours(name, data, seed, options).set_params(monotonic_cst=signs), split


def _constraints(data: Dataset, options: Options) -> Iterator[dict]:
    signs = SIGNS[data.name]
    for seed, name in product(options.some(range(3)), filter(options.wants, MODELS)):
        if seed and name == "Ensemble":
            continue
        row = {"part": "constraints", "data": data.name, "split": seed, "model": name}
        for label, given in {"free": None, "bound": signs}.items():
            raw = raw_split(data, seed)
            model, split = _entrant(name, data, raw, seed, options, given)
            row[f"{label}_fit"] = seconds(model.fit, split.X, split.y)
            row[f"{label}_error"] = error(model, split, data)
            row[f"{label}_wrong"] = _wrong_way(model, split.X_test[:1000], signs, data)
        yield row


def _wrong_way(model: Any, X: pd.DataFrame, signs: dict, data: Dataset) -> float:
    """The share of rows that move against a sign as its column crosses its deciles."""
    wrong = np.zeros(len(X), bool)
    for name, sign in signs.items():
        values = X[name].quantile(np.linspace(0, 1, 11))
        path = [_output(model, X.assign(**{name: value}), data) for value in values]
        wrong |= (sign * np.diff(path, axis=0) < -1e-9 * np.ptp(path)).any(axis=0)
    return wrong.mean()


def _output(model: Any, X: pd.DataFrame, data: Dataset) -> np.ndarray:
    return model.predict_proba(X)[:, 1] if data.classifies else model.predict(X)


def _seeds(data: Dataset, options: Options) -> Iterator[dict]:
    for name in filter(options.wants, MODELS):
        chances = []
        for seed in range(2 if options.quick else 4):
            model, split = _entrant(name, data, raw_split(data, 0), seed, options, None)
            chances.append(_output(model.fit(split.X, split.y), split.X_test, data))
        moves = np.array([abs(a - b) for a, b in combinations(chances, 2)])
        row = {"part": "seeds", "data": data.name, "model": name}
        yield row | {"moved": np.mean(moves > 0.1), "move": moves.mean()}


def _reasons(options: Options) -> Iterator[dict]:
    n_rows, n_explained = (100, 2) if options.quick else (2000, 50)
    names = filter(options.wants, ["h-ACO_R", "Ensemble", "Mixed ensemble"])
    for name, n_columns in options.some(product(names, [8, 20])):
        data = generated(n_rows, n_columns)
        model = ours(name, data, 0, options).fit(data.X, data.y)
        X, background = data.X[:n_explained], data.X[-50:]
        explain = partial(swarm.explain, model, X, background)
        row = {"part": "explain", "data": f"{n_columns} columns", "model": name}
        row["per_row"] = least_seconds(explain, 3) / len(X)
        if n_columns == 8:
            exact = np.ravel(
                [_shapley(model, x, background) for x in X.to_numpy()[:10]]
            )
            row["exact"] = np.corrcoef(exact, explain().values[:10].ravel())[0, 1]
        yield row


def _shapley(model: Any, x: np.ndarray, background: pd.DataFrame) -> np.ndarray:
    """One row's exact Shapley values, from every subset of its columns."""
    n = len(x)
    known = np.array([*product([False, True], repeat=n)])
    mixed = np.where(known[:, None], x, background.to_numpy()).reshape(-1, n)
    made = model.predict(pd.DataFrame(mixed, columns=background.columns))
    worth = made.reshape(len(known), -1).mean(axis=1)
    n_others = known.sum(axis=1, keepdims=True) - known
    return worth @ (np.where(known, 1, -1) / (n * comb(n - 1, n_others)))


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    makers = {"constraints": _constraint_table, "seeds": _seed_table}
    return {
        f"review-{part}": makers.get(part, _reason_table)(rows)
        for part, rows in results.groupby("part", sort=False)
    }


def _constraint_table(rows: pd.DataFrame) -> pd.DataFrame:
    rival = rows.bound_error.where(rows.model == "CatBoost")
    rival = rival.groupby([rows.data, rows.split]).transform("first")
    ratios = {
        "Error / its own, free": rows.bound_error / rows.free_error,
        "Error / constrained CatBoost's": rows.bound_error / rival,
        "Time / its own, free": rows.bound_fit / rows.free_fit,
    }
    wrong = {"Wrong way, %": rows.bound_wrong, "Wrong way if free, %": rows.free_wrong}
    keys = [rows.data, rows.model]
    means = pd.DataFrame(ratios).groupby(keys, sort=False).agg(geometric_mean)
    return means.join(100 * pd.DataFrame(wrong).groupby(keys).mean())


def _seed_table(rows: pd.DataFrame) -> pd.DataFrame:
    table = 100 * rows.set_index(["data", "model"])[["moved", "move"]]
    return table.set_axis(["Moved over 10 points, %", "Mean move, points"], axis=1)


def _reason_table(rows: pd.DataFrame) -> pd.DataFrame:
    times = 1000 * rows.pivot_table("per_row", "model", "data", sort=False)
    table = times.add_suffix(", ms a row")
    table["Correlation with exact values"] = rows.groupby("model").exact.first()
    return table
