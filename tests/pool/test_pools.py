"""Members of every kind, under every form of cv."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import sklearn_swarm as swarm
from sklearn_swarm import PSOSelectiveEnsembleClassifier as Classifier
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from sklearn_swarm.pool import Data, Task
from tests.helpers import CLASSIFIERS, ENSEMBLES, data_for, outputs, quick

X, Y = data_for(Regressor)
ROWS, GROUPS = np.arange(150.0)[:, None], np.arange(150) % 10


class Spy(RegressorMixin, BaseEstimator):
    """Logs the row numbers that it is trained on and asked about, and its weights."""

    log: ClassVar = []

    def fit(self, X, y, sample_weight=None):
        self.rows_, self.weights_ = X[:, 0].astype(int), sample_weight
        return self

    def predict(self, X):
        self.log.append((self.rows_, X[:, 0].astype(int), self.weights_))
        return np.zeros(len(X))


@pytest.fixture
def log():
    Spy.log.clear()
    return Spy.log


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter_and_weights_the_members(cv, routing, log):
    pool = [("bare", Spy()), ("piped", make_pipeline("passthrough", Spy()))]
    with config_context(enable_metadata_routing=routing):
        params = {"groups": GROUPS, "sample_weight": 1 + ROWS[:, 0]}
        cross_validate(
            Regressor(pool, cv=cv),
            ROWS,
            Y,
            cv=2,
            params=params,
            scoring=lambda *_, **__: 0,
        )
    assert len(log) == 2 * 2 * 3
    for train, test, weights in log:
        assert not set(GROUPS[train]) & set(GROUPS[test])
        assert_array_equal(weights, 1 + train)


@pytest.mark.parametrize("request_", [True, False])
def test_a_members_own_routing_request_is_honoured(request_, log):
    with config_context(enable_metadata_routing=True):
        member = Spy().set_fit_request(sample_weight=request_)
        Regressor([("spy", member)]).fit(ROWS, Y, np.ones(150))
    assert {weights is not None for *_, weights in log} == {request_}


class GroupSpy(Spy):
    """Takes groups and requests them, as our networks do."""

    __metadata_request__fit: ClassVar = {"groups": True}

    def fit(self, X, y, sample_weight=None, *, groups=None):
        assert_array_equal(groups, GROUPS[X[:, 0].astype(int)])
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("weights", [None, 1 + ROWS[:, 0]])
@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_members_that_take_them(routing, weights, log):
    pool = [
        ("bare", GroupSpy()),
        (
            "piped",
            make_pipeline(StandardScaler(with_mean=False, with_std=False), GroupSpy()),
        ),
        ("target", TransformedTargetRegressor(GroupSpy())),
        ("other", Ridge()),
    ]
    with config_context(enable_metadata_routing=routing):
        Regressor(pool, cv=2).fit(ROWS, Y, weights, GROUPS)
    assert len(log) == 3 * 2


def test_groups_reach_a_member_that_is_a_search():
    member = GridSearchCV(Ridge(), {"alpha": [1e-3, 1e3]}, cv=GroupKFold(2))
    model = Regressor([("search", member)]).fit(X, Y, groups=GROUPS)
    assert model.estimators_[0].best_params_ == {"alpha": 1e-3}


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3),
        ShuffleSplit(4, random_state=0),
        [(np.arange(99), np.arange(120, 150))],
    ],
)
def test_selection_uses_only_rows_that_a_fold_held_out(cv):
    model = Regressor([("zero", Spy())], cv=cv).fit(ROWS, Y)
    folds = cv.split(ROWS) if hasattr(cv, "split") else cv
    held = np.concatenate([test for _, test in folds])
    assert model.held_out_error_ == pytest.approx(np.mean(Y[held] ** 2))
    assert len(model.estimators_[0].rows_) == 150


def test_held_out_errors_are_those_of_cross_val_predict():
    model = Regressor([("ridge", Ridge())], cv=KFold(4)).fit(X, Y)
    expected = np.mean((cross_val_predict(Ridge(), X, Y, cv=KFold(4)) - Y) ** 2)
    assert model.members_["held_out_error"][0] == pytest.approx(expected)


def test_only_selection_on_training_error_falls_for_a_memoriser():
    y = np.random.default_rng(0).normal(X[:, 0], 1)
    pool = [("tree", DecisionTreeRegressor()), ("linear", LinearRegression())]
    assert Regressor(pool, random_state=0).fit(X, y).weights_[1] > 0.7
    assert_array_equal(Regressor(pool, cv=None).fit(X, y).weights_, [1, 0])


def test_the_default_pool_cannot_predict_noise_on_its_held_out_rows():
    y = np.random.default_rng(0).normal(size=150)
    assert Regressor(random_state=0).fit(X, y).held_out_error_ > 0.9 * y.var()


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_pipelines_receive_the_frame_with_its_text_and_gaps(cls):
    values, y = data_for(cls)
    frame = pd.DataFrame(
        {"size": values[:, 3], "kind": np.where(y > y.mean(), "a", "b")}
    )
    frame.loc[::7, "size"] = np.nan
    encode = make_column_transformer(
        (SimpleImputer(), ["size"]), (OneHotEncoder(), ["kind"])
    )
    ant = swarm.HACORMLPClassifier if cls in CLASSIFIERS else swarm.HACORMLPRegressor
    model = quick(cls, estimators=make_pipeline(encode, ant())).fit(
        frame[::-1], y[::-1]
    )
    assert model.score(frame, y) > 0.6
    assert list(model.feature_names_in_) == ["size", "kind"]


def test_members_may_take_a_list_of_texts():
    texts, y = ["good film", "bad film"] * 10, ["yes", "no"] * 10
    member = make_pipeline(CountVectorizer(), LogisticRegression())
    assert quick(Classifier, estimators=member).fit(texts, y).predict(["bad"]) == "no"


@pytest.mark.parametrize("cls", [Regressor, Classifier])
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_the_mixed_pool_takes_weights_and_sparse_input(cls, hold):
    values, y = data_for(cls)
    model = quick(cls, estimators="mixed").fit(hold(values), y, 1 + GROUPS)
    assert {"random_forest", "linear"} < set(model.members_["name"])
    assert model.score(hold(values), y) > 0.9


@pytest.mark.parametrize("estimators", [None, "mixed", Ridge()])
def test_several_outputs_share_one_set_of_weights(estimators):
    model = quick(Regressor, estimators=estimators).fit(X, np.c_[Y, X[:, 0]])
    mean, std = model.predict(X, return_std=True)
    assert mean.shape == std.shape == (150, 2)
    members = model.predict_members(X)
    assert_allclose(
        mean, np.einsum("m,rmo->ro", model.weights_[model.support_], members)
    )


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_workers_give_the_same_model(cls):
    values, y = data_for(cls)
    alone, shared = (
        quick(cls, estimators="mixed", n_jobs=n).fit(values, y) for n in (1, 2)
    )
    assert_array_equal(outputs(alone, values), outputs(shared, values))


@pytest.mark.parametrize("random_state", [None, 0])
def test_clones_get_seeds_of_their_own(random_state):
    member = make_pipeline(StandardScaler(), quick(swarm.SCGMLPRegressor))
    model = swarm.ClassicEnsembleRegressor(
        member, n_estimators=3, random_state=random_state
    )
    assert len(set(model.fit(X, Y).predict_members(X)[0])) == 3


def test_listed_members_can_be_searched_by_name():
    model = Regressor([("ridge", Ridge())], max_iter=3)
    search = GridSearchCV(model, {"ridge__alpha": [1e5, 1e-3]}, cv=2).fit(X, Y)
    assert search.best_estimator_.estimators_[0].alpha == 1e-3
    assert isinstance(model.set_params(ridge=Spy()).estimators[0][1], Spy)


def test_a_member_may_share_its_name_with_a_parameter():
    model = swarm.PSOSelectiveEnsembleRegressor([("cv", Ridge())])
    X, y = data_for(type(model))
    assert cross_val_score(model, X, y).mean() == pytest.approx(
        cross_val_score(Ridge(), X, y).mean()
    )


def test_prefit_members_may_know_fewer_or_more_classes_than_the_selecting_rows():
    values, y = data_for(Classifier)
    member = LogisticRegression(max_iter=999).fit(values[y > 0], y[y > 0])
    model = Classifier([("some", FrozenEstimator(member))], cv="prefit")
    proba = model.fit(values, y).predict_proba(values)
    assert_allclose(proba, np.c_[0 * y, member.predict_proba(values)])
    member.fit(values, y)
    proba = model.fit(values[y > 0], y[y > 0]).predict_proba(values)
    assert_allclose(proba, member.predict_proba(values))


def test_a_very_rare_class_survives_the_sampling_of_many_rows():
    values, y = np.arange(60_000.0)[:, None], np.arange(60_000) < 1
    data = Data(values, y, None, None, {}, Task(2, np.unique(y)))
    assert y[data.sample(data.counted(), 100, np.random.default_rng(0))].any()
    model = Classifier(n_estimators=1, max_time=1e-9).fit(values, y)
    assert model.predict_proba(values[:1]).shape == (1, 2)


def test_the_default_ensemble_beats_boosting_and_knows_its_error():
    values, y = make_friedman1(2400, 8, noise=1, random_state=0)
    model = Regressor(random_state=0).fit(values[:400], y[:400])
    boosting = HistGradientBoostingRegressor().fit(values[:400], y[:400])
    mean, std = model.predict(values[400:], return_std=True)
    errors = mean - y[400:]
    assert np.mean(errors**2) < 0.7 * np.mean((boosting.predict(values) - y)[400:] ** 2)
    assert 0.9 <= np.mean(abs(errors) <= 1.96 * std) <= 0.98
    assert len(model.estimators_) < len(model.weights_)


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_as_published_trains_20_networks_and_selects_on_them(cls):
    params = cls.as_published(estimators__max_iter=3).get_params()
    assert (params["n_estimators"], params["cv"]) == (20, None)
    assert (params["estimators__init"], params["estimators__max_iter"]) == (
        "chaotic",
        3,
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Regressor([("a", Ridge())], cv="prefit"), "'a' is not fitted"),
        (Regressor(cv="prefit"), "list of"),
        (Regressor([("a", FrozenEstimator(Ridge().fit(X, Y)))]), "frozen"),
        (Regressor([("a", Ridge()), ("a", Ridge())]), "unique"),
        (Regressor([Ridge()]), "pairs"),
        (Regressor(LogisticRegression()), "must be a regressor"),
        (Regressor(KNeighborsRegressor()), "takes no sample_weight"),
        (Classifier(SVC()), "predict_proba"),
    ],
)
def test_members_that_cannot_serve_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, GROUPS, np.ones(150))
