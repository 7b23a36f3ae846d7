"""Each estimator, costly option and entry point on seven inputs, beside an MLP."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

import sklearn_swarm as swarm
from sklearn_swarm.onnx import to_feed, to_onnx

from ..datasets import prose
from ..measure import Options, Split, least_seconds, seconds, seeded
from ..rivals import scikit_learn as rivals


class Shape(NamedTuple):
    """An input's size, and how it is stored."""

    n_rows: int
    n_columns: int
    n_classes: int = 2
    form: str = "dense"


SHAPES = {
    "tiny": Shape(40, 3),
    "wide": Shape(200, 1000),
    "tall": Shape(10_000, 8),
    "sparse": Shape(1500, 2000, form="sparse"),
    "text-heavy": Shape(1500, 20, form="text"),
    "prose": Shape(1500, 4, form="prose"),
    "150 classes": Shape(3000, 12, 150),
}
_TRIAL = {"text-heavy": Shape(60, 3, form="text"), "prose": Shape(40, 2, form="prose")}
_CONSTRAINED = "HACORMLPRegressor(monotonic_cst=[1, 0, ...])"
_TIMED = ["fit", "predict", "partial_fit", "search"]


def _data(shape: Shape) -> tuple[Any, np.ndarray, np.ndarray]:
    """Twice the rows, near a curved space of few dimensions, with both targets."""
    rng, size = np.random.default_rng(1), (2 * shape.n_rows, shape.n_columns)
    hidden = rng.normal(size=(size[0], 3))
    X: Any = hidden @ rng.normal(size=(3, size[1])) + rng.normal(0, 0.3, size)
    if shape.form == "sparse":
        X = sparse.csr_array(X * (np.quantile(X, 0.99, axis=0) < X))
    elif shape.form == "text":  # from 3 to 500 levels a column
        levels = np.geomspace(3, 500, size[1]).astype(int)
        codes = X.argsort(axis=0).argsort(axis=0) * levels // size[0]
        X = pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("text_")
    elif shape.form == "prose":
        X = pd.DataFrame(X).add_prefix("x").assign(notes=prose(hidden[:, 0]))
    labels = 1 * (hidden[:, 0] > hidden[:, 1] ** 2 - 0.5)
    if shape.n_classes > 2:  # the nearest of the first rows, so every class is there
        gaps = hidden[:, None] - hidden[: shape.n_classes]
        labels = np.linalg.norm(gaps, axis=2).argmin(axis=1)
    return X, labels, hidden[:, 0] * hidden[:, 1] + hidden[:, 2]


def _models(classifies: bool, options: Options) -> list[Any]:
    """Ours. The first also goes through `partial_fit`, a grid search and `explain`."""
    if classifies:
        return [
            swarm.HACORMLPClassifier(),
            swarm.HACORMLPClassifier(early_stopping=True),
            swarm.HACORMLPClassifier(scoring="f1_macro", class_weight="balanced"),
            swarm.ACORMLPClassifier(),
            swarm.SCGMLPClassifier(),
            swarm.PSOSelectiveEnsembleClassifier(**options.pool),
        ]
    return [
        swarm.HACORMLPRegressor(),
        swarm.HACORMLPRegressor(loss="poisson"),
        swarm.HACORMLPRegressor(loss="quantile", quantile=[0.1, 0.5, 0.9]),
        swarm.ACORMLPRegressor(),
        swarm.SCGMLPRegressor(),
        swarm.PSOSelectiveEnsembleRegressor(**options.pool),
    ]


def _rival(classifies: bool, form: str) -> Pipeline:
    if form == "text":
        return rivals.raw_mlp(classifies)
    if form == "prose":
        return rivals.prose_mlp(classifies)
    make = rivals.mlp_classifier if classifies else rivals.mlp_regressor
    return make(centre=form == "dense")


def run(options: Options) -> Iterator[dict]:
    for label, shape in (_TRIAL if options.quick else SHAPES).items():
        if options.sets and label not in options.sets:
            continue
        X, labels, targets = _data(shape)
        n = shape.n_rows
        for classifies in [True, False][: 2 if shape.n_classes == 2 else 1]:
            y = labels if classifies else targets - targets.min()  # Poisson's domain
            split = Split(X[:n], y[:n], X[n:], y[n:])
            rival = "MLPClassifier" if classifies else "MLPRegressor"
            models = {rival: _rival(classifies, shape.form)}
            models |= {
                " ".join(repr(m).split()): m for m in _models(classifies, options)
            }
            if not classifies and shape.form in ("dense", "prose"):
                signs = [1] + [0] * (X.shape[1] - 1)
                models[_CONSTRAINED] = swarm.HACORMLPRegressor(monotonic_cst=signs)
            for number, (name, model) in enumerate(models.items()):
                if name == rival or options.wants(name):
                    model = seeded(model, 0)
                    row = {"shape": label, "rival": rival, "model": name}
                    row |= _measure(model, split, shape.form != "prose")
                    yield row | (_entry_points(model, split) if number < 2 else {})


def _measure(model: Any, split: Split, exports: bool) -> dict[str, float]:
    row = {"fit": seconds(model.fit, split.X, split.y)}
    row["predict"] = least_seconds(partial(model.predict, split.X_test), 3)
    # A quantile's score is not the MLP's, and the constraint need not be true.
    params = model.get_params()
    if params.get("loss") != "quantile" and not params.get("monotonic_cst"):
        row["score"] = model.score(split.X_test, split.y_test)
    if exports and not isinstance(model, Pipeline):
        row["onnx"] = _onnx_seconds(model, split.X_test)
    return row


def _onnx_seconds(model: Any, X: Any) -> float:
    """The time in which onnxruntime predicts the rows, on one thread."""
    X = _dense(X)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    graph = to_onnx(model, X[:1]).SerializeToString()
    session = onnxruntime.InferenceSession(graph, settings)
    return least_seconds(partial(session.run, None, to_feed(session, X)), 2)


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _entry_points(model: Any, split: Split) -> dict[str, float]:
    """The times of further calls, for a fitted model."""
    key = next(k for k in model.get_params() if k.split("__")[-1] == "alpha")
    search = GridSearchCV(
        model, {key: [0.1, 3]}, cv=2, refit=False, error_score="raise"
    )
    row = {"search": seconds(search.fit, split.X, split.y)}
    if is_classifier(model):
        row["partial_fit"] = seconds(_one_pass, clone(model), split.X, split.y)
    if not isinstance(model, Pipeline):
        X, background = _dense(split.X_test[:10]), _dense(split.X[:20])
        row["explain"] = seconds(swarm.explain, model, X, background) / 10
    return row


def _one_pass(model: Any, X: Any, y: np.ndarray) -> None:
    """`partial_fit` on batches of 200 rows. A pipeline's columns are encoded first."""
    if isinstance(model, Pipeline):
        model, X = model[-1], model[:-1].fit_transform(X)
    classes = np.unique(y)
    for batch in gen_batches(len(y), 200):
        model.partial_fit(X[batch], y[batch], classes=classes)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    peer = results[[*_TIMED, "score"]].where(results.model == results.rival)
    peer = peer.groupby([results["shape"], results.rival]).transform("first")
    ours = results.assign(
        **{column: peer[column] / results[column] for column in _TIMED}
    )
    ours["score"] = (results.score - peer.score).map(
        "{:+.3f}".format, na_action="ignore"
    )
    ours["onnx"] = results.predict / results.onnx
    ours["explain"] = 1000 * results.explain
    ours = ours[ours.model != ours.rival]

    def table(column: str) -> pd.DataFrame:
        rows = ours.dropna(subset=column)
        return rows.pivot_table(column, "model", "shape", "first", sort=False)

    entry_points = {name: table(name) for name in ("partial_fit", "search")}
    return {
        **{
            f"width-{name}": table(name)
            for name in ("fit", "predict", "onnx", "score", "explain")
        },
        "width-calls": pd.concat(entry_points, names=["call"]),
    }
