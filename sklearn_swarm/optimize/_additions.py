"""What this package adds to the paper's colonies. `COLONY_DOC` describes each."""

import numpy as np

from .._utils._typing import Array
from ._equations import column_sums

#: Dividing by a smaller spread could overflow float32.
_TINY = 1e-20


def mean_row(values: Array, weights: Array | None, share: float = 1.0) -> Array:
    """A `share` of the rows' mean: the plain one, or that of `weighted_mean`."""
    if weights is None:
        return column_sums(values) * (share / len(values))
    return weights @ values * share


def correlated_steps(
    members: Array, centre: Array, xi: float, n_ants: int, rng: np.random.Generator
) -> Array:
    """`correlation`: normal steps with the members' covariance about `centre`.

    A random mix of the members' offsets has that covariance, so no matrix is factored.
    """
    mixes = rng.standard_normal((n_ants, len(members)), members.dtype)
    return mixes @ (members - centre) * (xi / len(members) ** 0.5)


def recombined(
    values: Array, guides: Array, share: float, weights: Array | None
) -> Array:
    """`recombination`: the guides' rows of `values`, moved towards the mean row."""
    rows = values.take(guides, axis=0)
    if share:
        rows *= 1 - share
        rows += mean_row(values, weights, share)
    return rows


def starting_costs(costs: Array, ranks: Array, share: float) -> Array:
    """A guess at the cost of each `recombined` point, given the sorted `costs`."""
    if not share:
        return costs[ranks]
    middle = costs[len(costs) // 2]
    return middle if share == 1 else (1 - share) * costs[ranks] + share * middle


def braked_uphill(pushes: Array, sides: Array) -> Array:
    """h-ACO_R's `momentum`: the pushes, halved where they run uphill."""
    downhill = np.abs(pushes)
    downhill *= 0.25
    downhill *= sides
    downhill += 0.75 * pushes
    return downhill


class SigmaRule:
    """Turns the archive's distances into sigmas, by `sigma_sharing` and `adapt_step`.

    With both off, a sigma is the paper's `xi` times the distance.
    """

    def __init__(self, xi: float, sharing: float, adapt: bool) -> None:
        self.xi, self._sharing, self.adapts = float(xi), float(sharing), adapt
        #: What `adapt_step` puts in place of the mean distance; 0 until it is known.
        self.length = 0.0

    def sigma(self, distance: Array) -> Array:
        """The sigmas around one guide. They are written over `distance`."""
        factor = self.xi
        if self._sharing or self.adapts:
            mean = float(distance.sum()) / len(distance)
            np.maximum(distance, self._sharing * mean, out=distance)
            if self.adapts and mean > _TINY:
                self.length = self.length or mean / 2
                factor *= self.length / mean
        distance *= factor
        return distance

    def learn(self, won: float, shrinkage: float) -> None:
        """Grow by the share of ants that `won`, and shrink by the share that failed."""
        self.length *= (1 + self.xi / 10) ** won * shrinkage ** (1 - won)
