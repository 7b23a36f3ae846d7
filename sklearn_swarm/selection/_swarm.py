"""Weighing a pool with a chaotic swarm. Equations are those of Tian et al. (2008)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils._params import integer, one_of, real
from .._utils._scoring import Scoring
from .._utils._typing import Array
from ..optimize import ChaoticBinaryPSO, ChaoticPSO
from ..optimize._pso import SWARM_RULES, Inertia
from ..optimize._stopping import STOPPING_RULES, Stopping, relative
from ._beam import good_subsets
from ._search import Limits, Search

SWARM_METHODS = ("continuous", "binary")
SETTINGS_RULES = SWARM_RULES | {
    "inertia": one_of("auto") | SWARM_RULES["inertia"],
    "n_iter_no_change": one_of("auto") | STOPPING_RULES["n_iter_no_change"],
    "n_restarts": one_of("auto") | integer(0),
    "init": one_of("beam", "random"),
    "min_weight": real(0, 1),
    "shrinkage": one_of("auto") | real(),
}

#: A pool of up to this many members is easy to search, and overfits little.
_SMALL_POOL = 20
#: The least share by which the cost must fall to count as a gain.
_TOL = 1e-4
#: Under a falling inertia, bits lose their velocity and turn random.
_AUTO_INERTIA = {"binary": 1.0, "continuous": (0.7, 0.4)}
#: The restarts that are worth their time when the cost is slow to compute.
_DEAR_RESTARTS = 2


@dataclass(repr=False, eq=False, kw_only=True)
class SwarmSettings:
    """The swarm's parameters, which the swarm ensembles take as their own."""

    method: str = "continuous"
    scoring: Scoring = None
    n_particles: int = 100
    max_iter: int = 600
    c1: float = 1.0
    c2: float = 2.0
    inertia: Inertia | str = "auto"
    chaos: float = 0.02
    n_iter_no_change: int | str | None = "auto"
    n_restarts: int | str = "auto"
    init: str = "random"
    min_weight: float = 0.005
    shrinkage: float | str = "auto"


def swarm_weights(search: Search, settings: SwarmSettings) -> Array:
    """The best weights of a swarm, and of fresh ones started whenever it stalls."""
    # Coordinates run from the best member to the worst, which is the order in which
    # bits are kept under a limit. Each restart shuffles it, to favour other members.
    order = np.argsort(search.cost_of_each(), kind="stable")
    search = search._replace(cost=_shrunk(search, settings))
    runs = []
    for _ in range(1 + _n_restarts(search, settings)):
        runs.append(_fly(search, settings, order))
        if search.record.stopped or len(search.record.curve) >= settings.max_iter:
            break
        order = search.rng.permutation(order)
    return min(runs, key=lambda run: run[0])[1]


def _fly(search: Search, settings: SwarmSettings, order: Array) -> tuple[float, Array]:
    """One swarm's least cost and its weights. Coordinate j is member `order[j]`."""
    swarm, limits = _swarm(search, settings, order), search.limits.only(order)
    places, left = order.argsort(), settings.max_iter - len(search.record.curve)
    patience = settings.n_iter_no_change
    if isinstance(patience, str):  # in more dimensions, gains come further apart
        patience = min(max(len(order), 10), 50)
    stopping = Stopping(left, patience, _TOL)
    finished = False
    while not finished:
        positions = swarm.ask()
        swarm.tell(search.cost(_weights(positions, settings, limits)[:, places]))
        finished = search.record.add(swarm.best_cost, positions[:, places])
        finished |= stopping.update(relative(swarm.best_cost))
    best = swarm.best_x[None] if swarm.best_cost < np.inf else positions
    return swarm.best_cost, _weights(best, settings, limits)[0, places]


def _weights(positions: Array, settings: SwarmSettings, limits: Limits) -> Array:
    """The ensemble that each position stands for (eq. 4, 6)."""
    largest = positions.max(axis=1, keepdims=True)
    kept = positions * (positions >= settings.min_weight * largest)
    kept = kept.astype(np.float64, copy=False)
    kept[:, :1] += largest == 0  # an empty choice stands for the first member
    if limits.bind:
        kept = limits.trim(kept)
    return kept / kept.sum(axis=1, keepdims=True)


def _swarm(search: Search, settings: SwarmSettings, order: Array) -> Any:
    options = {name: getattr(settings, name) for name in SWARM_RULES}
    if isinstance(settings.inertia, str):
        options["inertia"] = _AUTO_INERTIA[settings.method]
    if settings.init == "beam" and not search.record.curve:
        gram, n_seeds = search.held.gram[order][:, order], -(-settings.n_particles // 2)
        options["initial"] = good_subsets(gram, n_seeds, search.limits.max_members)
    elif search.record.curve:
        options["initial"] = _sparse_starts(settings, len(order), search.rng)
    if settings.method == "binary":
        return ChaoticBinaryPSO(len(order), **options, random_state=search.rng)
    return ChaoticPSO([(0, 1)] * len(order), **options, random_state=search.rng)


def _sparse_starts(
    settings: SwarmSettings, n_members: int, rng: np.random.Generator
) -> Array:
    """Random ensembles of every size. A swarm's own start has few small ones."""
    shape = settings.n_particles, n_members
    density = n_members ** -rng.random((settings.n_particles, 1))
    sizes = 1.0 if settings.method == "binary" else rng.random(shape)
    return sizes * (rng.random(shape) < density)


def _n_restarts(search: Search, settings: SwarmSettings) -> int:
    if not isinstance(settings.n_restarts, str):
        return settings.n_restarts
    few = len(search.held.predictions) <= _SMALL_POOL
    if settings.method == "continuous" and few and not search.limits.bind:
        return 0  # a convex loss of a few free weights has no place to get stuck in
    return _DEAR_RESTARTS if search.dear else settings.max_iter


def _shrunk(search: Search, settings: SwarmSettings) -> Callable[[Array], Array]:
    """The cost, with a penalty on uneven weights."""
    shrinkage = settings.shrinkage
    if isinstance(shrinkage, str):
        n_members, n_rows, _ = search.held.predictions.shape
        shrinkage = min(max(n_members - _SMALL_POOL, 0) / n_rows, 1)
    if settings.scoring is not None or not shrinkage:
        return search.cost
    penalty = shrinkage * search.cost_of_each().min()
    return lambda stack: search.cost(stack) + penalty * np.vecdot(stack, stack)
