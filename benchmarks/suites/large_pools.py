"""Whether selection overfits: 200 members on 150 rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import ExtraTreeRegressor

from sklearn_swarm import ClassicEnsembleRegressor, PSOSelectiveEnsembleRegressor

from ..measure import Options


def _pool(rng: np.random.Generator) -> list[tuple[str, object]]:
    kinds = [
        lambda: SVR(C=10 ** rng.uniform(0, 3), gamma=10 ** rng.uniform(-2, 0.5)),
        lambda: ExtraTreeRegressor(min_samples_leaf=int(rng.integers(1, 12))),
        lambda: KNeighborsRegressor(int(rng.integers(1, 30))),
        lambda: Ridge(10 ** rng.uniform(-2, 2)),
    ]
    return [(f"m{n}", kinds[n % 4]()) for n in range(200)]


def run(options: Options) -> Iterator[dict]:
    for seed in options.some(range(10)):
        X, y = make_friedman1(2150, 8, noise=2, random_state=seed)
        pool = _pool(np.random.default_rng(seed))
        models = {
            "DePSO": PSOSelectiveEnsembleRegressor(pool),
            "DePSO, shrinkage=0": PSOSelectiveEnsembleRegressor(pool, shrinkage=0),
            "BiPSO": PSOSelectiveEnsembleRegressor(pool, method="binary"),
            "Best member": ClassicEnsembleRegressor(pool, max_members=1),
            **{
                m.upper(): ClassicEnsembleRegressor(pool, method=m)
                for m in ("bem", "gem")
            },
            "Greedy": ClassicEnsembleRegressor(pool, method="greedy"),
        }
        for name, model in options.some(models.items()):
            model.set_params(random_state=seed).fit(X[:150], y[:150])
            yield {
                "model": name,
                "Held-out MSE": model.held_out_error_,
                "Test MSE": np.mean((model.predict(X[150:]) - y[150:]) ** 2),
                "Members kept": model.support_.sum(),
            }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"large-pools": results.groupby("model", sort=False).mean()}
