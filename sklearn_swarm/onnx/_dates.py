"""Calendar arithmetic as a graph. Years run from March, so a leap day comes last."""

import numpy as np

from ..encoding._cells import CALENDAR
from ._graph import Graph

#: The days from the first of March of the year 0 to the start of 1970.
_EPOCH = 719_468


def parse_date(g: Graph, x: str) -> str:
    """The seconds from 1970 of ISO dates, on the clock as written."""
    year, month, rest = g.split(g.split(g.split(x, "Z", 1)[0], "+", 1)[0], "-", 3)
    before, after = g.split(rest, "T", 2)
    spaced = g("StringConcat", g("StringConcat", before, g.text(" ")), after)
    day, clock = g.split(spaced, " ", 2)
    total = g.cast(_days(g, *(g.cast(part, np.int64) for part in (year, month, day))))
    for size, part in zip((24.0, 60.0, 60.0), g.split(clock, ":", 3), strict=True):
        number = g.cast(g("StringConcat", g.text("0"), part))
        total = g("Add", g("Mul", total, size), number)
    return total


def _days(g: Graph, year: str, month: str, day: str) -> str:
    months = g("Add", g("Mul", year, 12), g("Sub", month, 3))
    year, since_march = g("Div", months, 12), g("Mod", months, 12)
    days = g("Add", day, g("Div", g("Add", g("Mul", since_march, 153), 2), 5))
    for years, extra in (1, 365), (4, 1), (100, -1), (400, 1):
        days = g("Add", days, g("Mul", g("Div", year, years), extra))
    return g("Sub", days, _EPOCH + 1)


def calendar(g: Graph, seconds: str) -> list[str]:
    """The codes of each time's month, weekday and hour."""
    gaps = g("IsNaN", seconds)
    seconds = g("Where", gaps, 0.0, seconds)
    whole = g.cast(seconds, np.int64)  # which rounds up before 1970
    whole = g("Sub", whole, g.cast(g("Less", seconds, g.cast(whole)), np.int64))
    rest = g("Mod", whole, 86_400)
    days = g("Div", g("Sub", whole, rest), 86_400)
    parts = _month(g, days), g("Mod", g("Add", days, 3), 7), g("Div", rest, 3600)
    return [
        g.cast(g("Where", gaps, n_levels, part))
        for part, n_levels in zip(parts, CALENDAR.values(), strict=True)
    ]


def _month(g: Graph, days: str) -> str:
    """The month, from 0, by the calendar's cycles of 400, 100, 4 and 1 years."""
    day = g("Mod", g("Add", days, _EPOCH), 146_097)
    for length, last in (36_524, 3), (1461, 24), (365, 3):
        cycles = g("Min", g("Div", day, length), last)
        day = g("Sub", day, g("Mul", cycles, length))
    since_march = g("Div", g("Add", g("Mul", day, 5), 2), 153)  # 5 months, 153 days
    return g("Mod", g("Add", since_march, 2), 12)
