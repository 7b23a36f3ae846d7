import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import sklearn_swarm as swarm
from benchmarks.datasets import tic_tac_toe
from sklearn_swarm.network import Objective
from tests.helpers import ANTS, data_for, quick

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)
classifiers = pytest.mark.parametrize(
    "cls", [swarm.ACORMLPClassifier, swarm.HACORMLPClassifier]
)


@classifiers
def test_the_defaults_reach_93_percent_on_iris(cls):
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(cls(random_state=0), X, y, cv=FOLDS).mean() >= 0.93


def test_the_defaults_reach_97_percent_on_tic_tac_toe():
    model = make_pipeline(OneHotEncoder(), swarm.HACORMLPClassifier(random_state=0))
    assert cross_val_score(model, *tic_tac_toe(), cv=FOLDS).mean() >= 0.97


@classifiers
@pytest.mark.parametrize("q", [0.01, 0.5])
@pytest.mark.parametrize("xi", [0.5, 1.0])
@pytest.mark.parametrize("archive_size", [10, 50])
def test_no_corner_of_the_usual_grid_stalls(cls, q, xi, archive_size):
    X, y = data_for(cls)
    model = cls(q=q, xi=xi, archive_size=archive_size, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("cls", [swarm.ACORMLPClassifier, swarm.ACORMLPRegressor])
def test_plain_colonies_never_compute_a_gradient(cls, monkeypatch):
    monkeypatch.delattr(Objective, "loss_and_gradient")
    model = quick(cls, archive_size=6, n_ants=4).fit(*data_for(cls))
    assert model.n_evals_ == 6 + 4 * 40


@classifiers
def test_as_published_is_the_papers_network_and_colony(cls):
    X, y = load_iris(return_X_y=True)
    model = cls.as_published(max_iter=5, n_iter_no_change=None).fit(X, y > 0)
    assert [coef.shape for coef in model.coefs_] == [(4, 6), (6, 2)]
    paper = {"archive_size": 50, "n_ants": 2, "q": 0.05, "xi": 0.85, "momentum": 0}
    assert paper.items() <= model.get_params().items()


@classifiers
@pytest.mark.parametrize("scoring", ["f1", make_scorer(f1_score, average="macro")])
def test_ranking_by_a_score_raises_that_score(cls, scoring):
    X, y = make_classification(1500, 4, weights=[0.93], class_sep=0.4, random_state=1)
    scorer = get_scorer(scoring)
    plain, ranked = (cls(scoring=s, random_state=0).fit(X, y) for s in (None, scoring))
    assert scorer(ranked, X, y) > scorer(plain, X, y) + 0.02
    assert ranked.best_loss_ == pytest.approx(-scorer(ranked, X, y), abs=0.01)
    assert (np.diff(ranked.loss_curve_) <= 0).all()


def test_a_callable_scores_in_the_targets_own_units():
    def late_is_dear(model, X, y):
        error = model.predict(X) - y
        return -np.maximum(error, -20 * error).mean()

    X, y = data_for(swarm.HACORMLPRegressor)
    model = swarm.HACORMLPRegressor(scoring=late_is_dear, random_state=0).fit(
        X, y * 1e4
    )
    assert (model.predict(X) > y * 1e4).mean() > 0.8
    assert model.best_loss_ == pytest.approx(-late_is_dear(model, X, y * 1e4), 1e-3)


@pytest.mark.parametrize("cls", ANTS)
def test_a_score_that_is_never_finite_is_an_error(cls):
    with pytest.raises(ValueError, match="NaN or infinite"):
        quick(cls, scoring=lambda model, X, y: np.nan).fit(*data_for(cls))
