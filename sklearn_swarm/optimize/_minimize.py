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
from .._utils._typing import Array, Seed
from ._base import STOPPING_RULES, Stopping
from ._methods import CLASSES, Method, check_options
from ._problem import (
    FUNCTION_STOPPED,
    Constraint,
    Constraints,
    CountedCost,
    Space,
    Stop,
    UserFunction,
)
from ._search import Restarts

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
    constraints: Constraint | Sequence[Constraint] | None = (),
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
        SciPy's `LinearConstraint`, `NonlinearConstraint`, `Bounds` or dicts. Each is
        given one point at a time, as floats. Feasible points rank first, and the others
        by their violation.
    max_evals : int, default=None
        The most points to give to `fun`. With neither this nor `max_iter`, a colony has
        ``5000 * (n_dims + 2)`` of them and a swarm has 1,000 for each particle.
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
        StopIteration. SciPy's older ``callback(xk, convergence)`` and ``callback(xk)``
        work too.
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
        that the search converged before a limit ended it. It is no proof that the
        minimum is the global one. If a second call at `x` gives another cost, `fun` is
        the mean of a few fresh calls, and `success` is false.

    Notes
    -----
    An error or an interrupt during the search is raised again, with the best point so
    far in its attribute `result` and in its traceback.

    Examples
    --------
    >>> from sklearn_swarm.optimize import minimize
    >>> result = minimize(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 3, random_state=0)
    >>> result.x.round(3), result.success
    (array([1., 1., 1.]), True)
    """
    check_params(_RULES, locals())
    method = method or ("hacor" if jac else "acor")
    if (method == "hacor") != bool(jac):
        raise ValueError("jac must be given for method='hacor', and only for it.")
    check_options(method, options, list(inspect.signature(minimize).parameters)[:-1])
    if vectorized and n_jobs not in (None, 1):
        raise ValueError("Give either vectorized=True or n_jobs, not both.")
    space = Space(bounds, integrality, bits=method == "binary_pso")
    start = None if x0 is None else space.check_x0(x0)
    limits = Constraints(constraints, space.n_dims)
    maker = Method(method, space, options, max_iter, max_evals)
    stopping = Stopping(max_iter or math.inf, n_iter_no_change, tol, max_time)
    report = None if callback is None else _by_signature(callback)

    def after_iteration() -> None:
        finished = stopping.update(cost.best_cost)
        if report and cost.best_cost < math.inf:
            _call_back(report, _result(cost), search.convergence)
        if stopping.converged:
            raise Stop("The best cost stopped falling.", True)
        if finished:
            raise Stop(f"Reached {stopping.limit}.")

    with Parallel(n_jobs) as parallel:
        args = args if isinstance(args, tuple) else (args,)
        function = UserFunction(fun, jac, args, vectorized)
        cost = CountedCost(function, space, limits, maker.max_evals, stopping, parallel)
        rng = make_rng(random_state)
        search = Restarts(cost, maker, rng, after_iteration, restarts, scouts, polish)
        try:
            stop = _run(search, start)
        except BaseException as error:
            _attach_best(error, cost)
            raise
    return _final_result(cost, stop)


def _run(search: Restarts, start: Array | None) -> Stop:
    try:
        stop = search.run(start)
    except Stop as raised:
        stop = raised
    if stop.message != FUNCTION_STOPPED:
        with suppress(Stop):
            search.objective.check_noise()
    return stop


def _by_signature(callback: Callable[..., Any]) -> Callable[[OptimizeResult], Any]:
    """The callback as a function of the result, whichever of SciPy's forms it has."""
    try:
        parameters = inspect.signature(callback).parameters
    except ValueError:  # some built-in functions have no signature
        return callback
    given = [p for p in parameters.values() if p.kind < p.VAR_POSITIONAL]
    first = given[0].name if given else None
    if set(parameters) == {"intermediate_result"}:
        return lambda result: callback(intermediate_result=result)
    if "convergence" in parameters and parameters["convergence"] not in given:
        return lambda result: callback(result.x, convergence=result.convergence)
    older = first in ("x", "xk") or "convergence" in parameters
    if len(given) > 1 and (older or given[1].default is given[1].empty):
        return lambda result: callback(result.x, result.convergence)
    return (lambda result: callback(result.x)) if first == "xk" else callback


def _call_back(report: Callable, result: OptimizeResult, convergence: float) -> None:
    result.convergence = convergence
    with suppress(StopIteration):
        if not report(result):
            return
    raise Stop("The callback asked to stop.")


def _result(cost: CountedCost) -> OptimizeResult:
    fun = float(np.mean(cost.draws or cost.best_cost)) if cost.feasible else math.inf
    x = cost.best_x.copy()
    result = OptimizeResult(x=x, fun=fun, nit=cost.stopping.n_iter, nfev=cost.n_evals)
    if cost.constraints:
        result.constr = cost.constraints.excesses(x)
        result.maxcv = result.constr_violation = np.concatenate(result.constr).max()
    return result


def _attach_best(error: BaseException, cost: CountedCost) -> None:
    """Save the work so far on an error, without hiding the error."""
    if cost.feasible:
        x, fun = cost.best_x.copy(), cost.best_cost
        error.add_note(f"The best point so far was {x.tolist()}, with cost {fun}.")
        result = OptimizeResult(x=x, fun=fun, success=False, message=repr(error))
        result.update(nit=cost.stopping.n_iter, nfev=cost.n_evals)
        vars(error).setdefault("result", result)


def _final_result(cost: CountedCost, stop: Stop) -> OptimizeResult:
    if cost.best_cost == math.inf:
        raise ValueError(
            "There is no best point: every cost was NaN or infinite."
            if cost.n_evals
            else "There is no best point: fun raised StopIteration on its first call."
        )
    result, message = _result(cost), stop.message
    if not cost.feasible:
        message = (
            f"The solution does not satisfy the constraints, MAXCV = {result.maxcv}"
        )
    elif cost.draws:
        message += (
            f" The cost is noisy, so fun is the mean of {len(cost.draws)} fresh calls "
            f"at x, and not the least cost seen, {cost.best_cost:.6g}."
        )
    success = stop.success and cost.feasible and not cost.draws
    result.update(success=success, message=message)
    return result
