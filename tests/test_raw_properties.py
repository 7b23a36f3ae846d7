"""What must hold for every network on any raw table."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_squared_error

import sklearn_swarm as swarm
from sklearn_swarm.network import LazyRows
from sklearn_swarm.training import _problem
from tests.helpers import NETWORKS, outputs, quick
from tests.raw_tables import FORMS, raw_table, target_for

REGRESSORS = [cls for cls in NETWORKS if not is_classifier(cls())]
#: One network for each search, for what the task has no part in.
SEARCHES = [swarm.ACORMLPRegressor, swarm.HACORMLPClassifier, swarm.SCGMLPRegressor]


def predictions(cls, change=lambda table: table, **params):
    """For new rows, when `change` is made to them and to the training rows."""
    table, y = raw_table(300, seed=1)
    model = quick(cls, **{"max_iter": 8} | params)
    model.fit(change(table[:240]), target_for(model, y)[:240])
    return outputs(model, change(table[240:]))


@pytest.mark.parametrize(("cls", "form"), [*zip(itertools.cycle(NETWORKS), FORMS)])
def test_the_form_of_a_table_changes_only_the_last_bits(cls, form):
    np.testing.assert_allclose(
        predictions(cls, FORMS[form]), predictions(cls), rtol=1e-12
    )


@pytest.mark.parametrize("cls", SEARCHES)
def test_the_order_of_levels_and_unused_ones_change_nothing(cls):
    def reordered(table):
        types = {
            name: pd.CategoricalDtype(
                ["unused", *sorted(table[name].dropna().unique(), reverse=True)]
            )
            for name in ("colour", "town", "grade")
        }
        return table.astype(types)

    np.testing.assert_array_equal(predictions(cls, reordered), predictions(cls))


@pytest.mark.parametrize("cls", SEARCHES)
@pytest.mark.parametrize(("factor", "shift"), [(1.8, 32), (1e-9, 0), (1e12, -1e13)])
def test_the_units_of_a_column_change_predictions_by_under_a_thousandth(
    cls, factor, shift
):
    def converted(table):
        names = "count", "income ($)", "rooms"
        return table.assign(**{name: table[name] * factor + shift for name in names})

    np.testing.assert_allclose(
        predictions(cls, converted, detail=True),
        predictions(cls, detail=True),
        atol=1e-3,
    )


def spy_on(monkeypatch, cls, name):
    """A list that gains the result of each call of a method."""
    results, method = [], getattr(cls, name)

    def spy(*args, **kwargs):
        results.append(method(*args, **kwargs))
        return results[-1]

    monkeypatch.setattr(cls, name, spy)
    return results


@pytest.mark.parametrize("cls", SEARCHES)
def test_validation_rows_change_nothing_without_early_stopping(cls):
    table, y = raw_table(300, seed=1)
    model = quick(cls, max_iter=8)
    y = target_for(model, y)
    model.fit(table[:240], y[:240], X_val=table[240:], y_val=y[240:])
    np.testing.assert_array_equal(outputs(model, table[240:]), predictions(cls))


@pytest.mark.parametrize("cls", REGRESSORS)
def test_quantiles_follow_the_order_of_their_levels_even_far_from_the_data(cls):
    (table, y), (new, _) = raw_table(), raw_table(seed=2)
    levels = np.array([0.52, 0.1, 0.5, 0.9, 0.51])
    model = quick(cls, loss="quantile", quantile=[*levels], max_iter=8).fit(table, y)
    new["count"] *= np.random.default_rng(0).choice([-50, 1, 50], len(new))
    made = model.predict(new)[:, levels.argsort()]
    assert (np.diff(made) >= 0).all()
    assert (made[:, -1] > made[:, 0]).all()


@pytest.mark.parametrize("cls", NETWORKS)
@pytest.mark.parametrize("n_rows", [60, 400])
def test_a_default_fit_on_noise_is_within_a_tenth_of_a_constant(cls, n_rows):
    table, _ = raw_table(n_rows + 1000, seed=3)
    model = cls(random_state=0)
    y = target_for(model, np.random.default_rng(n_rows).normal(size=len(table)))
    constant, error = DummyRegressor(), mean_squared_error
    if is_classifier(model):
        constant, error = DummyClassifier(), log_loss
    own, least = (
        error(y[n_rows:], outputs(each.fit(table[:n_rows], y[:n_rows]), table[n_rows:]))
        for each in (model, constant)
    )
    assert own < 1.1 * least


def tall_fit(cls, **params):
    """Predictions from enough rows for four chunks, and so for samples of them."""
    X, y = make_friedman1(7000, 5, noise=1, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(code=(X[:, 0] * 30).astype(int))
    model = quick(cls, max_iter=4, categorical_features=["code"], **params)
    return outputs(model.fit(table, target_for(model, y)), table[:200])


@pytest.mark.parametrize("cls", SEARCHES)
def test_threads_give_the_very_same_model(cls):
    np.testing.assert_array_equal(tall_fit(cls, n_jobs=3), tall_fit(cls))


@pytest.mark.parametrize("cls", SEARCHES)
def test_a_smaller_cache_gives_the_very_same_model(cls, monkeypatch):
    loads = spy_on(monkeypatch, LazyRows, "load")
    cached = tall_fit(cls, alpha=1.0)
    assert not loads
    monkeypatch.setattr(_problem, "cached_bytes", lambda *shape: 2**19)
    np.testing.assert_array_equal(tall_fit(cls, alpha=1.0), cached)
    assert loads


@pytest.mark.parametrize("cls", REGRESSORS)
def test_the_tuning_takes_half_of_max_time_and_the_last_run_the_rest(cls, monkeypatch):
    """The clock gains a second each time it is read, so at least one an iteration."""
    table, y = raw_table()
    clock, times = itertools.count(), []
    model = cls(max_time=100, tol=0, n_iter_no_change=200, random_state=0)
    model.set_params(callback=lambda _: times.append(time.perf_counter()))
    monkeypatch.setattr(time, "perf_counter", lambda: float(next(clock)))
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit(table, y)
    assert 50 <= times[0] <= 70  # each fold of the first trial runs one iteration
    assert 97 <= times[-1] <= 103
