"""One column's values, in any form, as numbers, times or the codes of levels."""

import datetime as dt
import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from .._utils._typing import Array

_EPOCH = dt.datetime(1970, 1, 1)
_SECOND, _DAY = np.timedelta64(1, "s"), 86_400
_PLAIN_NUMBERS = {float, int, bool, type(None)}
_KIND_OF_DTYPE = dict.fromkeys("biuf", "number") | {"M": "date", "m": "duration"}
_NAMES = {"number": "numbers", "date": "dates", "duration": "durations"}

#: A level that was not seen in one of these spellings is looked up in the other.
TRUTHS = {"True": "1", "False": "0", "1": "True", "0": "False"}
#: What a date is split into after its trend, and the number of levels of each.
CALENDAR = {"month": 12, "weekday": 7, "hour": 24}


def is_gap(value: Any) -> bool:
    """Whether `value` is None, NaN, NaT or pandas' NA, which equals nothing."""
    same = value == value
    if isinstance(same, bool | np.bool_):
        return value is None or not same
    return same is value  # an array in a cell is no gap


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
        now = _NAMES.get(found) or f"text, such as {_first_text(values)!r}"
        raise ValueError(f"it held {_NAMES[kind]} in fit, and now holds {now}")
    if values.dtype.kind == "M":
        return (values.astype("M8[us]") - np.datetime64(0, "us")) / _SECOND
    if values.dtype.kind == "m":
        return values / _SECOND
    convert: Callable[[Any], float] = float
    if found != "number":
        clock = None if zone is None else time_zone(zone)
        convert = lambda cell: _seconds(cell, clock)  # noqa: E731
    return np.array([np.nan if is_gap(v) else convert(v) for v in values.tolist()])


def _first_text(values: Array) -> Any:
    """A cell to show in an error: one that is no number even as text, if any."""
    texts = [v for v in values.tolist() if not is_gap(v) and isinstance(v, str)]
    words = (text for text in texts if not re.fullmatch(r"[-+.\de]+", text))
    return next(words, texts[0] if texts else values[0])


def zone_of(column: Any) -> str | None:
    """The name of the time zone that a column's dates share, if they have one."""
    if getattr(column.dtype, "time_zone", None):
        cells = column.drop_nulls().head(1).to_list()
    else:
        cells = column if isinstance(column, np.ndarray) else column.to_numpy()
        cells = cells.tolist() if cells.dtype == object else []
    zones = (getattr(cell, "tzinfo", None) for cell in cells if not is_gap(cell))
    names = set(map(_zone_name, zones))
    return names.pop() if len(names) == 1 else None


def _zone_name(zone: dt.tzinfo | None) -> str | None:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # or pytz's
        return str(name)
    offset = zone.utcoffset(None) if zone else None
    return None if offset is None else dt.timezone(offset).tzname(None)


def time_zone(name: str) -> dt.tzinfo | None:
    """The zone of a name such as "Europe/Paris" or "UTC+05:30"."""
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
    if isinstance(cell, dt.date):  # each library has its own types for these
        return str(_EPOCH + dt.timedelta(seconds=_seconds(cell, None)))
    if isinstance(cell, dt.timedelta):
        return str(dt.timedelta(seconds=_seconds(cell, None)))
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if whole else cell)


def hashable_cells(values: Array) -> list[Any]:
    """The cells as Python objects, with text in place of any lists or dicts."""
    if values.dtype.kind in "Mm":  # nanoseconds would turn into integers
        values = values.astype(f"{values.dtype.kind}8[us]")
    cells = values.tolist()
    if values.dtype == object and not all(t.__hash__ for t in set(map(type, cells))):
        return [*map(level_of, cells)]
    return cells


def as_codes(values: Array, levels: dict[str, int]) -> Array:
    """Each cell's code in `levels`. After those come a gap, then any other level."""
    cells = hashable_cells(values)
    codes = {cell: _code(level_of(cell), levels) for cell in set(cells)}
    return np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))


def _code(name: str | None, levels: dict[str, int]) -> int:
    if name is None:
        return len(levels)
    return levels.get(name, levels.get(TRUTHS.get(name, name), len(levels) + 1))
