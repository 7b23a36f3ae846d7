"""Scaled conjugate gradient (Møller, Neural Networks 6(4), 1993)."""

from collections.abc import Callable, Iterator
from math import isfinite, sqrt

import numpy as np

from .._utils._typing import Array

CostAndGradient = Callable[[Array], tuple[float, Array]]

_FIRST_DAMPING = 1e-6
_MIN_DAMPING = 1e-15
# Past this, steps are too short to change the cost in floating point.
_MAX_DAMPING = 1e12
# Differences of costs within this many rounding errors say nothing of the curvature.
_ROUNDING = 100


def scaled_conjugate_gradient(
    function: CostAndGradient,
    x: Array,
    cost_only: Callable[[Array], float] | None = None,
) -> Iterator[tuple[Array, float]]:
    """Minimise a smooth function along conjugate directions, with no line search.

    The step comes from the curvature along the direction, damped as in
    Levenberg-Marquardt. Step numbers in the comments are Møller's.

    Parameters
    ----------
    function : callable
        Maps a vector to its cost and a new array holding its gradient.
    x : ndarray of shape (n_dims,)
        The starting point. Its floating-point type is kept.
    cost_only : callable, default=None
        Maps a vector to its cost. If given, the curvature comes from one more cost,
        a step ahead, and not from Møller's one more gradient, which is dearer.

    Yields
    ------
    x : ndarray of shape (n_dims,)
        The point after each iteration. The caller decides when to stop; the
        iterator ends by itself only when no further step is possible.
    cost : float
        The cost of `x`. It never rises.
    """
    cost, gradient = function(x)
    direction, damping, n_steps = -gradient, _FIRST_DAMPING, 0
    curvature, gain, eps = None, 0.0, float(np.finfo(x.dtype).eps)
    while True:
        length2 = float(direction @ direction)
        slope = -float(direction @ gradient)
        if not (length2 > 0 and slope * slope > 0 and damping < _MAX_DAMPING):
            yield x, float(cost)
            return
        if curvature is None and cost_only and gain > _ROUNDING * eps * abs(cost):
            ahead = 2 * gain / slope  # where a step as good as the last would end
            rise = float(cost_only(x + ahead * direction) - cost)
            curvature = 2 * (rise + ahead * slope) / ahead**2
        if curvature is None or not isfinite(curvature):
            curvature = _curvature(function, x, gradient, direction, length2)  # 2
        if curvature + damping * length2 <= 0:  # 4
            damping = -2 * curvature / length2
        delta = curvature + damping * length2  # 3
        trial = x + (slope / delta) * direction  # 5
        trial_cost, trial_gradient = function(trial)
        agreement = 2 * delta * float(cost - trial_cost) / slope**2  # 6
        if not isfinite(agreement):
            agreement = -1.0
        if agreement >= 0:  # 7
            n_steps, gain = n_steps + 1, float(cost - trial_cost)
            beta = float(trial_gradient @ (trial_gradient - gradient)) / slope
            x, cost, gradient, curvature = trial, trial_cost, trial_gradient, None
            direction = (beta if n_steps % x.size else 0.0) * direction - gradient
        if agreement >= 0.75:
            damping = max(damping / 4, _MIN_DAMPING)
        elif agreement < 0.25:  # 8
            damping += delta * (1 - agreement) / length2
        yield x, float(cost)


def _curvature(
    function: CostAndGradient,
    x: Array,
    gradient: Array,
    direction: Array,
    length2: float,
) -> float:
    """Return p'Hp for the direction p, from a difference of gradients."""
    # Møller's fixed probe of 1e-4 would drown in float32 rounding.
    sigma = 10 * sqrt(np.finfo(x.dtype).eps / length2)
    _, nearby = function(x + sigma * direction)
    return float(direction @ (nearby - gradient)) / sigma
