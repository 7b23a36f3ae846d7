"""The single regressors against MLPRegressor and the trees."""

from collections.abc import Iterator

import pandas as pd

import sklearn_swarm as swarm

from ..datasets import regression_sets
from ..measure import Options, by_name, compare, geometric_mean, per_set
from ..rivals import scikit_learn as rivals


def run(options: Options) -> Iterator[dict]:
    models = {
        "MLPRegressor": rivals.mlp_regressor(),
        "MLPRegressor, L-BFGS": rivals.lbfgs_regressor(),
        **by_name(
            swarm.HACORMLPRegressor(), swarm.ACORMLPRegressor(), swarm.SCGMLPRegressor()
        ),
        **rivals.tree_regressors(),
    }
    return compare(lambda *_: models, regression_sets(options.data), options, 3)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    table, fit = per_set(results, "mse"), per_set(results, "fit")
    table.loc["*Speed-up of fit*"] = geometric_mean(fit.rdiv(fit.MLPRegressor, axis=0))
    return {"regression": table}
