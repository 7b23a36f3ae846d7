import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA

import sklearn_swarm as swarm
from tests.helpers import AFFINE, data_for, outputs, quick

plain = pytest.mark.parametrize(
    "cls", [swarm.ACORMLPClassifier, swarm.ACORMLPRegressor]
)


def wide(seed=0):
    return make_classification(600, 300, n_clusters_per_class=1, random_state=seed)


def test_the_directions_are_those_of_partial_least_squares_and_pca():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 30)) * np.r_[9, 7, 5, np.linspace(1, 0.2, 27)] + 3
    y = X[:, 10:].sum(axis=1) + X[:, 0]
    model = quick(swarm.ACORMLPRegressor, n_components=6, scaling=None, alpha=4).fit(
        X, y
    )
    expected = np.c_[
        PLSRegression(3, scale=False).fit(X, y).x_weights_, PCA(3).fit(X).components_.T
    ]
    assert np.linalg.matrix_rank(model.coefs_[0]) <= 6
    assert subspace_angles(model.coefs_[0], expected[:, :3]).max() < 1e-2
    assert subspace_angles(model.coefs_[0], expected[:, 3:]).max() < 1e-2


def test_a_signal_in_a_few_of_many_alike_columns_is_kept():
    X, y = make_regression(2000, 200, n_informative=5, noise=10, random_state=0)
    model = swarm.ACORMLPRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9


def test_a_product_of_two_of_many_alike_columns_is_kept():
    X = np.random.default_rng(0).normal(size=(6000, 101))
    y = X[:, 0] * X[:, 1] > 0
    model = swarm.ACORMLPClassifier(random_state=0).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.78


def test_outliers_do_not_choose_the_directions_of_a_robust_loss():
    X, y = make_regression(2000, 150, n_informative=5, noise=10, random_state=0)
    y[:20] += 1e6
    model = swarm.ACORMLPRegressor(loss="absolute_error", random_state=0)
    assert model.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.7


@plain
@pytest.mark.parametrize(
    ("n_rows", "n_components", "rank"), [(600, "auto", 32), (600, None, 40), (6, 20, 5)]
)
def test_the_first_layer_has_the_rank_asked_for(cls, n_rows, n_components, rank):
    X, y = wide()
    model = quick(cls, hidden_layer_sizes=40, n_components=n_components, **AFFINE)
    coef = model.fit(X[:n_rows], y[:n_rows]).coefs_[0]
    assert np.linalg.matrix_rank(coef) == rank


@plain
def test_a_warm_start_on_other_rows_sets_out_from_the_same_network(cls):
    X, y = wide()
    model = quick(cls, warm_start=True).fit(X[:300], y[:300])
    before = outputs(model, X)
    model.set_params(max_iter=1, init_scale=1e-9, archive_size=3).fit(X[300:], y[300:])
    assert_allclose(outputs(model, X), before, atol=1e-3)


@plain
def test_warm_starts_on_the_same_rows_go_on_falling(cls):
    model = quick(cls, warm_start=True, max_iter=10)
    for _ in range(3):
        model.fit(*wide())
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert model.loss_curve_[-1] < model.loss_curve_[19] < model.loss_curve_[9]


@plain
def test_large_sparse_input_scores_as_its_dense_copy_does(cls):
    X, y = make_classification(3000, 400, shuffle=False, random_state=0)
    X[X < 1] = 0
    dense = cls(random_state=0, **AFFINE).fit(X, y).score(X, y)
    X = sparse.csr_array(X)
    assert cls(random_state=0, **AFFINE).fit(X, y).score(X, y) == pytest.approx(
        dense, abs=0.03
    )


def test_a_constant_target_needs_no_linear_direction():
    X, _ = data_for(swarm.ACORMLPRegressor)
    model = quick(swarm.ACORMLPRegressor, n_components=2).fit(X, np.full(len(X), 7.0))
    assert_allclose(model.predict(X), 7)
