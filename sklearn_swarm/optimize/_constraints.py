"""SciPy's constraint classes, as amounts by which a point breaks them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from .._utils._typing import Array

Constraint: TypeAlias = Bounds | LinearConstraint | NonlinearConstraint

#: Floats seldom meet an equality exactly, so it holds within this much.
_EQUALITY_TOLERANCE = 1e-8


class Constraints:
    """One constraint or several. With none, it is false."""

    def __init__(self, given: Constraint | Sequence[Constraint]) -> None:
        self._all: list[Any] = list(given) if isinstance(given, Sequence) else [given]
        if not all(isinstance(one, Constraint) for one in self._all):
            raise ValueError(
                "constraints must be SciPy's LinearConstraint, NonlinearConstraint or "
                f"Bounds, or a sequence of them; got {given!r}."
            )

    def __bool__(self) -> bool:
        return bool(self._all)

    @property
    def has_equality(self) -> bool:
        """Whether some row's lower and upper limits are the same."""
        return any(np.equal(one.lb, one.ub).any() for one in self._all)

    def violation(self, x: Array) -> float:
        """By how much `x` breaks the constraints in all. It is 0 if `x` is feasible."""
        return float(sum(excess.sum() for excess in self.excesses(x)))

    def excesses(self, x: Array) -> list[Array]:
        """For each constraint, by how much `x` breaks each of its rows."""
        return [_excess(*_rows(one, x)) for one in self._all]

    def margins(self, x: Array) -> tuple[Array, Array]:
        """Values that the equalities want at 0, and the inequalities at 0 or more."""
        rows = [np.broadcast_arrays(*_rows(one, x)) for one in self._all]
        values, low, high = np.concatenate(rows, axis=1)
        equal = low == high
        below, above = ~equal & np.isfinite(low), ~equal & np.isfinite(high)
        room = np.r_[values[below] - low[below], high[above] - values[above]]
        return values[equal] - low[equal], room


def _rows(constraint: Any, x: Array) -> tuple[Array, Array, Array]:
    """A constraint's values at `x`, and their lower and upper limits."""
    if isinstance(constraint, NonlinearConstraint):
        values = constraint.fun(x.copy())
    elif isinstance(constraint, Bounds):
        values = x
    elif constraint.A.shape[1] == len(x):
        values = constraint.A @ x.astype(np.float64)
    else:
        raise ValueError(
            f"A LinearConstraint needs one column for each of the {len(x)} "
            f"coordinates; got shape {constraint.A.shape}."
        )
    values = np.asarray(values, dtype=np.float64).ravel()
    low, high = np.asarray(constraint.lb), np.asarray(constraint.ub)
    if not {low.size, high.size} <= {1, values.size}:
        raise ValueError(
            f"A constraint gave {values.size} values, but has {low.size} lower and "
            f"{high.size} upper limits."
        )
    return values, low, high


def _excess(values: Array, low: Array, high: Array) -> Array:
    values = values.clip(-1e300, 1e300)  # an infinite value meets an infinite limit
    excess = np.maximum(low - values, values - high)
    excess[excess <= _EQUALITY_TOLERANCE * (low == high)] = 0
    excess[np.isnan(excess)] = np.inf
    return excess
