"""Robust scales for numeric columns. Arrays of values have a row per column."""

from typing import Any

import numpy as np

from .._utils._typing import Array

#: The share of the rows at either end that does not count towards the usual range.
_TAIL = 0.005
#: Nor does anything over this many spreads from the median.
_FENCE = 4
#: Values are followed for this share of the usual range beyond it, and then clipped.
MARGIN = 0.35
#: A column is skewed if its upper tail is this many times as long as its lower one.
_SKEW = 4
#: Numbers get a deviation of at most 1 over this, which is about an indicator's.
_DAMPING = 1.5
#: The most sentinels at one end of a column, as in -9, -8 and -7.
_MAX_SENTINELS = 3
#: A weight on a column of a narrower range could overflow.
UNDERFLOW = 1e-280


def learn_numbers(values: Array) -> dict[str, Any]:
    """Each column's median, scale and limits, and the logarithms of the skewed ones."""
    ordered = np.sort(values, axis=1)  # gaps come last
    counts = np.count_nonzero(ordered == ordered, axis=1)
    ordered[counts == 0] = 0
    shares = [0, _TAIL, 0.05, 0.5, 0.95, 1 - _TAIL, 1]
    quantiles = _quantiles(ordered, 0, counts, shares)
    least, low, lower, median, upper, high, most = quantiles
    # The spread ignores the values at the median, which may be nearly all of them.
    distances = np.sort(abs(ordered - median[:, None]), axis=1)
    ties = np.count_nonzero(distances == 0, axis=1)
    spread = _quantiles(distances, ties, counts, [0.8])[0]
    flat = _is_flat(ordered, least, most)
    spread[flat] = np.maximum(abs(median[flat]), 1)  # it may vary in a later batch
    low = np.clip(low, median - _FENCE * spread, np.maximum(median - spread, least))
    high = np.clip(high, np.minimum(median + spread, most), median + _FENCE * spread)
    unseen = _FENCE / np.maximum(counts, 1)  # a few rows show little of the range
    margin = np.where(flat, _FENCE * spread, (MARGIN + unseen) * (high - low))
    low, high = low - margin, high + margin
    clipped = ordered.clip(low[:, None], high[:, None])
    unit = (clipped - median[:, None]) / spread[:, None]
    skewed = (upper - median > _SKEW * (median - lower)) & (distances[:, -1] != spread)
    skewed &= ~flat & (np.count_nonzero(np.diff(ordered) > 0, axis=1) >= 8)
    return {
        "median": median,
        "scale": spread * np.maximum(_DAMPING * _deviation(unit, counts), 1),
        "low": low,
        "high": high,
        "flat": flat,
        "skewed": np.flatnonzero(skewed),
        **_logarithms(ordered[skewed], counts[skewed]),
    }


def sentinels(values: Array) -> Array:
    """The common values, such as -999, that lie at either end and far from the rest."""
    distinct, counts = np.unique(values[values == values], return_counts=True)
    if len(distinct) < 3:
        return np.empty(0)
    gaps = np.diff(distinct)
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    # About a quarter of the others' range, in steps that whole numbers cannot tie.
    wide = np.flatnonzero(gaps / max(8.5, len(distinct) / 4.1) > usual) + 1
    few = min(_MAX_SENTINELS, (len(distinct) - 1) // 2)
    start = wide[wide <= few].max(initial=0)
    stop = wide[wide >= len(distinct) - few].min(initial=len(distinct))
    counts[start:stop] = 0
    return distinct[counts >= max(3, _TAIL * len(values))]


def scaled(numbers: dict[str, Any], values: Array) -> Array:
    """Values without gaps, clipped, centred and scaled."""
    unit = np.maximum(values, numbers["low"][:, None])
    np.minimum(unit, numbers["high"][:, None], out=unit)
    unit -= numbers["median"][:, None]
    unit /= numbers["scale"][:, None]
    return unit


def logarithms(numbers: dict[str, Any], values: Array) -> Array:
    """The logarithm of each skewed column's distance from its low end, scaled."""
    offsets = values[numbers["skewed"]] - numbers["log_origin"][:, None]
    offsets = offsets.clip(0, numbers["log_reach"][:, None])
    ratios = offsets / numbers["log_unit"][:, None]
    return np.log(ratios + 1) / numbers["log_scale"][:, None]


def _logarithms(ordered: Array, counts: Array) -> dict[str, Array]:
    """The shifted logarithm that puts the median halfway between the two ends."""
    low, top = _quantiles(ordered, 0, counts, [_TAIL, 1 - _TAIL])
    ties = np.count_nonzero(ordered <= low[:, None], axis=1)
    middle = _quantiles(ordered, ties, counts, [0.5])[0] - low
    width = np.maximum(top - low, 3 * middle)
    shift = middle * np.maximum(middle / (width - 2 * middle), 1e-6)
    # The logarithm goes on a little below the low end, and above the top.
    origin, unit, reach = low - 0.6 * shift, 0.4 * shift, 4 * width
    logs = np.log1p((ordered - origin[:, None]).clip(0, reach[:, None]) / unit[:, None])
    scale = np.maximum(_deviation(logs, counts), np.log1p(reach / unit) / 6)
    return {
        "log_origin": origin,
        "log_unit": unit,
        "log_reach": reach,
        "log_scale": scale,
    }


def _quantiles(ordered: Array, start: Any, stop: Array, shares: list[float]) -> Array:
    """Quantiles of the sorted entries from `start` to `stop`, with a row per share."""
    last = np.maximum(stop - 1, 0)
    places = np.rint(start + np.array(shares)[:, None] * (last - start)).astype(np.intp)
    return ordered[np.arange(len(ordered)), np.minimum(places, last)]


def _deviation(values: Array, counts: Array) -> Array:
    values, counts = np.where(values == values, values, 0), np.maximum(counts, 1)
    mean = values.sum(axis=1) / counts
    return np.sqrt(np.maximum(np.vecdot(values, values) / counts - mean**2, 0))


def _is_flat(ordered: Array, least: Array, most: Array) -> Array:
    """Whether each column is constant, but for rounding to float32 on its way here."""
    width, size = most - least, np.maximum(abs(least), abs(most))
    flat = (width <= 4 * np.spacing(size)) | (width <= UNDERFLOW)
    for row in np.flatnonzero(~flat & (width < 4 * np.finfo(np.float32).eps * size)):
        distinct = np.unique(ordered[row])
        flat[row] = len(distinct) <= 8 and width[row] < 1  # whole numbers are exact
    return flat
