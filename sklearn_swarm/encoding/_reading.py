"""From any table that users hold to one matrix of numbers and codes.

The matrix has a column for each number, duration and category, and four for a date.
A schema says how to read each input column. It is a list of plain dicts, each with a
``kind``. A category has ``levels``, a date has a ``zone``, and a number or a date that
was spelt out has ``text``.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils._defaults import FEW_LEVELS
from .._utils._typing import Array, Matrix
from ._cells import (
    CALENDAR,
    are_plain_numbers,
    as_codes,
    as_numbers,
    calendar,
    hashable_cells,
    kind_of,
    level_of,
    zone_of,
)
from ._frames import cells_of, columns_of, map_cells, name_of, naming, values_of
from ._phrases import MAX_LENGTH, Phrases, digest, is_prose
from ._text import parse, warn_if_unread, written_kind

Schema = list[dict[str, Any]]

#: Up to here, converting a frame whole is quicker than asking it for each column.
_FEW_ROWS = 64
_NUMERIC = ("number", "empty")


class Columns:
    """A matrix that leaves its columns where they are, and copies only rows."""

    def __init__(self, columns: list[Array]) -> None:
        self._columns, self.shape = columns, (len(columns[0]), len(columns))
        self.phrases: dict[int, Phrases] = {}

    def __getitem__(self, rows: Array | slice) -> Array:
        return np.array([column[rows] for column in self._columns], np.float64).T


def phrases_of(matrix: Matrix) -> dict[int, Phrases]:
    """The text behind each column of a matrix that holds the codes of phrases."""
    return matrix.phrases if isinstance(matrix, Columns) else {}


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
        typed = isinstance(categorical, str) and isinstance(
            column.dtype, nw.Categorical | nw.Enum
        )
        with naming(table, place):
            name = name_of(table, place)
            entry = _learn_column(column, rows, name, chosen[place] or typed)
        free = entry["kind"] == "category" and not chosen[place]
        if free and is_prose(_counts(values_of(column, None)[rows])):
            levels = {digest(k): code for k, code in entry["levels"].items()}
            entry |= {"levels": levels, "prose": True}
        schema.append(entry)
    return schema


def _learn_column(column: Any, rows: Array, name: Any, coded: bool) -> dict[str, Any]:
    values = values_of(column, None)
    if not coded and (kind := kind_of(values)) != "category":
        return {"kind": kind, "zone": zone_of(column) if kind == "date" else None}
    counts = _counts(values[rows])
    if not coded:
        if written := written_kind(counts):
            return {"kind": written, "zone": None, "text": True}
        warn_if_unread(counts, name)
    # Among many levels, a lone one, such as an id, says nothing.
    few = len(counts) <= FEW_LEVELS
    kept = sorted(level for level, count in counts.items() if few or count > 1)
    return {"kind": "category", "levels": {k: code for code, k in enumerate(kept)}}


def read(table: Any, schema: Schema) -> Matrix:
    """The matrix of a table. Gaps in numbers are NaN, and infinities are refused."""
    if _holds_numbers(table) and all(entry["kind"] in _NUMERIC for entry in schema):
        return _finite_numbers(table)
    if issparse(table):
        raise ValueError("X is sparse, but it held categories or dates in fit.")
    prose = [n for n, entry in enumerate(schema) if "prose" in entry]
    if table.shape[0] <= _FEW_ROWS and not prose:
        return _read_few(table, schema)
    columns = [*columns_of(table)]
    pairs = enumerate(zip(columns, schema, strict=True))
    matrix = Columns([part for n, pair in pairs for part in _read(table, n, *pair)])
    for n in prose:
        names = [*map(level_of, hashable_cells(values_of(columns[n], None)))]
        places = {k: i for i, k in enumerate(sorted({*names} - {None}))}  # type: ignore[type-var]
        matrix.phrases[int(layout(schema)[0].searchsorted(n))] = Phrases(
            [str(name)[:MAX_LENGTH] for name in places],
            np.array([places.get(name, -1) for name in names]),
        )
    return matrix


def _read_few(table: Any, schema: Schema) -> Array:
    """The same matrix in fewer calls: plain numbers are converted all at once."""
    cells = cells_of(table) if isinstance(table, nw.DataFrame) else table
    places = [n for n, entry in enumerate(schema) if entry["kind"] in _NUMERIC]
    block, ready = cells[:, places], {}
    if are_plain_numbers(block) and not np.isinf(block := block.astype(float)).any():
        ready = dict(zip(places, block.T, strict=True))
    parts: list[Array] = []
    for n, entry in enumerate(schema):
        parts += [ready[n]] if n in ready else _read(table, n, cells[:, n], entry)
    return np.array(parts, np.float64).T


def _finite_numbers(table: Matrix) -> Matrix:
    values = table.data if issparse(table) else table
    if values.dtype.kind == "f" and np.isinf(values).any():
        infinite = np.isinf(values)
        places = table.indices[infinite] if issparse(table) else infinite.nonzero()[1]
        with naming(table, int(places[0])):
            _refuse_infinity()
    return table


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


def column_names(schema: Schema, inputs: Sequence[str]) -> list[tuple[str, list[str]]]:
    """For each column of the matrix, its name and those of its codes but the last."""
    names = []
    for name, entry in zip(inputs, schema, strict=True):
        names.append((name, [*entry.get("levels", ()), "missing"]))
        for part, size in CALENDAR.items() if entry["kind"] == "date" else ():
            codes = [str(code + (part != "hour")) for code in range(size)]
            names.append((f"{name}_{part}", [*codes, "missing"]))
    return names


def _read(table: Any, place: int, column: Any, entry: dict[str, Any]) -> list[Array]:
    """The columns of the matrix that one of the table's gives."""
    if "prose" in entry:
        names = map(level_of, hashable_cells(values_of(column, None)))
        column = np.array([None if k is None else digest(k) for k in names], object)
    if entry["kind"] == "category":
        return [map_cells(partial(as_codes, levels=entry["levels"]), column)]
    with naming(table, place):
        numbers = numbers_of(column, entry)
    return [numbers, *calendar(numbers)] if entry["kind"] == "date" else [numbers]


def numbers_of(column: Any, entry: dict[str, Any]) -> Array:
    """A column's numbers, or its seconds if its `entry` is for dates or durations."""
    kind, zone = entry["kind"], entry.get("zone")
    if entry.get("text"):
        numbers = map_cells(partial(parse, kind=kind), column)
    else:
        numbers = as_numbers(values_of(column, zone), kind, zone)
    if numbers.dtype.kind == "f" and np.isinf(numbers).any():
        _refuse_infinity()
    return numbers


def _refuse_infinity() -> None:
    raise ValueError("it contains infinity. Replace that with NaN or with a number")


def _holds_numbers(table: Any) -> bool:
    return not isinstance(table, nw.DataFrame) and table.dtype.kind in "biuf"


def _counts(values: Array) -> Counter[str]:
    """How often each level occurs."""
    counts: Counter[Any] = Counter()
    for cell, count in Counter(hashable_cells(values)).items():
        counts[level_of(cell)] += count
    counts.pop(None, None)
    return counts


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
