"""From any table that users hold to one matrix of numbers and codes.

A schema says how to read each input column. It is a list of plain dicts, each with a
``kind``, and with these keys where they apply:

- ``levels`` and ``aliases`` give a category's codes, and ``prose`` marks phrases;
- ``zone`` names the clock of any dates, and ``seasons`` adds their day and season;
- ``text`` marks numbers or times that are spelt out, in a ``style`` that may be
  ``plain``. A category has a ``style`` if its levels start with a number.

Release 0.3.0 wrote only ``levels``, ``zone`` and ``text``.
"""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ._cells import (
    FEW_ROWS,
    as_numbers,
    columns_of,
    distinct,
    kind_of,
    name_of,
    naming,
    values_of,
    zone_of,
)
from ._dates import CALENDAR, SEASONS, calendar
from ._levels import codes_of, count_levels, learn_levels, level_of
from ._parsing import learn_text, parse
from ._prose import Phrases, is_prose
from ._table import dense_rows

Entry = dict[str, Any]
Schema = list[Entry]

_NUMERIC = ("number", "empty")

#: Fewer rows than this that have lost a value are no cause for a warning.
_LEAST_LOST = 10
LOST_COLUMNS = "mostly gaps, unseen levels or unreadable text here"


class Columns:
    """A matrix that leaves its columns where they are, and copies only rows."""

    def __init__(
        self, columns: Sequence[Array], phrases: dict[int, Phrases], firsts: list[int]
    ) -> None:
        self._columns, self.shape = columns, (len(columns[0]), len(columns))
        #: `firsts` has the place of each input's first column, such as a date's trend.
        self.phrases, self.firsts = phrases, firsts

    def __getitem__(self, rows: Array | slice) -> Array:
        return np.array([column[rows] for column in self._columns], np.float64).T


def phrases_of(matrix: Matrix) -> dict[int, Phrases]:
    """The text behind each column of a matrix that holds the codes of phrases."""
    return matrix.phrases if isinstance(matrix, Columns) else {}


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
    from_dtype = isinstance(categorical, str)
    for place, column in enumerate(columns_of(table)):
        typed = from_dtype and isinstance(column.dtype, nw.Categorical | nw.Enum)
        with naming(table, place):
            name = name_of(table, place)
            schema.append(_learn_column(column, rows, name, chosen[place], typed))
    return schema


def _learn_column(
    column: Any, rows: Array, name: Any, named: bool, typed: bool
) -> Entry:
    kind = "category" if named or typed else kind_of(values_of(column, None))
    entry: Entry = {"kind": kind, "zone": zone_of(column) if kind == "date" else None}
    if kind == "category":
        cells, index = distinct(column)
        entry["zone"] = zone_of(np.fromiter(cells, object))
        counts = count_levels(cells, index[rows], entry["zone"])
        entry |= {} if named or typed else learn_text(counts, name)
    if entry["kind"] == "category":
        entry |= learn_levels(counts, entry["zone"], not named and is_prose(counts))
    return entry | {"seasons": True} if entry["kind"] == "date" else entry


def read(table: Any, schema: Schema) -> Matrix:
    """The matrix of a table. Gaps in numbers are NaN, and infinities are refused."""
    numeric = [n for n, entry in enumerate(schema) if entry["kind"] in _NUMERIC]
    if _holds_numbers(table) and len(numeric) == len(schema):
        return _finite_numbers(table)
    if issparse(table):
        raise ValueError("X is sparse, but it held categories or dates in fit.")
    parts: list[Array] = []
    phrases, firsts = {}, []
    for place, column in enumerate(columns_of(table, numeric)):
        entry = schema[place]
        firsts.append(len(parts))
        if entry["kind"] == "category":
            cells, index = distinct(column)
            names = [level_of(cell, entry) for cell in cells]
            if "prose" in entry:
                phrases[len(parts)] = Phrases.of(names, index)
            parts.append(codes_of(names, entry)[index])
            if "style" in entry:
                parts.append(parse(cells, entry, None)[index])
        elif entry["kind"] == "number" and getattr(column.dtype, "kind", "") == "f":
            parts.append(column)
        else:
            with naming(table, place):
                name = name_of(table, place) if "text" in entry else None
                parts.append(numbers_of(column, entry, name))
            if entry["kind"] == "date":
                parts += calendar(parts[-1], "seasons" in entry)
    block = np.array(parts, np.float64) if table.shape[0] <= FEW_ROWS else None
    if block is None or np.isinf(block).any():
        for place, part in zip(layout(schema)[0].tolist(), parts, strict=True):
            if part.dtype.kind == "f" and np.isinf(part).any():
                _refuse_infinity(table, place)
    return Columns(parts, phrases, firsts) if block is None or phrases else block.T


def numbers_of(column: Any, entry: Entry, name: Any) -> Array:
    """A column's numbers, or its seconds if its `entry` is for dates or durations."""
    kind, zone = entry["kind"], entry.get("zone")
    if "text" in entry:
        cells, index = distinct(column)
        found = kind_of(values := np.fromiter(cells, object))
        zoned = entry.get("style", {}).get("offsets")
        if found == "category" or (found == kind and zoned):
            return parse(cells, entry, name)[index]
        return as_numbers(values, kind, None)[index]  # no stray word, or converted
    return as_numbers(values_of(column, zone), kind, zone)


def _finite_numbers(table: Matrix) -> Matrix:
    values = table.data if issparse(table) else table
    if values.dtype.kind == "f" and np.isinf(values).any():
        infinite = np.isinf(values)
        places = table.indices[infinite] if issparse(table) else infinite.nonzero()[1]
        _refuse_infinity(table, int(places[0]))
    return table


def layout(schema: Schema) -> tuple[Array, Array]:
    """For each column of the matrix, its input column and its number of codes.

    Numbers have no codes. A category has one per level, one for a gap and one for
    any other level.
    """
    sizes = [[size for _, size in _parts(entry)] for entry in schema]
    sources = np.repeat(np.arange(len(schema)), [*map(len, sizes)])
    return sources, np.array([size for column in sizes for size in column])


def first_columns(sources: Array) -> Array:
    """For each input, its first column of the matrix, from `layout`'s sources."""
    return np.unique(sources, return_index=True)[1]


def column_names(schema: Schema, inputs: Sequence[str]) -> list[tuple[str, list[str]]]:
    """For each column of the matrix, its name and those of its codes but the last."""
    names = []
    for name, entry in zip(inputs, schema, strict=True):
        for suffix, size in _parts(entry):
            numbered = (str(code + (suffix != "_hour")) for code in range(size - 2))
            levels = numbered if suffix else entry.get("levels", ())
            names.append((name + suffix, [*levels, "missing"]))
    return names


def _parts(entry: Entry) -> list[tuple[str, int]]:
    """The suffix and the number of codes of each matrix column of an input."""
    if entry["kind"] == "category":
        return [("", len(entry["levels"]) + 2)] + [("_number", 0)] * ("style" in entry)
    if entry["kind"] != "date":
        return [("", 0)]
    coded = [(f"_{part}", n_levels + 2) for part, n_levels in CALENDAR.items()]
    seasons = [(f"_{part}", 0) for part in SEASONS if "seasons" in entry]
    return [("", 0), *coded, *seasons]


def _refuse_infinity(table: Any, place: int) -> None:
    with naming(table, place):
        raise ValueError("it contains infinity. Replace that with NaN or with a number")


def _holds_numbers(table: Any) -> bool:
    return not isinstance(table, nw.DataFrame) and table.dtype.kind in "biuf"


def _chosen_columns(table: Any, categorical: Any) -> Array:
    """A mask of the columns that `categorical_features` lists."""
    n_columns = table.shape[1]
    listed = np.asarray([] if isinstance(categorical, str | None) else categorical)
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
    places = [names.index(name) for name in listed.tolist()]
    return np.isin(np.arange(n_columns), places)


def gap_mask(values: Array, n_codes: Array) -> Array:
    """Whether each cell is NaN or the code of a gap. `values` has a row per column."""
    codes = np.where(n_codes, n_codes - 2, np.nan)
    return np.isnan(values) | (values == codes[:, None])


def known_shares(schema: Schema, values: Array) -> Array:
    """For each raw column, the share of rows that are neither gaps nor new levels."""
    sources, n_codes = layout(schema)
    prose = np.array(["prose" in entry for entry in schema])[sources]
    new = np.where((n_codes > 0) & ~prose, n_codes - 1, np.nan)
    known = ~gap_mask(values, n_codes) & (values != new[:, None])
    return np.logical_or.reduceat(known, first_columns(sources)).mean(axis=1)


def lost_columns(schema: Schema, shares: Array, X: Matrix) -> Array:
    """The raw columns that have lost most of their known `shares`, beyond chance."""
    if X.shape[0] < _LEAST_LOST:
        return np.empty(0, np.intp)
    values = dense_rows(X, slice(None, None, X.shape[0] // 200 + 1)).T
    expected = shares * values.shape[1]
    missed = expected - known_shares(schema, values) * values.shape[1]
    chance = 5 * np.sqrt(expected * (1 - shares))
    tolerated = np.maximum(0.6 * expected, chance)
    return np.flatnonzero((missed >= _LEAST_LOST) & (missed > tolerated))


def warn_of_lost(lost: list[object]) -> None:
    """Warn of lost columns, at the user's own line."""
    frame, level = inspect.currentframe(), 1
    ours = "sklearn_swarm.", "sklearn.", "joblib."
    while frame and frame.f_globals.get("__name__", "").startswith(ours):
        if frame.f_code.co_name == "partial_dependence":
            return  # it sets a whole column to each value on purpose
        frame, level = frame.f_back, level + 1
    warnings.warn(
        f"The columns {lost} are {LOST_COLUMNS}, which they were not in fit. Check "
        "that they are filled in and spelt as they were.",
        stacklevel=level,
    )
