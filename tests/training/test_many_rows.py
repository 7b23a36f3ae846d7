"""h-ACO_R on batches of many rows."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import sklearn_swarm as swarm
from sklearn_swarm.network import Objective
from sklearn_swarm.training import _run
from tests.helpers import quick


def test_the_curve_holds_the_loss_on_every_row():
    X, y = make_classification(40_000, 8, n_informative=5, random_state=0)
    model = swarm.HACORMLPClassifier((16,), alpha=0, random_state=0).fit(X, y)
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert model.best_loss_ == pytest.approx(log_loss(y, model.predict_proba(X)), 1e-3)
    assert model.score(X, y) > 0.85


def test_the_defaults_come_close_to_the_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(35_000, 5))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(0, 0.3, len(X))
    model = swarm.HACORMLPRegressor(random_state=0).fit(X[5000:], y[5000:])
    assert np.mean((model.predict(X[:5000]) - y[:5000]) ** 2) < 1.15 * 0.3**2


def test_early_stopping_sees_the_generations_before_noise_is_learnt():
    X, y = make_classification(12_000, 60, flip_y=0.3, random_state=0)
    model = swarm.HACORMLPClassifier(early_stopping=True, random_state=0)
    assert model.fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.7


def test_a_fit_that_is_cut_short_keeps_most_of_its_progress(monkeypatch):
    stopping = _run.Stopping  # as if max_time ran out in generation 70
    monkeypatch.setattr(_run, "Stopping", lambda *_: stopping(70))
    X, y = make_friedman1(30_000, noise=1, random_state=0)
    model = quick(swarm.HACORMLPRegressor, max_iter=5000).fit(X, y)
    assert model.n_iter_ == 70
    assert model.score(X, y) > 0.7


def test_samples_may_hold_only_negligible_weights():
    X, y = make_classification(12_000, 4, random_state=0)
    weights = np.where(np.arange(len(y)) < 5, 1, 1e-60)
    model = quick(swarm.HACORMLPClassifier, alpha=0).fit(X, y, weights)
    assert model.score(X[:5], y[:5]) == 1


def test_a_step_reads_few_rows(monkeypatch):
    X, y = make_friedman1(30_000, noise=1, random_state=0)
    counts, gradients = [], Objective.gradients

    def counting(objective, weights, chunks):
        counts.append(sum(chunk.rows.n_rows for chunk in chunks))
        return gradients(objective, weights, chunks)

    monkeypatch.setattr(Objective, "gradients", counting)
    model = swarm.HACORMLPRegressor(alpha=1, detail=False, random_state=0).fit(X, y)
    assert max(counts) < len(X) / 20
    assert np.mean((model.predict(X) - y) ** 2) < 1.08  # the noise alone gives 1


def test_a_run_that_max_iter_cuts_short_warns():
    X, y = make_friedman1(9000, 5, random_state=0)
    model = swarm.HACORMLPRegressor(4, alpha=1, detail=False, max_iter=8)
    with pytest.warns(ConvergenceWarning, match="max_iter=8"):
        model.fit(X, y)
