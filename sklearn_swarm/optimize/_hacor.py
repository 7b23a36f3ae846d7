"""h-ACO_R: ACO_R with the sign of the gradient kept beside each member."""

import numpy as np
from numpy.typing import ArrayLike

from .._utils._typing import Array
from ._acor import ACOR, describe
from ._additions import DOWNHILL_SHRINKAGE, braked_uphill
from ._equations import downhill_sides, downhill_steps, mean_distance_ahead


@describe
class HACOR(ACOR):
    """ACO_R whose ants step only to the side where the cost falls (h-ACO_R).

    It is used like `ACOR`, but `tell` also takes the gradients.

    Parameters
    ----------
    $bounds
    $colony
    $start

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
        return DOWNHILL_SHRINKAGE

    def _admit(self, slot: int, candidates: Array, ant: int) -> None:
        super()._admit(slot, candidates, ant)
        self._sides[slot] = self._told[ant]
