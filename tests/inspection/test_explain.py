import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, csr_matrix, random_array
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import sklearn_swarm as swarm
from sklearn_swarm import explain
from tests.helpers import ESTIMATORS, data_for, outputs, quick
from tests.raw_tables import FORMS, raw_table

HACOR, MEAN = swarm.HACORMLPRegressor, swarm.ClassicEnsembleRegressor


class Formula(BaseEstimator):
    def __init__(self, function):
        self.function = function

    def predict(self, X):
        return self.function(X)


def exact(model, X, background):
    """Shapley's formula, over every set of columns and every background row."""
    n = X.shape[1]
    sets = (np.arange(2**n)[:, None] >> np.arange(n)) & 1 > 0
    shares = np.array([1 / n / math.comb(n - 1, size) for size in range(n)] + [0])
    weights = np.where(sets.T, shares[sets.sum(1) - 1], -shares[sets.sum(1)])
    values = []
    for row in np.asarray(X):
        mixed = np.where(sets[:, None], row, np.asarray(background)).reshape(-1, n)
        if hasattr(X, "columns"):
            mixed = pd.DataFrame(mixed, columns=X.columns)
        worth = outputs(model, mixed)
        values.append(weights @ worth.reshape(2**n, -1, *worth.shape[1:]).mean(axis=1))
    return np.array(values)


def assert_exact(model, X, background, tolerance=0.15):
    found, expected = explain(model, X, background), exact(model, X, background)
    assert_allclose(found.values, expected, atol=tolerance * abs(expected).max())
    assert np.corrcoef(found.values.ravel(), expected.ravel())[0, 1] > 0.99
    assert_allclose(
        found.values.sum(1) + found.base_values, outputs(model, X), 1e-9, 1e-12
    )
    assert_allclose(found.base_values[0], outputs(model, background).mean(axis=0))


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_every_estimator_is_given_its_shapley_values(cls):
    X, y = data_for(cls)
    assert_exact(quick(cls).fit(X, y), X[:5], X[5:25])


@pytest.mark.parametrize(
    "model",
    [
        quick(HACOR, linear_share=0.5),
        quick(HACOR, linear_share=0.0),
        quick(HACOR, linear_share=None, hidden_layer_sizes=()),
        quick(HACOR, linear_share=0.5, loss="poisson"),
        quick(HACOR, loss="quantile", quantile=[0.6, 0.4, 0.5]),
        quick(MEAN, loss="quantile", quantile=[0.6, 0.4, 0.5]),
        quick(MEAN, estimators="mixed", n_estimators=4),
        quick(MEAN, estimators=[("a", DecisionTreeRegressor()), ("b", quick(HACOR))]),
        make_pipeline(swarm.TableEncoder(), quick(HACOR)),
    ],
)
def test_two_columns_are_exact_through_links_and_past_the_training_range(model):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model.fit(X, np.exp(X[:, 0] - X[:, 1] / 2) + abs(X[:, 0] * X[:, 1]))
    rows = np.r_[X[:3], [[5, -4], [9, -9], [1e6, 0]]]
    assert_exact(model, rows, X[3:20], 1e-9)


def test_a_steep_trend_is_followed_only_as_far_as_in_predict():
    X = np.random.default_rng(0).uniform(size=(200, 2))
    model = quick(HACOR, loss="poisson", linear_share=0.9).fit(X, np.exp(X @ [5, 1]))
    assert_exact(model, np.array([[2.2, 0.9], [-1.2, 0.1]]), X[:9], 1e-9)


def test_a_large_background_is_summarised_fairly():
    X = np.random.default_rng(0).normal(size=(1500, 8)) + 0.3
    model = Formula(lambda X: X[:, 0] * X[:, 1] + X[:, 2:5].prod(1) + X[:, 5] ** 2)
    found, expected = explain(model, X[:8], X), exact(model, X[:8], X)
    assert np.corrcoef(found.values.ravel(), expected.ravel())[0, 1] > 0.98
    assert abs(found.values[:, 6:]).max() < 1e-12
    assert_allclose(found.values.sum(1) + model.predict(X).mean(), model.predict(X[:8]))


def test_a_sum_of_curves_is_exact_with_fewer_walks_than_background_rows():
    X = np.random.default_rng(0).normal(size=(150, 30))
    found = explain(Formula(lambda X: np.exp(X).sum(axis=1)), X[:4], X)
    assert_allclose(found.values, np.exp(X[:4]) - np.exp(X).mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("cls", [swarm.HACORMLPClassifier, MEAN])
def test_a_rows_values_do_not_depend_on_its_batch(cls):
    X, y = data_for(cls)
    model = quick(cls).fit(X, y)
    whole = explain(model, X[:70], X)
    assert_array_equal(whole.values, explain(model, X[:70], X).values)
    assert_allclose(
        whole.values[[65, 3]], explain(model, X[[65, 3]], X).values, atol=1e-12
    )
    assert whole.output_names == ([0, 1, 2] if is_classifier(model) else None)


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_gives_the_same_values_by_either_route(form):
    table, y = raw_table()
    X = FORMS[form](table)
    model = quick(HACOR).fit(X, y)
    direct, mixed = (explain(m, X[:2], X[2:12]) for m in (model, make_pipeline(model)))
    assert_allclose(direct.values, mixed.values, atol=1e-6)
    assert direct.feature_names[0] in (table.columns[0], "x0")
    assert direct.data.shape == direct.values.shape == (2, table.shape[1])


def test_new_prose_is_explained_by_its_words():
    rng = np.random.default_rng(0)
    words = rng.choice(
        ["good", "poor", "plain", "room", "view", "bed", "desk"], (400, 6)
    )
    X = pd.DataFrame({"review": [*map(" ".join, words)], "price": rng.normal(size=400)})
    X["town"] = rng.choice(["Ely", "Rye"], 400)
    model = quick(HACOR).fit(X, 3.0 * (words == "good").any(axis=1) + X.price)
    new = X[:2].assign(review=["a good stay", "a poor stay"])
    assert_exact(model, new, X[:20])
    assert np.diff(explain(model, new, X).values[:, 0]) < -1


@pytest.mark.parametrize("kind", [csr_array, csr_matrix])
@pytest.mark.parametrize("members", [None, [("ridge", Ridge())]])
def test_sparse_rows_give_the_values_of_a_linear_model(members, kind):
    X = kind(random_array((1100, 1000), density=0.01, random_state=0))
    y = X @ np.random.default_rng(0).normal(size=1000)
    model = quick(MEAN, estimators=members)
    model = (
        model if members else quick(HACOR, hidden_layer_sizes=(), linear_share=None)
    ).fit(X, y)
    slopes = model.predict(kind(np.eye(1000))) - model.predict(kind((1, 1000)))
    background = X[3:43].toarray()
    expected = slopes * (X[:3].toarray() - background.mean(axis=0))
    for given in X[3:43], background:
        assert_allclose(explain(model, X[:3], given).values, expected, atol=1e-9)


def test_own_members_get_frames_with_their_names_and_types():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=[*"abc"])
    X.index = X.index[::-1] // 2
    member = make_pipeline(
        make_column_transformer(("passthrough", ["b", "a"])), Ridge()
    )
    model = quick(MEAN, estimators=[("ridge", member)]).fit(X, X.a - X.b)
    assert_exact(model, X[:3], X[3:9], 1e-9)
    assert not explain(model, X[:3], X).values[:, 2].round(12).any()
    other = pl.DataFrame(X.to_dict("list"))
    with pytest.raises(ValueError, match="same kind of data frame"):
        explain(model, X[:3], other)


def test_bad_input_is_refused_with_its_cause():
    X, y = data_for(HACOR)
    model = quick(HACOR).fit(X, y)
    with pytest.raises(NotFittedError):
        explain(HACOR(), X, X)
    with pytest.raises(TypeError, match="fitted predictor"):
        explain(X, X, X)
    with pytest.raises(ValueError, match="Reshape your data"):
        explain(model, X[0], X)
    for background in X[:0], X[:, :2], None, 100:
        with pytest.raises(ValueError, match="background must be"):
            explain(model, X, background)
