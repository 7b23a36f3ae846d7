"""One column's values, in any form, as numbers, times or the codes of levels."""

import datetime as dt
import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from .._utils._typing import Array

_EPOCH = dt.datetime(1970, 1, 1)
_SECOND, _DAY = np.timedelta64(1, "s"), 86_400
_PLAIN_NUMBERS = {float, int, bool}
_KIND_OF_DTYPE = dict.fromkeys("biuf", "number") | {"M": "date", "m": "duration"}
_NAMES = {"number": "numbers", "date": "dates", "duration": "durations"}

#: What a date is split into after its trend, and the number of levels of each.
CALENDAR = {"month": 12, "weekday": 7, "hour": 24}


def is_gap(value: Any) -> bool:
    """Whether `value` is None, NaN, NaT or pandas' NA, which equals nothing."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def kind_of(values: Array) -> str:
    """One of "number", "date", "duration", "category" and "empty"."""
    if values.dtype.kind in "US":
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
    if isinstance(cell, numbers.Real | Decimal | np.bool_):
        return "number"
    is_period = hasattr(cell, "start_time")
    return (
        "date" if is_period or isinstance(cell, dt.date | np.datetime64) else "category"
    )


def as_numbers(values: Array, kind: str, zone: str | None) -> Array:
    """Numbers, or seconds for dates and durations, with NaN for each gap.

    A date counts from 1970 on the clock of `zone`.
    """
    if kind == "number" and values.dtype.kind in "biuf":
        return values
    objects = kind == "number" and values.dtype == object
    if objects and set(map(type, values.tolist())) <= _PLAIN_NUMBERS:
        return values.astype(np.float64)
    found = kind_of(values)
    if found == "empty" or (kind == "empty" and found != "number"):
        return np.full(len(values), np.nan)
    if kind not in (found, "empty"):
        now = _NAMES.get(found) or f"text, such as {_first_text(values)!r}"
        raise ValueError(f"it held {_NAMES[kind]} in fit, and now holds {now}")
    if values.dtype.kind == "M":
        return (values.astype("M8[us]") - np.datetime64(0, "us")) / _SECOND
    if values.dtype.kind == "m":
        return values / _SECOND
    convert: Callable[[Any], float] = float
    if found != "number":
        clock = None if zone is None else _time_zone(zone)
        convert = lambda cell: _seconds(cell, clock)  # noqa: E731
    return np.array([np.nan if is_gap(v) else convert(v) for v in values.tolist()])


def _first_text(values: Array) -> Any:
    """A cell to show in an error: one that is no number even as text, if any."""
    texts = [v for v in values.tolist() if not is_gap(v) and isinstance(v, str)]
    words = (text for text in texts if not re.fullmatch(r"[-+.\de]+", text))
    return next(words, texts[0] if texts else values[0])


def _time_zone(name: str) -> dt.tzinfo | None:
    if offset := re.search(r"[-+]\d\d:\d\d$", name):
        return dt.datetime.strptime(offset[0], "%z").tzinfo
    return ZoneInfo(name)


def _seconds(cell: Any, zone: dt.tzinfo | None) -> float:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(cell) / _SECOND)
    if isinstance(cell, dt.time):
        cell, zone = dt.datetime.combine(_EPOCH, cell), None
    cell = getattr(cell, "start_time", cell)  # a pandas period
    if not isinstance(cell, dt.datetime):
        cell = dt.datetime.combine(cell, dt.time())
    if cell.tzinfo and zone:
        cell = cell.astimezone(zone)
    return float((cell.replace(tzinfo=None) - _EPOCH).total_seconds())


def calendar(seconds: Array) -> list[Array]:
    """The codes of each time's month, weekday and hour, as `as_codes` gives them."""
    gaps = np.isnan(seconds)
    days, rest = np.divmod(np.floor(np.where(gaps, 0, seconds)).astype(np.int64), _DAY)
    months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
    parts = months % 12, (days + 3) % 7, rest // 3600  # 1970 began on a Thursday
    return [
        np.where(gaps, n_levels, part).astype(np.int8)
        for part, n_levels in zip(parts, CALENDAR.values(), strict=True)
    ]


def level_of(cell: Any) -> str | None:
    """A level's name, which is the same for 1, 1.0 and "1", or None for a gap."""
    if isinstance(cell, str):
        return str(cell)
    if is_gap(cell):
        return None
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if whole else cell)


def hashable_cells(values: Array) -> list[Any]:
    """The cells as Python objects, with text in place of any lists or dicts."""
    cells = (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
    if values.dtype == object and not all(t.__hash__ for t in set(map(type, cells))):
        return [*map(level_of, cells)]
    return cells


def as_codes(values: Array, levels: dict[str, int]) -> Array:
    """Each cell's code in `levels`. After those come a gap, then any other level."""
    cells, gap = hashable_cells(values), len(levels)
    codes = np.fromiter(map(levels.get, cells, repeat(-1)), np.int32, len(cells))
    if len(others := (codes < 0).nonzero()[0]):
        cells = [cells[row] for row in others.tolist()]
        names = {cell: level_of(cell) for cell in set(cells)}
        found = {
            cell: gap if name is None else levels.get(name, gap + 1)
            for cell, name in names.items()
        }
        codes[others] = [found[cell] for cell in cells]
    return codes
