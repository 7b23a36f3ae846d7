"""The cost of one evaluation, iteration, prediction or import, beside a rival's."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.preprocessing import minmax_scale

import sklearn_swarm as swarm
from sklearn_swarm.optimize import ACOR, ChaoticBinaryPSO, ChaoticPSO

from ..datasets import paper_sets
from ..measure import Options, least_seconds, seconds, seeded, splits
from ..rivals import metaperceptron_ga, mlrose_ky, pygmo_gaco, pyswarms_pso
from ..rivals import scikit_learn as rivals

#: What is measured, the rival's name, and functions that time us and the rival.
Contest = tuple[str, str, Callable[[], float], Callable[[], float]]

_IMPORT = """
import time
start = time.perf_counter()
import {}
middle = time.perf_counter()
import sklearn_swarm
print(time.perf_counter() - start, middle - start)
"""


def run(options: Options) -> Iterator[dict]:
    contests = [*_networks(options), *_optimisers(), *_predictions()]
    for task, rival, ours, theirs in contests:
        for _ in options.some(range(3)):
            yield {"task": task, "rival": rival, "ours": ours(), "theirs": theirs()}
    modules = (
        "base exceptions metrics model_selection pipeline utils.class_weight frozen"
    )
    code = _IMPORT.format(", ".join(f"sklearn.{name}" for name in modules.split()))
    for _ in options.some(range(3)):
        ours, theirs = map(
            float, subprocess.check_output([sys.executable, "-c", code]).split()
        )
        rival = "the scikit-learn modules that it needs"
        yield {"task": "Import", "rival": rival, "ours": ours, "theirs": theirs}


def _networks(options: Options) -> Iterator[Contest]:
    def ours(X: np.ndarray, y: np.ndarray) -> float:
        model = swarm.ACORMLPClassifier.as_published(
            max_iter=1000, n_iter_no_change=None
        )
        return seconds(model.fit, X, y) / model.n_evals_

    for data in options.some(paper_sets()):
        X, y, _, _ = next(splits(data, 10, 0))
        X, y = minmax_scale(X), np.unique(y, return_inverse=True)[1]
        width = int(X.shape[1] + y.max() + 1)
        task = f"ACO_R evaluation, {data.name}"
        theirs = partial(mlrose_ky.seconds_per_evaluation, X, y, width, 500)
        yield task, "mlrose-ky", partial(ours, X, y), theirs
        if python := options.metaperceptron:
            theirs = partial(
                metaperceptron_ga.seconds_per_evaluation, python, X, y, width
            )
            yield task, "metaperceptron", partial(ours, X, y), theirs


def _optimisers() -> Iterator[Contest]:
    def ours(make: Callable[[], Any], n_iter: int, per_candidate: bool) -> float:
        optimizer = make()

        def search() -> None:
            for _ in range(n_iter):
                x = optimizer.ask()
                optimizer.tell((x * x).sum(axis=1))

        return seconds(search) / (optimizer.n_evals if per_candidate else n_iter)

    for n_dims in 30, 900:
        for size in 25, 50:  # gaco's archive cannot be larger than its colony
            colony = partial(ACOR, [(-5, 5)] * n_dims, n_ants=25, archive_size=size)
            theirs = partial(pygmo_gaco.seconds_per_evaluation, n_dims, 25, 200)
            task = f"ACOR evaluation, {n_dims} dimensions, archive of {size}"
            yield task, "pygmo", partial(ours, colony, 200, True), theirs
    for binary, pso in enumerate(
        [partial(ChaoticPSO, [(-5, 5)] * 20), partial(ChaoticBinaryPSO, 20)]
    ):
        theirs = partial(pyswarms_pso.seconds_per_iteration, bool(binary), 30, 20, 1000)
        yield (
            f"{pso.func.__name__} iteration",
            "pyswarms",
            partial(ours, pso, 1000, False),
            theirs,
        )


def _predictions() -> Iterator[Contest]:
    X, y = make_classification(100_000, n_informative=8, n_classes=3, random_state=0)
    pair = swarm.HACORMLPClassifier((48,)), rivals.mlp_classifier((48,))
    models = [seeded(model, 0).fit(X[:1000], y[:1000]) for model in pair]
    for n_rows, repeats in (1, 200), (100_000, 5):
        ours, theirs = (
            partial(least_seconds, partial(model.predict_proba, X[:n_rows]), repeats)
            for model in models
        )
        yield f"predict_proba, {n_rows:,} by 20", "MLPClassifier", ours, theirs


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    times = results.groupby(["task", "rival"], sort=False).median()
    table = {
        "Ours, µs": 1e6 * times.ours,
        "Rival, µs": 1e6 * times.theirs,
        "Speed-up": times.theirs / times.ours,
    }
    return {"overheads": pd.DataFrame(table)}
