"""Grouped rows, close columns, trends, far targets and few rows, under the defaults."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_swarm as swarm

REGRESSORS = [
    swarm.HACORMLPRegressor,
    swarm.SCGMLPRegressor,
    swarm.ACORMLPRegressor,
    swarm.PSOSelectiveEnsembleRegressor,
]
CLASSIFIERS = [
    swarm.HACORMLPClassifier,
    swarm.SCGMLPClassifier,
    swarm.ACORMLPClassifier,
    swarm.PSOSelectiveEnsembleClassifier,
]
regressors = pytest.mark.parametrize("cls", REGRESSORS)
classifiers = pytest.mark.parametrize("cls", CLASSIFIERS)
SEED = 0


def ridge():
    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 4, 21)))


def score(model, X, y, n_train):
    if isinstance(model, type):
        model = model(random_state=SEED)
    return model.fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:])


def visits(n_subjects, n_visits, jitter, rng):
    """The rows, each subject's one label, and the subjects."""
    traits = rng.normal(size=(n_subjects, 10))
    labels = rng.logistic(0.7 * traits[:, :3].sum(axis=1)) > 0
    subject = np.arange(n_subjects).repeat(n_visits)
    X = traits[subject] + jitter * rng.normal(size=(len(subject), 10))
    return np.c_[X, np.arange(len(X)) % n_visits], labels[subject], subject


@classifiers
@pytest.mark.parametrize(("n_visits", "jitter"), [(3, 0), (10, 0.05)])
@pytest.mark.parametrize("given", [True, False])
def test_subjects_are_not_learnt_by_heart(cls, n_visits, jitter, given):
    rng = np.random.default_rng(SEED)
    (X, y, subject), (X_new, y_new, _) = (
        visits(n, n_visits, jitter, rng) for n in (150, 1000)
    )
    model = cls(random_state=SEED)
    if given:
        model.fit(X, y, groups=subject)
    else:
        with pytest.warns(UserWarning, match="groups"):
            model.fit(X, y)
    ours, linear = (
        log_loss(y_new, each.predict_proba(X_new))
        for each in (model, LogisticRegression().fit(X, y))
    )
    assert ours < 1.08 * linear


@regressors
def test_ten_copies_of_each_row_are_as_good_as_one(cls):
    rng = np.random.default_rng(SEED)
    X = rng.normal(size=(2100, 5))
    y = rng.normal(X[:, 0])
    rows = np.r_[np.arange(100).repeat(12), 100:2100]
    assert score(cls, X[rows], y[rows], 1200) > score(ridge(), X, y, 100) - 0.1


def odometers(rng):
    start, km = rng.uniform(0, 200_000, 2000), rng.uniform(20, 600, 2000)
    return np.c_[start, start + km], km


@regressors
def test_the_difference_of_two_close_columns_is_learnt(cls):
    rng = np.random.default_rng(SEED)
    X, km = odometers(rng)
    assert score(cls, X, rng.normal(0.3 * km, 5), 1000) > 0.96


@classifiers
def test_a_label_that_follows_such_a_difference_is_learnt(cls):
    X, km = odometers(np.random.default_rng(SEED))
    assert score(cls, X, km > 300, 1000) > 0.96


@regressors
def test_the_nights_between_two_dates_are_learnt(cls):
    rng = np.random.default_rng(SEED)
    arrival = pd.Timestamp("2015") + pd.to_timedelta(rng.integers(3000, size=1500), "D")
    nights = rng.integers(1, 15, 1500)
    X = pd.DataFrame({"in": arrival, "out": arrival + pd.to_timedelta(nights, "D")})
    assert score(cls, X, rng.normal(100 * nights, 50), 800) > 0.95


@regressors
def test_a_minor_component_of_spectra_is_learnt(cls):
    rng = np.random.default_rng(SEED)
    peaks = np.exp(-(((np.arange(200) - rng.uniform(0, 200, (6, 1))) / 25) ** 2))
    amounts = rng.random((450, 6)) * [50, 30, 20, 10, 10, 0.2]
    X = amounts @ peaks + rng.normal(0, 1e-3, (450, 200))
    y = amounts[:, -1]
    assert score(cls, X, y, 150) > score(ridge(), X, y, 150) - 0.03


@regressors
@pytest.mark.parametrize("kind", ["mostly zero", "lognormal"])
def test_a_line_is_followed_along_heavy_tails(cls, kind):
    rng = np.random.default_rng(SEED)
    X = rng.lognormal(0, 1.5, (4000, 1))
    if kind == "mostly zero":
        X = rng.lognormal(size=(4000, 100)) * (rng.random((4000, 100)) < 0.01)
    y = rng.normal(X @ rng.uniform(1, 2, X.shape[1]), 0.3)
    assert score(cls, X, y, 2000) > score(ridge(), X, y, 2000) - 0.05


@regressors
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("wiggle", [0, 3])
def test_a_trend_is_followed_half_its_range_ahead(cls, dated, wiggle):
    rng = np.random.default_rng(SEED)
    time, x = np.arange(1500), rng.normal(size=1500)
    y = rng.normal(time / 50 + wiggle * np.cos(2 * x), 1)
    when = pd.Timestamp("2020") + pd.to_timedelta(time, "D")
    ours = score(cls, pd.DataFrame({"t": when if dated else time, "x": x}), y, 1000)
    assert ours > score(ridge(), np.c_[time, x], y, 1000) - 0.05


@classifiers
def test_a_common_sentinel_costs_no_more_than_a_gap(cls):
    rng = np.random.default_rng(SEED)
    age, hidden = rng.uniform(18, 80, 2800), rng.random(2800) < 0.25
    y = rng.logistic((age - 50) / 8) > 0
    marked, gaps = (np.where(hidden, mark, age)[:, None] for mark in (-999, np.nan))
    assert score(cls, marked, y, 800) > score(cls, gaps, y, 800) - 0.03


@regressors
@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "huber"])
def test_a_real_minority_of_far_targets_is_predicted(cls, loss):
    rng = np.random.default_rng(SEED)
    x, far = rng.normal(size=1500), rng.random(1500) < 0.04
    y = rng.normal(x + 5000 * far, 0.3)
    y[0] = -1e9
    made = (
        cls(loss=loss, random_state=SEED).fit(np.c_[x, far], y).predict(np.c_[x, far])
    )
    assert np.median(abs(made[far] - 5000)) < 400
    assert np.median(abs(made - x)[~far]) < 0.2


@pytest.mark.parametrize("cls", [*CLASSIFIERS[:2], CLASSIFIERS[3]])
def test_a_hundred_codes_fix_thirty_classes(cls):
    codes = np.random.default_rng(SEED).integers(100, size=4000)
    X = pd.DataFrame({"code": np.char.add("c", codes.astype(str))})
    assert score(cls, X, codes * 7 % 30, 3000) > 0.98


@regressors
def test_each_of_a_hundred_stores_has_its_own_slope(cls):
    rng = np.random.default_rng(SEED)
    store, x = rng.integers(100, size=5000), rng.normal(size=5000)
    X = pd.DataFrame({"store": np.char.add("s", store.astype(str)), "x": x})
    y = rng.normal(rng.normal(size=100)[store] * x, 0.1)
    assert score(cls, X, y, 4000) > 0.85


@regressors
@pytest.mark.parametrize("n_rows", [20, 40, 60])
@pytest.mark.parametrize("curved", [False, True])
def test_few_rows_are_never_far_behind_ridge(cls, n_rows, curved):
    for seed in range(SEED, SEED + (3 if hasattr(cls, "pruned") else 6)):
        rng = np.random.default_rng(seed)
        hidden = rng.normal(size=(n_rows + 500, 3))
        X = rng.normal(hidden @ rng.normal(size=(3, 3)), 0.3)
        y = hidden[:, 2] + (hidden[:, 0] * hidden[:, 1] if curved else hidden[:, 0])
        ours = score(cls(random_state=seed), X, y, n_rows)
        assert ours > score(ridge(), X, y, n_rows) - 0.15


@pytest.mark.parametrize("cls", [*REGRESSORS[:2], REGRESSORS[3]])
def test_columns_that_act_only_together_are_not_silenced(cls):
    X = np.random.default_rng(SEED).normal(size=(4000, 8))
    assert score(cls, X, X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] * X[:, 4], 3000) > 0.85


def test_a_count_of_days_beside_the_year_and_month_does_not_run_away():
    rng = np.random.default_rng(SEED)
    days, x = np.sort(rng.integers(730 * 24, size=1400)) / 24, rng.normal(size=1400)
    dates = pd.to_datetime(days, unit="D", origin="2020-01-01")
    X = np.c_[days, dates.year, dates.month, x]
    # It rises within each month, which a line can fit only by cancelling slopes.
    y = rng.normal(dates.day / 10 + 3 * np.cos(3 * x), 0.3)
    model = swarm.HACORMLPRegressor(random_state=SEED).fit(X[:1050], y[:1050])
    assert abs(model.predict(X[-120:]).mean() - y[-120:].mean()) < y.std()


@regressors
@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_predicted_claims_add_up_to_the_real_ones(cls, loss):
    rng = np.random.default_rng(SEED)
    X = rng.normal(size=(1000, 4))
    y = rng.poisson(0.2 * np.exp(X[:, 0])) * rng.gamma(1, 500, 1000)
    words = rng.choice([f"word{letter}" for letter in "abcdefghijkl"], (1000, 6))
    X = pd.DataFrame(X).add_prefix("x").assign(notes=[*map(" ".join, words)])
    weights = rng.uniform(0.1, 1, 1000)
    model = cls(loss=loss, random_state=SEED).fit(X, y, sample_weight=weights)
    assert weights @ model.predict(X) == pytest.approx(weights @ y, rel=0.005)
