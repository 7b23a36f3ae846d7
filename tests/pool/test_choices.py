"""Which rows the built-in pools hold out, and which members they train on."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.model_selection import KFold

from sklearn_swarm import ClassicEnsembleRegressor as Classic
from sklearn_swarm import PSOSelectiveEnsembleClassifier as Classifier
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from sklearn_swarm.estimators import _ensemble_base
from sklearn_swarm.pool._networks import Networks
from sklearn_swarm.selection import select_members
from tests.helpers import quick
from tests.raw_tables import raw_table, target_for

X, Y = make_friedman1(300, 5, noise=0.3, random_state=0)


@pytest.fixture
def folds(monkeypatch):
    """The rows that each fit of some networks trains on, and those that it predicts."""
    seen, predict = [], Networks.predict

    def spy(self, view, rows, seconds):
        seen.append((view.table.index, rows))
        return predict(self, view, rows, seconds)

    monkeypatch.setattr(Networks, "predict", spy)
    return seen


@pytest.mark.parametrize(
    ("cls", "estimators"),
    [(Regressor, None), (Regressor, "mixed"), (Classifier, "mixed")],
)
def test_no_held_out_target_reaches_its_own_prediction(cls, estimators, monkeypatch):
    def spy(predictions, *args, **options):
        seen.append(predictions)
        raise InterruptedError  # the final fits are not needed

    (table, y), rng, seen = raw_table(), np.random.default_rng(0), []
    words = rng.choice(["red", "old", "big", "oak", "door", "with", "new"], (240, 4))
    table["title"] = [*map(" ".join, words)]
    table["shop"] = rng.integers(60, size=240).astype(str).astype(object) + "th"
    model = cls(estimators, cv=KFold(2), random_state=0)
    y = target_for(model, y + 2 * (words == "oak").any(axis=1))
    other = y[119::-1] if cls is Classifier else 100 - 9 * y[:120]
    monkeypatch.setattr(_ensemble_base, "select_members", spy)
    for targets in y, np.r_[other, y[120:]]:
        with pytest.raises(InterruptedError):
            model.fit(table, targets)
    before, after = seen
    assert_array_equal(after[:120], before[:120])
    assert (after[120:] != before[120:]).any(axis=(0, 2)).all()


@pytest.mark.parametrize("cv", ["auto", 2])
@pytest.mark.parametrize("copies", [False, True])
def test_groups_and_copies_stay_on_one_side(cv, copies, folds):
    sets = np.arange(300) % 60
    model = quick(Regressor, n_estimators=1, cv=cv)
    model.fit(X[sets], Y[sets]) if copies else model.fit(X, Y, groups=sets)
    assert_array_equal(np.sort(np.hstack([test for _, test in folds])), range(300))
    for train, test in folds:
        assert not set(sets[train]) & set(sets[test])
        assert len(train) + len(test) == 300


@pytest.mark.parametrize("step", [1, -1])
def test_rows_in_date_order_are_validated_on_the_latest(step, folds):
    days = pd.date_range("2020-01-01", periods=300)[::step]
    table = pd.DataFrame({"x": X[:, 3], "day": days})
    quick(Regressor, n_estimators=1, cv="auto").fit(table, Y)
    ((train, test),) = folds
    assert days[train].max() < days[test].min()
    assert (len(train), len(test)) == (225, 75)


@pytest.mark.parametrize(("cv", "n_folds"), [("auto", 1), (3, 3)])
def test_a_large_table_needs_one_fold_and_is_finished_on_every_row(cv, n_folds, folds):
    values = np.random.default_rng(0).normal(size=(9000, 2))
    model = quick(Regressor, n_estimators=1, cv=cv).fit(values[:, :1], values.sum(1))
    assert [len(test) for _, test in folds] == [3000] * n_folds
    assert model.estimators_[0].t_ == 9000 * model.estimators_[0].n_iter_


def test_each_members_held_out_error_is_its_own(monkeypatch):
    def spy(self, view, rows, seconds):
        outputs = predict(self, view, rows, seconds)
        for name, own in zip(self.names, outputs, strict=True):
            squares[name] += np.sum((own[:, 0] - Y[rows]) ** 2)
        return outputs

    squares, predict = Counter(), Networks.predict
    monkeypatch.setattr(Networks, "predict", spy)
    model = Classic(cv=2, random_state=0).fit(X, Y)
    errors = model.members_["held_out_error"]
    assert errors * 300 == pytest.approx([squares[n] for n in model.members_["name"]])
    # The first few are trained as one stack, in which strong penalties underfit.
    final = np.mean((model.predict_members(X).T - Y) ** 2, axis=1)
    assert errors[:4].argmax() == final[:4].argmax()


def test_the_weights_land_on_the_members_that_they_name(monkeypatch):
    shares = {"relu-32x16-1": 0.1, "relu-32x16-3": 0.6, "straight-0": 0.1}
    shares |= {"extra_trees": 0.2}

    def choose(*args, names, **options):
        chosen = select_members(*args, names=names, **options)
        chosen.weights = np.array([shares.get(name, 0) for name in names])
        chosen.support = chosen.weights > 0
        return chosen

    monkeypatch.setattr(_ensemble_base, "select_members", choose)
    model = Classic("mixed", cv=2, random_state=0).fit(X, Y)
    named = model.named_estimators_
    expected = sum(share * named[name].predict(X) for name, share in shares.items())
    assert model.predict(X) == pytest.approx(expected)
    light, heavy, straight, trees = map(named.get, shares)
    assert straight.n_layers_ == 2
    assert trees[-1].estimators_[0].tree_.n_node_samples[0] == len(Y)
    assert heavy.coefs_[0].size > 2 * light.coefs_[0].size  # more networks in its mean
    for name in [*shares][:2]:
        assert named[name].alpha_ == named[name].alpha
    assert (light.alpha > heavy.alpha) == (light.score(X, Y) < heavy.score(X, Y))


def test_a_clean_target_gets_a_longer_final_run():
    noise = np.random.default_rng(0).normal(size=300)
    clean, noisy, usual = (
        quick(Regressor, n_estimators=1).fit(X, y).estimators_[0].n_iter_
        for y in (X[:, 0], X[:, 0] + noise / 3, noise)
    )
    assert 2 * usual < clean <= 4 * usual
    assert noisy == usual
