"""The selective regressor against trees, bagging and stacking."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sklearn_swarm import PSOSelectiveEnsembleRegressor

from ..datasets import Dataset, noisy_sets, regression_sets
from ..measure import Options, Split, compare, geometric_mean, per_set
from ..rivals import scikit_learn as rivals

#: Bagging and stacking are dear, so they meet ours on one fold of sets up to this size.
_SMALL = 2500


def run(options: Options) -> Iterator[dict]:
    def models(data: Dataset, split: Split, fold: int) -> dict[str, Any]:
        cheap = {
            "Default": PSOSelectiveEnsembleRegressor(**options.pool),
            "Mixed": PSOSelectiveEnsembleRegressor("mixed", **options.pool),
            **rivals.tree_regressors(),
        }
        if fold or len(data.y) > _SMALL or data.name in noisy:
            return cheap
        return cheap | {
            "Bagging": rivals.bagged_regressor(2 if options.quick else 20),
            "Stacking": rivals.stacked_mixed_pool(split.X, split.y, **options.pool),
        }

    noisy = {data.name: data for data in noisy_sets()}
    sets = [*regression_sets(options.data), *noisy.values()]
    for row in compare(models, sets, options, 3, _look):
        yield row | {"noisy": int(row["data"] in noisy)}


def _look(model: Any, split: Split) -> dict[str, float]:
    if not hasattr(model, "support_"):
        return {}
    mean, std = model.predict(split.X_test, return_std=True)
    covered = abs(mean - split.y_test) <= 1.96 * std
    return {"kept": model.support_.mean(), "covered": np.mean(covered)}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    dear = results.model.isin(["Bagging", "Stacking"])
    cheap, met = results[~dear], results[dear][["data", "fold"]].drop_duplicates()
    sets = per_set(cheap, "mse")
    sets["Default / better tree"] = sets.Default / _better_tree(sets)
    sets["Covered, %"] = 100 * per_set(cheap, "covered").Default
    return {
        "ensembles": _summary(cheap[cheap.noisy == 0]),
        "ensemble-rivals": _summary(results.merge(met)),
        "ensemble-sets": sets,
    }


def _better_tree(mse: pd.DataFrame) -> pd.Series:
    return mse[["Random forest", "Boosting"]].min(axis=1)


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    mse = per_set(results, "mse")
    summary = {
        "MSE / better tree": geometric_mean(mse.div(_better_tree(mse), axis=0)),
        "Fit, s": geometric_mean(per_set(results, "fit")),
        "Predict, ms": 1000 * geometric_mean(per_set(results, "predict")),
        "Pool kept, %": 100 * results.groupby("model").kept.mean(),
    }
    return pd.DataFrame(summary).loc[mse.columns]
