from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import huber
from sklearn import metrics

from sklearn_swarm import select_members
from tests.selection.pools import random_pool

P, Y = random_pool(0, 6)
METHODS = ["continuous", "binary", "bem", "gem", "lr", "pcr", "gasen", "greedy"]
select = partial(select_members, random_state=0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("budget", [1, 3, 7])
def test_no_method_goes_over_the_budget(method, budget):
    costs = np.array([5, 1, 2, 9, 1, 3])
    result = select(P, Y, method=method, costs=costs, max_cost=budget, max_members=3)
    assert 1 <= result.support.sum() <= 3
    assert costs[result.support].sum() <= budget


def test_a_budget_may_be_spent_in_full():
    result = select(np.c_[Y + 1, Y - 1], Y, costs=[0.1, 0.1], max_cost=0.2)
    assert result.support.all()


@pytest.mark.parametrize(
    ("loss", "metric"),
    [
        ("squared_error", metrics.mean_squared_error),
        ("absolute_error", metrics.mean_absolute_error),
        ("poisson", metrics.mean_poisson_deviance),
        ("gamma", metrics.mean_gamma_deviance),
        ("quantile", partial(metrics.mean_pinball_loss, alpha=0.8)),
    ],
)
def test_each_loss_is_scikit_learns_and_is_minimised(loss, metric):
    rng = np.random.default_rng(0)
    rate = rng.lognormal(size=300)
    y, weights = rng.poisson(rate) + (loss == "gamma") / 2, rng.random(300)
    made = np.c_[0.5 * rate, 3 * rate]
    result = select(made, y, loss=loss, quantile=0.8, sample_weight=weights)
    error = partial(metric, y, sample_weight=weights)
    least = min(error(made @ [w, 1 - w]) for w in np.linspace(0, 1, 101))
    assert result.error == pytest.approx(error(made @ result.weights))
    assert result.loss_curve[-1] == pytest.approx(result.error, rel=1e-5)
    assert result.error <= least * 1.001


@pytest.mark.parametrize("power", [1, 1.0001, 1.5, 1.9, 2, 3])
def test_tweedies_deviance_is_scikit_learns_and_is_minimised(power):
    rng = np.random.default_rng(0)
    rate = rng.lognormal(size=300)
    y, made = 50 * (rng.poisson(rate) + (power >= 2) / 2), np.c_[25 * rate, 150 * rate]
    result = select(made, y, loss="tweedie", power=power)
    error = partial(metrics.mean_tweedie_deviance, y, power=power)
    assert_allclose(result.errors, [*map(error, made.T)])
    least = min(error(made @ [w, 1 - w]) for w in np.linspace(0, 1, 101))
    assert result.loss_curve[-1] == pytest.approx(result.error, rel=1e-5)
    assert error(made @ result.weights) <= least * 1.001


def test_hubers_threshold_is_twice_the_best_median_error():
    errors = P - Y[:, None]
    delta = 2 * np.median(abs(errors), axis=0).min()
    assert_allclose(
        select(P, Y, loss="huber").errors, huber(delta, errors).mean(axis=0)
    )


def test_hubers_threshold_follows_the_rows_weights():
    counts = 1 + 4 * (abs(P - Y[:, None]).min(axis=1) > 0.1)
    repeated = select(P.repeat(counts, axis=0), Y.repeat(counts), loss="huber")
    weighted = select(P, Y, loss="huber", sample_weight=counts)
    assert_allclose(weighted.errors, repeated.errors, rtol=0.01)


def test_the_loss_minimised_is_the_one_reported_when_a_member_is_too_dear():
    budget = {"costs": [9] + [1] * 6, "max_cost": 6}
    result = select(np.c_[Y + 1e-3, P], Y, loss="huber", **budget)
    assert result.loss_curve[-1] == pytest.approx(result.error, rel=1e-4)


@pytest.mark.parametrize("method", ["continuous", "binary"])
def test_a_search_cut_short_is_no_worse_than_the_best_member(method):
    noise = np.random.default_rng(0).normal(size=(200, 60))
    made = Y[:, None] + noise * np.where(np.arange(60) == 7, 1, 100)
    cut = {"method": method, "max_iter": 2, "shrinkage": 0}
    result = select(made, Y, **cut)
    assert_array_equal(np.flatnonzero(result.weights), [7])
    assert result.loss_curve[-1] == pytest.approx(result.error)
    assert select(made, Y, **cut, n_restarts=0).error > 10  # the paper's one swarm


def test_restarts_end_when_they_agree_unless_their_number_is_given():
    auto, given = (select(P, Y, method="binary", n_restarts=n) for n in ("auto", 20))
    assert_array_equal(auto.weights, given.weights)
    # A swarm takes at least 11 iterations to stall.
    assert 5 * 11 <= len(auto.loss_curve) < 100 < 21 * 11 <= len(given.loss_curve)


def test_a_ratio_that_overflows_ranks_last_in_silence():
    y = 1e-9 * np.exp(Y)
    result = select(np.c_[y - 1e-9, 1.2 * y], y, loss="tweedie", power=3)
    assert (np.c_[y - 1e-9, 1.2 * y] @ result.weights).min() > 0


def test_errors_say_how_to_call_it():
    with pytest.raises(TypeError, match=r"no option 'n_particle'.*n_particles"):
        select(P, Y, n_particle=3)
    with pytest.raises(AttributeError, match="give their `classes`"):
        select(1 / (1 + np.exp(-P)), Y > 0, scoring=metrics.get_scorer("roc_auc"))


def test_two_classes_may_come_as_one_probability_in_any_order_of_labels():
    labels, second = np.where(Y > 0, "yes", "no"), 1 / (1 + np.exp(-P))
    both = np.stack([1 - second, second], axis=2)
    result = select(second, labels, scoring="roc_auc")
    assert_array_equal(select(both, labels, scoring="roc_auc").weights, result.weights)
    auc = metrics.roc_auc_score(labels, second @ result.weights)
    assert -result.loss_curve[-1] == pytest.approx(auc)
    assert auc > result.scores.max()
    swapped = select(both[..., ::-1], labels, classes=["yes", "no"])
    assert_allclose(swapped.errors, np.mean((second.T - (Y > 0)) ** 2, axis=1))


@pytest.mark.parametrize("method", ["continuous", "binary", "gasen", "greedy"])
def test_a_callback_watches_the_search_and_stops_it(method):
    states = []

    def watch(state):
        states.append(state)
        return state.n_iter == 4

    result = select(P, Y, method=method, callback=watch)
    assert [state.n_iter for state in states] == [1, 2, 3, 4]
    assert [state.best_loss for state in states] == result.loss_curve
    positions = states[0].positions[states[0].positions.any(axis=1)]
    errors = (positions @ P.T / positions.sum(axis=1, keepdims=True) - Y) ** 2
    assert errors.mean(axis=1).min() == pytest.approx(states[0].best_loss, rel=1e-2)
    assert not states[0].positions.flags.writeable


def test_an_ensemble_outside_a_metrics_domain_ranks_last():
    y = np.exp(Y)
    result = select(np.c_[y - 1, 2 * y], y, scoring="neg_mean_poisson_deviance")
    assert result.scores[0] == -np.inf
    assert (np.c_[y - 1, 2 * y] @ result.weights).min() > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": Y[1:]}, "inconsistent numbers"),
        ({"y": np.c_[Y, Y]}, "must predict 2 column"),
        ({"predictions": np.ones((200, 6, 3)), "y": Y > 0}, "3 class"),
        ({"y": Y > 0, "loss": "log_loss"}, "between 0 and 1"),
        ({"y": 0 * Y, "loss": "log_loss"}, "one label only"),
        ({"max_cost": 1}, "needs costs"),
        ({"costs": [1, 2]}, "6 numbers"),
        ({"costs": [2] * 6, "max_cost": 1}, "cheapest costs 2"),
        ({"loss": "poisson"}, "y >= 0"),
        ({"loss": "gamma", "y": 0 * Y}, "y > 0"),
        ({"loss": "tweedie"}, "power=1.5 needs y >= 0"),
        ({"loss": "tweedie", "power": 2, "y": Y.clip(0)}, "power=2 needs y > 0"),
        ({"loss": "tweedie", "power": 0.5}, "'power' parameter"),
        ({"quantile": [0.1, 0.1]}, "'quantile' parameter"),
        ({"method": "gem", "loss": "huber"}, "least squares"),
        ({"n_particles": 0}, "'n_particles' parameter"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        select(**{"predictions": P, "y": Y} | changes)
