"""Scorers, held-out rows and shapes that a network could get wrong in silence."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.metrics import accuracy_score, log_loss, make_scorer, roc_auc_score

from sklearn_swarm import HACORMLPClassifier
from tests.helpers import NETWORKS, data_for, outputs, quick


@pytest.mark.parametrize("seed", range(4))
def test_a_score_of_ranks_leaves_the_probabilities_calibrated(seed):
    X, y = make_classification(600, 8, flip_y=0.3, random_state=seed)
    plain, ranked = (
        quick(HACORMLPClassifier, scoring=scoring, max_iter=100).fit(X, y)
        for scoring in (None, "roc_auc")
    )
    proba = ranked.predict_proba(X)[:, 1]
    assert log_loss(y, proba) < 1.05 * log_loss(y, plain.predict_proba(X))
    assert -ranked.best_loss_ == pytest.approx(roc_auc_score(y, proba), abs=1e-5)


def test_early_stopping_refuses_rows_that_cannot_be_scored():
    X, _ = data_for(HACORMLPClassifier)
    model = quick(HACORMLPClassifier, scoring="roc_auc", early_stopping=True)
    with pytest.raises(ValueError, match="held-out rows was never finite"):
        model.fit(X, np.arange(len(X)) == 0)


def test_early_stopping_ranks_a_first_score_of_nan_last():
    X, y = data_for(HACORMLPClassifier)
    scores = []

    def score(model, X, y):
        if len(y) == 30:  # the first call only tries the scorer out
            scores.append(np.nan if len(scores) < 2 else 1 / len(scores))
            return scores[-1]
        return -log_loss(y, model.predict_proba(X))

    model = quick(HACORMLPClassifier, scoring=score, early_stopping=True, alpha=1.0)
    model.fit(X[30:], y[30:], X_val=X[:30], y_val=y[:30])
    best = np.nanargmin(model.validation_loss_curve_)
    assert model.best_loss_ == model.loss_curve_[best] < model.loss_curve_[0]


@pytest.mark.parametrize("asked", [True, False, "other_weight"])
def test_a_scorer_gets_the_row_weights_only_if_it_asks_for_them(asked):
    X, y = make_classification(200, 5, flip_y=0.5, random_state=0)
    weights = np.random.default_rng(0).exponential(size=200)
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=asked)
        model = quick(HACORMLPClassifier, scoring=scorer, max_iter=4).fit(X, y, weights)
    expected = model.score(X, y, weights if asked is True else None)
    assert -model.best_loss_ == pytest.approx(expected)


def test_validation_rows_that_all_weigh_nothing_are_refused():
    X, y = data_for(HACORMLPClassifier)
    with pytest.raises(ValueError, match="y_val holds only classes"):
        HACORMLPClassifier(class_weight={0: 0}).fit(
            X, y, X_val=X[y == 0], y_val=y[y == 0]
        )


@pytest.mark.parametrize("cls", NETWORKS)
@pytest.mark.parametrize(
    "X",
    [
        np.full((12, 2), np.nan),
        csr_array((12, 3)),
        pd.DataFrame({"note": [None] * 12}),
        pd.DataFrame({"id": [f"row {n}" for n in range(12)]}),
    ],
    ids=["gaps", "zeros", "no text", "ids"],
)
def test_columns_that_say_nothing_give_the_share_of_each_target(cls, X):
    y = np.tile([0, 0, 0, 1], 3)
    made = outputs(quick(cls).fit(X, y), X).reshape(12, -1)[:, -1]
    np.testing.assert_allclose(made, 0.25, atol=0.03)


@pytest.mark.parametrize("columns", [["x", "shop"], ["shop"]])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_rows_that_come_again_shuffled_do_not_see_their_own_targets(method, columns):
    rng = np.random.default_rng(0)
    shops = [f"shop {n}" for n in rng.integers(400, size=4000)]
    X = pd.DataFrame({"x": rng.normal(size=4000), "shop": shops})[columns]
    y = rng.random(4000) < 0.5
    model = quick(HACORMLPClassifier, warm_start=True, alpha=10.0, detail=False)
    more = {"classes": [False, True]} if method == "partial_fit" else {}
    for _ in range(6):
        rows = rng.permutation(1200)
        getattr(model, method)(X.iloc[rows], y[rows], **more)
    assert log_loss(y[1200:], model.predict_proba(X[1200:])) < 1.04 * np.log(2)
