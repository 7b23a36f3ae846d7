"""`partial_fit` beside that of scikit-learn's MLP, and memory over a long stream."""

import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_digits, make_friedman1
from sklearn.neural_network import MLPClassifier, MLPRegressor

import sklearn_swarm as swarm

from ..datasets import Dataset, raw_tables
from ..measure import Options, Split, raw_split, seconds
from ..rivals.scikit_learn import raw_mlp

OURS = {"h-ACO_R": "HACORMLP", "SCG": "SCGMLP", "ACO_R": "ACORMLP"}
RIVAL = "scikit-learn's MLP"


def run(options: Options) -> Iterator[dict]:
    digits = Dataset("digits", *load_digits(return_X_y=True, as_frame=True), True)
    digits = digits._replace(y=digits.y.to_numpy())
    for seed, size in options.some(enumerate([200, 50])):
        split = raw_split(digits, seed)
        split = split._replace(X=split.X.to_numpy(), X_test=split.X_test.to_numpy())
        yield from _passes(digits, split, size, 1 if options.quick else 20, [*OURS])
    for data in options.some(raw_tables(options.tables, 8000)):
        split = raw_split(data, 0, 400 if options.quick else 8000)
        yield from _passes(data, split, 200, 1, ["h-ACO_R", "SCG"])
    yield from _long_stream(1 if options.quick else 100)


def _passes(
    data: Dataset, split: Split, size: int, n_passes: int, names: list[str]
) -> Iterator[dict]:
    task = "Classifier" if data.classifies else "Regressor"
    models = {name: getattr(swarm, OURS[name] + task)() for name in names}
    models[RIVAL] = MLPClassifier() if data.classifies else MLPRegressor()
    classes = {"classes": np.unique(split.y)} if data.classifies else {}
    for name, model in models.items():
        X, y, X_test, y_test = _prepared(data, split) if name == RIVAL else split
        model = clone(model).set_params(random_state=0)
        for number in range(1, n_passes + 1):
            times = [
                seconds(model.partial_fit, X[n : n + size], y[n : n + size], **classes)
                for n in range(0, len(y), size)
            ]
            row = {"data": data.name, "batch": size, "pass": number, "model": name}
            yield row | {"score": model.score(X_test, y_test), "call": np.mean(times)}


def _prepared(data: Dataset, split: Split) -> Split:
    """Encoded and standardised by all the training rows, which no stream could know."""
    X, X_test = pd.DataFrame(split.X), pd.DataFrame(split.X_test)
    encoder, targets = raw_mlp(True)[0].fit(X), [split.y, split.y_test]
    if not data.classifies:
        targets = [(y - split.y.mean()) / split.y.std() for y in targets]
    return Split(
        encoder.transform(X), targets[0], encoder.transform(X_test), targets[1]
    )


def _long_stream(n_batches: int, size: int = 10_000) -> Iterator[dict]:
    model: Any = swarm.HACORMLPRegressor(16, random_state=0)
    tracemalloc.start()
    for number in range(1, n_batches + 1):
        model.partial_fit(*make_friedman1(size, 5, noise=1, random_state=number))
        if number in (1, 10, 100):
            peak = tracemalloc.get_traced_memory()[1]
            score = model.score(*make_friedman1(size, 5, random_state=0))
            yield {"rows": number * size, "peak": peak / 1e6, "score": score}
    tracemalloc.stop()


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    digits = results[results.data == "digits"].astype({"batch": int, "pass": int})
    scores = 100 * digits.pivot_table("score", ["batch", "pass"], "model", sort=False)
    by_batch = {"level": "batch", "sort": False}
    summary = {
        "First pass, %": scores.groupby(**by_batch).first(),
        "Last pass, %": scores.groupby(**by_batch).last(),
        "Least lead": scores.sub(scores[RIVAL], axis=0).groupby(**by_batch).min(),
        "Call, ms": 1000 * digits.pivot_table("call", "batch", "model", sort=False),
    }
    others = results[results.data.notna() & (results.data != "digits")]
    memory = results.dropna(subset="rows").set_index("rows")[["peak", "score"]]
    return {
        "streams-digits": pd.DataFrame({k: v.stack() for k, v in summary.items()}),
        "streams-tables": others.pivot_table("score", "data", "model", sort=False),
        "streams-memory": memory.set_axis(["Peak memory, MB", "R2"], axis=1),
    }
