"""Dropping, pruning, time limits, class weights and metadata."""

import pickle
import time
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.metrics import f1_score, make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate

from sklearn_swarm import ClassicEnsembleRegressor as Classic
from sklearn_swarm import PSOSelectiveEnsembleClassifier as Classifier
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from sklearn_swarm.pool import _members, _others
from tests.helpers import data_for, quick

X, Y = data_for(Regressor)
GROUPS, WEIGHTS = np.arange(150) % 10, np.exp(Y / 4)


def test_a_dropped_member_takes_no_part_but_keeps_its_name():
    pool = [
        ("line", Ridge()),
        ("bad", DummyRegressor(strategy="constant", constant=99)),
    ]
    model = Regressor([*pool, ("gone", Ridge())]).set_params(gone="drop")
    named = clone(model).fit(X, Y).named_estimators_
    assert (named.bad, named.gone) == ("drop", "drop")
    assert_allclose(named.line.coef_, Ridge().fit(X, Y).coef_)
    with pytest.raises(ValueError, match="Every member is 'drop'"):
        Regressor([("gone", "drop")]).fit(X, Y)


def test_a_pruned_ensemble_predicts_the_same_without_the_other_members():
    forest = RandomForestRegressor(20, random_state=0).fit(X, -Y)
    pool = [("forest", forest), ("line", Ridge().fit(X, Y))]
    model = Regressor(pool, cv="prefit", max_members=1).fit(X, Y)
    small = model.pruned()
    assert len(pickle.dumps(small)) < len(pickle.dumps(model)) / 10
    assert_array_equal(small.predict(X, True), model.predict(X, True))
    assert list(small.named_estimators_) == small.members_["name"] == ["line"]
    assert len(model.weights_) == 2


@pytest.mark.parametrize("signs", [None, [0, 0, 0, 1, 1]])
def test_a_pruned_built_in_pool_can_be_fitted_again(signs):
    small = quick(Regressor, max_members=1, monotonic_cst=signs).fit(X, Y).pruned()
    assert small.score(X, Y) > 0.9
    assert clone(small).fit(X, Y).score(X, Y) > 0.9


class Slow(Ridge):
    """Moves a pretended clock on by `alpha` seconds for each 100 rows."""

    now = 0.0

    def fit(self, X, y):
        Slow.now += self.alpha * len(y) / 100
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("max_time", "trained"),
    [(30, [0, 1, 0, 0]), (120, [0, 1, 1, 0]), (250, [0, 1, 1, 1]), (999, [1, 1, 1, 1])],
)
def test_max_time_leaves_out_the_members_that_would_overrun(
    max_time, trained, monkeypatch
):
    monkeypatch.setattr(time, "perf_counter", lambda: Slow.now)
    pool = [(f"m{n}", Slow(alpha)) for n, alpha in enumerate([10, 0.2, 1, 2])]
    start, values, y = Slow.now, np.tile(X, (10, 1)), np.tile(Y, 10)
    model = Regressor(pool, cv=3, max_time=max_time).fit(values, y)
    assert_array_equal(np.isfinite(model.members_["held_out_error"]), trained)
    assert Slow.now - start <= max_time
    assert model.score(X, Y) > 0.6


@pytest.mark.parametrize("estimators", [None, "mixed"])
def test_a_built_in_pool_with_no_time_fits_one_kind_of_member(estimators):
    model = Regressor(estimators, max_time=1e-9, random_state=0).fit(X, Y)
    tried = pd.DataFrame(model.members_).dropna()["name"]
    assert len({name.rpartition("-")[0] for name in tried}) == 1
    assert np.isfinite(model.predict(X)).all()


def test_the_mixed_pool_grows_only_the_trees_that_it_has_time_for(monkeypatch):
    def fit_member(member, *data):
        params = member.estimator.get_params()
        Slow.now += params.get("n_estimators", params.get("max_iter", 0))
        return _members.fit_member(member, *data)

    monkeypatch.setattr(time, "perf_counter", lambda: Slow.now)
    monkeypatch.setattr(_others, "fit_member", fit_member)
    start, model = Slow.now, quick(Classic, estimators="mixed", max_time=100).fit(X, Y)
    assert Slow.now - start <= 100
    assert model.support_.all() and model.score(X, Y) > 0.9


def test_a_limit_that_does_not_bind_changes_nothing():
    model = quick(Regressor, estimators="mixed")
    expected, errors = model.fit(X, Y).predict(X), model.members_["held_out_error"]
    assert_array_equal(model.set_params(max_time=1e5).fit(X, Y).predict(X), expected)
    assert_array_equal(model.members_["held_out_error"], errors)


def test_class_weight_shapes_the_members_and_the_loss_but_not_the_score():
    y = np.quantile(Y, 0.85) < Y
    alone = LogisticRegression(class_weight="balanced").fit(X, y)
    model = Classifier([("a", LogisticRegression())], cv=None, class_weight="balanced")
    model.set_params(scoring="f1").fit(X, y)
    assert_allclose(model.predict_proba(X), alone.predict_proba(X), atol=1e-6)
    assert -model.loss_curve_[-1] == pytest.approx(f1_score(y, alone.predict(X)))
    pool = [(f"{c}", DummyClassifier(strategy="constant", constant=c)) for c in (0, 1)]
    model = Classifier(pool, class_weight="balanced", random_state=0).fit(X, 1 * y)
    assert_allclose(model.weights_, 0.5, atol=0.01)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "member",
    [
        LogisticRegressionCV(Cs=2, cv=2),
        LogisticRegressionCV(Cs=2, cv=GroupKFold(2)),
        RFECV(LogisticRegression(), cv=GroupKFold(2)),
    ],
)
@pytest.mark.parametrize("routing", [False, True])
def test_members_with_their_own_cv_take_groups(member, routing):
    with config_context(enable_metadata_routing=routing):
        model = Classifier([("a", member)], cv=2).fit(X, Y > 14, groups=GROUPS)
    assert model.score(X, Y > 14) > 0.75
    assert repr(model.estimators_[0].cv) == repr(member.cv)


@pytest.mark.parametrize("cv", [None, "prefit"])
def test_a_frozen_member_ignores_weights(cv):
    member = Ridge().fit(X[:50], Y[:50])
    model = Regressor([("a", FrozenEstimator(member))], cv=cv).fit(X, Y, WEIGHTS)
    assert_allclose(model.predict(X), member.predict(X))


def test_a_members_error_carries_its_name():
    with pytest.raises(ValueError, match=r"The member 'odd' failed.*alpha"):
        Regressor([("fine", Ridge()), ("odd", Ridge(alpha=-1))]).fit(X, Y)


def test_folds_may_be_an_array():
    halves = np.arange(150).reshape(2, 75)
    model = Regressor([("a", Ridge())], cv=np.array([halves])).fit(X, Y)
    errors = Ridge().fit(X[:75], Y[:75]).predict(X[75:]) - Y[75:]
    assert model.held_out_error_ == pytest.approx(np.mean(errors**2))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_progress_bar_works_on_the_multiprocessing_backend(capsys):
    with joblib.parallel_config("multiprocessing"):
        Regressor(Ridge(), n_estimators=3, n_jobs=2, verbose=1).fit(X, Y)
    assert "3/3" in capsys.readouterr().err


def test_many_classes_need_less_memory_than_one_float64_copy_of_the_predictions():
    y = np.arange(4000) % 400
    values = np.random.default_rng(0).normal(y[:, None], 1)
    tracemalloc.start()
    Classifier(DummyClassifier(), n_estimators=24, cv=2, max_iter=3).fit(values, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * 4000 * 400 * 8


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("cls", [Regressor, Classifier])
def test_the_mixed_pool_ignores_scikit_learns_configuration(cls, routing):
    values, y = data_for(cls)
    values = sparse.csr_array(values)
    with config_context(transform_output="pandas"):
        model = quick(cls, estimators="mixed").fit(values, y, 1 + GROUPS)
        assert model.score(values, y) > 0.9


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("request_", [False, "other"])
def test_a_member_may_decline_weights_or_ask_for_an_alias(nested, request_, routing):
    member = Ridge().set_fit_request(sample_weight=request_)
    if nested:
        member.set_score_request(sample_weight=False)
        member = GridSearchCV(member, {"alpha": [1.0]}, cv=2)
    params = {"sample_weight": 1.0 + GROUPS} | ({"other": WEIGHTS} if request_ else {})
    model = cross_validate(
        Regressor([("a", member)]),
        X,
        Y,
        params=params,
        cv=[(np.arange(100), np.arange(100, 150))],
        scoring=lambda *_, **__: 0,
        return_estimator=True,
    )["estimator"][0]
    expected = Ridge().fit(X[:100], Y[:100], WEIGHTS[:100] if request_ else None)
    assert_allclose(model.predict(X), expected.predict(X))


@pytest.mark.parametrize("request_", [True, False, "other"])
def test_a_scorer_gets_the_weights_that_it_asks_for(request_, routing):
    scorer = make_scorer(mean_absolute_error, greater_is_better=False)
    scorer.set_score_request(sample_weight=request_)
    params = {"other": WEIGHTS} if request_ == "other" else {}
    model = Regressor([("a", Ridge().fit(X, Y))], cv="prefit", scoring=scorer)
    model.fit(X, Y, 1.0 + GROUPS, **params)
    weights = {True: 1.0 + GROUPS, False: None, "other": WEIGHTS}[request_]
    expected = mean_absolute_error(Y, model.predict(X), sample_weight=weights)
    assert model.loss_curve_[-1] == pytest.approx(expected)


def test_metadata_that_nothing_asks_for_is_refused():
    with pytest.raises(TypeError, match="sample_wieght"):
        Regressor().fit(X, Y, sample_wieght=WEIGHTS)


def test_a_scorer_reads_the_frame_that_a_built_in_pool_was_given():
    def scoring(model, frame, y):
        assert_array_equal(frame["y"], y)
        return -abs(model.predict(frame) - y).max()

    frame = pd.DataFrame({"a": X[:, 0], "y": Y})
    model = quick(Regressor, scoring=scoring).fit(frame, Y, WEIGHTS)
    assert model.score(frame, Y) > 0.9


@pytest.mark.parametrize("scoring", ["roc_auc_ovr", "roc_auc_ovo"])
def test_a_class_of_one_row_does_not_stop_a_ranking_metric(scoring):
    values, y = data_for(Classifier)
    model = Classifier([("a", LogisticRegression(max_iter=999))], scoring=scoring)
    assert -model.fit(values, np.r_[3, y[1:]]).loss_curve_[-1] > 0.95
