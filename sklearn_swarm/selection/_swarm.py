"""Weighing a pool with a chaotic swarm. Equations are those of Tian et al. (2008)."""

from dataclasses import dataclass

import numpy as np

from .._utils._params import integer, one_of, real
from .._utils._scoring import Scoring
from .._utils._typing import Array
from ..optimize import ChaoticBinaryPSO, ChaoticPSO
from ..optimize._base import STOPPING_RULES, Stopping, relative
from ..optimize._pso import SWARM_RULES, Inertia
from ._problem import Cost, MemberLimits, SelectionProblem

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
_SLOW_RESTARTS = 2
#: Restarts end once this many swarms have stalled at the least cost.
_AGREEING_RUNS = 5
#: About how many subsets the beam search compares, and the largest that it builds.
_BEAM_EFFORT, _BEAM_LARGEST = 150_000, 30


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


def swarm_weights(problem: SelectionProblem, settings: SwarmSettings) -> Array:
    """The best weights of a swarm, and of fresh ones started whenever it stalls."""
    # Coordinates run from the best member to the worst, which is the order in which
    # bits are kept under a limit. Each restart shuffles it, to favour other members.
    order = np.argsort(problem.cost_of_each(), kind="stable")
    problem = problem._replace(cost=_shrunk(problem, settings))
    runs, curve = [], problem.record.curve
    alone = np.eye(1, len(order), order[0])
    for _ in range(1 + _n_restarts(problem, settings)):
        runs.append(_run_swarm(problem, settings, order))
        near_best = relative(curve[-1]) + _TOL
        n_agreeing = sum(relative(cost) < near_best for cost, _ in runs)
        enough = settings.n_restarts == "auto" and n_agreeing >= _AGREEING_RUNS
        if enough or problem.record.stopped or len(curve) >= settings.max_iter:
            break
        order = problem.rng.permutation(order)
    if settings.n_restarts != 0:
        # Short of time, or with hundreds of members, swarms can end above the best one.
        runs.append((float(problem.cost(alone)[0]), alone[0]))
    curve[-1], weights = min(runs, key=lambda run: run[0])
    return weights


def _run_swarm(
    problem: SelectionProblem, settings: SwarmSettings, order: Array
) -> tuple[float, Array]:
    """One swarm's least cost and its weights. Coordinate j is member `order[j]`."""
    swarm, limits = _swarm(problem, settings, order), problem.limits.only(order)
    places, left = order.argsort(), settings.max_iter - len(problem.record.curve)
    patience = settings.n_iter_no_change
    if isinstance(patience, str):  # in more dimensions, gains come further apart
        patience = min(max(len(order), 10), 50)
    stopping = Stopping(left, patience, _TOL)
    finished = False
    while not finished:
        positions = swarm.ask()
        swarm.tell(problem.cost(_weights(positions, settings, limits)[:, places]))
        finished = problem.record.add(swarm.best_cost, positions[:, places])
        finished |= stopping.update(relative(swarm.best_cost))
    best = swarm.best_x[None] if swarm.best_cost < np.inf else positions
    return swarm.best_cost, _weights(best, settings, limits)[0, places]


def _weights(positions: Array, settings: SwarmSettings, limits: MemberLimits) -> Array:
    """The ensemble that each position stands for (eq. 4, 6)."""
    largest = positions.max(axis=1, keepdims=True)
    kept = positions * (positions >= settings.min_weight * largest)
    kept = kept.astype(np.float64, copy=False)
    kept[:, :1] += largest == 0  # an empty choice stands for the first member
    if limits.bind:
        kept = limits.trim(kept)
    return kept / kept.sum(axis=1, keepdims=True)


def _swarm(
    problem: SelectionProblem, settings: SwarmSettings, order: Array
) -> ChaoticPSO | ChaoticBinaryPSO:
    options = {name: getattr(settings, name) for name in SWARM_RULES}
    if isinstance(settings.inertia, str):
        options["inertia"] = _AUTO_INERTIA[settings.method]
    if settings.init == "beam" and not problem.record.curve:
        gram = problem.held.gram[order][:, order]
        n_seeds = (settings.n_particles + 1) // 2
        options["initial"] = _good_subsets(gram, n_seeds, problem.limits.max_members)
    elif problem.record.curve:
        options["initial"] = _sparse_starts(settings, len(order), problem.rng)
    if settings.method == "binary":
        return ChaoticBinaryPSO(len(order), **options, random_state=problem.rng)
    return ChaoticPSO([(0, 1)] * len(order), **options, random_state=problem.rng)


def _sparse_starts(
    settings: SwarmSettings, n_members: int, rng: np.random.Generator
) -> Array:
    """Random ensembles of every size. A swarm's own start has few small ones."""
    shape = settings.n_particles, n_members
    density = n_members ** -rng.random((settings.n_particles, 1))
    sizes = 1.0 if settings.method == "binary" else rng.random(shape)
    return sizes * (rng.random(shape) < density)


def _n_restarts(problem: SelectionProblem, settings: SwarmSettings) -> int:
    if not isinstance(settings.n_restarts, str):
        return settings.n_restarts
    few = len(problem.held.predictions) <= _SMALL_POOL
    if settings.method == "continuous" and few and not problem.limits.bind:
        return 0  # a convex loss of a few free weights has no place to get stuck in
    return _SLOW_RESTARTS if problem.slow_cost else settings.max_iter


def _shrunk(problem: SelectionProblem, settings: SwarmSettings) -> Cost:
    """The cost, with a penalty on uneven weights."""
    shrinkage = settings.shrinkage
    if isinstance(shrinkage, str):
        n_members, n_rows, _ = problem.held.predictions.shape
        shrinkage = min(max(n_members - _SMALL_POOL, 0) / n_rows, 1)
    if settings.scoring is not None or not shrinkage:
        return problem.cost
    penalty = shrinkage * problem.cost_of_each().min()
    return lambda stack: problem.cost(stack) + penalty * np.vecdot(stack, stack)


def _good_subsets(gram: Array, n_subsets: int, max_size: int) -> Array:
    """Rows of bits: subsets whose plain means have a low squared error.

    A beam search grows them a member at a time. It finds the small sets whose errors
    cancel, which a swarm rarely meets: its bits are 1 half of the time.
    """
    one_more, width = np.eye(len(gram)), max(n_subsets, _BEAM_EFFORT // gram.size)
    beam, found, errors = np.zeros((1, len(gram))), [], []
    for size in range(1, min(max_size, len(gram), _BEAM_LARGEST) + 1):
        overlap = beam @ gram
        sums = (overlap * beam).sum(axis=1)[:, None] + 2 * overlap + gram.diagonal()
        rows, added = np.nonzero(beam == 0)
        # A subset can be reached from up to `size` others.
        order = sums[rows, added].argsort(kind="stable")[: width * size]
        grown = beam[rows[order]] + one_more[added[order]]
        keys = np.packbits(grown > 0, axis=1)
        first = np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1]
        first = np.sort(first)[:width]
        beam = grown[first]
        found.append(beam)
        errors.append(sums[rows, added][order[first]] / size**2)
    best = np.concatenate(errors).argsort(kind="stable")[:n_subsets]
    return np.concatenate(found)[best]
