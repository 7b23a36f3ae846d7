"""Many rows: error and time beside CatBoost's, growth, memory and two cores."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..datasets import Dataset, generated, raw_tables
from ..measure import Options, Split, error, least_seconds, raw_split, seconds
from ..rivals import boosters
from .tables import ours

NETWORK, ENSEMBLE = "h-ACO_R", "Ensemble"
#: Tables of this many rows are also fitted whole.
_LARGE = 20_000


def run(options: Options) -> Iterator[dict]:
    for part, rows in [
        ("many-rows", _many_rows),
        ("growth", _growth),
        ("memory", _memory),
        ("cores", _cores),
    ]:
        for row in rows(options):
            yield {"part": part} | row


def _rows(n_rows: int, options: Options) -> int:
    return 100 if options.quick else n_rows


def _many_rows(options: Options) -> Iterator[dict]:
    for n_rows, names in options.some(
        [(100_000, [NETWORK, ENSEMBLE]), (1_000_000, [NETWORK])]
    ):
        n = _rows(n_rows, options)
        _, X, y, _ = data = generated(n + 20_000)
        split = Split(X[:n], y[:n], X[n:], y[n:])
        yield from _beside_catboost(names, data, split, options)
    for data in raw_tables(options.tables, 100):
        if len(data.y) >= _LARGE and not options.quick:
            split = raw_split(data, 0, np.inf)
            yield from _beside_catboost([NETWORK, ENSEMBLE], data, split, options)


def _beside_catboost(
    names: list[str], data: Dataset, split: Split, options: Options
) -> Iterator[dict]:
    peer, converted = boosters.cat_boost(split, data.classifies, 0, options.quick)
    peer_time = seconds(peer.fit, converted.X, converted.y)
    peer_error = error(peer, converted, data)
    for name in names:
        model = ours(name, data, 0, options)
        fit = seconds(model.fit, split.X, split.y)
        yield {
            "data": f"{data.name}, {len(split.y):,} rows",
            "model": name,
            "Error / CatBoost's": error(model, split, data) / peer_error,
            "Time / CatBoost's": fit / peer_time,
            "Fit, s": fit,
        }


def _growth(options: Options) -> Iterator[dict]:
    """Default fits, to their own ends, as one size at a time grows tenfold."""
    for name, n_rows in options.some([(NETWORK, 10_000), (ENSEMBLE, 2000)]):
        start = {"n_rows": _rows(n_rows, options), "n_columns": 10, "n_levels": 30}
        first = _fit_time(name, start, options)
        row = {"data": "{:,} rows, {} columns, {} levels".format(*start.values())}
        row |= {"model": name, "Fit, s": first}
        for size, value in start.items():
            grown = _fit_time(name, start | {size: 10 * value}, options)
            row[f"Growth, 10 times the {size.removeprefix('n_')}"] = grown / first
        yield row


def _fit_time(name: str, sizes: dict[str, int], options: Options) -> float:
    data = generated(**sizes)
    return seconds(ours(name, data, 0, options).fit, data.X, data.y)


def _memory(options: Options) -> Iterator[dict]:
    for name, n_rows in options.some([(NETWORK, 500_000), (ENSEMBLE, 30_000)]):
        data = generated(_rows(n_rows, options), 30)
        model, X = ours(name, data, 0, options), np.ascontiguousarray(data.X)
        if name == NETWORK:  # more generations take no more memory
            model.set_params(max_iter=30)
        yield {
            "data": f"{len(X):,} by 30",
            "model": name,
            "Fit, memory / X": _peak(model.fit, X, data.y),
            "Predict, memory / X": _peak(model.predict, X),
        }


def _peak(function: Callable[..., Any], X: np.ndarray, *args: Any) -> float:
    """The most memory that a call adds, as a multiple of X's."""
    tracemalloc.start()
    function(X, *args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def _cores(options: Options) -> Iterator[dict]:
    """In wall time, so it needs two idle cores. Starting the workers counts."""
    for name, n_rows in options.some(
        [(NETWORK, 100_000), ("SCG", 100_000), (ENSEMBLE, 5000)]
    ):
        data = generated(_rows(n_rows, options))
        models = [ours(name, data, 0, options).set_params(n_jobs=n) for n in (1, 2)]
        one, two = (least_seconds(partial(m.fit, data.X, data.y), 1) for m in models)
        same = np.array_equal(*(model.predict(data.X[:1000]) for model in models))
        yield {
            "data": f"{len(data.y):,} rows",
            "model": name,
            "Fit, s": one,
            "Speed-up, n_jobs=2": one / two,
            "Same model": "yes" if same else "no",
        }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        f"scale-{part}": rows.drop(columns="part")
        .dropna(axis=1, how="all")
        .set_index(["data", "model"])
        for part, rows in results.groupby("part", sort=False)
    }
