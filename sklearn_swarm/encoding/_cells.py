"""Getting cells out of a narwhals frame or an array, and telling what they hold."""

import datetime as dt
import numbers
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from .._utils._typing import Array
from ._dates import SECOND, on_clock, seconds_of, zone_name

#: Up to here, converting a frame whole is quicker than asking it for each column.
FEW_ROWS = 64

_PLAIN_NUMBERS = {float, int, bool, type(None)}
_KIND_OF_DTYPE = dict.fromkeys("biuf", "number") | {"M": "date", "m": "duration"}
_NAMES = {"number": "numbers", "date": "dates", "duration": "durations"}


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
        elif isinstance(X, list | tuple):
            # NumPy would make every cell text, and as wide as the longest.
            cells = np.array(X, dtype=object)
            texts = (issubclass(t, str | bytes) for t in set(map(type, cells.flat)))
            X = cells if any(texts) else X
    elif type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X
    if np.ma.is_masked(X):
        X = X.astype(object).filled(np.nan)
    return check_array(X, "csr", dtype=None, ensure_all_finite=False, input_name="X")


def columns_of(table: Any, numeric: list[int] | None = None) -> list[Any]:
    """Each column, as a series or an array.

    A caller that needs only their cells lists the `numeric` ones, which may be floats.
    """
    is_frame = isinstance(table, nw.DataFrame)
    if numeric is None or table.shape[0] > FEW_ROWS:
        return [*(table.iter_columns() if is_frame else table.T)]
    if is_frame and table.implementation.is_pandas():
        table = table.to_native().to_numpy(object)  # a common type would alter some
    elif is_frame:
        cells = (cell for row in table.rows() for cell in row)
        table = np.fromiter(cells, object).reshape(table.shape)
    columns = [*table.T]
    if are_plain_numbers(block := table[:, numeric]):
        for place, floats in zip(numeric, block.T.astype(float), strict=True):
            columns[place] = floats
    return columns


def values_of(column: Any, zone: str | None) -> Array:
    """A column as an array. Zoned times are on the clock of `zone`, or on their own."""
    if isinstance(column, np.ndarray):
        return column
    dtype = column.dtype
    if getattr(dtype, "time_zone", None) and (zone := zone or zone_of(column)):
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return on_clock(utc.to_numpy(), zone)
    # to_numpy spreads nested cells over columns, fills the gaps in pyarrow's codes,
    # drops time zones, and has no type for the widest integers.
    if (
        isinstance(dtype, nw.Struct | nw.Array | nw.Int128 | nw.UInt128)
        or getattr(dtype, "time_zone", None)
        or (column.implementation.is_pyarrow() and dtype == nw.Categorical)
    ):
        return np.fromiter(column.to_list(), object)
    return column.to_numpy()


def distinct(column: Any) -> tuple[list[Any], Array]:
    """A column's distinct cells as Python objects, and each row's place among them."""
    if not isinstance(column, np.ndarray):
        native, library, dtype = column.to_native(), column.implementation, column.dtype
        # These two make no Python object for each row of text.
        if library.is_polars() and dtype == nw.String:
            found = native.unique()
            index = native.replace_strict(found, np.arange(len(found))).to_numpy()
            return found.to_list(), index
        is_text = isinstance(dtype, nw.String | nw.Categorical)
        if library.is_pandas() and is_text and native.dtype != object:
            index, found = native.array.factorize()  # a gap's place is -1
            return [*found.tolist(), None], index
        # Beside a gap, to_numpy would round long integers to floats.
        if dtype.is_integer() or getattr(dtype, "time_zone", None):
            column = np.fromiter(column.to_list(), object)
    values = values_of(column, None)
    if values.dtype.kind in "Mm":  # nanoseconds would turn into integers
        values = values.astype(f"{values.dtype.kind}8[us]")
    cells = values.tolist()
    try:
        found = dict.fromkeys(cells)
    except TypeError:  # lists, arrays and dicts go by their text
        cells = [c.tolist() if isinstance(c, np.ndarray) else c for c in cells]
        cells = [cell if isinstance(cell, Hashable) else str(cell) for cell in cells]
        found = dict.fromkeys(cells)
    if len(found) == len(cells):
        return cells, np.arange(len(cells))
    places = {cell: place for place, cell in enumerate(found)}
    return [*places], np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def zone_of(column: Any) -> str | None:
    """The name of the time zone that a column's dates share, if they have one."""
    if getattr(column.dtype, "time_zone", None):
        cells = column.drop_nulls().head(1).to_list()
    else:
        cells = column if isinstance(column, np.ndarray) else column.to_numpy()
        cells = cells.tolist() if cells.dtype == object else []
    dates = (cell for cell in cells if hasattr(cell, "year") and not is_gap(cell))
    names = {zone_name(getattr(date, "tzinfo", None)) for date in dates}
    return names.pop() if len(names) == 1 else None


def name_of(table: Any, place: int) -> Any:
    """A column's name, or its place if it has none."""
    return table.columns[place] if isinstance(table, nw.DataFrame) else place


@contextmanager
def naming(table: Any, place: int) -> Iterator[None]:
    """Put the column's name into an error about its cells."""
    try:
        yield
    except (ValueError, NotImplementedError) as error:  # as for some Arrow types
        name = name_of(table, place)
        raise ValueError(f"Column {name!r} of X cannot be read: {error}.") from None


def is_gap(value: Any) -> bool:
    """Whether `value` is None, NaN, NaT or pandas' NA, which equals nothing."""
    same = value == value
    if isinstance(same, bool | np.bool_):
        return value is None or not same
    return same is value  # an array in a cell is no gap


def is_number(cell: Any) -> bool:
    """Whether a cell is a real number or a boolean, of any type."""
    return isinstance(cell, numbers.Real | Decimal | np.bool_)


def kind_of(values: Array) -> str:
    """One of "number", "date", "duration", "category" and "empty"."""
    if values.dtype.kind in "UST":
        return "category"
    if values.dtype != object:
        if values.dtype.kind not in _KIND_OF_DTYPE:
            raise ValueError(f"it has the type {values.dtype}, which is not supported")
        gaps = values != values
        return "empty" if gaps.all() else _KIND_OF_DTYPE[values.dtype.kind]
    cells = values.tolist()
    if str in map(type, cells):
        return "category"
    examples = {type(cell): cell for cell in cells if not is_gap(cell)}
    kinds = {_kind_of_cell(cell) for cell in examples.values()} or {"empty"}
    return kinds.pop() if len(kinds) == 1 else "category"


def _kind_of_cell(cell: Any) -> str:
    if isinstance(cell, dt.timedelta | np.timedelta64 | dt.time):
        return "duration"
    if is_number(cell):
        return "number"
    is_date = isinstance(cell, dt.date | np.datetime64)
    is_period = hasattr(cell, "start_time")
    return "date" if is_date or is_period else "category"


def are_plain_numbers(values: Array) -> bool:
    """Whether these are objects that NumPy turns into floats as they should be."""
    return values.dtype == object and set(map(type, values.flat)) <= _PLAIN_NUMBERS


def as_numbers(values: Array, kind: str, zone: str | None) -> Array:
    """Numbers, or seconds for dates and durations, with NaN for each gap.

    A date counts from 1970 on the clock of `zone`.
    """
    if kind == "number" and values.dtype.kind in "biuf":
        return values
    if kind == "number" and are_plain_numbers(values):
        return values.astype(np.float64)
    found = kind_of(values)
    if found == "empty" or (kind == "empty" and found != "number"):
        return np.full(len(values), np.nan)
    if kind not in (found, "empty"):
        now = _NAMES.get(found) or f"text, such as {_first_text(values)!r:.80}"
        raise ValueError(f"it held {_NAMES[kind]} in fit, and now holds {now}")
    if values.dtype.kind == "M":
        return (values.astype("M8[us]") - np.datetime64(0, "us")) / SECOND
    if values.dtype.kind == "m":
        return values / SECOND
    convert = float if found == "number" else partial(seconds_of, zone=zone)
    return np.array([np.nan if is_gap(v) else convert(v) for v in values.tolist()])


def _first_text(values: Array) -> Any:
    """A cell to show in an error: one that is no number even as text, if any."""
    texts = [v for v in values.tolist() if not is_gap(v) and isinstance(v, str)]
    words = (text for text in texts if not re.fullmatch(r"[-+.\de]+", text))
    return next(words, texts[0] if texts else values[0])
