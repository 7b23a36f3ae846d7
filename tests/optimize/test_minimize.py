"""`minimize`: its search, and SciPy's conventions."""

import math
from functools import partial

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import (
    Bounds,
    LinearConstraint,
    NonlinearConstraint,
    OptimizeResult,
    milp,
    rosen,
)
from scipy.sparse import csr_array
from scipy.stats import ortho_group

from sklearn_swarm import optimize

BOX = [(0, 1)] * 4
METHODS = ["acor", "hacor", "pso", "binary_pso"]


def minimize(*args, **kwargs):
    return optimize.minimize(*args, **{"random_state": 0} | kwargs)


def distance(x, target=0.25):
    return ((x - target) ** 2).sum(axis=-1)


def gradient(x, target=0.25):
    return 2 * (x - target)


def using(method):
    return {"method": method, "jac": gradient if method == "hacor" else None}


class Spy:
    """A cost that keeps the points that it was given."""

    def __init__(self, fun=distance):
        self.fun, self.points = fun, []

    def __call__(self, x):
        self.points.append(x.copy())
        return self.fun(x)


@pytest.mark.parametrize("method", METHODS)
def test_it_finds_the_same_minimum_however_it_evaluates(method):
    target = np.array([1, 0, 1, 0.0])
    common = using(method) | {"args": (target,)}
    result = minimize(distance, BOX, vectorized=True, **common)
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert result.fun == distance(result.x, target)
    assert_allclose(result.x, target, atol=1e-5)
    with parallel_config("threading"):
        runs = [
            minimize(distance, Bounds([0] * 4, [1] * 4), max_iter=5, **common, **how).x
            for how in ({}, {"vectorized": True}, {"n_jobs": 2})
        ]
    assert_array_equal(runs[0], runs[1])
    assert_array_equal(runs[0], runs[2])


def test_correlated_steps_solve_a_slanting_valley():
    axes = ortho_group.rvs(6, random_state=0) * np.logspace(0, 3, 6)
    problem = lambda x: distance(x @ axes), [(-5, 5)] * 6
    common = {"vectorized": True, "max_evals": 10_000}
    assert minimize(*problem, **common).fun < 1e-9
    assert minimize(*problem, **common, correlation=0).fun > 1e-3


def test_scouts_solve_rastrigins_function():
    def rastrigin(x):
        return ((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)

    common = {"vectorized": True, "restarts": False}
    assert minimize(rastrigin, [(-5, 5)] * 8, **common).fun < 1e-9
    assert minimize(rastrigin, [(-5, 5)] * 8, **common, scouts=False).fun > 0.9


def test_restarts_find_a_narrow_basin_more_often():
    def basins(x):
        return np.minimum(distance(x, 0.3) + 0.1, 12 * distance(x, 0.8))

    def n_found(**how):
        common = {"vectorized": True, "scouts": False} | how
        runs = [minimize(basins, BOX[:2], random_state=s, **common) for s in range(20)]
        return sum(run.fun < 1e-9 for run in runs)

    assert n_found() >= n_found(restarts=False) + 4


@pytest.mark.parametrize("n_dims", [40, 101])
def test_it_solves_a_sphere_of_many_dimensions(n_dims):
    result = minimize(distance, [(-5, 5)] * n_dims, vectorized=True)
    assert result.success
    assert result.fun < 1e-9


@pytest.mark.parametrize("method", METHODS[:3])
def test_a_hundred_calls_go_much_further_than_a_hundred_random_points(method):
    common = using(method) | {"max_evals": 100}
    runs = [minimize(distance, BOX * 2, random_state=s, **common) for s in range(25)]
    blind = distance(np.random.default_rng(0).random((50, 100, 8))).min(axis=1)
    assert np.median([run.fun for run in runs]) < np.median(blind) / 3


def test_the_swarm_converges_because_its_kick_dies_down():
    common = {"method": "pso", "vectorized": True, "scouts": False}
    assert minimize(distance, BOX, **common).fun < 1e-12
    assert minimize(distance, BOX, **common, chaos_decay=1).fun > 1e-9


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_costs_units_do_not_fake_convergence(unit):
    result = minimize(lambda x: unit * distance(x), BOX, vectorized=True)
    assert result.success
    assert_allclose(result.x, 0.25, atol=1e-5)


def test_an_archive_that_collapses_short_of_a_minimum_is_no_success():
    small = {"archive_size": 6, "xi": 0.5, "restarts": False, "scouts": False}
    result = minimize(distance, [(-5, 5)] * 20, **small)
    assert result.fun > 1
    assert not result.success


def ackley(x):
    bowl = -20 * np.exp(-0.2 * np.sqrt(0.5 * (x @ x)))
    return bowl - np.exp(0.5 * np.cos(2 * np.pi * x).sum()) + 20 + np.e


@pytest.mark.parametrize(
    ("fun", "bounds", "x"), [(rosen, [(0, 2)] * 5, 1), (ackley, [(-5, 5)] * 2, 0)]
)
def test_scipys_examples_give_its_optima(fun, bounds, x):
    result = minimize(fun, bounds)
    assert result.success
    assert_allclose(result.x, x, atol=1e-5)


@pytest.mark.parametrize(
    "constraints",
    [
        LinearConstraint([[1, 1]], -np.inf, 1.9),
        LinearConstraint(csr_array([[-1, -1]]), -1.9),
        [NonlinearConstraint(lambda x: x[0] + x[1], -np.inf, 1.9), Bounds(0.5, 2)],
        LinearConstraint([[1, 1]], 1.9, 1.9),
        {"type": "ineq", "fun": lambda x, most: most - x.sum(), "args": (1.9,)},
    ],
)
def test_scipys_constrained_example_gives_its_optimum(constraints):
    result = minimize(rosen, Bounds([0, 0], [2, 2]), constraints=constraints)
    assert (result.success, result.maxcv) == (True, 0)
    assert_allclose(result.x, [0.96632622, 0.93367155], atol=1e-5)


@pytest.mark.parametrize(("kind", "x"), [("ineq", 0.25), ("eq", 0.1), ("EQ", 0.1)])
def test_a_dict_constrains_as_in_scipy_and_a_short_search_meets_it(kind, x):
    limits = [{"type": kind, "fun": lambda x: x.sum() - 0.2}]
    result = minimize(distance, BOX[:2], constraints=limits, max_iter=40)
    assert result.maxcv == 0
    assert_allclose(result.x, x, atol=1e-3)


def test_a_curved_equality_is_followed():
    sphere = NonlinearConstraint(lambda x: x @ x, 1, 1)
    result = minimize(np.sum, [(-2, 2)] * 3, constraints=sphere)
    assert result.success
    assert_allclose(result.x, -(3**-0.5), atol=1e-5)


def test_settling_anywhere_on_an_equality_is_no_success():
    circle = NonlinearConstraint(lambda x: 1e-3 * (x @ x), 1e-3, 1e-3)
    hasty = {"archive_size": 10, "xi": 0.7, "restarts": False, "scouts": False}
    result = minimize(np.sum, [(-2, 2)] * 2, constraints=circle, polish=False, **hasty)
    assert result.maxcv == 0
    assert result.fun > 0.01 - 2**0.5
    assert not result.success


def test_without_the_polish_the_function_sees_only_feasible_points():
    spy = Spy()
    root = NonlinearConstraint(lambda x: x[0] if x[1] > 0.5 else np.nan, 0.5, np.inf)
    result = minimize(spy, BOX[:2], constraints=root, polish=False)
    assert np.min(spy.points) >= 0.5
    assert result.nfev == len(spy.points)
    assert_allclose(result.x, 0.5, atol=1e-6)


def test_constraints_that_cannot_be_met_give_the_nearest_point_and_no_success():
    result = minimize(distance, BOX, constraints=LinearConstraint(np.ones(4), 5))
    assert (result.success, result.fun) == (False, np.inf)
    assert result.maxcv == pytest.approx(1)
    assert "does not satisfy" in result.message


@pytest.mark.parametrize("method", METHODS[:3])
def test_whole_coordinates_stay_whole_and_within_their_bounds(method):
    spy, bounds = Spy(), [(0.5, 3.9), (-5, 5), (-3.5, -0.2)]
    result = minimize(spy, bounds, integrality=[1, 0, 1], **using(method))
    assert_allclose(result.x, [1, 0.25, -1], atol=1e-5)
    first, _, last = np.transpose(spy.points)
    assert (set(first), set(last)) == ({1, 2, 3}, {-3, -2, -1})


@pytest.mark.parametrize("method", METHODS)
def test_no_whole_vector_is_evaluated_twice(method):
    spy = Spy()
    bounds = [(0, 1) if method == "binary_pso" else (-1, 1)] * 8
    result = minimize(spy, bounds, integrality=True, **using(method))
    assert len({*map(tuple, spy.points)}) == len(spy.points) == result.nfev
    assert result.success
    assert not result.x.any()


def test_a_search_ends_when_it_has_tried_every_point():
    result = minimize(distance, [(0, 2), (0.5, 0.5)], integrality=[1, 0])
    assert (result.nfev, result.nit, result.success) == (3, 1, True)


@pytest.mark.parametrize("seed", range(3))
def test_bits_are_a_mask_and_solve_a_knapsack(seed):
    weights, values = np.random.default_rng(seed).integers(1, 60, (2, 36))
    sack = {"constraints": LinearConstraint(weights, ub=weights.sum() / 3)}
    best = -milp(-values, integrality=1, bounds=(0, 1), **sack).fun
    common = sack | {"method": "binary_pso", "max_evals": 3000}
    result = minimize(lambda mask: -values[mask].sum(), [(0, 1)] * 36, **common)
    assert 0.97 * best <= values[result.x].sum() <= round(best)


def test_a_constraint_counts_bits_as_numbers():
    one = NonlinearConstraint(lambda x: x[0] + x[1] + x[2], 0, 1)
    common = {"method": "binary_pso", "constraints": one}
    result = minimize(lambda x: -(x @ [1, 3, 2]), BOX[:3], **common)
    assert (result.x.tolist(), result.success) == ([False, True, False], True)


def test_whole_numbers_under_an_equality_succeed_only_when_runs_agree():
    prices = np.random.default_rng(0).integers(1, 20, 8)
    total = {"constraints": LinearConstraint(np.ones(8), 32, 32), "integrality": True}
    search = partial(minimize, prices.dot, [(0, 10)] * 8, **total)
    result = search()
    assert result.success
    assert result.fun == round(milp(prices, bounds=(0, 10), **total).fun)
    assert not search(restarts=False).success
    assert not search(max_iter=result.nit - 1).success


def test_an_equality_over_whole_and_real_coordinates_is_followed_in_both():
    total = {"constraints": LinearConstraint(np.ones(3), 3, 3)}
    result = minimize(distance, [(-5, 5)] * 3, integrality=[1, 0, 0], **total)
    assert_allclose(result.x, 1, atol=1e-5)


def test_a_limit_ends_the_search_without_success_though_a_run_has_converged():
    calls = minimize(distance, BOX, restarts=False).nfev
    result = minimize(distance, BOX, max_evals=calls + 100)
    assert result.fun < 1e-10
    assert (result.success, result.message) == (False, "Reached max_evals.")


@pytest.mark.parametrize("unit", [1, 1e-20])
@pytest.mark.parametrize(
    "end", [{"max_evals": 1000}, {"max_iter": 100}, {"n_iter_no_change": 60}]
)
def test_a_noisy_cost_is_not_reported_by_its_luckiest_draw(end, unit):
    rng = np.random.default_rng(0)
    spy = Spy(lambda x: unit * rng.normal(distance(x)))
    result = minimize(spy, BOX, **end)
    assert result.fun / unit == pytest.approx(distance(result.x), abs=0.6)
    assert "noisy" in result.message
    assert not result.success
    assert len(spy.points) == result.nfev <= end.get("max_evals", math.inf)


def test_rounding_that_depends_on_the_batch_is_not_noise():
    result = minimize(lambda x: distance(x) + 1e-16 * len(x), BOX, vectorized=True)
    assert result.success


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_the_best_point_survives_an_error_in_the_function(kind):
    def cost(x):
        if len(spy.points) == 45:
            raise kind
        return distance(x)

    with pytest.raises(kind, match="best point so far") as caught:
        minimize(spy := Spy(cost), BOX)
    result = caught.value.result
    assert_array_equal(result.x, min(spy.points[:-1], key=distance))
    assert (result.fun, result.nfev, result.success) == (distance(result.x), 44, False)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("max_evals", [1, 7, 100])
def test_x0_comes_first_and_the_budget_is_exact(method, max_evals):
    spy, x0 = Spy(), [1, 0, 0] * 10
    result = minimize(spy, [(0, 1)] * 30, x0=x0, max_evals=max_evals, **using(method))
    assert_array_equal(spy.points[0], x0)
    assert len(spy.points) == result.nfev == max_evals
    assert result.fun == min(map(distance, spy.points))
    assert not result.success


@pytest.mark.parametrize("vectorized", [False, True])
def test_jac_true_takes_the_gradient_from_the_function(vectorized):
    common = {"max_iter": 20, "vectorized": vectorized}
    joint = minimize(lambda x: (distance(x), gradient(x)), BOX, jac=True, **common)
    apart = minimize(distance, BOX, jac=gradient, method="hacor", **common)
    uphill = minimize(distance, BOX, jac=lambda x: -gradient(x), **common)
    assert_array_equal(joint.x, apart.x)
    assert joint.fun < uphill.fun


def test_args_that_are_no_tuple_are_one_argument_and_a_cost_may_be_an_array():
    def cost(x, target, scale=1):
        return np.array([scale * distance(x, target)])

    result = minimize(cost, [(-5, 5)] * 2, args=np.array([1.0, 2.0]))
    assert_allclose(result.x, [1, 2], atol=1e-5)
    assert isinstance(result.fun, float)


def test_a_function_may_write_on_its_argument():
    def cost(x):
        x -= 0.25
        return x @ x

    assert_allclose(minimize(cost, BOX).x, 0.25, atol=1e-5)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_best_point_survives_a_stop_or_an_error_in_its_own_population(n_jobs):
    def cost(x, kind):
        if x[0] > 0.1:
            raise kind
        return (x[0] - 0.25) ** 2

    search = partial(minimize, cost, BOX, x0=[0] * 4, n_jobs=n_jobs)
    result = search(args=StopIteration)
    assert (result.fun, result.nfev, result.success) == (0.25**2, 1, False)
    with pytest.raises(KeyError) as caught:
        search(args=KeyError)
    assert caught.value.result.fun == 0.25**2


def test_max_time_cuts_a_polish_short(monkeypatch):
    spy, plane = Spy(), LinearConstraint(np.ones(4), 2, 2)
    monkeypatch.setattr("time.perf_counter", lambda: len(spy.points))  # a second a call
    assert minimize(spy, BOX, constraints=plane, max_time=3.5).nfev == 4


def test_callbacks_take_each_of_scipys_forms():
    def keyword(*, intermediate_result):
        if intermediate_result.nit == 2:
            raise StopIteration

    halted = minimize(np.sum, BOX, callback=lambda result: result.nit == 3)
    assert (halted.nit, halted.success) == (3, False)
    assert minimize(np.sum, BOX, callback=keyword).nit == 2
    assert minimize(np.sum, BOX, callback=lambda result, n=4: result.nit == n).nit == 4


@pytest.mark.parametrize(
    "callback",
    [
        lambda point, share: distance(point) < 1e-3 and 0 < share < 1,
        lambda xk, convergence=0: distance(xk) < 1e-3 and 0 < convergence < 1,
        lambda xk, *, convergence=0: distance(xk) < 1e-3 and 0 < convergence < 1,
        lambda xk, share=0: distance(xk) < 1e-3 and 0 < share < 1,
        lambda xk: distance(xk) < 1e-3,
    ],
)
def test_scipys_older_callbacks_get_the_point(callback):
    assert 1e-6 < minimize(distance, BOX, callback=callback).fun < 1e-3


def test_it_says_why_it_stopped():
    flat = minimize(lambda x: 0.0, BOX, n_iter_no_change=4)
    assert (flat.nit, flat.success) == (5, True)
    short = minimize(np.sum, BOX, max_iter=3)
    assert (short.nit, short.success) == (3, False)
    assert short.message == "Reached max_iter."
    assert "max_time" in minimize(np.sum, BOX, max_time=1e-9).message


@pytest.mark.parametrize(
    ("name", "method", "nearest"),
    [
        ("maxiter", "acor", "max_iter"),
        ("n_ant", "acor", "n_ants"),
        ("seed", "acor", "random_state"),
        ("popsize", "pso", "n_particles"),
    ],
)
def test_an_unknown_option_is_refused_with_the_nearest(name, method, nearest):
    with pytest.raises(TypeError, match=f"'{name}'.*nearest is '{nearest}'"):
        minimize(np.sum, BOX, method=method, **{name: 5})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hacor"}, "jac"),
        ({"jac": True}, "cost, gradient"),
        ({"jac": np.sum}, "shaped like x"),
        ({"vectorized": True, "n_jobs": 2}, "not both"),
        ({"vectorized": True}, "candidate per row"),
        ({"method": "simplex"}, "'method'"),
        ({"archive_size": "big"}, "'archive_size'"),
        ({"x0": [0, 0]}, "x0 must have"),
        ({"x0": [0, 0, 0, 2]}, "within the bounds"),
        ({"integrality": [1, 0]}, "integrality"),
        ({"integrality": True, "bounds": [(0.2, 0.8)]}, "hold none"),
        ({"constraints": {"type": "eq"}}, "LinearConstraint"),
        ({"constraints": {"type": "less", "fun": np.sum}}, "'eq' or 'ineq'"),
        ({"constraints": LinearConstraint([1, 1], 0)}, "one column"),
        ({"constraints": Bounds([0, 0], [1, 1])}, "4 values"),
        ({"fun": lambda x: x}, "one number"),
        ({"fun": lambda x: None}, "None"),
        ({}, "NaN or infinite"),
    ],
)
def test_it_refuses_what_it_cannot_do(options, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"fun": lambda x: math.nan, "bounds": BOX, "max_iter": 2} | options)
