"""ACO_R and h-ACO_R: an archive, stepped by `_equations` and by `_additions`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils._docstrings import fill_doc
from .._utils._params import (
    BOOLEAN,
    POSITIVE,
    check_memory,
    check_params,
    integer,
    real,
)
from .._utils._typing import Array, Seed
from ._additions import (
    SigmaRule,
    braked_uphill,
    correlated_steps,
    mean_row,
    recombined,
    starting_costs,
)
from ._base import RESULT_DOC, Optimizer, check_bounds
from ._equations import (
    cumulative_odds,
    downhill_sides,
    downhill_steps,
    mean_distance,
    mean_distance_ahead,
    normal_steps,
)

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

#: Options of the stand-alone colonies, which the networks do not take.
_SHAPE_RULES = {"correlation": real(0, 1, "[]"), "weighted_mean": BOOLEAN}

_PARAMETERS_DOC = f"""
bounds : array-like of shape (n_dims, 2) or None
    The least and greatest value of each coordinate. None, for an unbounded search,
    needs `initial`.
{COLONY_DOC.strip()}
correlation : float, default=$correlation
    The chance that an ant's step follows the archive's correlations, which suits
    slanting valleys. Its size is `xi` times the archive's spread, whatever
    `sigma_sharing`, `adapt_step` or a gradient say. It needs an archive of several
    members per dimension. The paper has 0.
weighted_mean : bool, default=$weighted_mean
    In the archive's mean, which `recombination` and `correlation` use, weigh each
    member by its chance of being a guide. The paper uses no mean.
initial : array-like of shape (archive_size, n_dims), default=None
    The first archive, in place of a uniform one. If it is float32, so is the search.
{RESULT_DOC.strip()}
"""


class Pace(NamedTuple):
    """What `momentum` and `adapt_step` have learnt."""

    #: The step that made each member, from best to worst.
    velocities: Array
    #: What `adapt_step` puts in place of the archive's mean distance.
    length: float


@fill_doc(parameters=_PARAMETERS_DOC)
class ACOR(Optimizer):
    """Ant colony optimisation for continuous domains (ACO_R).

    An archive holds the best vectors so far. Each ant picks a member as its guide and
    samples around it, as widely as the archive is spread. The first `ask` returns the
    whole archive, and each later one `n_ants` vectors. The defaults are the paper's.

    Parameters
    ----------
    $parameters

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
        correlation: float = 0.0,
        weighted_mean: bool = False,
        initial: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        check_params(COLONY_RULES | _SHAPE_RULES, locals())
        super().__init__(random_state)
        self._n_ants, self._momentum = n_ants, float(momentum)
        self._recombination, self._correlation = float(recombination), correlation
        self._spread = SigmaRule(xi, sigma_sharing, adapt_step)
        self._bounds: Any = None if bounds is None else check_bounds(bounds)
        # Members stay in their slots, and `_order` lists the slots from best to worst.
        self._members = self._first_archive(initial, archive_size)
        self._order = np.arange(archive_size)
        self._costs = np.full(archive_size, np.inf)
        self._velocities = np.zeros_like(self._members)
        self._scored = False
        # By guide. They hold until the archive or the step's length changes.
        self._sigmas: dict[int, Array] = {}
        self._odds = cumulative_odds(archive_size, q)
        #: Each slot's weight in the archive's mean, or None if all weigh the same.
        self._weights = np.empty_like(self._members[:, 0]) if weighted_mean else None
        self._chances = np.diff(self._odds, prepend=0)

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
        return Pace(self._velocities[self._order], self._spread.length)

    @pace.setter
    def pace(self, pace: Pace) -> None:
        self._velocities[self._order], self._spread.length = pace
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
        self._ranks = self._odds.searchsorted(self._rng.random(self._n_ants))
        self._guides = guides = self._order[self._ranks]
        if self._odds[0] == 1:  # all follow the best, so one row serves every ant
            guides = guides[:1]
        if self._weights is not None:
            self._weights[self._order] = self._chances
        if self._correlation:
            self._moves = self._mixed_steps()
        else:
            self._moves = self._steps(guides, self._n_ants)
        if self._momentum:
            self._moves += self._pushes(guides)
        starts = recombined(self._members, guides, self._recombination, self._weights)
        return self._confine(starts + self._moves)

    def _mixed_steps(self) -> Array:
        """Correlated steps for some of the ants, and the paper's for the others."""
        members, rng = self._members, self._rng
        count = rng.binomial(self._n_ants, self._correlation)
        centre = mean_row(members, self._weights)
        steps = correlated_steps(members, centre, self._spread.xi, count, rng)
        if len(others := self._guides[count:]):
            return np.concatenate([steps, self._steps(others, len(others))])
        return steps

    def _steps(self, guides: Array, n_ants: int) -> Array:
        """The paper's random steps, from one guide for all or from one each."""
        slots, known = guides.tolist(), self._sigmas
        for slot in sorted(set(slots) - known.keys()):
            known[slot] = self._spread.sigma(self._distance(slot))
        sigmas = np.array([*map(known.get, slots)])
        return normal_steps(sigmas, n_ants, self._rng)

    def _distance(self, guide: int) -> Array:
        return mean_distance(self._members, self._members[guide])

    def _pushes(self, guides: Array) -> Array:
        """What momentum adds to each ant's step."""
        share = self._recombination
        pushes = recombined(self._velocities, guides, share, self._weights)
        pushes *= self._momentum
        return pushes

    def _shrinkage(self) -> float:
        """The factor on an adapted step after a failure."""
        # The step settles where a fifth of the ants win, or half under recombination.
        return 0.98 - 0.05 * self._recombination

    def _update(self, candidates: Array, costs: Array) -> None:
        if not self._scored:
            self._scored = True
            self._order = costs.argsort(kind="stable")
            self._costs = costs[self._order]
            self._sigmas.clear()
            return
        if self._spread.adapts or self._momentum:
            self._learn(costs)
        size = len(self._order)
        pooled = np.concatenate([self._costs, costs])
        ranking = pooled.argsort(kind="stable")  # in a tie, the older member stays
        kept = ranking[:size]
        places = np.concatenate([self._order, self._guides])
        leaving = [place for place in ranking[size:].tolist() if place < size]
        if leaving:
            for old, new in zip(leaving, kept[kept >= size].tolist(), strict=True):
                places[new] = slot = places[old]
                self._admit(slot, candidates, new - size)
            self._order, self._costs = places[kept], pooled[kept]
        if leaving or self._spread.adapts:
            self._sigmas.clear()

    def _learn(self, costs: Array) -> None:
        """Adapt the step and brake the momentum, by the ants that beat their start."""
        starts = starting_costs(self._costs, self._ranks, self._recombination)
        won = np.count_nonzero(costs < starts) / len(costs)
        self._spread.learn(won, self._shrinkage())
        if not won:
            self._velocities[self._guides] /= 2

    def _admit(self, slot: int, candidates: Array, ant: int) -> None:
        """Put an ant in the archive."""
        self._members[slot] = candidates[ant]
        if self._momentum:
            self._velocities[slot] = self._moves[ant]


@fill_doc(parameters=_PARAMETERS_DOC)
class HACOR(ACOR):
    """ACO_R whose ants step only to the side where the cost falls (h-ACO_R).

    It is used like `ACOR`, but `tell` also takes the gradients.

    Parameters
    ----------
    $parameters

    Examples
    --------
    >>> from sklearn_swarm.optimize import HACOR
    >>> colony = HACOR([(-5, 5)] * 3, n_ants=10, random_state=0)
    >>> for _ in range(100):
    ...     ants = colony.ask()
    ...     colony.tell(((ants - 1) ** 2).sum(axis=1), 2 * (ants - 1))
    >>> colony.best_x.round(3)
    array([1., 1., 1.])
    """

    #: For each slot, the sign of G = -dE/dw (eq. 16, 17).
    _sides: Array

    def tell(self, costs: ArrayLike, gradients: ArrayLike) -> None:  # type: ignore[override]
        """Learn the costs and gradients of the population last asked for.

        Parameters
        ----------
        costs : array-like of shape (n_candidates,)
            Lower is better. NaN and infinite costs rank last.
        gradients : array-like of shape (n_candidates, n_dims)
            The cost's derivatives. Only their signs are used, and NaN counts as 0.
        """
        slopes = np.asarray(gradients)
        if self._asked is None:
            return super().tell(costs)  # which says to ask first
        if slopes.shape != self._asked.shape:
            raise ValueError(
                f"Expected one gradient per candidate, shape {self._asked.shape}; "
                f"got shape {slopes.shape}."
            )
        self._told = downhill_sides(slopes)
        if not self._scored:
            self._sides = self._told.astype(self._members.dtype)
        super().tell(costs)

    def _distance(self, guide: int) -> Array:
        members = self._members
        return mean_distance_ahead(members, members[guide], self._sides[guide])

    def _steps(self, guides: Array, n_ants: int) -> Array:
        steps = super()._steps(guides, n_ants)
        return downhill_steps(steps, self._sides.take(guides, axis=0))

    def _pushes(self, guides: Array) -> Array:
        return braked_uphill(super()._pushes(guides), self._sides.take(guides, axis=0))

    def _shrinkage(self) -> float:
        return 0.6  # a short step downhill always wins, so a loser's was much too long

    def _admit(self, slot: int, candidates: Array, ant: int) -> None:
        super()._admit(slot, candidates, ant)
        self._sides[slot] = self._told[ant]
