"""Defaults on data that is noisy, skewed, spoilt or repeated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score

import sklearn_swarm as swarm

STEERED = [swarm.HACORMLPRegressor, swarm.SCGMLPRegressor]
STEERED_CLASSIFIERS = [swarm.HACORMLPClassifier, swarm.SCGMLPClassifier]
steered = pytest.mark.parametrize("cls", STEERED)
regressors = pytest.mark.parametrize("cls", [*STEERED, swarm.ACORMLPRegressor])
classifiers = pytest.mark.parametrize(
    "cls", [*STEERED_CLASSIFIERS, swarm.ACORMLPClassifier]
)
seeds = pytest.mark.parametrize("seed", range(2))
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def r2(cls, X, y, n_train, seed=0):
    model = cls(random_state=seed).fit(X[:n_train], y[:n_train])
    return model.score(X[n_train:], y[n_train:])


def weak_signal(seed, slope=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5500, 20))
    return X, slope * X[:, :5].sum(axis=1) + rng.normal(size=5500)


@regressors
@seeds
def test_a_weak_signal_is_learnt_and_noise_is_not(cls, seed):
    assert r2(cls, *weak_signal(seed), 500, seed) >= 0.2
    assert r2(cls, *weak_signal(seed, 0), 500, seed) >= -0.03


@classifiers
@seeds
def test_noisy_labels_get_the_log_loss_of_logistic_regression(cls, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8000, 30))
    y = rng.random(8000) < expit(0.5 * X[:, :5].sum(axis=1))
    ours, linear = (
        log_loss(y[2000:], model.fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for model in (cls(random_state=seed), LogisticRegression())
    )
    assert ours < 1.03 * linear


@regressors
@seeds
@pytest.mark.parametrize("cells", [np.s_[7, 3], np.s_[7]])
def test_a_sentinel_does_no_harm_in_fit_or_predict(cls, cells, seed):
    X, y = make_friedman1(2600, noise=1, random_state=seed)
    spoilt = X.copy()
    spoilt[cells] = -9999
    model = cls(random_state=seed).fit(X[:600], y[:600])
    assert r2(cls, spoilt, y, 600, seed) > model.score(X[600:], y[600:]) - 0.03
    assert abs(model.predict(spoilt[7:8]) - y.mean()) < np.ptp(y)


@regressors
def test_a_column_that_varies_only_by_rounding_is_ignored(cls):
    X, y = make_friedman1(300, 5, random_state=0)
    rounded = np.where(X[:, 0] > 0.5, 0.1, np.float64(np.float32(0.1)))
    model = cls(random_state=0).fit(np.c_[X, rounded], y)
    later = np.c_[X, np.full(300, 0.2)]
    assert_allclose(model.predict(later), model.predict(np.c_[X, rounded]))


@regressors
@seeds
def test_a_straight_line_is_followed_a_little_past_the_data(cls, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((400, 1))
    model = cls(random_state=seed).fit(x, 10 * x[:, 0] + rng.normal(0, 0.1, 400))
    assert_allclose(model.predict([[-0.2], [1.2]]), [-2, 12], atol=1.2)  # flat is 2 off


@regressors
@seeds
@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_a_skewed_column_is_straightened(cls, draw, seed):
    rng = np.random.default_rng(seed)
    a, b = (
        rng.normal(size=(2, 2400))
        if draw == "normal"
        else rng.uniform(-2, 2, (2, 2400))
    )
    assert r2(cls, np.c_[a, np.exp(3 * b)], a + np.sin(2 * b), 400, seed) >= 0.95


@steered
@seeds
def test_fine_detail_and_integer_codes_are_learnt(cls, seed):
    rng = np.random.default_rng(seed)
    x, codes = rng.random((4000, 1)), rng.integers(50, size=(4000, 1))
    assert r2(cls, x, np.sin(10 * np.pi * x[:, 0]), 3000, seed) >= 0.95
    y = rng.normal(size=50)[codes[:, 0]] + rng.normal(0, 0.1, 4000)
    assert r2(cls, codes, y, 3000, seed) >= 0.95


@classifiers
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_copies", [1, 100])
def test_xor_is_solved(cls, n_copies, seed):
    X, y = XOR.repeat(n_copies, axis=0), np.array([0, 1, 1, 0]).repeat(n_copies)
    proba = cls(random_state=seed).fit(X, y).predict_proba(XOR)[:, 1]
    assert_allclose(proba, [0, 1, 1, 0], atol=0.3)


@pytest.mark.parametrize("cls", STEERED_CLASSIFIERS)
@seeds
def test_balanced_weights_find_a_very_rare_class(cls, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(220_000, 10))
    y = rng.random(len(X)) < expit(X[:, :3].sum(axis=1) - 8.6)
    model = cls(class_weight="balanced", random_state=seed).fit(X[:20_000], y[:20_000])
    assert recall_score(y[20_000:], model.predict(X[20_000:])) >= 0.55


@regressors
@seeds
@pytest.mark.parametrize("n_copied", [500, 150])
def test_copies_of_rows_do_not_fool_the_choice_of_penalty(cls, n_copied, seed):
    X, y = weak_signal(seed)
    rows = np.r_[:n_copied, :5500]
    assert (
        r2(cls, X[rows], y[rows], 500 + n_copied, seed)
        > r2(cls, X, y, 500, seed) - 0.05
    )


@regressors
def test_many_levels_that_mean_nothing_add_no_error(cls):
    X, y = weak_signal(0)
    levels = np.random.default_rng(0).integers(400, size=(len(y), 3)).astype(str)
    frame = pd.DataFrame(X).join(pd.DataFrame(levels, columns=[20, 21, 22]))
    assert r2(cls, frame, y, 1500) > r2(cls, X, y, 1500) - 0.03


@regressors
@pytest.mark.parametrize("scaling", ["auto", "standard"])
def test_a_warm_start_keeps_the_weights_of_a_column_that_is_now_constant(cls, scaling):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    X[500:1000, 0] = 0.3
    y = 3 * X[:, 0] + X[:, 1] + rng.normal(0, 0.3, 1500)
    model = cls(scaling=scaling, warm_start=True, random_state=0).fit(X[:500], y[:500])
    before = model.score(X[1000:], y[1000:])
    assert model.fit(X[500:1000], y[500:1000]).score(X[1000:], y[1000:]) > before - 0.05


@regressors
def test_a_warm_start_on_shifted_inputs_names_them(cls):
    X, y = weak_signal(0)
    frame = pd.DataFrame(X[:200, :3], columns=["a", "b", "c"])
    model = cls(warm_start=True, random_state=0).fit(frame, y[:200])
    with pytest.warns(UserWarning, match=r"\['b'\] lie far") as caught:
        model.fit(frame.assign(b=frame.b + 100), y[:200])
    assert caught[0].filename == __file__
