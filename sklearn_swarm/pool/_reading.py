"""A raw table, read once for all the folds and members."""

import warnings
from typing import Any, NamedTuple

from .._utils._typing import Array, Matrix
from ..encoding import Schema, Table, as_table, copy_groups, learn_schema, read
from ._data import Data


class Reading(NamedTuple):
    """What the columns hold, and the rows of positive weight with their copies."""

    schema: Schema
    table: Table

    @classmethod
    def of(cls, schema: Schema, matrix: Matrix, data: Data) -> "Reading":
        """Join `data.X`, as `schema` has read it, to its targets."""
        y, classes = data.y, data.task.classes
        targets = y.reshape(len(y), -1) if classes is None else classes.searchsorted(y)
        table = Table.of(matrix, targets, data.weights)
        return cls(schema, table._replace(groups=copy_groups(table)))

    def copies(self) -> Array:
        """A label for each row of `X`, which it shares with its copies alone."""
        groups: Any = self.table.groups
        return groups


def copies_in(data: Data) -> Array | None:
    """`Reading.copies` for the user's own members, if their `X` is a table at all."""
    try:
        with warnings.catch_warnings(action="ignore"):  # advice for our own networks
            table = as_table(data.X)
            schema = learn_schema(table, None, data.counted())
            return Reading.of(schema, read(table, schema), data).copies()
    except (TypeError, ValueError):
        return None
