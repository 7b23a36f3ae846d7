"""Stopping, validation, warm starts and large inputs, in every network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import make_classification, make_friedman1, make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_squared_error, recall_score

import sklearn_swarm as swarm
from sklearn_swarm.training import Splitter
from tests.helpers import AFFINE, ANTS, CLASSIFIERS, NETWORKS, data_for, outputs, quick

every = pytest.mark.parametrize("cls", NETWORKS)
classifiers = pytest.mark.parametrize("cls", [c for c in NETWORKS if c in CLASSIFIERS])
regressors = pytest.mark.parametrize(
    "cls", [c for c in NETWORKS if c not in CLASSIFIERS]
)


def plain_loss(model, X, y, y_train):
    if type(model) in CLASSIFIERS:
        return log_loss(y, model.predict_proba(X))
    return mean_squared_error(y, model.predict(X)) / y_train.var() / 2


@every
def test_the_coefficients_act_on_raw_inputs(cls):
    X, y = data_for(cls)
    model = quick(cls, hidden_layer_sizes=(6,), scaling="standard").fit(X, y)
    (W1, W2), (b1, b2) = model.coefs_, model.intercepts_
    sums = np.maximum(X @ W1 + b1, 0) @ W2 + b2
    expected = softmax(sums, axis=1) if cls in CLASSIFIERS else sums[:, 0]
    assert_allclose(outputs(model, X), expected)
    assert_allclose(outputs(model, np.tile(X, (9, 1)))[-150:], expected)


@every
def test_the_curves_hold_the_losses_that_scikit_learn_computes(cls):
    X, y = data_for(cls)
    model = quick(cls, alpha=0).fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    assert len(model.loss_curve_) == len(model.validation_loss_curve_) == model.n_iter_
    assert (np.diff(model.loss_curve_) <= 0).all()
    trained = plain_loss(model, X[:100], y[:100], y[:100])
    assert model.best_loss_ == pytest.approx(trained, 1e-3, 1e-6)
    held_out = plain_loss(model, X[100:], y[100:], y[:100])
    assert model.validation_loss_curve_[-1] == pytest.approx(held_out, 1e-3)
    alone = quick(cls, alpha=0).fit(X[:100], y[:100])
    assert_array_equal(outputs(alone, X), outputs(model, X))


@every
def test_early_stopping_keeps_the_weights_that_validated_best(cls):
    X, y = data_for(cls)
    y = np.where(np.arange(150) % 3, y, y[::-1])
    model = quick(cls, alpha=0, early_stopping=True, max_iter=150)
    model.fit(X[:40], y[:40], X_val=X[40:], y_val=y[40:])
    curve = model.validation_loss_curve_
    assert min(curve) < curve[-1]
    assert plain_loss(model, X[40:], y[40:], y[:40]) == pytest.approx(min(curve), 1e-3)


@every
def test_only_unfinished_training_warns(cls):
    X, y = data_for(cls)
    assert cls(random_state=0).fit(X, y).score(X, y) > 0.85
    for name, value in ("max_iter", 2), ("max_time", 1e-9):
        with pytest.warns(ConvergenceWarning, match=name) as caught:
            cls(**{name: value}).fit(X, y)
        assert caught[0].filename == __file__


@every
@pytest.mark.parametrize("early_stopping", [False, True])
def test_each_warm_start_goes_on_with_its_own_budget(cls, early_stopping):
    X, y = data_for(cls)
    model = quick(cls, warm_start=True, max_iter=8, early_stopping=early_stopping)
    if early_stopping:  # tuned weights may be the best validated already
        model.set_params(alpha=3)
    losses = [model.fit(X, y).best_loss_ for _ in range(3)]
    assert model.n_iter_ == len(model.loss_curve_) == 24
    assert losses[0] >= losses[1] >= losses[2]
    assert model.loss_curve_[23] < model.loss_curve_[7]
    assert model.set_params(max_time=1e-9).fit(X, y).n_iter_ == 25
    assert model.set_params(max_time=60).fit(X, y).n_iter_ == 33
    if not early_stopping:
        assert (np.diff(model.loss_curve_) <= 0).all()


@pytest.mark.parametrize("cls", ANTS)
def test_single_generations_add_up_like_one_long_fit(cls):
    X, y = data_for(cls)
    ratios = []
    for seed in range(3):
        model = quick(cls, warm_start=True, max_iter=1, alpha=3, random_state=seed)
        for _ in range(60):
            model.fit(X, y)
        whole = quick(cls, max_iter=60, alpha=3, random_state=seed).fit(X, y)
        ratios.append(model.best_loss_ / whole.best_loss_)
    assert np.mean(ratios) < 1.3


@every
def test_a_warm_start_refuses_other_columns_classes_or_layers(cls):
    X, y = data_for(cls)
    model = quick(cls, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="features"):
        model.fit(X[:, :2], y)
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X, y + 1 if cls in CLASSIFIERS else np.c_[y, y])
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(hidden_layer_sizes=(3,)).fit(X, y)


@classifiers
def test_class_weights_are_row_weights_and_raise_recall(cls):
    X, y = make_classification(400, 5, weights=[0.9], class_sep=0.5, random_state=0)
    by_class = quick(cls, class_weight={1: 8}).fit(X, y)
    by_row = quick(cls).fit(X, y, 1 + 7 * y)
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))
    plain, balanced = (quick(cls, class_weight=w).fit(X, y) for w in (None, "balanced"))
    assert (
        recall_score(y, balanced.predict(X)) > recall_score(y, plain.predict(X)) + 0.1
    )


@regressors
def test_several_outputs_on_different_scales_are_all_learnt(cls):
    X, _ = data_for(cls)
    Y = np.c_[X[:, 0] * 1e6, (X[:, 1] - X[:, 2]) * 1e-3]
    assert cls(random_state=0).fit(X, Y).score(X, Y) > 0.97


@regressors
@pytest.mark.parametrize(
    ("loss", "share"), [("quantile", 0.9), ("absolute_error", 0.5)]
)
def test_quantile_losses_leave_their_share_of_rows_below(cls, loss, share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = X[:, 0] + rng.exponential(size=1000)
    model = cls(loss=loss, quantile=0.9, random_state=0).fit(X, y)
    assert (y < model.predict(X)).mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("cls", [swarm.HACORMLPRegressor, swarm.SCGMLPRegressor])
def test_the_group_lasso_silences_useless_columns(cls):
    X, y = make_friedman1(400, 10, noise=1, random_state=0)
    model = cls(input_alpha=40, random_state=0, **AFFINE).fit(X, y)
    norms = np.linalg.norm(model.coefs_[0], axis=1)
    assert norms[5:].max() < norms[:5].min() / 3


def test_large_sparse_input_trains_as_its_dense_copy_does():
    X = sparse.random_array((3000, 400), density=0.03, random_state=0, format="csr")
    y = X @ np.arange(400)
    fits = [
        quick(swarm.SCGMLPRegressor, max_iter=3, whiten=False, **AFFINE).fit(M, y)
        for M in (X, X.toarray())
    ]
    assert_allclose(fits[0].loss_curve_, fits[1].loss_curve_, 1e-2)
    assert_allclose(fits[0].predict(X), fits[0].predict(X.toarray()))


def test_zeros_are_read_in_a_sparse_column_that_had_none_in_training():
    X = sparse.random_array((3000, 400), density=0.03, random_state=0).toarray()
    X[:2900, 0] = np.linspace(5, 6, 2900)
    X, y = sparse.csr_array(X), X[:, 0]
    model = quick(swarm.SCGMLPRegressor, max_iter=9)
    model.fit(X[:2900], y[:2900], X_val=X[2900:], y_val=y[2900:])
    expected = plain_loss(model, X[2900:], y[2900:], y[:2900])
    assert model.validation_loss_curve_[-1] == pytest.approx(expected, 1e-3)


@regressors
@pytest.mark.parametrize("loss", ["huber", "absolute_error", "quantile"])
@pytest.mark.parametrize("outlier", [1e4, -1e30])
def test_robust_losses_shrug_off_a_wild_target(cls, loss, outlier):
    X, y = make_friedman1(400, 5, random_state=0)
    model = cls(loss=loss, random_state=0).fit(X, np.r_[outlier, y[1:]])
    assert model.score(X, y) > 0.85


def test_robust_losses_learn_rare_events_beside_a_tight_cluster():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = 100 * np.maximum(X[:, 0] - 1, 0) + 1e-6 * X[:, 1]
    model = swarm.SCGMLPRegressor(loss="huber", random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("cls", [swarm.HACORMLPRegressor, swarm.SCGMLPRegressor])
def test_the_random_start_leaves_little_noise_with_few_rows_per_column(cls):
    X, y = make_regression(1200, 50, n_informative=20, noise=30, random_state=0)
    assert cls(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


@every
@pytest.mark.parametrize("change", ["rows", "weights"])
def test_a_warm_start_holds_out_no_row_that_it_trained_on(cls, change, monkeypatch):
    splits, split = [], Splitter.hold_out
    monkeypatch.setattr(
        Splitter, "hold_out", lambda *args: splits.append(split(*args)) or splits[-1]
    )
    X, y = data_for(cls)
    model = quick(cls, warm_start=True, early_stopping=True, max_iter=2, alpha=3)
    if change == "rows":
        model.fit(X[:100], y[:100]).fit(X[:120], y[:120]).fit(X, y)
    else:
        model.fit(X, y).fit(X, y, np.arange(150) > 0).fit(X, y, np.arange(150) > 1)
    trained = np.r_[splits[0][0], splits[1][0]]
    assert len(splits[2][1]) >= 13
    assert not np.isin(splits[2][1], trained).any()


@every
def test_a_warm_start_reports_the_kept_weights_under_its_new_penalty(cls):
    X, y = data_for(cls)
    model = quick(cls, warm_start=True, early_stopping=True)
    if hasattr(cls, "batch_size"):  # on batches the penalty is no part of the loss
        model.set_params(batch_size=None)
    before = model.fit(X, y).best_loss_
    assert model.set_params(alpha=500).fit(X, y).best_loss_ > 2 * before
