"""ACO_R. Equation numbers are those of Zhao et al. (2017)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils._docstrings import fill_doc
from .._utils._memory import check_memory
from .._utils._params import BOOLEAN, POSITIVE, check_params, integer, real
from .._utils._typing import Array, Seed
from ._base import Optimizer, check_bounds

COLONY_RULES = {
    "archive_size": integer(2),
    "n_ants": integer(1),
    "q": POSITIVE,
    "xi": POSITIVE,
    "momentum": real(0, 1),
    "recombination": real(0, 1, "[]"),
    "sigma_sharing": real(0, 1, "[]"),
    "adapt_step": BOOLEAN,
}

COLONY_DOC = """
archive_size : int, default=$archive_size
    How many of the best vectors the archive holds (the paper's R).
n_ants : int, default=$n_ants
    How many new vectors each generation draws (the paper's m).
q : float, default=$q
    How far down the archive ants look for a guide. Near 0, the best member always
    guides; at 0.5, most members do.
xi : float, default=$xi
    An ant's spread, as a multiple of the archive's. Lower converges sooner.
momentum : float, default=$momentum
    Each ant repeats this share of the step that made its guide. The paper has 0.
recombination : float, default=$recombination
    Each ant sets out from this far along the way from its guide to the archive's
    mean. The paper has 0.
sigma_sharing : float, default=$sigma_sharing
    Each coordinate's spread is at least this share of the mean spread, so that none
    freezes. It suits coordinates of one scale. The paper has 0.
adapt_step : bool, default=$adapt_step
    Let the archive set only the proportions of the spread. Its size grows while ants
    succeed, faster with a higher `xi`, and shrinks while they fail. The paper does not.
"""

PARAMETERS_DOC = """
bounds : array-like of shape (n_dims, 2) or None
    The least and greatest value of each coordinate. None, for an unbounded search,
    needs `initial`.
"""

START_DOC = """
initial : array-like of shape (archive_size, n_dims), default=None
    The first archive, in place of a uniform one. If it is float32, so is the search.
random_state : int, RandomState, Generator or None, default=None
    Seeds the optimiser's own generator.

Attributes
----------
best_cost : float
    The cost of `best_x`.
n_evals : int
    The number of costs told.
"""

describe = fill_doc(bounds=PARAMETERS_DOC, colony=COLONY_DOC, start=START_DOC)


#: Dividing by a smaller spread could overflow float32.
_TINY = 1e-20


class Pace(NamedTuple):
    """What `momentum` and `adapt_step` have learnt."""

    #: The step that made each member, from best to worst.
    velocities: Array
    #: What `adapt_step` puts in place of the archive's mean distance.
    length: float


@describe
class ACOR(Optimizer):
    """Ant colony optimisation for continuous domains (ACO_R).

    An archive holds the best vectors so far. Each ant picks a member as its guide and
    samples around it, as widely as the archive is spread. The first `ask` returns the
    whole archive, and each later one `n_ants` vectors. The defaults are the paper's.

    Parameters
    ----------
    $bounds
    $colony
    $start

    Examples
    --------
    >>> from sklearn_swarm.optimize import ACOR
    >>> colony = ACOR([(-5, 5)] * 3, n_ants=10, random_state=0)
    >>> for _ in range(200):
    ...     colony.tell(((colony.ask() - 1) ** 2).sum(axis=1))
    >>> colony.best_x.round(3)
    array([1., 1., 1.])
    """

    def __init__(
        self,
        bounds: ArrayLike | None,
        *,
        archive_size: int = 50,
        n_ants: int = 2,
        q: float = 0.05,
        xi: float = 0.85,
        momentum: float = 0.0,
        recombination: float = 0.0,
        sigma_sharing: float = 0.0,
        adapt_step: bool = False,
        initial: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        check_params(COLONY_RULES, locals())
        super().__init__(random_state)
        self._n_ants, self._xi, self._momentum = n_ants, float(xi), float(momentum)
        self._recombination, self._sharing = float(recombination), float(sigma_sharing)
        self._adapt, self._length = adapt_step, 0.0
        self._bounds: Any = None if bounds is None else check_bounds(bounds)
        # Members stay in their slots, and `_order` lists the slots from best to worst.
        self._members = self._first_archive(initial, archive_size)
        self._order = np.arange(archive_size)
        self._costs = np.full(archive_size, np.inf)
        self._velocities = np.zeros_like(self._members)
        self._work = np.empty_like(self._members)
        self._ones = np.ones(archive_size, self._members.dtype)
        self._scored = False
        # By guide. They hold until the archive or the step's length changes.
        self._sigmas: dict[int, Array] = {}
        reach = max(q * archive_size, 1e-3)  # by then only the best has any weight
        weights = np.exp(-0.5 * (self._order / reach) ** 2).cumsum()  # eq. 10-12
        self._cumulative = weights / weights[-1]

    @property
    def archive(self) -> Array:
        """The members from best to worst, of shape (archive_size, n_dims)."""
        return self._members[self._order]

    @property
    def archive_costs(self) -> Array:
        """The members' costs, of shape (archive_size,)."""
        return self._costs.copy()

    @property
    def pace(self) -> Pace:
        """What `momentum` and `adapt_step` have learnt, to pass to another colony."""
        return Pace(self._velocities[self._order], self._length)

    @pace.setter
    def pace(self, pace: Pace) -> None:
        self._velocities[self._order], self._length = pace
        self._sigmas.clear()

    def rescore(self) -> None:
        """Forget all costs, after the cost function has changed.

        The next `ask` returns the archive.
        """
        self._scored, self._asked = False, None
        self.best_cost, self._best_x = np.inf, None

    def _first_archive(self, initial: ArrayLike | None, size: int) -> Array:
        if initial is None:
            if self._bounds is None:
                raise ValueError("bounds may be None only if initial is given.")
            low, high = self._bounds
            n_dims = len(low)
            check_memory(
                8 * 4 * (int(size) + int(self._n_ants)) * n_dims,
                f"An archive of {size:,} members in {n_dims:,} dimensions",
                "Use a smaller archive_size or n_ants.",
            )
            return self._rng.uniform(low, high, (size, n_dims))
        members = np.asarray(initial)
        members = members.astype(members.dtype if members.dtype == "f4" else "f8")
        n_dims = members.shape[-1] if self._bounds is None else len(self._bounds[0])
        if members.shape != (size, n_dims) or not np.isfinite(members).all():
            raise ValueError(
                f"initial must be finite and of shape (archive_size, n_dims) = "
                f"{(size, n_dims)}; got shape {members.shape}."
            )
        if self._bounds is not None:
            self._bounds = tuple(end.astype(members.dtype) for end in self._bounds)
        return self._confine(members)

    def _confine(self, vectors: Array) -> Array:
        if self._bounds is not None:
            np.maximum(vectors, self._bounds[0], out=vectors)
            np.minimum(vectors, self._bounds[1], out=vectors)
        return vectors

    def _propose(self) -> Array:
        if not self._scored:
            return self._members
        self._ranks = self._cumulative.searchsorted(self._rng.random(self._n_ants))
        self._guides = guides = self._order[self._ranks]
        steps = self._steps(guides)
        if self._momentum:
            steps += self._pushes(guides)
        self._moves = steps
        return self._confine(self._blend(self._members, guides) + steps)

    def _steps(self, guides: Array) -> Array:
        """Each ant's random step from its guide (eq. 13)."""
        slots = guides.tolist()
        for slot in sorted(set(slots) - self._sigmas.keys()):
            self._sigmas[slot] = self._sigma(slot)
        sigmas = np.array([*map(self._sigmas.get, slots)])
        sigmas *= self._rng.standard_normal(sigmas.shape, sigmas.dtype)
        return sigmas

    def _sigma(self, guide: int) -> Array:
        distance, factor = self._distance(guide), self._xi
        if self._sharing or self._adapt:
            mean = float(distance.sum()) / len(distance)
            distance = np.maximum(distance, self._sharing * mean)
            if self._adapt and mean > _TINY:
                self._length = self._length or mean / 2
                factor *= self._length / mean
        distance *= factor
        return distance

    def _distance(self, guide: int) -> Array:
        """Per coordinate, the other members' mean distance from a guide (eq. 14)."""
        gaps = np.subtract(self._members, self._members[guide], out=self._work)
        return self._ones @ np.abs(gaps, out=gaps) / (len(gaps) - 1)

    def _pushes(self, guides: Array) -> Array:
        """What momentum adds to each ant's step."""
        return self._momentum * self._blend(self._velocities, guides)

    def _blend(self, values: Array, guides: Array) -> Array:
        """The guides' rows of `values`, moved towards the mean by `recombination`."""
        rows = values.take(guides, axis=0)
        if share := self._recombination:
            rows *= 1 - share
            rows += self._ones @ values * (share / len(values))
        return rows

    def _update(self, candidates: Array, costs: Array) -> None:
        if not self._scored:
            self._scored = True
            self._order = costs.argsort(kind="stable")
            self._costs = costs[self._order]
            slots = np.arange(len(costs))
            self._store(slots, slots)
            self._sigmas.clear()
            return
        self._learn(costs)
        size = len(self._order)
        pooled = np.concatenate([self._costs, costs])
        ranking = pooled.argsort(kind="stable")  # in a tie, the older member stays
        kept, dropped = ranking[:size], ranking[size:]
        ants = kept[kept >= size] - size
        if len(ants) or self._adapt:
            self._sigmas.clear()
        if len(ants):
            slots = self._order[dropped[dropped < size]]
            self._members[slots] = candidates[ants]
            self._store(slots, ants)
            places = np.concatenate([self._order, self._guides])
            places[size + ants] = slots
            self._order, self._costs = places[kept], pooled[kept]
            if self._momentum:
                self._velocities[slots] = self._moves[ants]

    def _learn(self, costs: Array) -> None:
        """Adapt the step and brake the momentum, by the ants that beat their start."""
        if not (self._adapt or self._momentum):
            return
        starts = self._costs[self._ranks]
        if share := self._recombination:
            middle = self._costs[len(self._costs) // 2]
            starts = middle if share == 1 else (1 - share) * starts + share * middle
        won = np.count_nonzero(costs < starts) / len(costs)
        self._length *= (1 + self._xi / 10) ** won * self._shrinkage() ** (1 - won)
        if not won:
            self._velocities[self._guides] /= 2

    def _shrinkage(self) -> float:
        """The factor on the step after a failure.

        The step settles where a fifth of the ants succeed, or half under recombination.
        """
        return 0.98 - 0.05 * self._recombination

    def _store(self, slots: Array, ants: Array) -> None:
        """Keep whatever else was told of the `ants`, which now fill `slots`."""
