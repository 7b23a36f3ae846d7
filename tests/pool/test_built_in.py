"""The built-in pools, on raw, noisy and awkward tables."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor

from sklearn_swarm import ClassicEnsembleRegressor as Classic
from sklearn_swarm import PSOSelectiveEnsembleClassifier as Classifier
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from sklearn_swarm.encoding import Encoder, Table, number_schema
from sklearn_swarm.pool import Task
from sklearn_swarm.pool._networks import averaged, design_for
from sklearn_swarm.training import Problem, State
from tests.helpers import SWARMS, outputs, quick
from tests.raw_tables import FORMS, raw_table, target_for

TABLE, Y = raw_table()
NEW, NEW_Y = raw_table(seed=1)
pools = pytest.mark.parametrize("estimators", [None, "mixed"])


def weak_signal(strength=0.3):
    """500 rows to train on and 3,000 new ones, with unit noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3500, 20))
    y = rng.normal(strength * X[:, :5].sum(axis=1))
    return X[:500], y[:500], X[500:], y[500:]


@cache
def every_member():
    """All the kinds of member are kept, since the plain mean drops none."""
    return quick(Classic, estimators="mixed", n_estimators=3).fit(TABLE, Y)


@pytest.mark.parametrize(("strength", "least"), [(0.3, 0.2), (0, -0.03)])
def test_noise_is_not_fitted(strength, least):
    X, y, *new = weak_signal(strength)
    assert Regressor(random_state=0).fit(X, y).score(*new) > least


def test_noisy_labels_are_fitted_as_well_as_by_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 30))
    y = rng.logistic(0.5 * X[:, :5].sum(axis=1)) > 0
    ours, theirs = (
        log_loss(y[2000:], model.fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for model in (Classifier(random_state=0), LogisticRegression())
    )
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("columns", [0, slice(None)])
def test_a_wild_cell_or_row_spoils_neither_the_fit_nor_its_own_prediction(columns):
    X, y = make_friedman1(1600, noise=0.5, random_state=0)
    wild = X.copy()
    wild[[0, -1], columns] = -9999
    model = quick(Regressor, n_estimators=3)
    clean = model.fit(X[:600], y[:600]).score(X[600:], y[600:])
    assert model.fit(wild[:600], y[:600]).score(X[600:], y[600:]) > clean - 0.03
    assert abs(model.predict(wild[-1:]) - y.mean()) < 1.5 * np.ptp(y)


def test_a_column_that_varied_only_by_rounding_has_no_say():
    X, y = make_friedman1(200, 6, random_state=0)
    X[:, 5] = np.where(y > y.mean(), 0.1, float(np.float32(0.1)))
    model = quick(Regressor).fit(X, y)
    X[:, 5] = 0.2
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("cls", SWARMS)
def test_every_form_of_a_table_gives_the_same_model(cls):
    model = quick(cls, n_estimators=3)
    expected = outputs(model.fit(TABLE, target_for(model, Y)), NEW)
    assert model.score(NEW, target_for(model, NEW_Y)) > 0.6
    for form in FORMS.values():
        model.fit(form(TABLE), target_for(model, Y))
        assert_allclose(outputs(model, form(NEW)), expected, 1e-9)


def test_kept_members_predict_by_themselves_as_they_do_in_the_ensemble():
    model = every_member()
    alone = np.transpose([member.predict(NEW) for member in model.estimators_])
    assert_allclose(model.predict_members(NEW), alone, 1e-9)
    assert_allclose(model.predict(NEW), alone.mean(axis=1), 1e-9)


def test_each_kept_member_can_be_fitted_again():
    for member in every_member().estimators_:
        assert clone(member).fit(TABLE, Y).score(NEW, NEW_Y) > 0.3


def test_predict_encodes_the_table_once_for_each_of_the_two_encodings(monkeypatch):
    model, calls, encode = every_member(), [], Encoder.encode

    def counting(self, *args):
        calls.append(not self.passes)
        return encode(self, *args)

    monkeypatch.setattr(Encoder, "encode", counting)
    model.predict(NEW)
    assert sum(calls) == 2


def test_new_levels_and_first_gaps_are_taken_and_text_for_numbers_is_refused():
    model = every_member()
    usual = model.predict(NEW)
    for change in {"town": "new"}, {"count": np.nan}, {"colour": None}:
        changed = model.predict(NEW.assign(**change))
        assert abs(changed - usual).mean() < usual.std()
        assert_allclose(model.predict(NEW[:1].assign(**change)), changed[:1], 1e-9)
    grade = NEW["grade"].cat.reorder_categories(list("cab"))
    other = NEW.assign(grade=grade, colour=NEW["colour"].astype("category"))
    assert_array_equal(model.predict(other), usual)
    with pytest.raises(ValueError, match="Column 'count'"):
        model.predict(NEW.assign(count="few"))


@pools
@pytest.mark.parametrize("cv", [2, None])
def test_codes_that_are_named_as_categories_are_learnt(estimators, cv):
    rng = np.random.default_rng(1)
    codes = rng.integers(60, size=(900, 1))
    y = rng.normal(rng.normal(size=60)[codes[:, 0]], 0.1)
    model = quick(Regressor, estimators=estimators, cv=cv, categorical_features=[0])
    assert model.fit(codes[:600], y[:600]).score(codes[600:], y[600:]) > 0.9


@pytest.mark.parametrize("n_copied", [150, 500])
def test_copies_of_rows_fool_neither_the_model_nor_its_held_out_error(n_copied):
    X, y, X_new, y_new = weak_signal()
    rows = np.r_[:500, :n_copied]
    model = Regressor(random_state=0).fit(X[rows], y[rows])
    error = np.mean((model.predict(X_new) - y_new) ** 2)
    assert model.score(X_new, y_new) > 0.2
    assert model.held_out_error_ == pytest.approx(error, rel=0.2)


def test_copies_stay_in_one_fold_for_members_of_ones_own():
    X, y, *_ = weak_signal(0)
    model = Regressor([("nearest", KNeighborsRegressor(1))], random_state=0)
    assert model.fit(np.tile(X, (2, 1)), np.tile(y, 2)).held_out_error_ > y.var()


@pools
@pytest.mark.parametrize("times", [1, 100])
def test_xor_is_solved_from_its_four_rows(estimators, times):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    model = Classifier(estimators, random_state=0)
    assert_array_equal(
        model.fit(np.tile(X, (times, 1)), np.tile(y, times)).predict(X), y
    )


def test_no_held_out_target_reaches_its_own_prediction():
    def held_out_predictions(y):
        seen = []

        def scoring(model, X, y):
            seen.append(model.predict(X))
            return 0.0

        # The race and the trees' stages choose how long to train by held-out errors.
        model = quick(Regressor, n_estimators=3, race=False, cv=KFold(2))
        model.set_params(scoring=scoring).fit(TABLE, y)
        return np.array(seen[-3:])  # each member is scored last

    before, after = map(held_out_predictions, (Y, np.r_[-Y[:120], Y[120:]]))
    assert_array_equal(after[:, :120], before[:, :120])
    assert (after[:, 120:] != before[:, 120:]).all()


def test_levels_that_say_nothing_do_not_lower_any_members_held_out_error():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"pair": (np.arange(400) // 2).astype(str)})
    y = rng.normal(size=400)
    model = quick(Regressor, estimators="mixed", n_estimators=3).fit(table, y)
    assert model.members_["held_out_error"].min() > 0.95 * y.var()


def test_the_kept_members_know_the_range_and_levels_that_no_fold_trained_on():
    time = np.arange(300.0)
    table = pd.DataFrame({"time": time, "era": np.where(time < 270, "old", "new")})
    y = time + 100 * (time >= 270)
    model = quick(Regressor, cv=TimeSeriesSplit(2)).fit(table, y)
    assert abs(model.predict(table) - y).max() < 20


@pools
@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_rates_are_fitted_on_a_raw_table(estimators, loss):
    model = quick(Regressor, estimators=estimators, loss=loss)
    predicted = model.fit(TABLE, np.exp(Y / 4)).predict(NEW)
    assert np.corrcoef(np.log(predicted), NEW_Y)[0, 1] > 0.9


def test_balanced_weights_find_a_rare_class_among_many_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120_000, 10))
    y = rng.logistic(1.5 * X[:, 0] + X[:, 1] - 8.7) > 0
    model = quick(Classifier, n_estimators=3, class_weight="balanced")
    assert (
        recall_score(y[20_000:], model.fit(X[:20_000], y[:20_000]).predict(X[20_000:]))
        > 0.55
    )


@pools
def test_a_large_sparse_matrix_with_many_classes_is_learnt(estimators):
    y = np.arange(600) % 20
    words = np.c_[y, np.random.default_rng(0).integers(20, 2000, (600, 3))]
    X = sparse.csr_array(
        (np.ones(2400), (np.arange(2400) // 4, words.ravel())), shape=(600, 2000)
    )
    model = quick(Classifier, estimators=estimators, n_estimators=1)
    assert model.fit(X[:560], y[:560]).score(X[560:], y[560:]) > 0.9


@pools
@pytest.mark.parametrize("n_rows", [2, 3, 7])
def test_a_handful_of_rows_is_fitted(estimators, n_rows):
    model = quick(Regressor, estimators=estimators, n_estimators=3, cv="auto")
    assert model.fit(TABLE[:n_rows], Y[:n_rows]).score(TABLE[:n_rows], Y[:n_rows]) > 0.5


@pytest.mark.parametrize("hidden", [(3,), (3, 4, 2)])
def test_twins_are_stored_as_one_network_that_predicts_their_mean(hidden):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2, 30, 2))
    table, design = Table.of(X, y, None), design_for(Task(2), 2, hidden)
    shared = Problem.pose(design, Encoder.learn(number_schema(2), table, True), table)
    states = [State(rng, rng.normal(size=shared.network.n_weights)) for _ in range(3)]
    settings = {"hidden_layer_sizes": hidden, "activation": "relu"}
    wide = averaged(settings | {"alpha": 0, "input_alpha": 0}, shared, states)[1]
    each = [shared.model(state.weights).predict(X) for state in states]
    assert_allclose(wide.problem.model(wide.state.weights).predict(X), np.mean(each, 0))


@pytest.mark.parametrize(("cv", "n_held"), [("auto", 9000), (3, 27_000)])
def test_a_large_table_is_raced_on_samples_and_finished_on_every_row(cv, n_held):
    def scoring(model, X, y):
        assert len(y) == n_held
        return 0.0

    X = np.random.default_rng(0).normal(size=(40_000, 1))
    model = quick(Regressor, n_estimators=1, cv=cv, scoring=scoring, race=False)
    member = model.fit(X, 2 * X[:, 0]).estimators_[0]
    assert member.t_ == 40_000 * member.n_iter_
