"""Moves around one point, which `minimize` makes between its runs."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy import optimize

from .._utils._typing import Array
from ._objective import Objective
from ._space import Space

#: A scout's spread, as a share of the bounds: enough to reach the next few basins.
_SCOUT_SPREAD = 0.125
#: A neighbour's distance, as a share of the bounds.
_NEIGHBOUR_STEP = 1e-6
#: The most neighbours in one population, which bounds the memory in many dimensions.
_BATCH = 200
#: SLSQP ends a rounding error to either side of a limit, so it aims this far inside.
_INSIDE = 1e-9


def scouts(space: Space, x: Array, count: int, rng: np.random.Generator) -> Array:
    """Copies of `x`, each with a long random step in one coordinate."""
    axes = rng.integers(space.n_dims, size=count)
    spreads = np.maximum(_SCOUT_SPREAD * space.width, space.whole)[axes]
    return _moved(x, axes, spreads * rng.standard_normal(count))


def neighbours(space: Space, x: Array) -> Iterator[Array]:
    """Batches of the points a short step from `x`, to each side in each coordinate."""
    lengths = np.where(space.whole, 1, _NEIGHBOUR_STEP * space.width)
    axes, steps = np.tile(np.arange(space.n_dims), 2), np.r_[lengths, -lengths]
    for start in range(0, len(axes), _BATCH):
        batch = slice(start, start + _BATCH)
        yield _moved(space.decode(x), axes[batch], steps[batch])


def _moved(x: Array, axes: Array, steps: Array) -> Array:
    vectors = np.tile(x.astype(np.float64), (len(axes), 1))
    vectors[np.arange(len(axes)), axes] += steps
    return vectors


def polish(objective: Objective, x: Array, settled: bool) -> tuple[Array, bool]:
    """Slide along the constraints by SLSQP. Random steps seldom stay on them.

    Returns the better of the two points, and whether a search has converged on it.
    """
    space, constraints = objective.space, objective.constraints
    x, free = space.decode(x), ~space.whole & (space.width > 0)

    def point(values: Array) -> Array:
        full = x.copy()
        full[free] = values
        return space.decode(full)

    limits = [
        {"type": "eq", "fun": lambda v: constraints.margins(point(v))[0]},
        {"type": "ineq", "fun": lambda v: constraints.margins(point(v))[1] - _INSIDE},
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="scipy.optimize")
        found = optimize.minimize(
            lambda values: objective.unconstrained(point(values)),
            x[free],
            method="SLSQP",
            bounds=space.bounds[free],
            constraints=limits,
            tol=1e-12,
        )
    before, after = objective(np.array([x, point(found.x)]))[0]
    solved = bool(found.success) and not constraints.violation(point(found.x))
    if after < before:
        return point(found.x), solved or (settled and not constraints.violation(x))
    return x, solved or settled
