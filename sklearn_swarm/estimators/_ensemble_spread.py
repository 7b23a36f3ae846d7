"""How far a regression ensemble's predictions lie from the truth, row by row.

A small model gives each row a scale, from a few clues: the prediction, the members'
disagreement and, where it helps, what networks have learnt of the noise from `X`. The
held-out errors, divided by their scales, are the scores of conformal prediction (Lei et
al., 2018), of which grids of quantiles are kept, from quiet rows to noisy ones. The
state holds those networks and plain arrays, whose last axis is the output.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ._ensemble_noise import NoiseLearner, log_noise

#: A normal error lies within `_Z` standard deviations in this share of the cases.
_COVERAGE, _Z = 0.95, 1.96
#: The levels of the scores' stored quantiles.
_LEVELS = np.linspace(0, 1, 401)
#: The log of the scale is linear in each clue between these quantiles of it.
_KNOTS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
#: A ridge penalty worth this many rows pulls each rise between knots towards 0.
_PENALTY = 6.0
#: Errors over this many times their scale count as no larger when it is learnt.
_OUTLIER = 10.0
#: Scores are kept apart for so many bands of scales, each of at least so many rows.
_N_BANDS, _BAND_ROWS = 5, 400
#: With fewer of a band's scores beyond a bound, it comes from the scores of all rows.
_LEAST_MISSES = 4
_N_STEPS, _STEP = 15, 0.7


class Clues(NamedTuple):
    """What is known of some rows without their targets: (n_rows, n_outputs) each."""

    X: Any
    mean: Array
    disagreement: Array

    @classmethod
    def of(cls, X: Any, outputs: Array, weights: Array) -> "Clues":
        """From members' `outputs`, of shape (n_members, n_rows, n_outputs)."""
        shares = abs(weights) / abs(weights).sum()
        squares = (outputs - np.tensordot(shares, outputs, 1)) ** 2
        deviation = np.sqrt(np.tensordot(shares, squares, 1))
        return cls(X, np.tensordot(weights, outputs, 1), deviation)


class Spread:
    """Standard deviations and intervals, from the `state` that an ensemble stores."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state

    @classmethod
    def fit(
        cls, clues: Clues, y: Array, weights: Array | None, learner: NoiseLearner
    ) -> "Spread":
        """Learn from held-out rows, whose `y` has shape (n_rows, n_outputs)."""
        weights = np.ones(len(y)) if weights is None else weights / weights.max()
        n_rows = weights.sum() ** 2 / (weights @ weights)
        weights = weights * n_rows / weights.sum()
        errors = y - clues.mean
        unit = weights @ abs(errors) / n_rows
        errors = errors / np.where(unit > 0, unit, 1)
        values, sizes = [clues.mean, clues.disagreement], abs(errors)
        scale = _fit_scale(values, sizes, weights)
        networks, noise = learner.cross_fit(sizes / np.exp(scale.left_out))
        if networks:
            richer = _fit_scale([*values, noise], sizes, weights)
            if _is_better(richer, scale, sizes, weights):
                scale = richer
            else:
                networks = []
        scores = errors / np.exp(scale.left_out)
        state = {
            "networks": networks,
            "knots": scale.knots,
            "coefs": scale.coefs,
            "unit": unit,
            "bands": _bands(scores, unit * np.exp(scale.fitted), weights),
        }
        return cls(state | _summary(scores, weights))

    def std(self, clues: Clues) -> Array:
        """The standard deviation of each prediction's error."""
        scale = self._scale(clues)
        bands = self.state.get("bands", [self.state])
        return scale * _between(bands, [band["std_factor"] for band in bands], scale)

    def interval(self, clues: Clues, coverage: float) -> Array:
        """Bounds of shape (n_rows, n_outputs, 2), each missed equally often."""
        scale, bands = self._scale(clues), self.state.get("bands", [self.state])
        if (
            min(band["n_rows"].min() for band in bands) * (1 - coverage) / 2
            < _LEAST_MISSES
        ):
            bands = [self.state]
        ends = np.stack([_ends(band, coverage) for band in bands], axis=1)
        bounds = [clues.mean + scale * _between(bands, end, scale) for end in ends]
        return np.stack(bounds, axis=-1)

    def _scale(self, clues: Clues) -> Array:
        state = self.state
        if "noise" in state:  # releases up to 0.2.0 learnt one level for every row
            return np.sqrt(clues.disagreement**2 + state["noise"])
        values = [clues.mean, clues.disagreement]
        if state["networks"]:
            values.append(log_noise(state["networks"], clues.X))
        logs = np.einsum("orf,fo->ro", _ramps(values, state["knots"]), state["coefs"])
        # Far from the data, the members disagree more than on any row seen.
        excess = np.maximum(clues.disagreement - state["knots"][-1, 1], 0)
        return np.hypot(state["unit"] * np.exp(logs), excess)


def _summary(scores: Array, weights: Array) -> dict[str, Any]:
    """The quantiles of some scores, and the factor from a scale to a deviation."""
    options: Any = {"axis": 0, "weights": weights, "method": "inverted_cdf"}
    bound = np.quantile(abs(scores), _COVERAGE, **options) / _Z
    # Where nearly every row is exact, that quantile says nothing of the others.
    deviation = np.sqrt(np.average(scores**2, axis=0, weights=weights))
    return {
        "std_factor": np.where(bound > 0, bound, deviation),
        "scores": np.quantile(scores, _LEVELS, **options),
        "n_rows": np.array(weights.sum() ** 2 / (weights @ weights)),
    }


def _bands(scores: Array, scales: Array, weights: Array) -> list[dict[str, Any]]:
    """Summaries for rows of small to large scales, whose scores may differ in shape.

    On few rows the bands overlap. `weights` sum to the effective number of rows.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))  # for ties
    share = np.clip(_BAND_ROWS / weights.sum(), 1 / _N_BANDS, 1)
    size = round(share * len(rows))
    starts = np.linspace(0, len(rows) - size, _N_BANDS).astype(int)
    orders = rows[scales[rows].argsort(axis=0, kind="stable")].T
    bands = []
    for start in starts:
        parts = [
            _summary(scores[part, n], weights[part])
            | {"scale": np.median(scales[part, n])}
            for n, part in enumerate(orders[:, start : start + size])
        ]
        bands.append({k: np.stack([p[k] for p in parts], -1) for k in parts[0]})
    return bands


def _ends(band: dict[str, Any], coverage: float) -> Array:
    """The two scores that bound an interval, of shape (2, n_outputs)."""
    # A new score is one among n + 1, so each level is a little further out.
    upper = (1 + coverage) / 2 * (1 + 1 / band["n_rows"].min())
    ends = [np.interp([1 - upper, upper], _LEVELS, s) for s in band["scores"].T]
    return np.transpose(ends)


def _between(bands: list[dict[str, Any]], values: Any, scale: Array) -> Array:
    """Each row's value, between those of the bands that its `scale` lies between."""
    if len(bands) == 1:
        return values[0]
    centres = np.transpose([band["scale"] for band in bands])
    return np.transpose([*map(np.interp, scale.T, centres, np.transpose(values))])


class _Scale(NamedTuple):
    """A model of the log of the scale, and its values with and without each row."""

    knots: Array
    coefs: Array
    fitted: Array
    left_out: Array


def _fit_scale(values: list[Array], sizes: Array, weights: Array) -> _Scale:
    knots = np.quantile(values, _KNOTS, axis=1)
    ramps = _ramps(values, knots)
    coefs, left_out = _fit_log_scale(ramps, sizes.T, weights)
    fitted = np.einsum("orf,of->ro", ramps, coefs)
    return _Scale(knots, coefs.T.copy(), fitted, left_out.T)


def _is_better(one: _Scale, other: _Scale, sizes: Array, weights: Array) -> bool:
    """Whether `one` makes the errors' `sizes` likelier, by over a standard error."""
    losses = [
        (logs + np.minimum(sizes * np.exp(-logs), _OUTLIER)).mean(axis=1)
        for logs in (one.left_out, other.left_out)
    ]
    gains = weights * (losses[1] - losses[0])
    return bool(gains.mean() > gains.std() / len(gains) ** 0.5)


def _ramps(values: list[Array], knots: Array) -> Array:
    """A constant, and a ramp from 0 to 1 between each two knots of each clue.

    The shape is (n_outputs, n_rows, n_features).
    """
    low, width = knots[:-1, :, None], np.diff(knots, axis=0)[:, :, None]
    ramps = ((np.array(values) - low) / np.where(width > 0, width, np.inf)).clip(0, 1)
    ramps = ramps.reshape(-1, *values[0].shape)
    return np.concatenate([np.ones_like(ramps[:1]), ramps]).T


def _fit_log_scale(
    features: Array, sizes: Array, weights: Array
) -> tuple[Array, Array]:
    """A gamma regression of each output's absolute errors, by Fisher scoring.

    It returns the coefficients, and each row's log scale as if that row had been left
    out, so that no score is shrunk by its own error.
    """
    n_outputs, _, n_features = features.shape
    penalty = np.r_[0, np.full(n_features - 1, _PENALTY)]
    weighted = features.swapaxes(1, 2) * weights
    inverse = np.linalg.inv(weighted @ features + np.diag(penalty))
    coefs = np.zeros((n_outputs, n_features, 1))
    for _ in range(_N_STEPS):
        logs = (features @ coefs)[..., 0]
        surprise = np.minimum(sizes * np.exp(-logs), _OUTLIER) - 1
        slope = weighted @ surprise[..., None] - penalty[:, None] * coefs
        coefs = coefs + _STEP * inverse @ slope
    leverage = (np.vecdot(features @ inverse, features) * weights).clip(0, 0.5)
    left_out = (features @ coefs)[..., 0] - surprise * leverage / (1 - leverage)
    return coefs[..., 0], left_out
