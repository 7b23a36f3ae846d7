"""The built-in pools, on raw, noisy and awkward tables."""

import pickle
from contextlib import nullcontext
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_swarm import ClassicEnsembleRegressor as Classic
from sklearn_swarm import HACORMLPRegressor
from sklearn_swarm import PSOSelectiveEnsembleClassifier as Classifier
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from sklearn_swarm.encoding import Encoder
from sklearn_swarm.estimators._ensemble_members import encoding_of
from tests.encoding.test_copies import visits
from tests.helpers import SWARMS, outputs, quick
from tests.pool.test_losses_and_intervals import covered, trend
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
    return quick(Classic, estimators="mixed", n_estimators=4).fit(TABLE, Y)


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
    model = quick(cls, n_estimators=1, cv=[(np.arange(160), np.arange(160, 240))])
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


def test_each_kept_network_can_train_on():
    for member in deepcopy(every_member().estimators_[:4]):
        before = member.score(NEW, NEW_Y)
        member.set_params(warm_start=True).fit(TABLE, Y)
        assert member.score(NEW, NEW_Y) > before - 0.03
        assert np.isfinite(member.partial_fit(TABLE, Y).predict(NEW)).all()


def test_predict_encodes_the_table_once_for_each_of_the_two_encodings(monkeypatch):
    model, calls, encode = every_member(), [], Encoder.encode

    def counting(self, *args):
        calls.append(not self.passes)
        return encode(self, *args)

    monkeypatch.setattr(Encoder, "encode", counting)
    model.predict(NEW)
    assert sum(calls) == 2


@pytest.mark.filterwarnings("ignore:The columns .* are mostly gaps")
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
    model = Classifier(estimators, n_estimators=4, random_state=0)
    assert_array_equal(
        model.fit(np.tile(X, (times, 1)), np.tile(y, times)).predict(X), y
    )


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


def test_very_wide_input_is_finished_by_fewer_networks():
    X = sparse.random(60, 40_000, 0.001, "csr", random_state=0)
    model = quick(Classifier, n_estimators=1).fit(X, np.arange(60) % 2)
    assert model.estimators_[0].coefs_[0].size < 10**6


@pools
@pytest.mark.parametrize("n_rows", [2, 3, 7])
def test_a_handful_of_rows_is_fitted(estimators, n_rows):
    model = quick(Regressor, estimators=estimators, n_estimators=3, cv="auto")
    assert model.fit(TABLE[:n_rows], Y[:n_rows]).score(TABLE[:n_rows], Y[:n_rows]) > 0.5


@pools
def test_classes_of_one_row_each_are_fitted(estimators):
    model = Classifier(estimators, n_estimators=2, random_state=0)
    assert_array_equal(model.fit([[0], [1]], [0, 1]).predict([[0], [1]]), [0, 1])


def test_one_group_is_refused():
    with pytest.raises(ValueError, match="more groups"):
        Regressor().fit(TABLE, Y, groups=0 * Y)


@pytest.mark.parametrize("cls", SWARMS)
def test_a_fold_may_train_on_one_class_or_on_nothing_but_zeros(cls):
    X = np.arange(150.0)[:, None]
    y, loss = X[:, 0] // 60, "poisson" if cls is Regressor else "log_loss"
    model = quick(cls, estimators="mixed", loss=loss, cv=TimeSeriesSplit(2))
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_a_wild_held_out_target_spoils_neither_the_selection_nor_a_member(loss):
    X, y = make_friedman1(600, 5, noise=0.5, random_state=0)
    y[0], cv = 1e9, [(np.arange(150, 400), np.arange(150))]
    model = Regressor("mixed", n_estimators=4, cv=cv, loss=loss, random_state=0)
    weights = model.fit(X[:400], y[:400]).named_estimators_
    assert weights["straight-0"] == "drop"
    assert abs(model.predict(X) - y)[400:].mean() < 0.7
    model = Classic("mixed", n_estimators=1, cv=cv, loss=loss).fit(X[:400], y[:400])
    assert abs(model.predict_members(X).T - y)[:, 400:].mean(axis=1).max() < 5


@pytest.mark.parametrize("size", [1, 30])
def test_any_number_of_networks_have_names_of_their_own(size):
    model = Regressor(n_estimators=size, max_time=1e-9).fit(TABLE, Y)
    assert len(model.named_estimators_) == len(model.weights_) == size


def test_a_loaded_pool_predicts_the_same_and_still_shares_its_encodings():
    saved = skops.io.dumps(every_member())
    network = every_member().estimators_[0]
    assert network.__getstate__()["coefs_"][1].all()  # no zeros are saved
    loaded = skops.io.loads(saved, skops.io.get_untrusted_types(data=saved))
    for model in loaded, pickle.loads(pickle.dumps(loaded)), loaded.pruned():
        assert_array_equal(model.predict(NEW), every_member().predict(NEW))
        assert len({id(encoding_of(m, model._schema_)) for m in model.estimators_}) == 2


@pytest.mark.parametrize("kind", [{}, {"n_visits": 10, "jitter": 0.05}])
@pytest.mark.parametrize("given", [True, False])
def test_visits_of_the_same_subjects_do_not_spoil_new_subjects(kind, given):
    X, score, who = visits(n_subjects=900, **kind)
    y, old = score > 0, who < 150
    model = Classifier(random_state=0)
    with nullcontext() if given else pytest.warns(UserWarning, match="Pass `groups`"):
        model.fit(X[old], y[old], groups=who[old] if given else None)
    ours, theirs = (
        log_loss(y[~old], m.predict_proba(X[~old]))
        for m in (model, LogisticRegression().fit(X[old], y[old]))
    )
    assert ours < (1.08 if given else 1.2) * theirs


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_our_networks_in_a_pool_of_ones_own(routing):
    X, score, who = visits()
    network = quick(HACORMLPRegressor, max_iter=5)
    pool = [("bare", network), ("piped", make_pipeline(StandardScaler(), network))]
    with config_context(enable_metadata_routing=routing):
        with pytest.warns(UserWarning, match="Pass `groups`"):  # as a member would
            clone(network).fit(X, score)
        Classic(pool, cv=2).fit(X, score, groups=who)


@pools
def test_ten_copies_of_each_row_leave_the_error_and_the_intervals_honest(estimators):
    X, y, X_new, y_new = weak_signal()
    rows = np.tile(np.arange(100), 10)
    model = Regressor(estimators, n_estimators=4, random_state=0).fit(X[rows], y[rows])
    error = np.mean((model.predict(X_new) - y_new) ** 2)
    assert model.held_out_error_ == pytest.approx(error, rel=0.3)
    assert error < 1.1 * y_new.var()
    assert covered(model, X_new, y_new) > 0.83


def test_intervals_hold_later_dates_and_widen_far_from_the_rows():
    shares = []
    for seed in range(8):
        X, y = trend(800, np.random.default_rng(seed))
        model = Regressor(n_estimators=1, random_state=0).fit(X[:600], y[:600])
        shares.append(covered(model, X[600:], y[600:]))
    assert np.mean(shares) > 0.8
    near, far = (model.predict_interval(X[:600].assign(x=x)) for x in (0.0, 30.0))
    assert np.diff(far).mean() > 2 * np.diff(near).mean()


def test_intervals_from_twenty_counts_warn_of_high_coverage_and_stay_above_zero():
    X = np.random.default_rng(0).normal(size=(20, 1))
    model = quick(Regressor).fit(X, np.exp(X[:, 0]).round())
    with pytest.warns(UserWarning, match="20 distinct"):
        assert model.predict_interval(5 * X, 0.99).min() == 0
