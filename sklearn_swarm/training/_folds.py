"""Which rows are held out: by the tuner, by `early_stopping` and by the ensembles."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from .._utils._params import Rule, integer, one_of
from .._utils._typing import Array
from ..encoding import Schema, Table, dense_rows, layout

#: The rows to train on, and those held out.
Fold = tuple[Array, Array]
#: The last of fewer rows would be too few to judge by.
_LEAST_IN_ORDER = 200
CV = (
    integer(2)
    | one_of("auto")
    | Rule(
        "a splitter or an iterable of (train, test) indices",
        lambda value: (
            not isinstance(value, str | type)
            and (hasattr(value, "split") or hasattr(value, "__iter__"))
        ),
    )
)


class Splitter(NamedTuple):
    """Splits `rows` so that `y` is spread evenly, and no group is on both sides."""

    rows: Array
    #: Class indices of shape (n_rows,), or else a column for each target.
    y: Array
    #: A label for each row of the data, which its copies or its group share.
    groups: Array
    rng: np.random.Generator

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> "Splitter":
        """The splitter of a table's rows."""
        return cls(table.index, table.targets, table.labels(), rng)

    def folds(self, cv: Any, X: Any, y: Any, groups: Any) -> list[Fold]:
        """The folds of a number or of a splitter, which sees `X`, `y` and `groups`."""
        rows = self.rows
        if isinstance(cv, numbers.Integral):
            turns = self._turns(rows)
            fold = np.where(
                turns < 0, -1, (turns + self.rng.integers(int(cv))) % int(cv)
            )
            folds = [(rows[fold != n], rows[fold == n]) for n in range(int(cv))]
        else:
            index = np.arange(len(self.y))
            folds = [
                (index[a][np.isin(index[a], rows)], index[b][np.isin(index[b], rows)])
                for a, b in check_cv(cv).split(X, y, groups)
            ]
            if any(np.isin(test, train).any() for train, test in folds):
                raise ValueError("cv holds out rows that the same fold trains on.")
        folds = [(train, test) for train, test in folds if len(train) and len(test)]
        if not folds:
            raise ValueError(
                f"cv gives no fold with rows on both sides (n_samples={len(rows)}). "
                "Give more rows, more groups (two for some class), or another cv."
            )
        return folds

    def hold_out(self, fraction: float, seen: Array | None = None) -> Fold:
        """One split, which may hold out nothing.

        Rows that the mask `seen` marks are held out only if no others can be.
        """
        rows = self.rows
        fresh = (
            rows
            if seen is None
            else rows[~np.isin(self.groups[rows], self.groups[seen])]
        )
        turns = self._turns(fresh) if len(fresh) else fresh
        if (n_groups := turns.max(initial=-1) + 1) == 0 or len(rows) < 2:
            return (rows, rows[:0]) if seen is None else self.hold_out(fraction)
        count = min(np.ceil(fraction * n_groups * len(rows) / len(fresh)), n_groups)
        chosen = (np.arange(count) + self.rng.random()) * n_groups // count
        held = np.isin(rows, fresh[np.isin(turns, chosen)])
        return (rows, rows[:0]) if held.all() else (rows[~held], rows[held])

    def _turns(self, rows: Array) -> Array:
        """The place of each row's group, when the groups are shuffled and sorted by y.

        A class's only group must always be trained on, and has the place -1.
        """
        _, firsts, group = np.unique(self.groups[rows], True, True)
        level = np.unique(self.y[rows].reshape(len(rows), -1)[:, 0], False, True)[1]
        free = np.ones(len(firsts), bool)
        if self.y.ndim == 1:
            pairs = np.unique(level * len(firsts) + group) // len(firsts)
            free[group[np.bincount(pairs)[level] == 1]] = False
        order = self.rng.permutation(np.flatnonzero(free))
        turns = np.full(len(firsts), -1)
        turns[order[np.argsort(level[firsts][order], kind="stable")]] = range(
            len(order)
        )
        return turns[group]


def latest_rows(table: Table, schema: Schema, fraction: float) -> Fold | None:
    """The split that holds out the last rows, if a column of dates puts them in order.

    Such a table is mostly used to predict what comes next. Random rows would reward
    remembering what happened on each day.
    """
    rows, sources = np.sort(table.index), layout(schema)[0]
    dates = [n for n, entry in enumerate(schema) if entry["kind"] == "date"]
    if not dates or len(rows) < _LEAST_IN_ORDER or not table.copies:
        return None
    sample = rows[:: len(rows) // 2000 + 1]
    for times in dense_rows(table.X, sample)[:, sources.searchsorted(dates)].T:
        steps = np.sign(np.diff(times[times == times]))
        if abs(steps.sum()) > 0.9 * np.count_nonzero(steps) >= 10:
            rows, n_held = (
                rows[:: int(np.sign(steps.sum()))],
                round(fraction * len(rows)),
            )
            labels = table.labels()
            held = ~np.isin(labels[rows], labels[rows[:-n_held]])
            return (rows[~held], rows[held]) if 2 * held.sum() > n_held else None
    return None
