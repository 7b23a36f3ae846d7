"""The choice of the penalty and of the encoding's detail."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs, make_friedman1

import sklearn_swarm as swarm
from sklearn_swarm.encoding import Encoder, Table, number_schema
from sklearn_swarm.network import SquaredError
from sklearn_swarm.training import (
    ConjugateGradient,
    Design,
    Limits,
    Problem,
    State,
    train,
)
from tests.helpers import NETWORKS, data_for, quick


@pytest.mark.parametrize("cls", [swarm.HACORMLPRegressor, swarm.SCGMLPRegressor])
def test_noise_gets_a_stronger_penalty_and_steps_get_detail(cls):
    rng = np.random.default_rng(1)
    X, noise = rng.normal(size=(800, 6)), rng.normal(size=800)
    smooth, weak, stepped = (
        cls(random_state=0).fit(X, y)
        for y in (
            X[:, 0] * X[:, 1] + noise / 3,
            X[:, 0] / 2 + noise,
            np.floor(2 * X[:, 0]) % 2 + noise / 10,
        )
    )
    assert weak.alpha_ > smooth.alpha_
    assert (smooth.detail_, stepped.detail_) == (False, True)


@pytest.mark.parametrize("cls", NETWORKS)
def test_a_fixed_penalty_holds_out_nothing(cls, monkeypatch):
    monkeypatch.delattr(Table, "split")
    assert quick(cls, alpha=7).fit(*data_for(cls)).alpha_ == 7


def test_the_final_network_trains_on_the_held_out_rows_too():
    X, y = make_friedman1(300, 5, noise=1, random_state=0)
    model = swarm.SCGMLPRegressor(input_alpha=0, adaptive_alpha=False, random_state=0)
    model.set_params(scaling=None, scale_target=False).fit(X, y)
    ridge = model.alpha_ * sum((coef**2).sum() for coef in model.coefs_) / 300
    loss = (np.mean((model.predict(X) - y) ** 2) + ridge) / 2
    assert model.best_loss_ == pytest.approx(loss, 1e-3)


def test_copies_stay_on_one_side_and_each_turn_holds_out_other_rows():
    groups = np.arange(100) // 2
    table = Table.of(groups[:, None], groups % 3, None)._replace(groups=groups)
    held = [groups[table.shuffled(0).split(0.2, turn=n)[1].index] for n in range(3)]
    assert [len(rows) for rows in held] == [20] * 3
    assert_array_equal(np.unique(held, return_counts=True)[1], [2] * 30)


def test_a_state_goes_on_after_pickling_as_it_would_have():
    X, y = make_friedman1(200, 5, random_state=0)
    table = Table.of(X, y[:, None], None)
    encoder = Encoder.learn(number_schema(5), table, True)
    problem = Problem.pose(Design(SquaredError(), 1, [8]), encoder, table)
    objective, state = (
        problem.objective(problem.chunks(table)),
        State(np.random.default_rng(0)),
    )
    assert train(state, ConjugateGradient(), objective, Limits(5)) == "max_iter"
    before, copy = state.loss, pickle.loads(pickle.dumps(state))
    for each in state, copy:
        train(each, ConjugateGradient(), objective, Limits(5))
    assert state.loss < before
    assert len(state.losses) == 10
    assert_array_equal(copy.weights, state.weights)


def test_a_discriminant_start_lets_blind_ants_learn_many_classes():
    X, y = make_blobs(1200, 10, centers=60, cluster_std=2, random_state=0)
    fits = (
        quick(swarm.ACORMLPClassifier, alpha=1, init=init, max_iter=3).fit(
            X[:900], y[:900]
        )
        for init in ("discriminant", "cloud")
    )
    started, blind = (model.score(X[900:], y[900:]) for model in fits)
    assert started > 0.85 > 0.3 > blind


def test_a_fit_with_no_time_is_no_worse_than_a_constant():
    X, y = make_friedman1(2000, random_state=0)
    model = swarm.ACORMLPRegressor(max_time=1e-9, n_iter_no_change=None, random_state=0)
    assert model.fit(X, y).score(X, y) > -0.1
