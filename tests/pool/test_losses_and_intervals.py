"""The regression ensembles' losses, quantiles and error bars."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge
from sklearn.metrics import (
    mean_pinball_loss,
    mean_poisson_deviance,
    mean_tweedie_deviance,
)
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_swarm import ClassicEnsembleRegressor as Classic
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from tests.helpers import data_for, quick
from tests.selection.pools import Column

LINE = [("line", LinearRegression())]


def uneven(noise, n_rows=23_000):
    """The first 3,000 rows are for training. The noise grows tenfold with x."""
    rng = np.random.default_rng(0)
    x = rng.random(n_rows)
    deviation = 0.2 + 1.8 * x
    return x[:, None], 10 * x + deviation * noise(rng, n_rows), deviation


def test_the_deviation_follows_uneven_noise():
    X, y, deviation = uneven(lambda rng, n: rng.normal(size=n))
    model = Regressor(LINE, random_state=0).fit(X[:3000], y[:3000])
    assert_allclose(model.predict(X, return_std=True)[1], deviation, rtol=0.3)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_miss_equally_on_each_side_and_at_each_level_of_noise(coverage):
    X, y, deviation = uneven(lambda rng, n: rng.exponential(size=n) - 1)
    model = Regressor(LINE, random_state=0).fit(X[:3000], y[:3000])
    low, high = model.predict_interval(X, coverage).T
    for missed in y < low, y > high:
        assert missed[3000:].mean() == pytest.approx((1 - coverage) / 2, abs=0.025)
    for fifth in deviation < 0.56, deviation > 1.64:
        held = ((low <= y) & (y <= high))[fifth].mean()
        assert held == pytest.approx(coverage, abs=0.05)


def hidden_noise(n_rows=8000):
    """The noise follows a column that the mean ignores, and is tenfold in one kind."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(n_rows), "kind": rng.choice([*"abcde"], n_rows)})
    deviation = np.where(X.kind == "e", 2.0, 0.2)
    return X, rng.normal(10 * X.x, deviation), deviation


def line_on(*columns):
    chosen = ColumnTransformer([("x", "passthrough", list(columns))])
    return [("line", make_pipeline(chosen, LinearRegression()))]


def test_intervals_follow_a_column_that_the_mean_ignores_and_survive_skops():
    X, y, deviation = hidden_noise()
    model = Regressor(line_on("x"), random_state=0).fit(X[:2000], y[:2000])
    low, high = model.predict_interval(X).T
    for rows in deviation < 1, deviation > 1:
        assert ((low <= y) & (y <= high))[rows].mean() == pytest.approx(0.9, abs=0.03)
    ratios = model.predict(X, return_std=True)[1] / deviation
    assert_allclose(np.quantile(ratios, [0.05, 0.95]), 1, atol=0.25)
    saved = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=saved)
    assert {name for name in trusted if not name.startswith("sklearn.")} == {
        "sklearn_swarm.PSOSelectiveEnsembleRegressor",
    }
    assert_allclose(
        skops.io.loads(saved, trusted).predict_interval(X), np.c_[low, high]
    )


def test_intervals_lean_each_way_where_the_skew_changes_with_the_noise():
    X, _, deviation = hidden_noise()
    noise = np.random.default_rng(1).exponential(size=len(X)) - 1
    y, noisy = (
        10 * X.x + deviation * np.where(deviation > 1, -noise, noise),
        deviation > 1,
    )
    model = Regressor(line_on("x"), random_state=0).fit(X[:4000], y[:4000])
    low, high = model.predict_interval(X).T
    for missed in y < low, y > high:
        assert max(missed[noisy].mean(), missed[~noisy].mean()) < 0.09
    low, high = model.predict_interval(X[4000:], 0.999).T
    assert np.mean((low <= y[4000:]) & (y[4000:] <= high)) > 0.997


def test_many_useless_columns_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 150))
    y = rng.normal(X[:, 0], np.exp(X[:, 1] / 2))
    model = Regressor(line_on(0), random_state=0).fit(X[:1000], y[:1000])
    low, high = model.predict_interval(X[1000:]).T
    held = (low <= y[1000:]) & (y[1000:] <= high)
    assert held.mean() == pytest.approx(0.9, abs=0.025)


def test_copies_of_rows_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 10))
    y, rows = rng.normal(X[:, 0]), np.tile(np.arange(300), 8)
    model = Regressor(line_on(0), random_state=0).fit(X[rows], y[rows])
    low, high = model.predict_interval(X[300:]).T
    assert np.mean((low <= y[300:]) & (y[300:] <= high)) > 0.86


def trend(n_rows, rng):
    """Days in order, and a level that wanders."""
    days = pd.date_range("2020-01-01", periods=n_rows)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "day": days})
    return X, X.x + rng.normal(size=n_rows) + 0.15 * rng.normal(size=n_rows).cumsum()


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("cv", ["auto", TimeSeriesSplit(3)])
def test_intervals_hold_later_dates_on_which_the_level_has_wandered(cv):
    shares = []
    for seed in range(8):
        X, y = trend(800, np.random.default_rng(seed))
        model = Classic(line_on("x"), cv=cv, random_state=0).fit(X[:600], y[:600])
        shares.append(covered(model, X[600:], y[600:]))
    assert np.mean(shares) > 0.85


def test_intervals_widen_for_a_change_that_came_before_the_held_out_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 1)) / 9 + np.arange(800)[:, None]
    y, cv = rng.normal(10 * (X[:, 0] > 300)), [(np.arange(600), np.arange(600, 800))]
    model = Classic([("trees", ExtraTreesRegressor(5))], cv=cv, random_state=0)
    now, later = np.diff(model.fit(X, y).predict_interval([[700], [1000]]))
    assert later > 2 * now


def test_intervals_widen_beyond_the_range_of_the_columns_that_matter():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 4))
    y = rng.normal(X[:, 0] ** 2 + X[:, 1] * X[:, 2], 0.1)
    X[0, 0] = 1e6  # one wild cell is no range
    trees = [("trees", ExtraTreesRegressor(5, min_samples_leaf=3))]
    model = Classic(trees, random_state=0).fit(X[:2000], y[:2000])
    X, y = X[2000:], y[2000:]
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.05)
    usual = np.diff(model.predict_interval(X)).mean()
    far = X + np.eye(4)[0]
    assert covered(model, far, y - X[:, 0] ** 2 + far[:, 0] ** 2) > 0.5
    wider = [
        np.diff(model.predict_interval(X + 3 * e)).mean() / usual for e in np.eye(4)
    ]
    assert wider[0] > 5 and min(wider[1:3]) > 2 and wider[3] < 1.3
    std = [model.predict(rows, return_std=True)[1].mean() for rows in (X, X + 3)]
    assert std[1] > 5 * std[0]


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_hold_new_levels_and_allow_for_them_only_once(grouped):
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(200), 20)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop]})
    y = rng.normal(rng.normal(0, 3, 200)[shop])
    means = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge())
    model = Classic([("means", means)], random_state=0)
    model.fit(X[:2000], y[:2000], groups=shop[:2000] if grouped else None)
    assert covered(model, X[2000:], y[2000:]) == pytest.approx(0.9, abs=0.065)


@pytest.mark.parametrize("n_copies", [1, 10])
def test_a_coverage_that_twenty_rows_cannot_support_gives_a_warning(n_copies):
    shares = []
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(1020, 2))
        X, y, rows = X[:, :1], X.sum(axis=1), np.tile(np.arange(20), n_copies)
        model = Classic(LINE, random_state=0).fit(X[rows], y[rows])
        with pytest.warns(UserWarning, match="20 distinct.*at most 90.5%.*needs 199"):
            shares.append([covered(model, X[20:], y[20:], c) for c in (0.9, 0.99)])
        model.predict_interval(X, 0.9)
    assert (np.mean(shares, axis=0) > [0.86, 0.98]).all()


def test_no_bound_is_negative_for_targets_that_never_are():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1))
    counts, far = rng.poisson(np.exp(X[:, 0])), 10 * X
    assert Classic(LINE).fit(X, counts).predict_interval(far).min() == 0
    assert Classic(LINE).fit(X, counts - 1).predict_interval(far).min() < -1
    for loss, power in ("gamma", 1), ("tweedie", 2):
        model = Classic(LINE, loss=loss, power=power).fit(X, counts + 20)
        assert model.predict_interval(far).min() > 0
    # A falling line that has not reached 0 may go on below it.
    model = Classic(LINE).fit(X, rng.normal(10 + X[:, 0], 0.1))
    low = model.predict_interval([[-9], [-20]])[:, 0]
    assert low[0] == 0 and low[1] < -10


def test_a_tweedie_ensemble_selects_on_the_deviance_of_its_power():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1))
    y = rng.gamma(rng.poisson(np.exp(X[:, 0] - 1)))
    model = Regressor([("glm", PoissonRegressor())], loss="tweedie", power=1.2, cv=None)
    expected = mean_tweedie_deviance(y, model.fit(X, y).predict(X), power=1.2)
    assert model.held_out_error_ == pytest.approx(expected)
    assert model.predict_interval(X).min() == 0
    with pytest.raises(ValueError, match="y > 0"):
        model.set_params(power=2).fit(X, y)


def test_documents_get_intervals_though_networks_cannot_read_them():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 5, 400)
    texts, y = ["word " * count for count in counts], rng.normal(counts)
    pool = [("line", make_pipeline(CountVectorizer(), LinearRegression()))]
    bounds = Regressor(pool, random_state=0).fit(texts, y).predict_interval(texts)
    assert np.diff(bounds).mean() == pytest.approx(3.29, rel=0.1)


def test_intervals_widen_where_the_members_disagree():
    rng = np.random.default_rng(0)
    gap, signal = rng.choice([0.1, 1.0], 4000), rng.normal(size=4000)
    P, y = np.c_[signal - gap, signal + gap], rng.normal(signal, gap)
    model = Classic([("a", Column(0)), ("b", Column(1))], cv="prefit").fit(P, y)
    width = np.diff(model.predict_interval(P))[:, 0]
    assert_allclose(np.median(width[gap < 1]), 0.329, rtol=0.1)
    assert_allclose(np.median(width[gap == 1]), 3.29, rtol=0.1)


def test_each_output_has_its_own_interval():
    X, y, _ = uneven(lambda rng, n: rng.normal(size=n), 500)
    model = Regressor(LINE, random_state=0).fit(X, np.c_[y, 100 * y])
    bounds = model.predict_interval(X)
    assert bounds.shape == (500, 2, 2)
    assert_allclose(bounds[:, 1], 100 * bounds[:, 0], atol=1e-4)
    with pytest.raises(ValueError, match="'coverage' parameter"):
        model.predict_interval(X, 90)


def test_a_model_saved_before_intervals_gives_normal_ones():
    folder = Path(__file__).parents[1] / "ecosystem" / "saved_models" / "0.2.0"
    saved = pickle.loads((folder / f"{Regressor.__name__}.pickle").read_bytes())
    high = saved["model"].predict_interval(saved["X"])[..., 1]
    assert_allclose(high, saved["outputs"] + norm.ppf(0.95) * saved["std"])


def test_a_poisson_ensemble_selects_on_deviance_and_predicts_positive_rates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1))
    y = rng.poisson(np.exp(X[:, 0] - 1))
    pool = [*LINE, ("glm", PoissonRegressor())]
    model = Regressor(pool, loss="poisson", cv=None, random_state=0).fit(X, y)
    expected = mean_poisson_deviance(y, model.predict(X))
    assert model.held_out_error_ == pytest.approx(expected)
    assert model.predict([[-1e3]]) > 0
    assert model.predict_interval(X).min() >= 0
    with pytest.raises(ValueError, match="y >= 0"):
        model.fit(X, y - 1)


def test_several_quantiles_are_selected_together_and_never_cross():
    rng = np.random.default_rng(0)
    levels, y = [0.9, 0.1, 0.5], rng.normal(size=2000)
    X = np.tile(np.r_[norm.ppf(levels), 0, 0, 0], (2000, 1))
    pool = [("right", Column([0, 1, 2])), ("flat", Column([3, 4, 5]))]
    model = Regressor(pool, cv="prefit", loss="quantile", quantile=levels).fit(X, y)
    assert model.weights_[0] > 0.9
    made = model.predict(X).T
    losses = [mean_pinball_loss(y, made[n], alpha=levels[n]) for n in range(3)]
    assert model.held_out_error_ == pytest.approx(np.mean(losses))
    assert model.score(X, y) == pytest.approx(0, abs=0.01)  # the best constants
    high, low, middle = model.predict(rng.normal(size=(100, 6))).T
    assert ((low <= middle) & (middle <= high)).all()
    assert model.predict_interval(X).shape == (2000, 2)
    with pytest.raises(ValueError, match=r"'one' failed.*3 column"):
        model.set_params(estimators=[("one", Column())]).fit(X, y)


@pytest.mark.parametrize("estimators", [None, "mixed"])
def test_the_loss_reaches_the_built_in_members(estimators):
    X, y = data_for(Regressor)
    y = np.random.default_rng(0).normal(y, 5)
    model = quick(Classic, estimators=estimators, loss="quantile", quantile=0.8)
    kept = model.fit(X, y).estimators_
    members = [m[-1] if hasattr(m, "steps") else m for m in kept]
    assert {(member.loss, member.quantile) for member in members} == {("quantile", 0.8)}
    assert np.mean(y < model.predict(X)) == pytest.approx(0.8, abs=0.1)
