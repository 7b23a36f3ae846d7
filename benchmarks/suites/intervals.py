"""The default ensemble's 90% intervals, beside MAPIE's around the very same model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from mapie.regression import SplitConformalRegressor
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit

from sklearn_swarm import PSOSelectiveEnsembleRegressor

from ..datasets import Dataset, generated, raw_tables
from ..measure import Options, geometric_mean, per_set, raw_split, timed_split

COVERAGE = 0.9
#: MAPIE calibrates on this many further rows, which the ensemble never sees.
_CALIBRATION = 500
#: The noise's deviation. The mean depends on the first five columns only.
NOISES = {
    "noise from an idle column": lambda X: 0.2 + 3.8 * X[:, 6],
    "noise in two levels": lambda X: np.where(X[:, 6] > 0.6, 3, 0.3),
    "skewed noise": lambda X: 0.3 * 15 ** X[:, 3],
    "even noise": lambda X: np.ones(len(X)),
}


def run(options: Options) -> Iterator[dict]:
    yield from _beside_mapie(options)
    yield from _in_time_order(options)


def _in_time_order(options: Options) -> Iterator[dict]:
    for data in options.some(_timed_sets(options)):
        X, y, X_test, y_test = timed_split(data, 0)
        folds = {"default": {}, "TimeSeriesSplit": {"cv": TimeSeriesSplit()}}
        for name, params in folds.items():
            model = PSOSelectiveEnsembleRegressor(random_state=0, **params)
            model.set_params(**options.pool).fit(X, y)
            low, high = model.predict_interval(X_test, COVERAGE).T
            yield {
                "data": data.name,
                "model": name,
                "later": np.mean((low <= y_test) & (y_test <= high)),
                "width": np.mean(high - low) / y_test.std(),
            }


def _timed_sets(options: Options) -> list[Dataset]:
    """The regression tables that are in time order, or else a generated trend."""
    sets = [
        data
        for data in options.raw_tables()
        if (data.kind == "timed" or data.name == "bike_sharing") and not data.classifies
    ]
    data = generated(200 if options.quick else 4000)
    days = pd.date_range("2010-01-01", periods=len(data.y)).strftime("%Y-%m-%d")
    y = data.y + np.linspace(0, 5, len(days))
    return sets or [Dataset("generated trend", data.X.assign(day=days), y, False)]


def _beside_mapie(options: Options) -> Iterator[dict]:
    for data, noise in options.some(_sets(options)):
        X, y, X_test, y_test = raw_split(data, 0, 300 if options.quick else 2000)
        model = PSOSelectiveEnsembleRegressor(random_state=0, **options.pool).fit(X, y)
        # MAPIE probes a model with a row of zeros, which are no dates. So it gets the
        # predictions, and a line that hands them on.
        made, same = (
            model.predict(X_test)[:, None],
            LinearRegression().fit([[0], [1]], [0, 1]),
        )
        rival = SplitConformalRegressor(same, COVERAGE, prefit=True)
        rival.conformalize(made[:_CALIBRATION], y_test[:_CALIBRATION])
        X_test, y_test = X_test[_CALIBRATION:], y_test[_CALIBRATION:]
        ours = model.predict_interval(X_test, COVERAGE)
        order = np.argsort(
            np.diff(ours)[:, 0] if noise is None else noise[X_test.index]
        )
        theirs = rival.predict_interval(made[_CALIBRATION:])[1][..., 0]
        for name, bounds in {"ours": ours, "MAPIE": theirs}.items():
            yield {"data": data.name, "model": name} | _judge(bounds, y_test, order)


def _sets(options: Options) -> Iterator[tuple[Dataset, np.ndarray | None]]:
    """Each data set, and its noise's deviation if that is known."""
    for seed, (name, rule) in enumerate(NOISES.items()):
        X, y = make_friedman1(12_000, 8, random_state=seed)
        rng = np.random.default_rng(seed)
        noise = rng.normal(size=len(y))
        if name == "skewed noise":
            noise = rng.exponential(size=len(y)) - 1
        yield Dataset(name, pd.DataFrame(X), y + rule(X) * noise, False), rule(X)
    for data in raw_tables(options.tables, 0) if options.tables else ():
        if not data.classifies:
            yield data, None


def _judge(bounds: np.ndarray, y: np.ndarray, order: np.ndarray) -> dict[str, float]:
    """Coverage, and the interval score: the width, plus a price for each miss."""
    low, high = bounds.T
    missed = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    fifths = np.array_split(missed[order] == 0, 5)
    return {
        "all": np.mean(missed == 0),
        "quiet": fifths[0].mean(),
        "noisy": fifths[-1].mean(),
        "score": np.mean(high - low + 2 / (1 - COVERAGE) * missed),
    }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    ours, mapie = (
        results[results.model == name].set_index("data") for name in ("ours", "MAPIE")
    )
    table = pd.DataFrame(
        {
            "Covered, %": 100 * ours["all"],
            "Quietest fifth": 100 * ours.quiet,
            "Noisiest fifth": 100 * ours.noisy,
            "MAPIE's noisiest fifth": 100 * mapie.noisy,
            "Score over MAPIE's": ours.score / mapie.score,
        }
    )
    table.loc["geometric mean"] = geometric_mean(table)
    later = results.dropna(subset="later")
    covered, widths = (per_set(later, column) for column in ("later", "width"))
    timed = (
        (100 * covered).add_prefix("Covered, %, ").join(widths.add_prefix("Width, "))
    )
    timed.loc["mean"] = timed.mean()
    return {"intervals": table, "intervals-timed": timed}
