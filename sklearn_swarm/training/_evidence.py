"""What losses on held-out rows can tell: which candidate is better, and how surely.

Losses have shape (n_candidates, n_rows).
"""

import numpy as np

from .._utils._typing import Array
from ..encoding import Table

#: Fewer groups than this cannot show their own spread, so their rows stand for them.
_LEAST_GROUPS = 10
#: A fall in the loss is steep from this share of it.
_STEEP = 0.04


def rows_worth(table: Table) -> float:
    """Uneven weights leave fewer rows' worth, and groups down to a tenth."""
    n_groups = len(np.unique(table.labels()[table.index]))
    if n_groups < _LEAST_GROUPS:
        return table.n_effective()
    return min(table.n_effective(), max(n_groups, len(table.index) / 10))


def by_group(losses: Array, table: Table) -> Array:
    """Each group's total loss on the rows of `table`'s parts, as they err together."""
    labels = table.labels()[np.concatenate([*table.parts()])]
    groups = np.unique(labels, return_inverse=True)[1]
    losses = np.nan_to_num(losses.astype(np.float64), nan=1e30, posinf=1e30)
    if not _LEAST_GROUPS <= groups.max() + 1 < len(labels):
        return losses
    return np.array([np.bincount(groups, own) for own in losses])


def standard_errors_behind(losses: Array) -> Array:
    """How far each candidate's mean loss is from the best one's."""
    gaps = losses - losses[losses.mean(axis=1).argmin()]
    return gaps.mean(axis=1) / (gaps.std(axis=1) / gaps.shape[1] ** 0.5 + 1e-30)


def belief(n_rows: float) -> float:
    """How far so many held-out rows outweigh a cautious guess, from 0 to 1."""
    return n_rows**2 / (n_rows**2 + 100)


def falls_steeply(history: dict[int, Array]) -> bool:
    """Whether the rows' losses clearly fell over the last 30% of the iterations."""
    now = max(history)
    then = min(history, key=lambda spent: abs(spent - 0.7 * now))
    gains = history[then] - history[now]
    doubt = 1.5 * gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > max(doubt, _STEEP * history[now].mean()))
