"""Getting cells out of a narwhals frame or an array, and naming their column."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils._typing import Array
from ._cells import time_zone


def columns_of(table: Any) -> Iterator[Any]:
    """Each column, as a series or an array."""
    return table.iter_columns() if isinstance(table, nw.DataFrame) else iter(table.T)


def cells_of(frame: Any) -> Array:
    """A frame as Python objects. A common numeric type would alter some of them."""
    if frame.implementation.is_pandas():
        return frame.to_native().to_numpy(object)
    cells = (cell for row in frame.rows() for cell in row)
    return np.fromiter(cells, object).reshape(frame.shape)


def values_of(column: Any, zone: str | None) -> Array:
    """A column as an array. Times with a zone are given on the clock of `zone`."""
    if isinstance(column, np.ndarray):
        return column
    dtype = column.dtype
    if getattr(dtype, "time_zone", None):
        return _clock_times(column, zone)
    # to_numpy spreads nested cells over columns, and fills the gaps in pyarrow's codes.
    nested = isinstance(dtype, nw.Struct | nw.Array)
    if nested or (column.implementation.is_pyarrow() and dtype == nw.Categorical):
        return np.fromiter(column.to_list(), object)
    return column.to_numpy()


def _clock_times(column: Any, zone: str | None) -> Array:
    native = column.to_native()
    if column.implementation.is_pandas() and hasattr(native.dtype, "pyarrow_dtype"):
        # pandas 2 would give UTC for the clock time of an Arrow type.
        native = native.astype(f"datetime64[us, {column.dtype.time_zone}]")
        column = nw.from_native(native, series_only=True)
    clock, shift = zone and time_zone(zone), dt.timedelta()
    if isinstance(clock, dt.timezone):  # polars takes no fixed offset
        zone, shift = "UTC", clock.utcoffset(None)
    if zone:
        column = column.dt.convert_time_zone(zone)
    return column.dt.replace_time_zone(None).to_numpy() + np.timedelta64(shift)


def map_cells(convert: Callable[[Array], Array], column: Any) -> Array:
    """``convert(values)``, with no Python object for each row of a frame's text."""
    if isinstance(column, nw.Series):
        native, library = column.to_native(), column.implementation
        if library.is_polars() and column.dtype == nw.String:
            cells = native.unique()
            return native.replace_strict(cells, convert(cells.to_numpy())).to_numpy()
        extended = library.is_pandas() and not isinstance(native.dtype, np.dtype)
        if extended and native.dtype.kind == "O":
            places, cells = native.array.factorize()  # a gap's place is -1
            return convert(np.append(np.asarray(cells, object), [None]))[places]
    return convert(values_of(column, None))


def name_of(table: Any, place: int) -> Any:
    """A column's name, or its place if it has none."""
    return table.columns[place] if isinstance(table, nw.DataFrame) else place


@contextmanager
def naming(table: Any, place: int) -> Iterator[None]:
    """Put the column's name into an error about its cells."""
    try:
        yield
    except ValueError as error:
        name = name_of(table, place)
        raise ValueError(f"Column {name!r} of X cannot be read: {error}.") from None
