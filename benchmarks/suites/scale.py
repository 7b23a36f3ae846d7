"""Many rows, columns, levels and words: how time and memory grow."""

import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..datasets import generated, prose
from ..measure import Options, Split, error, seconds
from .tables import ours

NETWORK, ENSEMBLE = "h-ACO_R", "Ensemble"


def run(options: Options) -> Iterator[dict]:
    for part, rows in [
        ("memory", _memory),
        ("text", _text),
        ("growth", _growth),
        ("many-rows", _many_rows),
    ]:
        for row in rows(options):
            yield {"part": part} | row


def _rows(n_rows: int, options: Options) -> int:
    return 100 if options.quick else n_rows


def _many_rows(options: Options) -> Iterator[dict]:
    sizes = [(NETWORK, 100_000), (ENSEMBLE, 100_000), (NETWORK, 1_000_000)]
    for name, n_rows in options.some(sizes):
        n = _rows(n_rows, options)
        data = generated(n + 20_000)
        split = Split(data.X[:n], data.y[:n], data.X[n:], data.y[n:])
        model = ours(name, data, 0, options)
        yield {
            "data": f"{n:,} rows",
            "model": name,
            "Fit, s": seconds(model.fit, split.X, split.y),
            "RMSE": error(model, split, data),
        }


def _text(options: Options) -> Iterator[dict]:
    for n_rows, n_words in options.some([(2000, 30), (20_000, 30), (2000, 300)]):
        data = generated(_rows(n_rows, options))
        X = data.X.assign(notes=prose(data.y, n_words))
        model = ours(NETWORK, data, 0, options)
        yield {
            "data": f"{len(X):,} rows of {n_words} words",
            "model": NETWORK,
            "Fit, s": seconds(model.fit, X, data.y),
            "Predict, s": seconds(model.predict, X),
            "Fit, MB": _peak(model.fit, X, data.y) / 1e6,
            "Predict, MB": _peak(model.predict, X) / 1e6,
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
        yield {
            "data": f"{len(X):,} by 30",
            "model": name,
            "Fit, memory / X": _peak(model.fit, X, data.y) / X.nbytes,
            "Predict, memory / X": _peak(model.predict, X) / X.nbytes,
        }


def _peak(function: Callable[..., Any], *args: Any) -> float:
    """The most bytes that a call adds."""
    tracemalloc.start()
    function(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return float(peak)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        f"scale-{part}": rows.drop(columns="part")
        .dropna(axis=1, how="all")
        .set_index(["data", "model"])
        for part, rows in results.groupby("part", sort=False)
    }
