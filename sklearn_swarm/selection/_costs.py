"""The cost of many ensembles at once: each row of a stack holds one's weights."""

from collections.abc import Callable

import numpy as np

from .._utils._typing import Array
from ._held_out import HeldOut
from ._losses import Loss

Cost = Callable[[Array], Array]

#: The most entries computed together, so that they stay in the processor's cache.
_BLOCK = 2**16
#: The most costs that are remembered.
_MEMORY = 2**15


def loss_cost(loss: Loss) -> Cost:
    """The mean loss, for weights that sum to 1."""
    if type(loss) is Loss:  # the squared error takes no longer with more rows
        gram = loss.held.gram
        return lambda stack: ((stack @ gram) * stack).sum(axis=1)
    offsets = loss.offsets(loss.held.predictions)
    # Single precision is twice as fast, and ranks ensembles well enough.
    dtype: type[np.floating] = (
        np.float32 if 1e-15 < abs(offsets).max() < 1e15 else np.float64
    )
    n_members, n_columns, n_rows = offsets.shape
    flat = np.ascontiguousarray(offsets, dtype).reshape(n_members, -1)
    shares = np.tile(loss.held.shares / n_columns, n_columns).astype(dtype)
    step = max(8, _BLOCK // len(shares))

    def block(stack: Array) -> Array:
        mixed = (stack.astype(dtype) @ flat).reshape(-1, n_columns, n_rows)
        return loss.values(mixed).reshape(len(stack), -1) @ shares

    return _remembering(
        lambda stack: np.concatenate(
            [block(stack[n : n + step]) for n in range(0, len(stack), step)]
        )
    )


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
