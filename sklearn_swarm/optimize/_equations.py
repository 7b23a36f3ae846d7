"""The steps of ACO_R and h-ACO_R: equations 10 to 21 of Zhao et al. (2017).

`members` is the archive, of shape (R, n_dims), and `guide` is one of its rows.
"""

import numpy as np

from .._utils._typing import Array


def cumulative_odds(size: int, q: float) -> Array:
    """For each rank, the chance that a guide is of that rank or better (eq. 10-12)."""
    reach = max(q * size, 1e-3)  # by then only the best has any weight
    weights = np.exp(-0.5 * (np.arange(size) / reach) ** 2).cumsum()
    return weights / weights[-1]


def mean_distance(members: Array, guide: Array) -> Array:
    """The other members' mean distance, per coordinate. Sigma is xi of it (eq. 14)."""
    gaps = members - guide
    return column_sums(np.abs(gaps, out=gaps)) / (len(members) - 1)


def normal_steps(sigmas: Array, n_ants: int, rng: np.random.Generator) -> Array:
    """ACO_R's steps from the guides, N(0, sigma) in each coordinate (eq. 13)."""
    steps = rng.standard_normal((n_ants, sigmas.shape[1]), sigmas.dtype)
    steps *= sigmas
    return steps


def downhill_sides(gradients: Array) -> Array:
    """The sign of G = -dE/dw (eq. 16, 17). NaN gives 0."""
    return (gradients < 0).view(np.int8) - (gradients > 0).view(np.int8)


def mean_distance_ahead(members: Array, guide: Array, sides: Array) -> Array:
    """`mean_distance` over the members on G's side of the guide (eq. 18, 19)."""
    gaps = members - guide
    gaps *= sides
    ahead = (gaps > 0).astype(gaps.dtype)
    count = column_sums(ahead)
    none_ahead = (count == 0).astype(gaps.dtype)
    behind = column_sums(gaps) / (1 - len(members))  # eq. 14, where none is ahead
    gaps *= ahead
    return column_sums(gaps) / (count + none_ahead) + none_ahead * behind


def downhill_steps(steps: Array, sides: Array) -> Array:
    """h-ACO_R's steps: ACO_R's, turned to G's side (eq. 20, 21)."""
    return np.abs(steps) * sides


def column_sums(values: Array) -> Array:
    """``values.sum(axis=0)``, by a product, which is faster."""
    return np.array([1], values.dtype).repeat(len(values)) @ values
