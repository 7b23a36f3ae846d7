"""How far a regression ensemble's predictions lie from the truth, row by row.

A small model gives each row a scale, from a few clues: the prediction, the members'
disagreement and, where it helps, what networks have learnt of the noise from `X`. The
held-out errors, divided by their scales, are the scores of conformal prediction (Lei et
al., 2018), of which a grid of quantiles is kept. The state is a dict of those networks
and of plain arrays, whose last axis is the output.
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
        options: Any = {"axis": 0, "weights": weights, "method": "inverted_cdf"}
        bound = np.quantile(abs(scores), _COVERAGE, **options) / _Z
        # Where nearly every row is exact, that quantile says nothing of the others.
        deviation = np.sqrt(weights @ scores**2 / n_rows)
        return cls(
            {
                "networks": networks,
                "knots": scale.knots,
                "coefs": scale.coefs,
                "unit": unit,
                "std_factor": np.where(bound > 0, bound, deviation),
                "scores": np.quantile(scores, _LEVELS, **options),
                "n_rows": np.array(n_rows),
            }
        )

    def std(self, clues: Clues) -> Array:
        """The standard deviation of each prediction's error."""
        return self.state["std_factor"] * self._scale(clues)

    def interval(self, clues: Clues, coverage: float) -> Array:
        """Bounds of shape (n_rows, n_outputs, 2), each missed equally often."""
        # A new score is one among n + 1, so each level is a little further out.
        upper = (1 + coverage) / 2 * (1 + 1 / self.state["n_rows"])
        scores = self.state["scores"].T
        levels = np.linspace(0, 1, scores.shape[1])
        ends = np.array([np.interp([1 - upper, upper], levels, s) for s in scores])
        return clues.mean[..., None] + self._scale(clues)[..., None] * ends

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


class _Scale(NamedTuple):
    """A model of the log of the scale, and its value on each row had that been new."""

    knots: Array
    coefs: Array
    left_out: Array


def _fit_scale(values: list[Array], sizes: Array, weights: Array) -> _Scale:
    knots = np.quantile(values, _KNOTS, axis=1)
    coefs, left_out = _fit_log_scale(_ramps(values, knots), sizes.T, weights)
    return _Scale(knots, coefs.T.copy(), left_out.T)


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
