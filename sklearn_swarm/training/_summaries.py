"""Running summaries of a stream's columns, and the scales that follow from them.

A summary's four rows are each column's mean, deviation, least and greatest value.
"""

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ..encoding import Basis, Encoder
from ._model import Model

#: The units of a column that has been constant so far, as in `Basis.fixed`.
CONSTANT_UNITS = 1e-150
#: A scale is at least this share of the range, or rare values would outweigh the rest.
#: In sparse input, nearly all values are rare.
_LEAST_SCALE, _LEAST_SPARSE_SCALE = 0.15, 0.3


def summary_of(rows: Matrix, weights: Array) -> Array:
    """The summary of some weighted rows."""
    shares = weights / weights.sum()
    if issparse(rows):
        mean, (low, high) = shares @ rows, np.zeros((2, rows.shape[1]))
        np.minimum.at(low, rows.indices, rows.data)
        np.maximum.at(high, rows.indices, rows.data)
        deviation = (shares @ rows.power(2) - mean**2).clip(0) ** 0.5
        return np.array([mean, deviation, low, high])
    low, high = rows.min(axis=0), rows.max(axis=0)
    width = np.where(high > low, high - low, 1)  # so that squares cannot overflow
    mean = shares @ (unit := (rows - low) / width)
    deviation = (shares @ (unit - mean) ** 2) ** 0.5
    return np.array([low + mean * width, deviation * width, low, high])


def merged(old: Array, new: Array, share: float) -> Array:
    """The summary in which `new` has that `share`. `old` may be empty."""
    if not old.size:
        return new
    share = min(share, 1)
    gap, after, before = new[0] - old[0], share**0.5, (1 - share) ** 0.5
    deviation = np.hypot.reduce([before * old[1], after * new[1], before * after * gap])
    ends = np.minimum(old[2], new[2]), np.maximum(old[3], new[3])
    return np.array([old[0] + share * gap, deviation, *ends])


def scale_of(summary: Array, least: float = _LEAST_SCALE) -> Array:
    """The deviation, but no less than that share of the range, and 0 for a constant."""
    mean, deviation, low, high = summary
    rounding = 4 * np.spacing(abs(mean)) + 1e-280
    width = np.where(high - low > rounding, high - low, 0)
    return deviation.clip(least * width, width)


def basis_of(summary: Array, scaling: str | None, encoder: Encoder) -> Basis:
    """The basis that `scaling` asks for, from a summary of the encoder's output."""
    origin, width = summary[0], summary[3] - summary[2]
    scale = scale_of(summary, _LEAST_SPARSE_SCALE if encoder.passes else _LEAST_SCALE)
    if scaling is None:
        return Basis.fixed(0 * origin, np.ones_like(origin))
    if scaling == "minmax":
        origin, scale = summary[2], width * (scale > 0)
    elif encoder.state["robust"]:  # its scales stand, unless the numbers belie them
        width[len(encoder.state["numeric"]) :] = 1
        scale = np.maximum(scale, np.minimum(width, 1)) * (scale > 0)
    return Basis.fixed(origin, 1 / np.where(scale > 0, scale, np.inf))


def summary_for(origin: Array, units: Array) -> Array:
    """A summary that stands for the rows of a fit, which left only its scales."""
    size = 1 / np.where(units > CONSTANT_UNITS, units, np.inf)
    return np.array([origin, size, origin, origin + size])


def guessed_scales(model: Model) -> dict[str, Array]:
    """`Model.scales` for a model of 0.2.0, on which its weights are of a usual size."""
    first, last = model.coefs[0], model.coefs[-1]
    targets = [np.zeros(1), np.ones(1)]
    if model.link == "identity":
        targets = [model.intercepts[-1], np.hypot.reduce(abs(last), axis=0)]
    units = np.hypot.reduce(abs(first), axis=1)
    return {"origin": 0 * units, "units": units, "targets": np.array(targets)}
