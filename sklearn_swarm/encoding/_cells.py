"""What a column's cells hold, and those that are numbers or times as floats."""

import datetime as dt
import numbers
import re
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from .._utils._typing import Array
from ._dates import SECOND, seconds_of

_PLAIN_NUMBERS = {float, int, bool, type(None)}
_KIND_OF_DTYPE = dict.fromkeys("biuf", "number") | {"M": "date", "m": "duration"}
_NAMES = {"number": "numbers", "date": "dates", "duration": "durations"}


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
