"""One call that runs an optimiser on a user's function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from .._utils._params import BOOLEAN, CALLABLE, N_JOBS, NONE, check_params, one_of
from .._utils._typing import Array, Seed
from ._acor import ACOR
from ._base import check_bounds
from ._hacor import HACOR
from ._pso import ChaoticBinaryPSO, ChaoticPSO
from ._stopping import STOPPING_RULES, Stopping

_RULES = STOPPING_RULES | {
    "fun": CALLABLE,
    "method": one_of("acor", "hacor", "pso", "binary_pso"),
    "jac": CALLABLE | NONE,
    "vectorized": BOOLEAN,
    "n_jobs": N_JOBS,
    "callback": CALLABLE | NONE,
}


def minimize(
    fun: Callable[..., Any],
    bounds: ArrayLike | Bounds,
    *,
    method: str = "acor",
    args: tuple = (),
    jac: Callable[..., Any] | None = None,
    vectorized: bool = False,
    n_jobs: int | None = None,
    max_iter: int = 1000,
    n_iter_no_change: int | None = None,
    tol: float = 0.0,
    max_time: float | None = None,
    callback: Callable[[OptimizeResult], Any] | None = None,
    random_state: Seed = None,
    **options: Any,
) -> OptimizeResult:
    """Minimise a function within bounds.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args)`` gives the cost of `x`, of shape (n_dims,). NaN and infinite
        costs rank last.
    bounds : array-like of shape (n_dims, 2) or scipy.optimize.Bounds
        The least and greatest value of each coordinate; all (0, 1) for bits.
    method : {"acor", "hacor", "pso", "binary_pso"}, default="acor"
        `ACOR`, `HACOR`, `ChaoticPSO` or `ChaoticBinaryPSO`.
    args : tuple, default=()
        Further arguments of `fun` and `jac`.
    jac : callable, default=None
        The gradient, called like `fun`. It is for ``"hacor"``, which needs it.
    vectorized : bool, default=False
        Call `fun` once on a whole population, of shape (n_candidates, n_dims).
    n_jobs : int, default=None
        The number of joblib workers for a `fun` that is not vectorised.
    max_iter : int, default=1000
        The most populations to evaluate.
    n_iter_no_change : int, default=None
        Stop when this many iterations together gain no more than `tol`.
    tol : float, default=0.0
        The least fall in the best cost that counts as a gain.
    max_time : float, default=None
        The most seconds to take. It is checked after each iteration.
    callback : callable, default=None
        Called with the result so far after each iteration, once a cost is finite.
        It stops the search by returning True or raising StopIteration.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every call, whatever `n_jobs`.
    **options
        Parameters of the optimiser, such as `archive_size` or `n_particles`.

    Returns
    -------
    result : scipy.optimize.OptimizeResult
        With `x`, `fun`, `nit`, `nfev`, `message` and `success`. Success is reaching
        a plateau or, if `n_iter_no_change` is None, the end of the budget.

    Examples
    --------
    >>> from sklearn_swarm.optimize import minimize
    >>> result = minimize(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 3, random_state=0)
    >>> result.x.round(3)
    array([1., 1., 1.])
    """
    check_params(_RULES, locals())
    if (method == "hacor") != (jac is not None):
        raise ValueError("jac must be given for method='hacor', and only for it.")
    if vectorized and n_jobs not in (None, 1):
        raise ValueError("Give either vectorized=True or n_jobs, not both.")
    optimizer = _make(method, bounds, max_iter, random_state=random_state, **options)
    functions = [fun] if jac is None else [fun, jac]
    stopping = Stopping(max_iter, n_iter_no_change, tol, max_time)

    def result(**outcome: Any) -> OptimizeResult:
        found = {"x": optimizer.best_x.copy(), "fun": optimizer.best_cost}
        return OptimizeResult(
            found, nit=stopping.n_iter, nfev=optimizer.n_evals, **outcome
        )

    with Parallel(n_jobs) as parallel:
        apply = partial(_apply, vectorized, parallel, args)
        finished = False
        while not finished:
            optimizer.tell(*(apply(f, optimizer.ask()) for f in functions))
            finished = stopping.update(optimizer.best_cost)
            if callback and optimizer.best_cost < np.inf and _stops(callback, result()):
                return result(success=False, message="The callback asked to stop.")
    if stopping.converged:
        return result(success=True, message="The best cost stopped falling.")
    message = f"Reached {stopping.limit}."
    return result(success=n_iter_no_change is None, message=message)


def _make(method: str, bounds: Any, max_iter: int, **options: Any) -> Any:
    if isinstance(bounds, Bounds):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    if method == "pso":
        return ChaoticPSO(bounds, max_iter=max_iter, **options)
    if method == "binary_pso":
        low, high = check_bounds(bounds)
        if low.any() or (high != 1).any():
            raise ValueError("method='binary_pso' needs bounds of (0, 1) for each bit.")
        return ChaoticBinaryPSO(len(low), max_iter=max_iter, **options)
    return (HACOR if method == "hacor" else ACOR)(bounds, **options)


def _apply(
    vectorized: bool, parallel: Parallel, args: tuple, f: Callable, population: Array
) -> Any:
    if vectorized:
        return f(population, *args)
    if parallel.n_jobs == 1:  # joblib's dispatch would outweigh a cheap function
        return [f(x, *args) for x in population]
    return parallel(delayed(f)(x, *args) for x in population)


def _stops(callback: Callable[[OptimizeResult], Any], result: OptimizeResult) -> bool:
    try:
        return bool(callback(result))
    except StopIteration:
        return True
