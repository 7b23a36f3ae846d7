"""From any table that users hold to one matrix of numbers and codes.

The matrix has a column for each number, duration and category, and four for a date.
A schema says how to read each input column. It is a list of plain dicts.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils._defaults import FEW_LEVELS
from .._utils._typing import Array, Matrix
from ._cells import (
    CALENDAR,
    as_codes,
    as_numbers,
    calendar,
    hashable_cells,
    kind_of,
    level_of,
)

Schema = list[dict[str, Any]]

#: Up to here, converting a frame whole is quicker than asking it for each column.
_FEW_ROWS = 64
_DATE_OR_DECIMAL = re.compile(r"\d{1,4}[-/]\d\d?[-/]\d{1,4}\b.*|[-+]?\d*\.\d+")


class Columns:
    """A matrix that leaves its columns where they are, and copies only rows."""

    def __init__(self, columns: list[Array]) -> None:
        self._columns, self.shape = columns, (len(columns[0]), len(columns))

    def __getitem__(self, rows: Array | slice) -> Array:
        return np.array([column[rows] for column in self._columns], np.float64).T


def as_table(X: Any) -> Any:
    """`X` as a narwhals frame, a two-dimensional array or a CSR matrix."""
    if not isinstance(X, np.ndarray):
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError("X is a lazy frame. Collect it first.")
        if isinstance(frame, nw.DataFrame):
            if 0 not in frame.shape:
                return frame
            X = np.empty(frame.shape)  # for scikit-learn's usual message
        elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, dtype=object)  # or NumPy would turn the numbers into text
    elif type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X
    if np.ma.is_masked(X):
        X = X.astype(object).filled(np.nan)
    return check_array(X, "csr", dtype=None, ensure_all_finite=False, input_name="X")


def number_schema(n_columns: int) -> Schema:
    """The schema of a table that holds only numbers."""
    return [{"kind": "number"}] * n_columns


def learn_schema(table: Any, categorical: Any, rows: Array) -> Schema:
    """What each column holds. Only `rows` count towards the levels."""
    chosen = _chosen_columns(table, categorical)
    if issparse(table) and chosen.any():
        raise ValueError("categorical_features needs dense X, but X is sparse.")
    if _holds_numbers(table) and not chosen.any():
        return number_schema(table.shape[1])
    schema: Schema = []
    for place, column in enumerate(columns_of(table)):
        with naming(table, place):
            dtype = column.dtype if isinstance(column, nw.Series) else None
            zone = getattr(dtype, "time_zone", None)
            values = values_of(column, zone)
            kind = "category" if chosen[place] else kind_of(values)
            if isinstance(categorical, str) and isinstance(
                dtype, nw.Categorical | nw.Enum
            ):
                kind = "empty" if kind == "empty" else "category"
            if kind == "category":
                levels = _levels(values[rows], _name(table, place))
                schema.append({"kind": kind, "levels": levels})
            else:
                schema.append({"kind": kind, "zone": zone})
    return schema


def read(table: Any, schema: Schema) -> Matrix:
    """The matrix of a table. Gaps in numbers are NaN, and infinities are refused."""
    kinds = {entry["kind"] for entry in schema}
    timed = kinds & {"date", "duration"}
    names = table
    if isinstance(table, nw.DataFrame) and len(table) <= _FEW_ROWS and not timed:
        whole = np.asarray(table.to_native())
        table = whole if whole.dtype.kind in "fO" else table
    if kinds <= {"number", "empty"} and _holds_numbers(table):
        values = table.data if issparse(table) else table
        if values.dtype.kind == "f" and np.isinf(values).any():
            columns = table.indices[np.isinf(values)] if issparse(table) else None
            place = (
                np.isinf(values).any(axis=0).argmax() if columns is None else columns[0]
            )
            with naming(names, int(place)):
                _refuse_infinity()
        return table
    if issparse(table):
        raise ValueError("X is sparse, but it held categories or dates in fit.")
    columns = []
    for place, (column, entry) in enumerate(
        zip(columns_of(table), schema, strict=True)
    ):
        try:
            columns += _read_column(column, entry)
        except ValueError:
            with naming(names, place):
                raise
    return Columns(columns)


def layout(schema: Schema) -> tuple[Array, Array]:
    """For each column of the matrix, its input column and its number of codes.

    Numbers have no codes. A category has one per level, one for a gap and one for
    any other level.
    """
    sizes = [
        [len(entry["levels"]) + 2]
        if entry["kind"] == "category"
        else [0] + [n + 2 for n in CALENDAR.values()] * (entry["kind"] == "date")
        for entry in schema
    ]
    sources = np.repeat(np.arange(len(schema)), [*map(len, sizes)])
    return sources, np.array([size for column in sizes for size in column])


def _read_column(column: Any, entry: dict[str, Any]) -> list[Array]:
    kind, zone = entry["kind"], entry.get("zone")
    values = values_of(column, zone)
    if kind == "category":
        return [as_codes(values, entry["levels"])]
    numbers = as_numbers(values, kind, zone)
    if numbers.dtype.kind == "f" and np.isinf(numbers).any():
        _refuse_infinity()
    return [numbers, *calendar(numbers)] if kind == "date" else [numbers]


def _refuse_infinity() -> None:
    raise ValueError("it contains infinity. Replace that with NaN or with a number")


def _holds_numbers(table: Any) -> bool:
    return not isinstance(table, nw.DataFrame) and table.dtype.kind in "biuf"


def columns_of(table: Any) -> Iterator[Any]:
    return table.iter_columns() if isinstance(table, nw.DataFrame) else iter(table.T)


def values_of(column: Any, zone: str | None) -> Array:
    """A column as an array. Times with a zone are given on the clock of `zone`."""
    if isinstance(column, np.ndarray):
        return column
    if own := getattr(column.dtype, "time_zone", None):
        if zone not in (None, own):
            column = column.dt.convert_time_zone(zone)
        column = column.dt.replace_time_zone(None)
    if column.implementation.is_pyarrow() and column.dtype == nw.Categorical:
        return np.array(column.to_list(), object)  # to_numpy fills in its gaps
    return column.to_numpy()


def _levels(values: Array, name: Any) -> dict[str, int]:
    """The levels' codes. Among many, a lone one, such as an id, says nothing."""
    counts: Counter[Any] = Counter()
    for cell, count in Counter(hashable_cells(values)).items():
        counts[level_of(cell)] += count
    counts.pop(None, None)
    lone = [level for level, count in counts.items() if count == 1]
    if len(lone) > max(20, len(values) / 2) and all(
        map(_DATE_OR_DECIMAL.fullmatch, lone[:20])
    ):
        warnings.warn(
            f"Column {name!r} holds dates or numbers as text, such as {lone[0]!r}. "
            "Text is read as categories, so most of it says nothing. Convert it.",
            stacklevel=2,
        )
    few = len(counts) <= FEW_LEVELS
    kept = sorted(level for level, count in counts.items() if few or count > 1)
    return {level: code for code, level in enumerate(kept)}


def _chosen_columns(table: Any, categorical: Any) -> Array:
    """A mask of the columns that `categorical_features` lists."""
    n_columns = table.shape[1]
    listed = np.asarray(
        [] if categorical is None or isinstance(categorical, str) else categorical
    )
    if listed.dtype == bool and listed.shape == (n_columns,):
        return listed
    names = list(range(n_columns))
    if listed.dtype.kind in "OU":
        names = getattr(table, "columns", [])
    unknown = [name for name in listed.tolist() if name not in names]
    if unknown or listed.dtype == bool:
        raise ValueError(
            "categorical_features must hold names or places of columns of X, or "
            f"{n_columns} booleans; got {unknown or categorical}."
        )
    return np.isin(
        np.arange(n_columns), [names.index(name) for name in listed.tolist()]
    )


def _name(table: Any, place: int) -> Any:
    return table.columns[place] if isinstance(table, nw.DataFrame) else place


@contextmanager
def naming(table: Any, place: int) -> Iterator[None]:
    """Put the column's name into an error about its cells."""
    try:
        yield
    except ValueError as error:
        name = _name(table, place)
        raise ValueError(f"Column {name!r} of X cannot be read: {error}.") from None
