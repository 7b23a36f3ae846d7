import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.metrics import mean_absolute_error

from sklearn_swarm import ClassicEnsembleRegressor as Classic
from sklearn_swarm import PSOSelectiveEnsembleRegressor as Swarm
from tests.selection.pools import random_pool, select

SUBSETS = (np.arange(1, 2**16)[:, None] >> np.arange(16)) & 1
MEANS = SUBSETS / SUBSETS.sum(axis=1, keepdims=True)
SELECTORS = [(Swarm, "binary"), (Swarm, "continuous"), (Classic, "greedy")]
OTHERS = [(Classic, method) for method in ("bem", "gem", "lr", "pcr", "gasen")]
selectors = pytest.mark.parametrize(("cls", "method"), SELECTORS)
all_methods = pytest.mark.parametrize(("cls", "method"), SELECTORS + OTHERS)


@pytest.mark.parametrize("seed", range(40))
def test_both_swarms_come_within_one_percent_of_the_exact_optimum(seed):
    P, y = random_pool(seed)
    errors = (P - y[:, None]) / len(y) ** 0.5
    gram = errors.T @ errors
    simplex = nnls(np.r_[errors, np.full((1, 16), 1e4)], np.r_[0 * y, 1e4])[0]
    for method, optimum in [
        ("binary", np.vecdot(MEANS @ gram, MEANS).min()),
        ("continuous", simplex @ gram @ simplex),
    ]:
        model = select(Swarm, P, y, method=method, random_state=seed)
        error = np.mean((model.predict(P) - y) ** 2)
        assert optimum * (1 - 1e-6) <= error <= optimum * 1.01
        assert model.loss_curve_[-1] == pytest.approx(error)


@selectors
@pytest.mark.parametrize("good", range(10))
def test_the_weight_lands_on_the_one_good_member(cls, method, good):
    rng = np.random.default_rng(good)
    P, y = rng.normal(size=(100, 10)), rng.normal(size=100)
    P[:, good] = y + rng.normal(0, 0.01, 100)
    model = select(cls, P, y, method=method)
    assert_array_equal(model.weights_, np.arange(10) == good)
    assert_array_equal(model.support_, np.arange(10) == good)
    assert [member.column for member in model.estimators_] == [good]


@all_methods
@pytest.mark.parametrize("columns", [[0], [0, 0, 0], range(16)])
@pytest.mark.parametrize("cap", [None, 1, 3])
def test_some_member_is_kept_and_never_more_than_the_cap(cls, method, columns, cap):
    P, y = random_pool(0)
    model = select(cls, P[:, columns], y, method=method, max_members=cap)
    assert 1 <= len(model.estimators_) == model.support_.sum() <= (cap or 16)
    assert_allclose(model.predict(P[:, columns]), P[:, columns] @ model.weights_)
    if method not in ("lr", "pcr"):
        assert model.weights_.sum() == pytest.approx(1)


@all_methods
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_a_member_that_is_not_finite_is_dropped_by_name(cls, method, bad):
    P, y = random_pool(0, 4)
    P[7, 2] = bad
    with pytest.warns(UserWarning, match="dropped: m2"):
        model = select(cls, P, y, method=method)
    assert not model.support_[2]
    assert np.isfinite(model.predict(P)).all()
    P[7] = bad
    with pytest.raises(ValueError, match="Every member"):
        select(cls, P, y, method=method)


@selectors
def test_row_weights_count_as_repeated_rows(cls, method):
    P, y = random_pool(1, 5)
    counts = np.arange(len(y)) % 4 * (P[:, 0] > y)
    weighted = select(cls, P, y, counts, method=method)
    repeated = select(cls, P.repeat(counts, axis=0), y.repeat(counts), method=method)
    assert_allclose(weighted.weights_, repeated.weights_, atol=0.01)


@pytest.mark.parametrize("method", ["binary", "continuous"])
def test_scoring_chooses_by_its_own_metric(method):
    y = np.zeros(100)
    P = np.c_[np.where(np.arange(100) < 2, 30.0, 0), np.ones(100)]
    assert select(Swarm, P, y, method=method).weights_[1] > 0.9
    model = select(Swarm, P, y, method=method, scoring="neg_mean_absolute_error")
    assert_array_equal(model.weights_, [1, 0])
    assert model.loss_curve_[-1] == pytest.approx(mean_absolute_error(y, P[:, 0]))
    assert_allclose(model.members_["held_out_score"], [-0.6, -1])


def test_shrinkage_keeps_a_large_pool_from_overfitting_few_rows():
    rng = np.random.default_rng(0)
    P = rng.normal(size=(5000, 1)) + rng.normal(size=(5000, 200))  # all equally good
    shrunk, plain = (
        np.mean(
            select(Swarm, P[:150], np.zeros(150), shrinkage=s).predict(P[150:]) ** 2
        )
        for s in ("auto", 0)
    )
    assert shrunk < plain - 0.01


def test_the_members_can_be_looked_at():
    P, y = random_pool(2, 6)
    model = select(Swarm, P, y)
    table = pd.DataFrame(model.members_).set_index("name")
    assert table.held_out_error["m4"] == pytest.approx(np.mean((P[:, 4] - y) ** 2))
    assert_array_equal(table.weight, model.weights_)
    assert_array_equal(model.predict_members(P), P[:, table.kept])
