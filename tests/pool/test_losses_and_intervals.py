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
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance
from sklearn.pipeline import make_pipeline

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
        "sklearn_swarm.SCGMLPRegressor",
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


def test_even_noise_leaves_no_network_in_the_model():
    X, y, _ = hidden_noise(1000)
    y = np.random.default_rng(1).normal(10 * X.x)
    model = Regressor(line_on("x"), random_state=0).fit(X, y)
    assert b"SCGMLPRegressor" not in pickle.dumps(model)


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
