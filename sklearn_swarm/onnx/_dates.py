"""Calendar arithmetic as a graph. Years run from March, so a leap day comes last."""

import numpy as np

from ..encoding._dates import CALENDAR, YEAR, shift
from ._graph import Graph

#: The days from the first of March of the year 0 to the start of 1970.
_EPOCH = 719_468


def parse_date(g: Graph, x: str, offsets: list[int]) -> str:
    """The seconds from 1970 of ISO dates, on the clock that `offsets` set."""
    year, month, rest = g.split(g.split(g.split(x, "Z", 1)[0], "+", 1)[0], "-", 3)
    before, after = g.split(rest, "T", 2)
    day, clock = g.split(g.join(before, g.text(" "), after), " ", 2)
    total = g.cast(_days(g, *(g.cast(part, np.int64) for part in (year, month, day))))
    parts = [g.join(g.text("0"), part) for part in g.split(clock, ":", 3)]
    for size, number in (24.0, g.cast(parts[0])), (60.0, g.cast(parts[1])):
        total = g("Add", g("Mul", total, size), number)
    total = g("Mul", total, 60.0)
    if offsets:
        total = g("Add", total, g.cast(_shifts(g, x, offsets)))
    return g("Add", total, g.number(parts[2]))


def _shifts(g: Graph, x: str, offsets: list[int]) -> str:
    hours = [f"{hour:02}" for hour in range(15)]
    ends = ["", *(mark + n for mark in ("", ":") for n in ("00", "15", "30", "45"))]
    zulu = g.cast(g("RegexFullMatch", x, pattern=".*Z"), np.int64)
    total = g("Mul", zulu, shift("Z", offsets))
    for sign, place in ("+", 1), ("-", 3):
        table = {h + end: shift(sign + h + end, offsets) for h in hours for end in ends}
        total = g("Add", total, g.look_up(g.split(x, sign, 4)[place], table, 0))
    return total


def _days(g: Graph, year: str, month: str, day: str) -> str:
    months = g("Add", g("Mul", year, 12), g("Sub", month, 3))
    year, since_march = g("Div", months, 12), g("Mod", months, 12)
    days = g("Add", day, g("Div", g("Add", g("Mul", since_march, 153), 2), 5))
    for years, extra in (1, 365), (4, 1), (100, -1), (400, 1):
        days = g("Add", days, g("Mul", g("Div", year, years), extra))
    return g("Sub", days, _EPOCH + 1)


def calendar(g: Graph, seconds: str, seasons: bool) -> list[str]:
    """The columns of `encoding._dates.calendar`."""
    gaps = g("IsNaN", seconds)
    seconds = g("Where", gaps, 0.0, seconds)
    whole = g.cast(seconds, np.int64)  # which rounds up before 1970
    whole = g("Sub", whole, g.cast(g("Less", seconds, g.cast(whole)), np.int64))
    rest = g("Mod", whole, 86_400)
    days = g("Div", g("Sub", whole, rest), 86_400)
    month, day, day_of_year = _date(g, days)
    parts = month, g("Mod", g("Add", days, 3), 7), g("Div", rest, 3600)
    codes = [
        g.cast(g("Where", gaps, n_levels, part))
        for part, n_levels in zip(parts, CALENDAR.values(), strict=True)
    ]
    if not seasons:
        return codes
    numbers = g.cast(day), g("Gather", YEAR.T, g.take(day_of_year, 0))
    return codes + [g("Where", gaps, np.nan, part) for part in numbers]


def _date(g: Graph, days: str) -> tuple[str, str, str]:
    """The month from 0, its day from 1, and the day of the year from 0."""
    day, counts = g("Mod", g("Add", days, _EPOCH), 146_097), []
    for length, last in (36_524, 3), (1461, 24), (365, 3):  # 100, 4 and 1 years
        counts.append(g("Min", g("Div", day, length), last))
        day = g("Sub", day, g("Mul", counts[-1], length))
    century, four, year = (g("Equal", count, 0) for count in counts)
    leap = g.cast(g("And", year, g("Or", century, g("Not", four))), np.int64)
    since_march = g("Div", g("Add", g("Mul", day, 5), 2), 153)  # 5 months, 153 days
    first = g("Div", g("Add", g("Mul", since_march, 153), 2), 5)
    since_january = g(
        "Add", day, g("Where", g("Less", day, 306), g("Add", leap, 59), -306)
    )
    month = g("Mod", g("Add", since_march, 2), 12)
    return month, g("Add", g("Sub", day, first), 1), since_january
