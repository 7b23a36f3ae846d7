"""The selective regressor against trees, bagging, stacking and other combiners."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sklearn_swarm import ClassicEnsembleRegressor, PSOSelectiveEnsembleRegressor

from ..datasets import Dataset, noisy_sets, regression_sets
from ..measure import Options, Split, compare, geometric_mean, per_set
from ..rivals import scikit_learn as rivals


def run(options: Options) -> Iterator[dict]:
    def models(data: Dataset, split: Split) -> dict[str, Any]:
        return {
            "Default": PSOSelectiveEnsembleRegressor(),
            "Mixed": PSOSelectiveEnsembleRegressor("mixed"),
            "BEM": ClassicEnsembleRegressor(method="bem"),
            "Greedy": ClassicEnsembleRegressor(method="greedy"),
            "Bagging": rivals.bagged_regressor(),
            "Stacking": rivals.stacked_mixed_pool(split.X, split.y),
            **rivals.tree_regressors(),
        }

    for noisy, sets in options.some(
        enumerate([regression_sets(options.data), noisy_sets()])
    ):
        for row in compare(models, sets, options, 1, _look):
            yield row | {"noisy": noisy}


def _look(model: Any, split: Split) -> dict[str, float]:
    if not hasattr(model, "support_"):
        return {}
    mean, std = model.predict(split.X_test, return_std=True)
    covered = abs(mean - split.y_test) <= 1.96 * std
    return {"kept": model.support_.mean(), "covered": np.mean(covered)}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    mse = per_set(results, "mse")
    trees = mse[["Random forest", "Boosting"]].min(axis=1)
    sets = mse.assign(**{"Default / better tree": mse.Default / trees})
    sets["Covered, %"] = 100 * per_set(results, "covered").Default
    plain = results[results.noisy == 0]
    summary = {
        "MSE / better tree": geometric_mean(per_set(plain, "mse").div(trees, axis=0)),
        "Fit, s": geometric_mean(per_set(plain, "fit")),
        "Predict, ms": 1000 * geometric_mean(per_set(plain, "predict")),
        "Pool kept, %": 100 * plain.groupby("model").kept.mean(),
    }
    return {"ensembles": pd.DataFrame(summary).loc[mse.columns], "ensemble-sets": sets}
