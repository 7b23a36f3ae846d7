"""The losses that members are selected on, and their cost for many ensembles at once.

A loss has two parts. `offsets` is affine in the predictions, so the offsets of a
weighted mean are the weighted mean of the members' offsets, which are computed once.
`values` turns offsets into losses. Offsets have shape (..., n_columns, n_rows).
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._utils._params import Rule, real
from .._utils._typing import Array
from ._problem import Cost, HeldOut

_EPS = float(np.finfo(np.float64).eps)
#: The most entries computed together, so that they stay in the processor's cache.
_BLOCK = 2**16
#: The most costs that are remembered.
_MEMORY = 2**15
_LEVEL = real(0, 1, "()")

QUANTILE = _LEVEL | Rule(
    "a list of different ones",
    lambda value: (
        (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1)
        and all(map(_LEVEL.accepts, value))
        and 0 < len(value) == len(set(value))
    ),
)


class Loss:
    """The squared error, and the base of the other losses."""

    def __init__(self, held: HeldOut, quantile: Any = 0.5, power: float = 1.5) -> None:
        self.held, self.quantile, self.power = held, quantile, float(power)

    def offsets(self, predictions: Array) -> Array:
        """How predictions of shape (..., n_rows, n_columns) stand to the truth."""
        return (predictions - self.held.truth).swapaxes(-1, -2)

    def values(self, offsets: Array) -> Array:
        """The loss of each entry."""
        return np.square(offsets)

    def mean(self, predictions: Array) -> float:
        """The mean loss of one model's predictions, or infinity if it is not finite."""
        if not np.isfinite(predictions).all():
            return np.inf
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.values(self.offsets(predictions))
            mean = values.mean(axis=0) @ self.held.shares
        return float(mean) if np.isfinite(mean) else np.inf


class _Absolute(Loss):
    def values(self, offsets: Array) -> Array:
        return abs(offsets)


class _Huber(Loss):
    @cached_property
    def _delta(self) -> Array:
        """Twice the median error: Huber's 1.35 deviations, if the errors are normal."""
        errors = np.nan_to_num(abs(self.offsets(self.held.predictions)), nan=np.inf)
        if (weights := self.held.weights) is None:
            medians = np.median(errors, axis=-1)
        else:
            medians = np.quantile(
                errors, 0.5, -1, weights=weights, method="inverted_cdf"
            )
        typical = medians.min(axis=0)
        return np.where(typical > 0, 2 * typical, np.inf)[:, None]

    def values(self, offsets: Array) -> Array:
        size = abs(offsets)
        inner = np.minimum(size, self._delta.astype(size.dtype))
        return inner * (size - inner / 2)


class _Pinball(Loss):
    def values(self, offsets: Array) -> Array:
        levels = np.array(self.quantile, offsets.dtype).reshape(-1, 1)
        return offsets * ((offsets > 0) - levels)


class _Tweedie(Loss):
    """The deviance, in terms of each prediction's ratio to the truth."""

    @cached_property
    def _units(self) -> Array:
        return np.where(self.held.truth > 0, self.held.truth, 1.0)

    @cached_property
    def _factors(self) -> Array:
        return 2 * self._units.T ** (2 - self.power)

    def offsets(self, predictions: Array) -> Array:
        return (predictions / self._units).swapaxes(-1, -2)

    def values(self, offsets: Array) -> Array:
        ratios, zero = np.maximum(offsets, _EPS), self.held.truth.T == 0
        logs = np.log(ratios)

        def box_cox(power: float) -> Array:  # SciPy's takes ten times as long
            if power in (0, 1):
                return ratios - 1 if power else logs
            return np.expm1(power * logs) / power

        under = box_cox(1 - self.power)
        if zero.any():
            under = np.where(zero, -1 / (2 - self.power), under)
        return self._factors.astype(offsets.dtype) * (box_cox(2 - self.power) - under)


class _Log(Loss):
    def offsets(self, predictions: Array) -> Array:
        y = self.held.y
        return predictions[..., np.arange(len(y)), y][..., None, :]

    def values(self, offsets: Array) -> Array:
        return -np.log(np.maximum(offsets, _EPS))


REGRESSION_LOSSES: dict[str, Callable[..., Loss]] = {
    "squared_error": Loss,
    "absolute_error": _Absolute,
    "huber": _Huber,
    "quantile": _Pinball,
    "poisson": lambda held, *_, **__: _Tweedie(held, power=1),
    "gamma": lambda held, *_, **__: _Tweedie(held, power=2),
    "tweedie": _Tweedie,
}
CLASSIFICATION_LOSSES = {"squared_error": Loss, "log_loss": _Log}
LOSSES = REGRESSION_LOSSES | CLASSIFICATION_LOSSES


def check_domain(loss: str, quantile: Any, y: Array, power: float = 1.5) -> None:
    """Refuse numeric targets that `loss` is not defined for."""
    if loss in ("poisson", "gamma", "tweedie"):
        name = f"loss={loss!r}" + (f" with power={power}" if loss == "tweedie" else "")
        if {"poisson": 1, "gamma": 2}.get(loss, power) >= 2 and y.min() <= 0:
            raise ValueError(f"{name} needs y > 0, but y holds {y.min()}.")
        if y.min() < 0 or not y.any(axis=0).all():
            raise ValueError(f"{name} needs y >= 0, and some y above 0.")
    if loss == "quantile" and np.ndim(quantile) and y.size > len(y):
        raise ValueError("A list of quantiles needs a y of one column.")


def loss_cost(loss: Loss, held: HeldOut) -> Cost:
    """The mean loss of the members in `held`, for weights that sum to 1."""
    if type(loss) is Loss:  # the squared error takes no longer with more rows
        gram = held.gram
        return lambda stack: ((stack @ gram) * stack).sum(axis=1)
    offsets = loss.offsets(held.predictions)
    if isinstance(loss, _Absolute | _Huber | _Pinball):
        offsets = _drawn_in(offsets)
    # Single precision is twice as fast, and ranks ensembles well enough.
    dtype = "float32" if 1e-15 < abs(offsets).max() < 1e15 else "float64"
    n_members, n_columns, n_rows = offsets.shape
    flat = np.ascontiguousarray(offsets, dtype).reshape(n_members, -1)
    shares = np.tile(held.shares / n_columns, n_columns).astype(dtype)
    step = max(8, _BLOCK // len(shares))

    def block(stack: Array) -> Array:
        mixed = (stack.astype(dtype) @ flat).reshape(-1, n_columns, n_rows)
        with np.errstate(over="ignore", invalid="ignore"):
            return loss.values(mixed).reshape(len(stack), -1) @ shares

    def cost(stack: Array) -> Array:
        starts = range(0, len(stack), step)
        return np.concatenate([block(stack[n : n + step]) for n in starts])

    return _remembering(cost)


def _drawn_in(offsets: Array) -> Array:
    """The offsets if the targets that lie far beyond every prediction were nearer.

    Where a loss is linear, that takes the same from every ensemble's cost. One wild
    target would otherwise drown the other rows, and the search would seem to stall.
    """
    reach = 30 * np.quantile(abs(offsets), 0.9, axis=-1).min(axis=0)[:, None]
    gaps = np.clip(0, offsets.min(axis=0), offsets.max(axis=0))
    return offsets - (reach > 0) * (gaps - gaps.clip(-reach, reach))


def score_cost(score: Callable[[Array], float], held: HeldOut) -> Cost:
    """The negated score."""
    return _remembering(
        lambda stack: -np.array([score(held.combine(weights)) for weights in stack])
    )


def _remembering(cost: Cost) -> Cost:
    """A search comes back to the same ensembles again and again."""
    known: dict[bytes, float] = {}

    def remembered(stack: Array) -> Array:
        if len(known) > _MEMORY:
            known.clear()
        keys = [weights.tobytes() for weights in stack]
        new = {key: row for row, key in enumerate(keys) if key not in known}
        if new:
            costs = cost(stack[list(new.values())]).astype(np.float64)
            costs[~np.isfinite(costs)] = np.inf
            known.update(zip(new, costs.tolist(), strict=True))
        return np.array([known[key] for key in keys])

    return remembered
