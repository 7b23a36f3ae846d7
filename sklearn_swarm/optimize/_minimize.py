"""One call that runs an optimiser on a user's function, in SciPy's manner."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from joblib import Parallel
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from .._utils._params import (
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    NONE,
    check_params,
    integer,
    make_rng,
    one_of,
)
from .._utils._typing import Seed
from ._constraints import Constraint, Constraints
from ._function import Function
from ._methods import CLASSES, Colonies, Swarms, check_options, default_budget
from ._objective import Objective, Stop
from ._search import Search
from ._space import Space
from ._stopping import STOPPING_RULES, Stopping

_RULES = STOPPING_RULES | {
    "fun": CALLABLE,
    "method": one_of(*CLASSES) | NONE,
    "jac": CALLABLE | BOOLEAN | NONE,
    "max_evals": integer(1) | NONE,
    "max_iter": integer(1) | NONE,
    "restarts": BOOLEAN,
    "scouts": BOOLEAN,
    "polish": BOOLEAN,
    "vectorized": BOOLEAN,
    "n_jobs": N_JOBS,
    "callback": CALLABLE | NONE,
}


def minimize(
    fun: Callable[..., Any],
    bounds: ArrayLike | Bounds,
    args: Any = (),
    *,
    method: str | None = None,
    x0: ArrayLike | None = None,
    jac: Callable[..., Any] | bool | None = None,
    integrality: ArrayLike | None = None,
    constraints: Constraint | Sequence[Constraint] = (),
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    n_iter_no_change: int | None = None,
    tol: float = 0.0,
    restarts: bool = True,
    scouts: bool = True,
    polish: bool = True,
    vectorized: bool = False,
    n_jobs: int | None = None,
    callback: Callable[..., Any] | None = None,
    random_state: Seed = None,
    **options: Any,
) -> OptimizeResult:
    """Find the global minimum of a function within bounds.

    It runs an optimiser until that converges or stalls, and starts it again until three
    runs agree on the best cost or the budget ends.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args)`` gives the cost of `x`, of shape (n_dims,). NaN and infinite
        costs rank last. Raising StopIteration ends the search with the best so far.
    bounds : array-like of shape (n_dims, 2) or scipy.optimize.Bounds
        The least and greatest value of each coordinate; all (0, 1) for bits.
    args : tuple, default=()
        Further arguments of `fun` and `jac`. Anything but a tuple is one argument.
    method : {"acor", "hacor", "pso", "binary_pso"}, default=None
        `ACOR`, `HACOR`, `ChaoticPSO` or `ChaoticBinaryPSO`, whose `x` holds booleans.
        None is ``"hacor"`` if there is a `jac`, and otherwise ``"acor"``.
    x0 : array-like of shape (n_dims,), default=None
        A guess within the bounds. It is the first member of the first population.
    jac : callable or bool, default=None
        The gradient, called like `fun`, or True if `fun` returns ``(cost, gradient)``.
        It is for ``"hacor"``, which needs it.
    integrality : array-like of shape (n_dims,) or bool, default=None
        Which coordinates are whole numbers. If all are, no point is evaluated twice.
    constraints : constraint or sequence of constraints, default=()
        SciPy's `LinearConstraint`, `NonlinearConstraint` or `Bounds`. Each is given one
        point at a time. Feasible points rank first, and the others by their violation.
    max_evals : int, default=None
        The most points to give to `fun`. With neither this nor `max_iter`, a colony has
        ``5000 * (n_dims + 2)`` of them and a swarm has 1,000 iterations.
    max_iter : int, default=None
        The most populations to evaluate, over all runs.
    max_time : float, default=None
        The most seconds to take. It is checked after each iteration.
    n_iter_no_change : int, default=None
        Stop, with success, when this many iterations together gain no more than `tol`.
    tol : float, default=0.0
        The least fall in the best cost that counts as a gain for `n_iter_no_change`.
    restarts : bool, default=True
        Start again after a run converges or stalls; a colony, with a larger archive.
    scouts : bool, default=True
        After a run that sets a record, try long steps in one coordinate at a time, and
        refine any gain by a run from nearby.
    polish : bool, default=True
        Under `constraints`, finish each run by SciPy's SLSQP. Only this step gives
        `fun` infeasible points. Equality constraints need it.
    vectorized : bool, default=False
        Call `fun` once on a whole population, of shape (n_candidates, n_dims).
    n_jobs : int, default=None
        The number of joblib workers for a `fun` that is not vectorised.
    callback : callable, default=None
        ``callback(intermediate_result)`` gets the result so far after each iteration,
        once there is one. It stops the search by returning True or raising
        StopIteration. SciPy's older ``callback(x, convergence)`` works too.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every call, whatever `n_jobs`.
    **options
        Parameters of the optimiser, such as `archive_size` or `n_particles`. Their
        defaults here suit the dimension and the budget, and are not the papers'.

    Returns
    -------
    result : scipy.optimize.OptimizeResult
        With `x`, `fun`, `nit`, `nfev`, `message` and `success`, and under constraints
        `constr`, `constr_violation` and `maxcv`. Success means that `x` is feasible and
        that a run converged on it. It is no proof that the minimum is the global one.

    Examples
    --------
    >>> from sklearn_swarm.optimize import minimize
    >>> result = minimize(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 3, random_state=0)
    >>> result.x.round(3), result.success
    (array([1., 1., 1.]), True)
    """
    check_params(_RULES, locals())
    method = _check_method(method, jac, options)
    if vectorized and n_jobs not in (None, 1):
        raise ValueError("Give either vectorized=True or n_jobs, not both.")
    space = Space(bounds, integrality, bits=method == "binary_pso")
    start = None if x0 is None else space.check_x0(x0)
    function = Function(
        fun, jac, args if isinstance(args, tuple) else (args,), vectorized
    )
    budget: Any = max_iter or math.inf, max_evals or math.inf
    if not (max_iter or max_evals):
        budget = default_budget(method, space.n_dims)
    maker: Colonies | Swarms
    if method.endswith("pso"):
        maker = Swarms(method, space, options, *budget)
    else:
        maker = Colonies(method, space, options)
    stopping = Stopping(budget[0], n_iter_no_change, tol, max_time)
    report = callback and _by_signature(callback)

    def after_iteration() -> None:
        finished = stopping.update(objective.best_cost)
        if report and objective.best_cost < math.inf:
            _call_back(report, _result(objective, stopping), search.convergence)
        if stopping.converged:
            raise Stop("The best cost stopped falling.", True)
        if finished:
            raise Stop(f"Reached {stopping.limit}.")

    with Parallel(n_jobs) as parallel:
        limits = Constraints(constraints)
        objective = Objective(function, space, limits, budget[1], parallel)
        steps = {"restarts": restarts, "scouts": scouts, "polish": polish}
        search = Search(
            objective, maker, make_rng(random_state), after_iteration, **steps
        )
        stop = search.run(start)
    return _verdict(_result(objective, stopping), stop, search.n_agreeing > 0)


def _check_method(method: str | None, jac: Any, options: dict[str, Any]) -> str:
    method = method or ("hacor" if jac else "acor")
    if (method == "hacor") != bool(jac):
        raise ValueError("jac must be given for method='hacor', and only for it.")
    check_options(method, options, list(inspect.signature(minimize).parameters)[:-1])
    return method


def _by_signature(callback: Callable[..., Any]) -> Callable[[OptimizeResult], Any]:
    """The callback as a function of the result, whichever of SciPy's forms it has."""
    with suppress(ValueError):  # some built-in functions have no signature
        parameters = inspect.signature(callback).parameters
        if set(parameters) == {"intermediate_result"}:
            return lambda result: callback(intermediate_result=result)
        needed = [
            p
            for p in parameters.values()
            if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
        ]
        if len(needed) == 2 or "convergence" in parameters:
            return lambda result: callback(result.x, result.convergence)
    return callback


def _call_back(report: Callable, result: OptimizeResult, convergence: float) -> None:
    result.convergence = convergence
    with suppress(StopIteration):
        if not report(result):
            return
    raise Stop("The callback asked to stop.", False)


def _result(objective: Objective, stopping: Stopping) -> OptimizeResult:
    x, cost = objective.best_x.copy(), objective.best_cost
    result = OptimizeResult(x=x, fun=cost, nit=stopping.n_iter, nfev=objective.n_evals)
    if cost == math.inf:
        raise ValueError(
            "There is no best point: every cost was NaN or infinite."
            if objective.n_evals
            else "There is no best point: fun raised StopIteration on its first call."
        )
    if objective.constraints:
        result.constr = objective.constraints.excesses(x)
        result.maxcv = result.constr_violation = np.concatenate(result.constr).max()
        result.fun = math.inf if result.maxcv else cost
    return result


def _verdict(result: OptimizeResult, stop: Stop, converged: bool) -> OptimizeResult:
    success, message = stop.success, stop.message
    if result.get("maxcv"):
        success = False
        message = (
            f"The solution does not satisfy the constraints, MAXCV = {result.maxcv}"
        )
    elif success is None:
        success = converged
        message += "" if converged else " The search has not converged."
    result.update(success=success, message=message)
    return result
