"""Chaotic particle swarms. Equation numbers are those of Tian et al. (2008)."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .._utils._docstrings import fill_doc
from .._utils._params import POSITIVE, Rule, check_memory, check_params, integer, real
from .._utils._typing import Array, Seed
from ._base import RESULT_DOC, Optimizer, check_bounds

Inertia = float | tuple[float, float]

SWARM_RULES = {
    "n_particles": integer(1),
    "max_iter": integer(1),
    "c1": real(),
    "c2": real(),
    "inertia": real()
    | Rule(
        "a pair of them",
        lambda value: (
            isinstance(value, tuple | list)
            and len(value) == 2
            and all(map(real().accepts, value))
        ),
    ),
    "chaos": real(),
}

SWARM_DOC = """
n_particles : int, default=$n_particles
    The size of the swarm.
max_iter : int, default=$max_iter
    The number of iterations over which the inertia falls.
c1 : float, default=$c1
    The pull towards a particle's own best position.
c2 : float, default=$c2
    The pull towards the swarm's best position.
inertia : float or (float, float), default=$inertia
    The share of its velocity that a particle keeps: a constant, or the ends of a
    linear schedule.
chaos : float, default=$chaos
    The amplitude of the logistic map's kick to each velocity, as a share of the
    greatest velocity. 0 turns it off.
"""

_COMMON_DOC = f"""
initial : array-like of shape (n_given, n_dims), default=None
    Where the first few particles start. The others start at random.
{RESULT_DOC.strip()}
"""


class LogisticMap:
    """Independent orbits of ``c = 4 c (1 - c)``, in float64 (eq. 7)."""

    def __init__(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> None:
        self._rng = rng
        self._values = rng.random(shape)

    def advance(self) -> Array:
        """The orbits' next values, all in (0, 1]."""
        before = self._values
        after = 4 * before * (1 - before)
        # Rounding can land an orbit on the fixed points 0 and 0.75, or on 1 and so 0.
        stuck = (after == before) | (after == 0)
        if stuck.any():
            after[stuck] = 1 - self._rng.random(np.count_nonzero(stuck))
        self._values = after
        return after


class _Swarm(Optimizer):
    """The velocity step and the particles' memories. Subclasses move the particles.

    Velocities are held as shares of the greatest velocity, `_limit`.
    """

    def __init__(
        self,
        settings: dict,
        n_dims: int,
        limit: Array | float,
        initial: ArrayLike | None,
    ) -> None:
        check_params(SWARM_RULES, settings)
        super().__init__(settings["random_state"])
        shape = settings["n_particles"], n_dims
        check_memory(
            8 * 12 * shape[0] * n_dims,
            f"A swarm of {shape[0]:,} particles in {n_dims:,} dimensions",
            "Use a smaller n_particles.",
        )
        self._limit = np.full(shape, limit)
        scale = np.where(self._limit > 0, self._limit, 1)
        self._pulls = np.array([settings["c1"] / scale, settings["c2"] / scale])
        self._inertia = np.broadcast_to(settings["inertia"], 2).tolist()
        self._max_iter, self._chaos = settings["max_iter"], settings["chaos"]
        self._decay = settings.get("chaos_decay", 1.0)
        self._map = LogisticMap(shape, self._rng)
        self._velocities = self._rng.uniform(-1, 1, shape)
        self._positions = self._scatter(shape)
        if initial is not None:
            given = np.asarray(initial, dtype=np.float64)
            if given.shape[1:] != (n_dims,) or not self._allows(given):
                raise ValueError(
                    f"initial must hold valid positions of {n_dims} coordinates each."
                )
            self._positions[: len(given)] = given[: shape[0]]
        # Row 0 has each particle's best position, and row 1 the swarm's.
        self._bests = np.array([self._positions, self._positions])
        self._costs = np.full(shape[0], np.inf)
        self._n_iter = 0

    @property
    def positions(self) -> Array:
        """A copy of the particles' positions, of shape (n_particles, n_dims)."""
        return self._positions.copy()

    @property
    def best_costs(self) -> Array:
        """The least cost that each particle has had, of shape (n_particles,)."""
        return self._costs.copy()

    def _propose(self) -> Array:
        if not self._n_iter:
            return self._positions
        first, last = self._inertia
        done = min((self._n_iter - 1) / max(self._max_iter - 1, 1), 1)
        pulls = self._bests - self._positions
        pulls *= self._pulls
        pulls *= self._rng.random(pulls.shape)
        v = self._velocities * (first + (last - first) * done)
        v += pulls[0]
        v += pulls[1]  # eq. 1
        if self._chaos:
            v += 2 * self._chaos * self._map.advance() - self._chaos  # eq. 7, 8
            self._chaos *= self._decay
        self._velocities = v.clip(-1.0, 1.0)
        self._positions = self._move(self._velocities * self._limit)
        return self._positions

    def _update(self, candidates: Array, costs: Array) -> None:
        self._n_iter += 1
        better = costs < self._costs
        if better.any():
            self._bests[0, better] = candidates[better]
            self._bests[1] = self.best_x
            self._costs = np.minimum(costs, self._costs)

    @abstractmethod
    def _scatter(self, shape: tuple[int, int]) -> Array:
        """Random positions."""

    @abstractmethod
    def _allows(self, positions: Array) -> bool:
        """Whether all of `positions` lie in the search space."""

    @abstractmethod
    def _move(self, velocities: Array) -> Array:
        """The next positions."""


@fill_doc(swarm=SWARM_DOC, common=_COMMON_DOC)
class ChaoticPSO(_Swarm):
    """Particle swarm optimisation with chaotic mutation (DePSO).

    Parameters
    ----------
    bounds : array-like of shape (n_dims, 2)
        The least and greatest value of each coordinate.
    $swarm
    max_velocity : float, default=0.2
        The longest step in a coordinate, as a share of its range.
    chaos_decay : float, default=1.0
        The factor on `chaos` after each iteration. Below 1 the kick dies down, so that
        the swarm can converge. The paper has 1.
    $common

    Examples
    --------
    >>> from sklearn_swarm.optimize import ChaoticPSO
    >>> swarm = ChaoticPSO([(-5, 5)] * 3, max_iter=200, random_state=0)
    >>> for _ in range(200):
    ...     swarm.tell(((swarm.ask() - 1) ** 2).sum(axis=1))
    >>> swarm.best_x.round(1)
    array([1., 1., 1.])
    """

    def __init__(
        self,
        bounds: ArrayLike,
        *,
        n_particles: int = 30,
        max_iter: int = 1000,
        c1: float = 2.8,
        c2: float = 1.3,
        inertia: Inertia = (1.0, 0.4),
        chaos: float = 0.01,
        max_velocity: float = 0.2,
        chaos_decay: float = 1.0,
        initial: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        rules = {"max_velocity": POSITIVE, "chaos_decay": real(0, 1, "[]")}
        check_params(rules, locals())
        self._low, self._high = check_bounds(bounds)
        limit = max_velocity * (self._high - self._low)
        super().__init__(locals(), len(limit), limit, initial)

    def _scatter(self, shape: tuple[int, int]) -> Array:
        return self._rng.uniform(self._low, self._high, shape)

    def _allows(self, positions: Array) -> bool:
        return bool(((self._low <= positions) & (positions <= self._high)).all())

    def _move(self, velocities: Array) -> Array:
        return (self._positions + velocities).clip(self._low, self._high)  # eq. 2


@fill_doc(swarm=SWARM_DOC, common=_COMMON_DOC)
class ChaoticBinaryPSO(_Swarm):
    """Binary particle swarm optimisation with chaotic mutation (BiPSO).

    Parameters
    ----------
    n_dims : int
        The number of bits. Positions hold 0.0 and 1.0.
    $swarm
    max_velocity : float, default=4.0
        The bound on a velocity, which is a bit's log-odds of being 1.
    $common

    Examples
    --------
    >>> from sklearn_swarm.optimize import ChaoticBinaryPSO
    >>> swarm = ChaoticBinaryPSO(5, max_iter=20, random_state=0)
    >>> for _ in range(20):
    ...     swarm.tell(abs(swarm.ask() @ [1, 2, 4, 8, 16] - 13))
    >>> swarm.best_x
    array([1., 0., 1., 1., 0.])
    """

    def __init__(
        self,
        n_dims: int,
        *,
        n_particles: int = 30,
        max_iter: int = 1000,
        c1: float = 2.8,
        c2: float = 1.3,
        inertia: Inertia = (1.0, 0.4),
        chaos: float = 0.01,
        max_velocity: float = 4.0,
        initial: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        check_params({"n_dims": integer(1), "max_velocity": POSITIVE}, locals())
        super().__init__(locals(), n_dims, max_velocity, initial)

    def _scatter(self, shape: tuple[int, int]) -> Array:
        return self._rng.integers(2, size=shape).astype(np.float64)

    def _allows(self, positions: Array) -> bool:
        return bool(np.isin(positions, (0, 1)).all())

    def _move(self, velocities: Array) -> Array:
        chance = 0.5 + 0.5 * np.tanh(0.5 * velocities)  # the sigmoid, without overflow
        return (self._rng.random(chance.shape) <= chance).astype(np.float64)  # eq. 5
