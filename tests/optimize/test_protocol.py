"""What all four optimisers, and `minimize`, promise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, OptimizeResult

from sklearn_swarm.optimize import ACOR, HACOR, ChaoticBinaryPSO, ChaoticPSO, minimize

BOX = [(0, 1)] * 4


@pytest.fixture(params=[ACOR, HACOR, ChaoticPSO, ChaoticBinaryPSO])
def optimizer(request):
    return request.param(
        4 if request.param is ChaoticBinaryPSO else BOX, random_state=0
    )


def tell(optimizer, costs):
    slopes = [np.ones((len(costs), 4))] * isinstance(optimizer, HACOR)
    optimizer.tell(costs, *slopes)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_costs_that_are_not_finite_rank_last(optimizer, bad):
    for _ in range(30):
        x = optimizer.ask()
        tell(optimizer, np.where(x[:, 0] < 0.5, bad, x.sum(axis=1)))
    assert optimizer.best_x[0] >= 0.5
    assert optimizer.best_cost == optimizer.best_x.sum()


def test_there_is_no_best_when_no_cost_is_finite(optimizer):
    for _ in range(3):
        tell(optimizer, np.full(len(optimizer.ask()), np.nan))
    with pytest.raises(ValueError, match="NaN or infinite"):
        _ = optimizer.best_x


def test_a_population_belongs_to_the_caller(optimizer):
    first = optimizer.ask()
    expected = first.copy()
    first += 9
    assert_array_equal(optimizer.ask(), expected)


def test_tell_needs_an_ask_and_one_cost_each(optimizer):
    with pytest.raises(ValueError, match="ask"):
        tell(optimizer, np.zeros(3))
    optimizer.ask()
    with pytest.raises(ValueError, match="per candidate"):
        tell(optimizer, np.zeros(3))


def distance(x, target):
    return ((x - target) ** 2).sum(axis=-1)


@pytest.mark.parametrize("method", ["acor", "hacor", "pso", "binary_pso"])
def test_minimize_finds_the_same_minimum_however_it_evaluates(method):
    target = np.array([1, 0, 1, 0.0])
    jac = (lambda x, target: 2 * (x - target)) if method == "hacor" else None
    common = {"method": method, "args": (target,), "jac": jac, "random_state": 0}
    result = minimize(distance, BOX, vectorized=True, max_iter=500, **common)
    assert isinstance(result, OptimizeResult)
    assert (result.success, result.nit) == (True, 500)
    assert result.fun == distance(result.x, target)
    assert_allclose(result.x, target, atol=0.02)
    runs = [
        minimize(distance, Bounds([0] * 4, [1] * 4), max_iter=5, **common, **how).x
        for how in ({}, {"vectorized": True}, {"n_jobs": 2})
    ]
    assert_array_equal(runs[0], runs[1])
    assert_array_equal(runs[0], runs[2])


def test_minimize_says_why_it_stopped():
    def stop(result):
        raise StopIteration

    halted = minimize(np.sum, BOX, callback=lambda result: result.nit == 3)
    assert (halted.nit, halted.nfev, halted.success) == (3, 54, False)
    assert minimize(np.sum, BOX, callback=stop).nit == 1
    flat = minimize(lambda x: 0.0, BOX, n_iter_no_change=4)
    assert (flat.nit, flat.success) == (5, True)
    short = minimize(np.sum, BOX, n_iter_no_change=50, max_iter=3)
    assert (short.message, short.success) == ("Reached max_iter.", False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hacor"}, "jac"),
        ({"vectorized": True, "n_jobs": 2}, "not both"),
        ({"method": "simplex"}, "'method'"),
        ({}, "NaN or infinite"),
    ],
)
def test_minimize_refuses_what_it_cannot_do(options, message):
    with pytest.raises(ValueError, match=message):
        minimize(lambda x: np.nan, BOX, max_iter=2, **options)
