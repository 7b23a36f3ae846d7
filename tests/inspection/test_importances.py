import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random_array
from sklearn.base import is_classifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import sklearn_swarm as swarm
from tests.helpers import ENSEMBLES, ESTIMATORS, NETWORKS, outputs, quick

HACOR, MEAN = swarm.HACORMLPRegressor, swarm.ClassicEnsembleRegressor
ROOT = Path(__file__).parents[2]


def table(n_rows=600, seed=0):
    """`a` counts twice as much as `kind`, whatever its units, and the others not."""
    rng = np.random.default_rng(seed)
    a, noise = rng.normal(size=(2, n_rows))
    X = pd.DataFrame({"a": 1000 * a, "noise": noise / 1000, "same": 1.0})
    X["kind"] = rng.choice(["x", "y"], n_rows)
    return X, 2 * a + 2 * (X.kind == "x") + rng.normal(0, 0.3, n_rows)


def by_shuffling(model, X):
    """The shares that come from shuffling each column in turn."""
    usual, rng, sizes = outputs(model, X), np.random.default_rng(0), []
    for name in X:
        moved = outputs(model, X.assign(**{name: rng.permutation(X[name])}))
        sizes.append(np.std(moved - usual))
    return sizes / np.sum(sizes)


@pytest.mark.parametrize(
    "model",
    [
        *(cls(random_state=0) for cls in NETWORKS),
        *(quick(cls) for cls in ENSEMBLES),
        quick(HACOR, linear_share=0.99),
        quick(MEAN, estimators="mixed", n_estimators=1),
        quick(ENSEMBLES[0], estimators="mixed"),
    ],
)
def test_shares_follow_the_columns_effects(model):
    X, y = table()
    shares = model.fit(X, y > 1 if is_classifier(model) else y).feature_importances_
    assert_allclose(shares, by_shuffling(model, X), atol=0.08)
    assert shares.sum() == pytest.approx(1)
    assert 0 <= shares[2] < 1e-9


@pytest.mark.parametrize(
    ("activation", "n_idle"), [("relu", 0), ("relu", 25), ("tanh", 25)]
)
def test_shares_match_shuffling_for_columns_that_only_interact(activation, n_idle):
    X = pd.DataFrame(
        np.random.default_rng(0).uniform(-2, 2, (2500, 4)), columns=[*"abcd"]
    )
    X = X.assign(**{f"idle {n}": 0.0 for n in range(n_idle)})  # too many to shuffle
    model = HACOR(activation=activation, alpha=0.1, linear_share=0.3, random_state=0)
    model.fit(X, X.a * X.b + X.c / 2)
    assert_allclose(model.feature_importances_, by_shuffling(model, X), atol=0.12)
    assert model.feature_importances_[:2].min() > 0.25


@pytest.mark.parametrize("n_columns", [3, 12])
def test_each_target_counts_whatever_its_units(n_columns):
    X = np.random.default_rng(0).normal(size=(300, n_columns))
    model = quick(HACOR).fit(X, X[:, :2] * [1e-120, 1e120])
    assert_allclose(model.feature_importances_[:3], [0.5, 0.5, 0], atol=0.08)


@pytest.mark.parametrize("n_rows", [100, 400])
def test_a_column_that_acts_through_the_straight_path_has_its_share(n_rows):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 2)), columns=[*"ab"])
    X["id"] = [f"customer {n}" for n in range(n_rows)]
    model = quick(HACOR, linear_share=0.99, alpha=1e6).fit(X, 3 * X.a + X.b)
    assert_allclose(model.feature_importances_, [0.75, 0.25, 0], atol=0.05)
    assert not swarm.explain(model, X[:3], X).values[:, 2].round(9).any()


def test_scikit_learns_selectors_find_the_useful_columns():
    X = np.random.default_rng(0).normal(size=(300, 8))
    y, rfe = X[:, 2] - X[:, 5], RFE(quick(MEAN), n_features_to_select=2, step=3)
    for selector in SelectFromModel(quick(HACOR)), rfe:
        assert selector.fit(X, y).get_support(indices=True).tolist() == [2, 5]


@pytest.mark.parametrize("model", [quick(HACOR), quick(MEAN, estimators="mixed")])
def test_rare_columns_of_a_sparse_matrix_are_found(model):
    X = random_array((3000, 400), density=0.01, format="csr", random_state=0)
    shares = model.fit(X, X[:, :5].sum(axis=1)).feature_importances_
    assert sorted(shares.argsort()[-5:]) == [0, 1, 2, 3, 4]


def test_shares_follow_further_training():
    warm = quick(HACOR, warm_start=True, alpha=0.1, linear_share=None)
    stream = HACOR(random_state=0)
    for seed, name in enumerate(["a", "noise"]):
        X = table(2400, seed)[0]
        y = X[name] / X[name].std()
        for start in range(0, 2400, 100):
            stream.partial_fit(X[start : start + 100], y[start : start + 100])
        for model in warm.fit(X, y), stream:
            shares = model.feature_importances_
            assert_allclose(shares, by_shuffling(model, X), atol=0.15)
            assert shares[seed] > 0.2


def test_a_model_without_measured_shares_goes_by_its_weights():
    X, y = table()
    X["kind"] += np.tile([*"abcd"], 150)
    for scaling in "auto", "standard":
        model = quick(HACOR, scaling=scaling, linear_share=None).fit(X, y)
        del model._importances_
        assert_allclose(model.feature_importances_, by_shuffling(model, X), atol=0.15)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_older_releases_models_have_shares():
    for path in ROOT.glob("tests/ecosystem/saved_models/*/*.pickle"):
        model = pickle.loads(path.read_bytes())["model"]
        if hasattr(model, "coefs_") or getattr(model, "_schema_", None):
            shares = model.feature_importances_
            assert shares.shape == (model.n_features_in_,)
            assert shares.sum() == pytest.approx(1)
            assert np.ptp(shares) > 0


def test_unfitted_models_and_own_pools_have_none():
    own = quick(MEAN, estimators=[("ridge", Ridge())]).fit(np.eye(9), np.arange(9))
    for model in own, *(cls() for cls in ESTIMATORS):
        assert not hasattr(model, "feature_importances_")


@pytest.mark.parametrize("cls", [HACOR, swarm.HACORMLPClassifier, *ENSEMBLES])
def test_a_batch_that_has_lost_a_useful_column_is_warned_of_once(cls):
    X, y = table()
    model = make_pipeline(cls(random_state=0)).fit(
        X, y > 1 if is_classifier(cls()) else y
    )
    for name, value in ("a", np.nan), ("kind", "z"):
        with pytest.warns(UserWarning, match=rf"columns \['{name}'\] are") as caught:
            model.predict(X.assign(**{name: value}))
        assert [warning.filename for warning in caught] == [__file__]
    model.predict(X.assign(same=np.nan))
    model.predict(X[:1].assign(a=np.nan))


def test_tools_that_set_a_column_on_purpose_get_no_warning():
    X, y = table()
    model = make_pipeline(quick(HACOR)).fit(X, y)
    X.loc[0, "kind"] = "z"
    partial_dependence(model, X, ["kind"], categorical_features=["kind"])
    swarm.explain(model, X[:1], X[:50].assign(kind="z"))


def test_the_manuals_partial_dependence_is_true_for_gaps_integers_and_text():
    page = (ROOT / "docs/understanding.md").read_text(encoding="utf-8")
    names = {"pd": pd, "partial_dependence": partial_dependence}
    exec(re.search(r"def dependence.*?\n\n\n", page, re.DOTALL)[0], names)
    X, y = table()
    X["count"] = np.arange(600) % 4
    y += X["count"]
    X.loc[::11, "kind"] = "z"
    X.loc[::9, "a"], X.loc[::7, "kind"] = np.nan, None
    X["few"] = X["count"].astype("Int64").mask(X.index % 5 == 0)
    model = quick(swarm.HACORMLPClassifier).fit(X, y > 2.5)
    for name in "a", "count", "kind", "few":
        curve, rows = names["dependence"](model, X, name), X.dropna(subset=name)
        for value, mean in curve.items():
            chances = model.predict_proba(rows.assign(**{name: value}))
            assert mean == pytest.approx(chances[:, 1].mean())
        assert np.ptp(curve) > 0.1 * (name != "few")
