"""The tuner's choices, and the rows that it makes them on."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_swarm as swarm
from sklearn_swarm.network import Objective
from sklearn_swarm.training import Problem, Splitter, Stack
from tests.helpers import CLASSIFIERS, NETWORKS, data_for, outputs, quick
from tests.raw_tables import raw_table

REGRESSORS = [cls for cls in NETWORKS if cls not in CLASSIFIERS]
regressors = pytest.mark.parametrize("cls", REGRESSORS)


@pytest.fixture
def posed(monkeypatch):
    """The rows of each objective of a fit: the held-out, the tuner's, then the last."""
    rows, objective = [], Problem.objective

    def spy(self, table, *args, **kwargs):
        rows.append(np.sort(table.index))
        return objective(self, table, *args, **kwargs)

    monkeypatch.setattr(Problem, "objective", spy)
    return rows


@pytest.fixture
def judged(monkeypatch):
    """The members' weights and their held-out losses, after each round."""
    rounds, row_losses = [], Objective.row_losses

    def spy(self, weights):
        rounds.append((weights.copy(), row_losses(self, weights)))
        return rounds[-1][1]

    monkeypatch.setattr(Objective, "row_losses", spy)
    return rounds


@regressors
def test_noise_gets_a_stronger_penalty_and_a_line_a_larger_share(cls):
    rng = np.random.default_rng(1)
    X, noise = rng.normal(size=(600, 6)), rng.normal(size=600)
    curved, weak = (
        cls(random_state=0).fit(X, y)
        for y in (X[:, 0] * X[:, 1] + noise / 10, X[:, 0] / 3 + noise)
    )
    assert weak.alpha_ > curved.alpha_ or cls is swarm.ACORMLPRegressor
    assert weak.linear_share_ > 0.3 > 0.1 > curved.linear_share_


def test_ants_move_the_losers_penalties_towards_the_winners(monkeypatch, judged):
    seen, advance = [], Stack.advance

    def spy(self, state, *args):
        seen.append(np.log(state.penalties))
        return advance(self, state, *args)

    monkeypatch.setattr(Stack, "advance", spy)
    X, y = make_friedman1(600, 5, random_state=0)
    model = swarm.HACORMLPRegressor(q=0.01, random_state=0).fit(X, y)
    first, last = (judged[n][1].mean(axis=1).argsort() for n in (0, -1))
    moved = (seen[0] != seen[1]).any(axis=1)
    assert set(np.flatnonzero(moved)) == set(first[-2:])
    assert seen[-1][:, 0].mean() < seen[0][:, 0].mean() - 1  # the target has no noise
    assert np.log(model.alpha_) == pytest.approx(seen[-1][last[0], 0], abs=0.05)


def test_a_single_search_goes_on_from_its_best_member(judged, monkeypatch):
    X, y = make_friedman1(300, 5, noise=1, random_state=0)
    kept = []
    model = quick(swarm.SCGMLPRegressor, whiten=False)
    run = type(model._search()).run
    monkeypatch.setattr(
        type(model._search()),
        "run",
        lambda self, state, *args: (
            kept.append(state.weights) or run(self, state, *args)
        ),
    )
    model.fit(X, y)
    weights, losses = judged[-1]
    assert_array_equal(kept[-1][0], weights[losses.mean(axis=1).argmin()])


def test_the_tuning_goes_on_only_while_the_held_out_loss_falls():
    X, y = make_friedman1(600, 5, random_state=0)
    noise = np.random.default_rng(0).normal(size=600)
    clean, noisy = (
        swarm.HACORMLPRegressor(random_state=0).fit(X, t) for t in (y, noise)
    )
    assert clean.n_iter_ > 1.5 * noisy.n_iter_


@pytest.mark.parametrize("name", ["q", "xi", "archive_size"])
@pytest.mark.parametrize("alpha", ["auto", 1.0])
def test_doubling_a_colony_parameter_changes_the_model(name, alpha):
    X, y = data_for(swarm.HACORMLPRegressor)
    model = swarm.HACORMLPRegressor(alpha=alpha, random_state=0)
    before = model.fit(X, y).predict(X)
    model.set_params(**{name: 2 * getattr(model, name)})
    assert abs(model.fit(X, y).predict(X) - before).max() > 1e-3


def test_named_layers_keep_the_member_that_fits_best():
    (X, y), seen = data_for(swarm.HACORMLPRegressor), []
    model = swarm.HACORMLPRegressor((3, 2), alpha=0.1, callback=seen.append)
    model.set_params(random_state=0).fit(X, y)
    assert [coef.shape[1] for coef in model.coefs_] == [3, 2, 1]
    costs = seen[-1].costs
    assert abs(model.best_loss_ - costs[0]) < abs(model.best_loss_ - costs[-1])


@pytest.mark.parametrize("cls", NETWORKS)
def test_a_fixed_penalty_holds_out_nothing(cls, posed):
    assert quick(cls, alpha=7).fit(*data_for(cls)).alpha_ == 7
    assert [len(rows) for rows in posed] == [150]


@pytest.mark.parametrize("cls", NETWORKS)
def test_a_fifth_is_held_out_and_then_released(cls, posed):
    quick(cls, max_iter=6).fit(*data_for(cls))
    held, trained, last = posed
    assert (len(held), len(last)) == (30, 150)
    assert_array_equal(np.sort(np.r_[held, trained]), last)


def test_the_mean_targets_are_learnt_again_with_the_held_out_rows():
    codes = np.char.add("c", (np.arange(600) // 30).astype(str))
    X, y = pd.DataFrame({"code": codes}), 5.0 * (codes == "c19")
    fold = [(np.arange(570), np.arange(570, 600))]
    encoder = quick(swarm.SCGMLPRegressor, cv=fold).fit(X, y).encoder_
    means = encoder.set_output(transform="pandas").transform(X)["code mean target"]
    assert means.iloc[-1] > means.iloc[0] + 1


@regressors
def test_no_member_learns_from_the_targets_that_judge_it(cls, judged):
    table, y = raw_table(300)
    model = quick(cls, max_iter=8, detail=True, cv=TimeSeriesSplit(4))
    model.fit(table, y)
    weights, losses = judged[0]
    judged.clear()
    model.fit(table, np.r_[y[:240], 20 - y[240:]])
    assert_array_equal(judged[0][0], weights)
    assert judged[0][1].mean() > 2 * losses.mean()


@regressors
def test_the_targets_of_early_stopping_do_not_steer_the_training(cls):
    table, y = raw_table(300)
    params = {"max_iter": 8, "detail": True, "early_stopping": True}
    first, second = (
        quick(cls, cv=TimeSeriesSplit(4), **params).fit(table, targets)
        for targets in (y, np.r_[y[:240], 20 - y[240:]])
    )
    assert (second.alpha_, second.loss_curve_) == (first.alpha_, first.loss_curve_)
    assert min(second.validation_loss_curve_) > max(first.validation_loss_curve_)


@pytest.mark.parametrize("cv", ["auto", 3, GroupKFold(4)])
@pytest.mark.parametrize("early_stopping", [False, True])
def test_no_group_is_on_both_sides(cv, early_stopping, posed):
    X, y = data_for(swarm.HACORMLPRegressor)
    groups = np.char.add("g", (np.arange(150) % 25).astype(str))
    model = quick(swarm.HACORMLPRegressor, cv=cv, early_stopping=early_stopping)
    model.set_params(max_iter=2).fit(X, y, groups=groups)
    for held, trained in zip(posed[::2], posed[1::2], strict=False):
        assert not set(groups[held]) & set(groups[trained])


def test_groups_are_routed_through_a_pipeline_and_a_search(posed):
    (X, y), groups = data_for(swarm.SCGMLPRegressor), np.arange(150) // 10
    model = make_pipeline(StandardScaler(), quick(swarm.SCGMLPRegressor, max_iter=2))
    with config_context(enable_metadata_routing=True):
        cross_validate(model, X, y, cv=GroupKFold(3), params={"groups": groups})
    assert set(np.bincount(posed[0] // 10)) == {0, 10}


def test_one_group_or_groups_of_the_wrong_length():
    X, y = data_for(swarm.SCGMLPRegressor)
    model = swarm.SCGMLPRegressor(random_state=0)
    assert model.fit(X, y, groups=np.zeros(150)).score(X, y) > 0.9
    with pytest.raises(ValueError, match="groups must have shape"):
        model.fit(X, y, groups=[1, 2])


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
def test_rows_in_date_order_are_judged_by_the_latest(order, posed):
    rng = np.random.default_rng(0)
    days = {"rising": np.arange(300), "falling": np.arange(300)[::-1]}
    days = days.get(order, rng.permutation(300))
    X = pd.DataFrame({"x": rng.normal(size=300)})
    X["day"] = pd.Timestamp("2020") + pd.to_timedelta(days, "D")
    quick(swarm.HACORMLPRegressor, max_iter=2).fit(X, rng.normal(size=300))
    assert (days[posed[0]].min() == 240) == (order != "shuffled")


def test_the_splitter_spreads_classes_and_keeps_a_lone_one_to_train_on():
    y, groups = np.r_[np.arange(120) // 2 % 3, 3, 3], np.arange(122) // 2
    splitter = Splitter(np.arange(122), y, groups, np.random.default_rng(0))
    folds = splitter.folds(4, None, None, None)
    assert_array_equal(np.sort(np.hstack([test for _, test in folds])), np.arange(120))
    for train, test in [*folds, splitter.hold_out(0.25)]:
        assert_array_equal(np.bincount(y[test]), [10, 10, 10])
        assert not set(groups[train]) & set(groups[test])


def test_the_layers_give_the_mean_of_the_members_output_sums():
    (X, y), seen = data_for(swarm.HACORMLPRegressor), []
    model = quick(swarm.HACORMLPRegressor, alpha=1.0, callback=seen.append)
    model.set_params(scaling=None, scale_target=False).fit(X, y)
    sums = []
    for weights in seen[-1].archive.astype(float):
        first, second, last = np.split(weights, [6 * 32, 6 * 32 + 33 * 16])
        units = np.maximum(np.c_[X, np.ones(150)] @ first.reshape(6, 32), 0)
        units = np.maximum(np.c_[units, np.ones(150)] @ second.reshape(33, 16), 0)
        sums.append(units @ last[:-1] + last[-1])
    assert_allclose(outputs(model, X), np.mean(sums, axis=0), 1e-6)


def test_a_few_useful_columns_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(700, 400))
    y = X[:, :6].sum(axis=1)
    model = swarm.HACORMLPRegressor(detail=False, random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9


def test_a_discriminant_start_lets_blind_ants_learn_many_classes():
    X, y = make_blobs(1200, 10, centers=60, cluster_std=2, random_state=0)
    started, blind = (
        quick(swarm.ACORMLPClassifier, alpha=1, init=init, max_iter=3)
        .fit(X[:900], y[:900])
        .score(X[900:], y[900:])
        for init in ("discriminant", "cloud")
    )
    assert started > 0.85 > 0.3 > blind


@regressors
def test_a_fit_with_no_time_is_no_worse_than_a_constant(cls):
    X, y = make_friedman1(2000, random_state=0)
    model = cls(max_time=1e-9, n_iter_no_change=None, random_state=0)
    assert model.fit(X, y).score(X, y) > -0.1


def test_the_tuning_rows_are_freed_before_the_final_run(monkeypatch):
    made, alive, make = [], [], Problem.objective

    def objective(*args):
        alive.append(sum(earlier() is not None for earlier in made))
        made.append(weakref.ref(result := make(*args)))
        return result

    monkeypatch.setattr(Problem, "objective", objective)
    gc.disable()
    try:
        swarm.HACORMLPRegressor().fit(*make_friedman1(200, random_state=0))
    finally:
        gc.enable()
    assert alive == [0, 1, 0]
