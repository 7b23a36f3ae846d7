"""Dates and times, as objects or as text, in seconds from 1970 on one clock."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from dateutil.parser import parse  # type: ignore[import-untyped, unused-ignore]

from .._utils._typing import Array

#: How a column's text is written, as `fit` settled it.
Style = dict[str, Any]

EPOCH, SECOND, DAY = dt.datetime(1970, 1, 1), np.timedelta64(1, "s"), 86_400
#: The parts of a date that are categories, and the number of levels of each.
CALENDAR = {"month": 12, "weekday": 7, "hour": 24}
#: Those that are numbers. All but the first are the rows of `YEAR`.
SEASONS = (
    "day",
    "day_of_year",
    "year_sin",
    "year_cos",
    "half_year_sin",
    "half_year_cos",
)
_ANGLES = np.outer([1, 2], np.arange(366) * 2 * np.pi / 365.25)
YEAR = np.array([np.arange(1, 367), *(f(a) for a in _ANGLES for f in (np.sin, np.cos))])

#: A year of two digits falls in the century that starts here.
_FIRST_YEAR = 1940
_CLOCK = re.compile(
    r"T?(?<!\d)(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?![\d:])(?: ?([AaPp])\.?[Mm]\.?)?"
    r" ?((?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|Z|[A-Z]{3,4})?"
)
_THREE_FIELDS = re.compile(r"(\d{4}|\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)").fullmatch
_DAYS = re.compile(r"(?:(-?\d+) days?,? ?\+?)?").fullmatch


def zone_name(zone: dt.tzinfo | None) -> str | None:
    """The name that `time_zone` takes, if the zone has one."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # or pytz's
        return str(name)
    offset = zone.utcoffset(None) if zone else None
    return None if offset is None else dt.timezone(offset).tzname(None)


def time_zone(name: str) -> dt.tzinfo:
    """The zone of a name such as "Europe/Paris" or "UTC+05:30"."""
    if fixed := re.fullmatch(r"UTC([-+]\d\d:\d\d)?", name):
        return dt.timezone(dt.timedelta(seconds=_offset(fixed[1] or "Z") or 0))
    return ZoneInfo(name)


def on_clock(times: Array, zone: str) -> Array:
    """UTC times on a zone's clock. Some frames know no summer time after 2037."""

    def offsets(seconds: Array) -> Array:
        moments = (dt.datetime.fromtimestamp(s, clock) for s in seconds.tolist())
        return np.array([moment.utcoffset() for moment in moments], "m8[s]")

    clock = time_zone(zone)
    seconds = np.where(np.isnat(times), 0, times.astype("M8[s]").astype(np.int64))
    seconds = seconds.clip(-719_000 * DAY, 2_932_000 * DAY)  # Python's years 1 to 9999
    days, index = np.unique(seconds // DAY * DAY, return_inverse=True)
    shifts = offsets(days)[index]
    changing = shifts != offsets(days + DAY)[index]
    shifts[changing] = offsets(seconds[changing])
    return times + shifts


def seconds_of(cell: Any, zone: str | None) -> float:
    """The seconds of a date, a period, a duration or a time of day."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(cell) / SECOND)
    if isinstance(cell, dt.time):
        cell, zone = dt.datetime.combine(EPOCH, cell), None
    cell = getattr(cell, "start_time", cell)  # a pandas period
    if not isinstance(cell, dt.datetime):
        cell = dt.datetime.combine(cell, dt.time())
    if cell.tzinfo and zone:
        cell = cell.astimezone(time_zone(zone))
    return float((cell.replace(tzinfo=None) - EPOCH).total_seconds())


def calendar(seconds: Array, seasons: bool) -> list[Array]:
    """The codes of each time's `CALENDAR`, and then its `SEASONS` if wanted."""
    gaps = np.isnan(seconds)
    days, rest = np.divmod(np.floor(np.where(gaps, 0, seconds)).astype(np.int64), DAY)
    dates = days.astype("M8[D]")
    months = dates.astype("M8[M]")
    weekdays = (days + 3) % 7  # 1970 began on a Thursday
    codes = np.array([months.view(np.int64) % 12, weekdays, rest // 3600], np.int8)
    codes[:, gaps] = [[n_levels] for n_levels in CALENDAR.values()]
    if not seasons:
        return [*codes]
    numbers = np.empty((len(SEASONS), len(days)))
    numbers[0] = (dates - months).view(np.int64) + 1
    numbers[1:] = YEAR[:, (dates - dates.astype("M8[Y]")).view(np.int64)]
    numbers[:, gaps] = np.nan
    return [*codes, *numbers]


def date_style(texts: Iterable[str]) -> tuple[Style, str]:
    """Any order of day, month and year, the usual UTC offsets, and any doubt."""
    pairs = [_split(text)[::3] for text in texts]
    zones = Counter(o for _, zone in pairs if (o := _offset(zone)) is not None)
    offsets = sorted(zones, key=lambda offset: (-zones[offset], offset))
    if offsets and np.ptp(offsets) > 3600:  # not one place, in summer and in winter
        offsets = offsets[:1]
    days = [m for m in map(_THREE_FIELDS, {day for day, _ in pairs}) if m]
    days = [match for match in days if len(match[1]) < 4]
    read = {
        order: [fields for match in days if (fields := _in_order(match, order))]
        for order in ("mdy", "dmy", "ymd")
    }
    most = max(map(len, read.values()))
    best = [order for order in read if len(read[order]) == most]
    # In 25/03/20, the year is at the end that has the fewer values.
    order, doubt = min(best, key=lambda o: len({f[0] for f in read[o]})), ""
    if most and best[:2] == ["mdy", "dmy"]:
        order = "dmy" if any(match[2] == "." for match in days) else "mdy"
        first = "day" if order == "dmy" else "month"
        doubt = f"No date tells the day from the month, so the {first} is read first"
    return {"order": order if most else "", "offsets": offsets}, doubt


def read_date(text: str, style: Style) -> tuple[float, bool]:
    """The seconds that `text` spells or NaN, and whether it keeps to the style."""
    day, whole, second, zone = _split(text)
    start, usual = _read_day(day, style["order"])
    return start + whole + shift(zone, style["offsets"]) + second, usual


def read_duration(text: str, style: Style) -> tuple[float, bool]:
    """The seconds of a time such as "14:35", "2:35 PM" or "3 days 01:00:00"."""
    rest, whole, second, _ = _split(text)
    days = _DAYS(rest) if text else None
    return int(days[1] or 0) * DAY + whole + second if days else np.nan, True


def shift(zone: str | None, offsets: list[int]) -> int:
    """The seconds that bring a time from any other offset to the first of these."""
    offset = _offset(zone) if offsets else None
    return 0 if offset is None or offset in offsets else offsets[0] - offset


def _split(text: str) -> tuple[str, int, float, str | None]:
    """The text less its time, the time to the minute, its seconds, and its zone."""
    if not (clock := _CLOCK.search(text)):
        return text, 0, 0.0, None
    hour, minute, second, half, zone = clock.groups()
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    rest = (text[: clock.start()] + text[clock.end() :]).strip(" ,:")
    seconds = float(second.replace(",", ".")) if second else 0.0
    return rest, hours * 3600 + int(minute) * 60, seconds, zone


@lru_cache(256)
def _offset(zone: str | None) -> int | None:
    if signed := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone or ""):
        sign, hours, minutes = signed.groups("0")
        return int(sign + hours) * 3600 + int(sign + minutes) * 60
    return 0 if zone in ("Z", "UTC", "GMT") else None


def _in_order(match: re.Match[str], order: str) -> tuple[int, int, int] | None:
    """The year, month and day of three numbers, if they can come in that order."""
    order = "ymd" if len(match[1]) == 4 else order
    fields = dict(zip(order, match.group(1, 3, 4), strict=True))
    year, month, day = (int(fields[key]) for key in "ymd")
    if len(fields["y"]) == 2:
        year = (year - _FIRST_YEAR) % 100 + _FIRST_YEAR
    possible = len(fields["y"]) > 1 and 1 <= month <= 12 and 1 <= day <= 31
    return (year, month, day) if possible else None


@lru_cache(2**16)  # many distinct times fall on few distinct days
def _read_day(text: str, order: str) -> tuple[float, bool]:
    match = _THREE_FIELDS(text)
    if match and (order or len(match[1]) == 4) and (fields := _in_order(match, order)):
        year, month, day = fields
        first = np.datetime64(12 * (year - 1970) + month - 1, "M").astype("M8[D]")
        return (int(first.view(np.int64)) + day - 1) * float(DAY), True
    # dateutil would find a date in "5", "12.5" or "10-20" too.
    if not re.search(r"\d{4}\D+\d|\d\D+\d{4}|[A-Za-z]{3}|\d\d\D\d\d?\D\d\d", text):
        return np.nan, False
    try:
        dotted = bool(match and match[2] == ".")
        date = parse(text, default=dt.datetime(4, 1, 1), ignoretz=True, dayfirst=dotted)
        if not re.search(r"\d{4}", text) and date.year != 4:
            date = date.replace((date.year - _FIRST_YEAR) % 100 + _FIRST_YEAR)
    except (ValueError, ArithmeticError):
        return np.nan, False
    return seconds_of(date, None) if 1600 < date.year < 2300 else np.nan, not match
