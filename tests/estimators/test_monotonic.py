"""`monotonic_cst` holds for any input, and costs the other columns nothing."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge

import sklearn_swarm as swarm
from sklearn_swarm.onnx import to_feed, to_onnx
from tests.helpers import ANTS, ENSEMBLES, ESTIMATORS, NETWORKS, outputs, quick

SIGNS = {"up": 1, "down": -1}
FAR = 10.0 ** np.r_[0.7:3:0.3, 4, 6, 12, 30]
GRID = np.sort(np.r_[-FAR, -999, np.linspace(-4, 4, 41), FAR])
HACOR, POOL = swarm.HACORMLPRegressor, swarm.PSOSelectiveEnsembleRegressor


def hostile(n_rows=400, seed=0):
    """A table whose target often goes against both constraints."""
    rng = np.random.default_rng(seed)
    up, down, free = rng.normal(size=(3, n_rows))
    town = rng.integers(60, size=n_rows)
    y = up - 2 * np.sin(2 * up) - (down - 0.5) ** 2 + 2 * up * free
    y += rng.normal(size=60)[town] * down + rng.normal(0, 0.3, n_rows)
    X = pd.DataFrame({"up": up, "down": np.exp(down), "free": free})
    X["town"] = [f"t{n}" for n in town]
    for name in X.columns[:3]:
        X.loc[rng.random(n_rows) < 0.05, name] = np.nan
        coded = rng.random(n_rows) < 0.05
        X.loc[coded, name], y[coded] = -999, y[coded] + 4
    return X, y


def fitted(model, n_rows=400, seed=0):
    X, y = hostile(n_rows, seed)
    if is_classifier(model):
        y = y > np.median(y)
    elif model.loss in ("poisson", "gamma", "tweedie"):
        y = np.exp(y / 4)
    return model.set_params(monotonic_cst=SIGNS).fit(X, y)


def assert_monotonic(model, predict=None):
    rows = hostile(40, seed=9)[0]
    rows.loc[:9, list(rows.columns[:3])] *= 30
    rows.loc[::7, "town"] = "unseen"
    rows, moved = rows.loc[rows.index.repeat(len(GRID))], 0
    for name, sign in SIGNS.items():
        X = rows.assign(**{name: np.tile(GRID, 40)})
        curves = (predict(X) if predict else outputs(model, X)).reshape(
            40, len(GRID), -1
        )
        curves = curves[..., 1:] if is_classifier(model) else curves
        steps = sign * np.diff(curves, axis=1)
        assert (steps >= -1e-9 * (1 + abs(curves[:, 1:]))).all(), name
        moved += steps.max()
    assert moved > 1e-4  # a constant model would prove nothing


def test_the_table_breaks_an_unconstrained_model():
    with pytest.raises(AssertionError):
        assert_monotonic(quick(HACOR).fit(*hostile()))


@pytest.mark.parametrize("scaling", ["auto", "standard", "minmax", None])
@pytest.mark.parametrize("cls", NETWORKS)
def test_every_network_keeps_its_constraints(cls, scaling):
    assert_monotonic(fitted(quick(cls, scaling=scaling, alpha=0.1)))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"detail": True},
        {"linear_share": 0.5},
        {"hidden_layer_sizes": ()},
        {"hidden_layer_sizes": (7, 5, 4), "activation": "tanh", "weight_bound": 30.0},
        {"activation": "squareplus", "early_stopping": True},
        {"batch_size": None},
        {"loss": "quantile", "quantile": [0.9, 0.1, 0.5]},
        *({"loss": loss} for loss in ("absolute_error", "huber", "poisson", "gamma")),
        {"loss": "tweedie"},
    ],
    ids=str,
)
def test_every_setting_keeps_them(params):
    assert_monotonic(fitted(quick(HACOR, **params), 1200))


@pytest.mark.parametrize("hidden", ["auto", ()])
@pytest.mark.parametrize("cls", ANTS)
def test_a_scorer_cannot_break_them(cls, hidden):
    scoring = "roc_auc" if is_classifier(cls()) else "r2"
    model = quick(cls, scoring=scoring, hidden_layer_sizes=hidden, alpha=0.1)
    assert_monotonic(fitted(model))


@pytest.mark.parametrize("cls", NETWORKS)
def test_further_training_keeps_them(cls):
    model = fitted(fitted(quick(cls, warm_start=True)), seed=1)
    assert_monotonic(model)
    X, y = hostile(seed=2)
    for _ in range(3):
        model.partial_fit(X, y > 0 if is_classifier(model) else y)
    assert_monotonic(model)
    with pytest.raises(ValueError, match="cannot change monotonic_cst"):
        model.set_params(monotonic_cst={"up": -1}).fit(X, y > 0)


@pytest.mark.parametrize(
    ("cls", "params", "n_rows"),
    [
        *((cls, {"estimators": e}, 400) for cls in ENSEMBLES for e in (None, "mixed")),
        *(
            (ENSEMBLES[2], {"estimators": "mixed", "loss": loss}, 400)
            for loss in ("poisson", "quantile", "huber")
        ),
        (ENSEMBLES[2], {"estimators": "mixed", "cv": None}, 200),
        (POOL, {"loss": "quantile", "quantile": [0.2, 0.8]}, 400),
    ],
)
def test_built_in_pools_keep_them(cls, params, n_rows):
    assert_monotonic(fitted(quick(cls, n_estimators=4, **params), n_rows))


def test_each_of_several_outputs_keeps_them():
    X, y = hostile()
    for model in quick(HACOR), quick(ENSEMBLES[2], estimators="mixed"):
        assert_monotonic(
            model.set_params(monotonic_cst=SIGNS).fit(
                X, np.c_[y, y - 3 * X.free.isna()]
            )
        )


@pytest.mark.parametrize("cls", [HACOR, swarm.HACORMLPClassifier, POOL])
def test_an_onnx_graph_keeps_them(cls):
    model = fitted(quick(cls))
    graph = to_onnx(model, hostile()[0]).SerializeToString()
    session = onnxruntime.InferenceSession(graph)
    assert_monotonic(model, lambda X: session.run(None, to_feed(session, X))[-1])


@pytest.mark.parametrize("cls", [HACOR, swarm.SCGMLPRegressor])
def test_a_large_sparse_matrix_keeps_them(cls):
    rng = np.random.default_rng(0)
    X = random_array((600, 1800), density=0.005, random_state=rng).toarray()
    X[:, :2] = rng.normal(size=(600, 2))
    y = X[:, 0] - 2 * np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1]
    model = quick(cls, monotonic_cst=[1] + [0] * 1799).fit(csr_array(X), y)
    rows = X[:20].repeat(len(GRID), axis=0)
    rows[:, 0] = np.tile(GRID, 20)
    steps = np.diff(model.predict(csr_array(rows)).reshape(20, -1))
    assert steps.min() >= -1e-9
    assert steps.max() > 0.01


@pytest.mark.parametrize("bend", [np.exp, np.log, lambda x: np.tanh(4 * (x - 1.5))])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_column_may_bend_either_way_and_the_others_stay_free(bend, sign):
    X = np.random.default_rng(0).uniform(0.05, 3, (2500, 3))
    curve = sign * bend(X[:, 0])
    y = curve / curve.std() + np.cos(2 * X[:, 1]) * (X[:, 2] - 1.5)
    model = HACOR(monotonic_cst=[sign, 0, 0], random_state=0).fit(X[500:], y[500:])
    assert model.score(X[:500], y[:500]) > 0.98


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"town": 1}, "'town' is read as a category"),
        ({"day": -1}, "'day' is read as a date"),
        ({"upp": 1}, "'upp'"),
        ([1, 0], "2 entries, but X has 5"),
        ({"up": 2}, "monotonic_cst"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused_by_name(cls, given, cause):
    X, y = hostile(60)
    X["day"] = pd.date_range("2020-01-01", periods=60)
    with pytest.raises(ValueError, match=cause):
        quick(cls, monotonic_cst=given).fit(X, y > 0)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (swarm.HACORMLPClassifier(), "more than two classes"),
        (swarm.PSOSelectiveEnsembleClassifier(), "more than two classes"),
        (POOL([("ridge", Ridge())]), "your own members"),
        (swarm.ClassicEnsembleRegressor(method="lr"), "negative weights"),
    ],
)
def test_a_model_that_cannot_keep_one_is_refused(model, cause):
    X = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.raises(ValueError, match=cause):
        model.set_params(monotonic_cst=[1, 0]).fit(X, np.arange(60) % 3)
