"""Calling the user's function on points: in turn, in parallel or all at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .._utils._typing import Array

#: A point's cost, and its gradient or None.
Value = tuple[float, Any]


@dataclass
class Function:
    """The cost and its gradient, with the arguments of `minimize` that concern them."""

    fun: Callable[..., Any]
    jac: Callable[..., Any] | bool | None
    args: tuple
    vectorized: bool

    def values(self, points: Array, parallel: Parallel) -> Iterator[Value | None]:
        """Each point's value, or None where the function raised StopIteration."""
        if self.vectorized:
            return self._all_at_once(points)
        if parallel.n_jobs == 1:  # joblib's dispatch would outweigh a cheap function
            return map(self._one, points)
        return iter(parallel(delayed(self._one)(x) for x in points))

    def _call(self, x: Array) -> tuple[Any, Any] | None:
        try:
            cost = self.fun(x.copy(), *self.args)
            if callable(self.jac):
                return cost, self.jac(x.copy(), *self.args)
        except StopIteration:
            return None
        if not self.jac:
            return cost, None
        if not isinstance(cost, tuple | list) or len(cost) != 2:
            raise ValueError("With jac=True, fun must return (cost, gradient).")
        return cost[0], cost[1]

    def _one(self, x: Array) -> Value | None:
        if (output := self._call(x)) is None:
            return None
        cost, gradient = output
        if not isinstance(cost, float):
            cost = _shaped(cost, (), "fun must return one number")
        if self.jac:
            gradient = _shaped(gradient, x.shape, "The gradient must be shaped like x")
        return float(cost), gradient

    def _all_at_once(self, points: Array) -> Iterator[Value | None]:
        if (output := self._call(points)) is None:
            return iter([None])
        rule = "A vectorized fun gets a candidate per row, and must return one {} each"
        costs = _shaped(output[0], points.shape[:1], rule.format("cost"))
        gradients: Any = [None] * len(points)
        if self.jac:
            gradients = _shaped(output[1], points.shape, rule.format("gradient"))
        return zip(costs.tolist(), gradients, strict=True)


def _shaped(output: Any, shape: tuple[int, ...], rule: str) -> Array:
    """A copy of `output` in `shape`, from which it may differ by axes of length 1."""
    values = np.asarray(output)
    if output is None or values.squeeze().shape != tuple(n for n in shape if n != 1):
        got = "None" if output is None else f"shape {values.shape}"
        raise ValueError(f"{rule}: expected shape {shape}, got {got}.")
    return values.astype(np.float64).reshape(shape)
