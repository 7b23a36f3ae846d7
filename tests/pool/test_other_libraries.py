"""XGBoost, LightGBM and CatBoost as members."""

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from sklearn_swarm import ClassicEnsembleRegressor
from sklearn_swarm import PSOSelectiveEnsembleClassifier as Classifier
from tests.helpers import data_for

X, Y = data_for(Classifier)
QUIET = {
    "iterations": 10,
    "verbose": 0,
    "allow_writing_files": False,
    "thread_count": 1,
}
BOOSTERS = {
    "xgboost": lambda: XGBClassifier(n_estimators=10, n_jobs=1),
    "piped": lambda: make_pipeline(StandardScaler(), BOOSTERS["xgboost"]()),
    "lightgbm": lambda: LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1),
    "catboost": lambda: CatBoostClassifier(**QUIET),
}
boosters = pytest.mark.parametrize("name", BOOSTERS)


@boosters
@pytest.mark.parametrize(
    "labels", [["no", "yes", "no"], [1, 2, 3], [True, False, True]]
)
def test_a_booster_takes_any_labels(name, labels):
    y = np.array(labels)[Y]
    model = Classifier([(name, BOOSTERS[name]())], cv=2, random_state=0)
    assert model.fit(X, y, 1.0 + Y).score(X, y) > 0.9
    assert model.held_out_error_ < 0.15
    assert_allclose(model.predict_proba(X).sum(axis=1), 1, 1e-12)


@boosters
def test_a_booster_may_meet_a_fold_that_lacks_a_class(name):
    rows = np.flatnonzero(Y != 1)
    cv = [(rows[:80], rows[80:])]
    model = Classifier([(name, BOOSTERS[name]())], cv=cv, random_state=0).fit(X, Y)
    assert model.held_out_error_ < 0.1
    assert model.score(X, Y) > 0.9


def test_a_members_own_class_weight_goes_by_label():
    y, member = Y + 1, LogisticRegression(class_weight={2: 30}, max_iter=999)
    model = Classifier([("linear", member)]).fit(X, y)
    assert_allclose(model.predict_proba(X), member.fit(X, y).predict_proba(X))


@boosters
def test_a_prefit_member_that_knows_other_labels_is_refused(name):
    y = np.minimum(Y, 1)
    model = Classifier([(name, BOOSTERS[name]().fit(X, y))], cv="prefit")
    assert model.fit(X, y).score(X, y) > 0.9
    for other in y + 1, np.array(["no", "yes"])[y]:
        with pytest.raises(ValueError, match=f"'{name}' was trained on the labels"):
            model.fit(X, other)


@boosters
def test_an_unfitted_prefit_member_is_refused(name):
    with pytest.raises(ValueError, match=f"'{name}' is not fitted"):
        Classifier([(name, BOOSTERS[name]())], cv="prefit").fit(X, Y)


@pytest.mark.parametrize(
    "member",
    [
        CatBoostRegressor(**QUIET),
        CatBoostRegressor(**QUIET, random_seed=1),
        make_pipeline(StandardScaler(), CatBoostRegressor(**QUIET)),
    ],
)
def test_clones_of_catboost_differ(member):
    model = ClassicEnsembleRegressor(member, n_estimators=3, cv=2, random_state=0)
    assert len(set(model.fit(X, Y).predict_members(X)[0])) == 3
