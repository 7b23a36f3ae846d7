"""The problem that `minimize` is given: its space, its constraints and its cost."""

import hashlib
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from .._utils._typing import Array
from ._base import Stopping, check_bounds

Constraint: TypeAlias = Bounds | LinearConstraint | NonlinearConstraint | dict
#: A point's cost, and its gradient or None.
Value = tuple[float, Array | None]

#: Floats seldom meet an equality exactly, so it holds within this much.
_EQUALITY_TOLERANCE = 1e-8
#: An infeasible point costs this many times its violation. It then ranks behind the
#: feasible points and ahead of those that are further out, with no penalty to tune.
_PENALTY = 1e250
_LEAST_VIOLATION = 1e-30
#: Repeated and infeasible candidates need no call, so they cannot use up `max_evals`.
#: A search therefore also ends after this many candidates per call allowed,
#: though never before it has had the least number.
_CANDIDATES_PER_CALL, _LEAST_CANDIDATES = 20, 50_000
#: A noisy cost is averaged over a tenth as many calls as the search made, up to this.
_MOST_DRAWS = 30
FUNCTION_STOPPED = "The function asked to stop."


class Stop(Exception):
    """Ends the whole search, with the result's `message` and `success`."""

    def __init__(self, message: str, success: bool = False) -> None:
        super().__init__(message, success)
        self.message, self.success = message, success


class Space:
    """Optimisers move real vectors within `low` and `high`; `decode` rounds them."""

    def __init__(
        self, bounds: ArrayLike | Bounds, integrality: ArrayLike | None, bits: bool
    ) -> None:
        if isinstance(bounds, Bounds):
            bounds = np.column_stack([bounds.lb, bounds.ub])
        low, high = self._given = check_bounds(bounds)
        if bits and (low.any() or (high != 1).any()):
            raise ValueError("method='binary_pso' needs bounds of (0, 1) for each bit.")
        self.n_dims, self._bits = len(low), bits
        flags = np.asarray(bits or integrality, dtype=bool)
        if flags.shape not in [(), (1,), low.shape]:
            raise ValueError(
                f"integrality must be one flag, or one for each of the {self.n_dims} "
                f"coordinates; got shape {flags.shape}."
            )
        self.whole = whole = np.broadcast_to(flags, self.n_dims)
        self._least = np.where(whole, np.ceil(low), low)
        self._most = np.where(whole, np.floor(high), high)
        if (self._least > self._most).any():
            raise ValueError(
                "integrality asks for a whole number where the bounds hold none, at "
                f"index {np.argmax(self._least > self._most)}."
            )
        # The margin gives the first and last whole number as much room as the others.
        self.low, self.high = self._least - whole / 2, self._most + whole / 2
        self.width = self.high - self.low
        self.bounds = np.column_stack([self.low, self.high])
        self.discrete = bool((whole | (low == high)).all())
        #: How many points there are.
        self.size = (
            math.prod(map(int, self.width[whole])) if self.discrete else math.inf
        )

    def decode(self, vectors: Array) -> Array:
        """A copy of `vectors` as the user's function sees them."""
        if self.whole.any():
            vectors = np.where(self.whole, vectors.round() + 0.0, vectors)  # no -0.0
        points = vectors.clip(self._least, self._most)
        return points.astype(bool) if self._bits else points

    def check_x0(self, x0: ArrayLike) -> Array:
        """A first guess, as a vector of the space."""
        x = np.atleast_1d(np.asarray(x0, dtype=np.float64))
        if x.shape != (self.n_dims,):
            raise ValueError(
                f"x0 must have one value per pair of bounds, shape {(self.n_dims,)}; "
                f"got shape {x.shape}."
            )
        if not ((self._given[0] <= x) & (x <= self._given[1])).all():
            raise ValueError(f"x0 must lie within the bounds; got {x}.")
        return self.decode(x).astype(np.float64)


class Constraints:
    """SciPy's constraints, as amounts by which a point breaks them. None is false."""

    def __init__(
        self, given: Constraint | Sequence[Constraint] | None, n_dims: int
    ) -> None:
        several = given if isinstance(given, Sequence | None) else [given]
        self._all = [_as_nonlinear(one, n_dims) for one in several or ()]
        self.has_equality = any(np.equal(one.lb, one.ub).any() for one in self._all)

    def __bool__(self) -> bool:
        return bool(self._all)

    def violation(self, x: Array) -> float:
        """By how much `x` breaks the constraints in all. It is 0 if `x` is feasible."""
        return float(sum(excess.sum() for excess in self.excesses(x)))

    def excesses(self, x: Array) -> list[Array]:
        """For each constraint, by how much `x` breaks each of its rows."""
        return [_excess(*_rows(one, x)) for one in self._all]

    def margins(self, x: Array) -> tuple[Array, Array]:
        """Values that the equalities want at 0, and the inequalities at 0 or more."""
        rows = [np.broadcast_arrays(*_rows(one, x)) for one in self._all]
        values, low, high = np.concatenate(rows, axis=1)
        equal = low == high
        below, above = ~equal & np.isfinite(low), ~equal & np.isfinite(high)
        room = np.r_[values[below] - low[below], high[above] - values[above]]
        return values[equal] - low[equal], room


def _as_nonlinear(one: Constraint, n_dims: int) -> NonlinearConstraint:
    match one:
        case NonlinearConstraint():
            return one
        case Bounds():
            return NonlinearConstraint(np.asarray, one.lb, one.ub)
        case LinearConstraint():
            if one.A.shape[1] != n_dims:
                raise ValueError(
                    f"A LinearConstraint needs one column for each of the {n_dims} "
                    f"coordinates; got shape {one.A.shape}."
                )
            return NonlinearConstraint(one.A.dot, one.lb, one.ub)
        case {"type": str(kind), "fun": fun} if kind.lower() in ("eq", "ineq"):
            args, high = one.get("args", ()), 0 if kind.lower() == "eq" else np.inf
            return NonlinearConstraint(lambda x: fun(x, *args), 0, high)
    raise ValueError(
        "A constraint must be SciPy's LinearConstraint, NonlinearConstraint or Bounds, "
        f"or a dict with a 'fun' and a 'type' of 'eq' or 'ineq'; got {one!r}."
    )


def _rows(constraint: NonlinearConstraint, x: Array) -> tuple[Array, Array, Array]:
    """A constraint's values at `x`, and their lower and upper limits."""
    # Bits go in as numbers, because True + True is True.
    values = np.asarray(constraint.fun(x.astype(np.float64)), np.float64).ravel()
    low, high = np.asarray(constraint.lb), np.asarray(constraint.ub)
    if not {low.size, high.size} <= {1, values.size}:
        raise ValueError(
            f"A constraint gave {values.size} values, but has {low.size} lower and "
            f"{high.size} upper limits."
        )
    return values, low, high


def _excess(values: Array, low: Array, high: Array) -> Array:
    values = values.clip(-1e300, 1e300)  # an infinite value meets an infinite limit
    excess = np.maximum(low - values, values - high)
    excess[excess <= _EQUALITY_TOLERANCE * (low == high)] = 0
    excess[np.isnan(excess)] = np.inf
    return excess


@dataclass
class UserFunction:
    """The cost and its gradient, with the arguments of `minimize` that concern them."""

    fun: Callable[..., Any]
    jac: Callable[..., Any] | bool | None
    args: tuple
    vectorized: bool

    def values(self, points: Array, parallel: Parallel) -> Iterator[Value]:
        """Each point's value, up to the first error."""
        if self.vectorized:
            yield from self._all_at_once(points)
        elif parallel.n_jobs == 1:  # joblib's dispatch would outweigh a cheap function
            yield from map(self._one, points)
        else:
            for value in parallel(delayed(self._in_worker)(x) for x in points):
                if isinstance(value, Exception):
                    raise value
                yield value

    def _in_worker(self, x: Array) -> Value | Exception:
        """An error is returned, since raising it would lose the other values."""
        try:
            return self._one(x)
        except Exception as error:
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
            return error

    def _call(self, x: Array) -> tuple[Any, Any]:
        try:
            cost = self.fun(x.copy(), *self.args)
            if callable(self.jac):
                return cost, self.jac(x.copy(), *self.args)
        except StopIteration:
            raise Stop(FUNCTION_STOPPED) from None
        if not self.jac:
            return cost, None
        if not isinstance(cost, tuple | list) or len(cost) != 2:
            raise ValueError("With jac=True, fun must return (cost, gradient).")
        return cost[0], cost[1]

    def _one(self, x: Array) -> Value:
        cost, gradient = self._call(x)
        if not isinstance(cost, float):
            cost = _shaped(cost, (), "fun must return one number")
        if self.jac:
            gradient = _shaped(gradient, x.shape, "The gradient must be shaped like x")
        return float(cost), gradient

    def _all_at_once(self, points: Array) -> Iterator[Value]:
        costs, gradients = self._call(points)
        rule = "A vectorized fun gets a candidate per row, and must return one {} each"
        costs = _shaped(costs, points.shape[:1], rule.format("cost")).tolist()
        if not self.jac:
            return ((cost, None) for cost in costs)
        gradients = _shaped(gradients, points.shape, rule.format("gradient"))
        return zip(costs, gradients, strict=True)


def _shaped(output: Any, shape: tuple[int, ...], rule: str) -> Array:
    """A copy of `output` in `shape`, from which it may differ by axes of length 1."""
    values = np.asarray(output)
    if output is None or values.squeeze().shape != tuple(n for n in shape if n != 1):
        got = "None" if output is None else f"shape {values.shape}"
        raise ValueError(f"{rule}: expected shape {shape}, got {got}.")
    return values.astype(np.float64).reshape(shape)


@dataclass
class CountedCost:
    """Evaluates populations within a budget, and keeps the best point."""

    function: UserFunction
    space: Space
    constraints: Constraints
    max_evals: float
    stopping: Stopping
    parallel: Parallel

    def __post_init__(self) -> None:
        self.n_evals = self._n_candidates = 0
        self.best_cost, self.best_x = math.inf, self.space.decode(self.space.low)
        #: How far costs differ across the space, up to 1; 0 until it is known.
        self.unit = 0.0
        #: Fresh costs of `best_x`, if the function has proved noisy.
        self.draws: list[float] = []
        self._noise_is_known = self.space.discrete  # no point is evaluated twice
        self._seen: dict[bytes, Value] = {}

    def __call__(self, vectors: Array) -> tuple[Array, ...]:
        """What an optimiser is told: the costs and, if there are any, the gradients."""
        points = self.space.decode(vectors)
        self._n_candidates += len(points)
        look_up = self._remembered if self.space.discrete else self._ranked
        costs, gradients = zip(*look_up(points), strict=True)
        if self.function.jac:
            return np.array(costs), np.array(gradients)
        return (np.array(costs),)

    @property
    def feasible(self) -> bool:
        """Whether `best_x` has a finite cost and meets the constraints."""
        penalty = _PENALTY * _LEAST_VIOLATION if self.constraints else math.inf
        return self.best_cost < penalty

    def unconstrained(self, vector: Array) -> float:
        """The cost of one vector, feasible or not. It is for the polish."""
        if self.stopping.limit:  # a polish may take as long as many iterations
            raise Stop(f"Reached {self.stopping.limit}.")
        points = self.space.decode(vector[None])
        feasible = not self.constraints.violation(points[0])
        return self._evaluated(points, feasible)[0][0]

    def check_budget(self) -> None:
        """Raise `Stop` if nothing more may or can be evaluated."""
        if len(self._seen) >= self.space.size:
            raise Stop("Every point has been tried.", True)
        if self.n_evals >= self.max_evals:
            raise Stop("Reached max_evals.")
        most = max(_CANDIDATES_PER_CALL * self.max_evals, _LEAST_CANDIDATES)
        if self._n_candidates >= most:
            raise Stop("Nearly all candidates were infeasible or already tried.")

    def check_noise(self) -> None:
        """Call the function on `best_x` again, and if the cost differs, fill `draws`.

        The least of many noisy costs is the luckiest, and says little of the point.
        """
        count = int(min(self._n_draws, self.max_evals - self.n_evals))
        if self._noise_is_known or not self.feasible or not count:
            return
        self._noise_is_known, copies = True, np.tile(self.best_x, (count, 1))
        again = self._called(copies[:1], False)[0][0]
        # A vectorised function may round differently on another number of rows.
        if 1e-6 * abs(again) + 1e-12 * self.unit < abs(again - self.best_cost):
            others = (cost for cost, _ in self._called(copies[1:], False))
            self.draws = [again, *filter(math.isfinite, others)]

    @property
    def _n_draws(self) -> int:
        return min(self.n_evals // 10 + 1, _MOST_DRAWS)

    def _remembered(self, points: Array) -> list[Value]:
        """`_ranked`, for which each point is evaluated only once."""
        keys = [hashlib.blake2b(x.tobytes(), digest_size=16).digest() for x in points]
        new = {key: row for row, key in enumerate(keys) if key not in self._seen}
        values = self._ranked(points[list(new.values())])
        self._seen.update(zip(new, values, strict=True))
        return [self._seen[key] for key in keys]

    def _ranked(self, points: Array) -> list[Value]:
        """`_evaluated` for the feasible points. The function never sees the others."""
        if not self.constraints:
            return self._evaluated(points)
        violations = np.array([*map(self.constraints.violation, points)])
        penalties = (_PENALTY * violations.clip(_LEAST_VIOLATION, 1e50)).tolist()
        for row in np.flatnonzero(violations):
            self._consider(points[row], penalties[row])
        values = iter(self._evaluated(points[violations == 0]))
        flat = np.zeros(self.space.n_dims)
        return [
            (penalty, flat) if violation else next(values)
            for violation, penalty in zip(violations, penalties, strict=True)
        ]

    def _evaluated(self, points: Array, may_win: bool = True) -> list[Value]:
        """`_called`, as far as the budget goes. Its last few calls check for noise."""
        if self.n_evals + len(points) + self._n_draws > self.max_evals:
            self.check_noise()
        left = 0 if self.draws else int(min(len(points), self.max_evals - self.n_evals))
        values = self._called(points[:left], may_win)
        if left < len(points) or self.draws:
            raise Stop("Reached max_evals.")
        return values

    def _called(self, points: Array, may_win: bool) -> list[Value]:
        values: list[Value] = []
        outputs = self.function.values(points, self.parallel) if len(points) else ()
        for x, value in zip(points, outputs, strict=True):
            values.append(value)
            self.n_evals += 1
            if may_win:
                self._consider(x, value[0])
        return values

    def _consider(self, x: Array, cost: float) -> None:
        if -math.inf < cost < self.best_cost:
            self.best_cost, self.best_x = cost, x
