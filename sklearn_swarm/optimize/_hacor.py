"""h-ACO_R. Equation numbers are those of Zhao et al. (2017)."""

import numpy as np
from numpy.typing import ArrayLike

from .._utils._typing import Array
from ._acor import ACOR, describe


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
        if self._asked is not None and slopes.shape != self._asked.shape:
            raise ValueError(
                f"Expected one gradient per candidate, shape {self._asked.shape}; "
                f"got shape {slopes.shape}."
            )
        self._told = np.subtract(slopes < 0, slopes > 0, dtype=self._members.dtype)
        if not self._scored:
            self._sides = np.empty_like(self._members)
        super().tell(costs)

    def _distance(self, guide: int) -> Array:
        """The mean distance of the members on G's side of a guide (eq. 18, 19)."""
        gaps = np.subtract(self._members, self._members[guide], out=self._work)
        gaps *= self._sides[guide]
        ahead = (gaps > 0).astype(gaps.dtype)
        count = self._ones @ ahead
        behind = self._ones @ gaps / (1 - len(gaps))  # eq. 14, where none is ahead
        gaps *= ahead
        return np.where(count, self._ones @ gaps / (count + (count == 0)), behind)

    def _steps(self, guides: Array) -> Array:
        """A half-normal step to G's side (eq. 20, 21)."""
        steps = np.abs(super()._steps(guides))
        steps *= self._sides.take(guides, axis=0)
        return steps

    def _pushes(self, guides: Array) -> Array:
        """Momentum, halved in the coordinates where it runs uphill."""
        pushes = super()._pushes(guides)
        return 0.75 * pushes + 0.25 * abs(pushes) * self._sides.take(guides, axis=0)

    def _shrinkage(self) -> float:
        """A short enough step downhill always succeeds, so failure says much."""
        return 0.6

    def _store(self, slots: Array, ants: Array) -> None:
        self._sides[slots] = self._told[ants]
