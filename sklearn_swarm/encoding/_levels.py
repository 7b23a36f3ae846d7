"""The levels of a category, and the one rule for what makes two of them the same.

A cell goes by its name, which is its value as text. A name that `fit` did not see goes
by its `spelling`, so only spellings that `fit` saw side by side stay apart.
"""

import datetime as dt
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from hashlib import blake2b
from typing import Any

import numpy as np

from .._utils._typing import Array
from ._categories import FEW_LEVELS
from ._cells import is_gap
from ._dates import EPOCH, seconds_of
from ._parsing import IS_PLAIN, LONGEST

#: Only this many characters of a cell are read.
MAX_LENGTH = 5000
#: The only other spellings that a model of release 0.3.0, with no aliases, looks up.
_TRUTHS = {"True": "1", "False": "0", "1": "True", "0": "False"}


def level_of(cell: Any, entry: dict[str, Any]) -> str | None:
    """A cell's name, which is the same for 1, 1.0 and "1", or None for a gap."""
    current = "aliases" in entry
    if current and type(cell) is not str and isinstance(cell, Enum):
        cell = cell.value
    if isinstance(cell, str):
        return str(cell)[: MAX_LENGTH if current else None]
    if is_gap(cell):
        return None
    if isinstance(cell, dt.date):  # each library has its own types for these
        zone = entry["zone"] or "UTC" if current else None
        return str(EPOCH + dt.timedelta(seconds=seconds_of(cell, zone)))
    if isinstance(cell, dt.timedelta):
        return str(dt.timedelta(seconds=seconds_of(cell, None)))
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if whole else cell)


def spelling(name: str, zone: str | None) -> str:
    """A name without its case and spacing, or the number or time that it spells."""
    text = " ".join(unicodedata.normalize("NFKC", name).split())
    if len(text) <= LONGEST and IS_PLAIN["number"](text):
        number = Decimal(text)
        if number == int(number) or abs(number) > 2**24:
            return str(int(number) if number == int(number) else float(number))
        return str(np.float32(number))
    if IS_PLAIN["date"](text):
        with suppress(ValueError, OverflowError):
            date = dt.datetime.fromisoformat(text)
            return str(level_of(date, {"aliases": {}, "zone": zone}))
    text = text.casefold()
    return {"true": "1", "false": "0"}.get(text, text)


def count_levels(cells: list[Any], index: Array, zone: str | None) -> Counter[str]:
    """How often each level occurs in the rows that have these places among `cells`."""
    counts: Counter[str] = Counter()
    totals = np.bincount(index % len(cells))
    entry: dict[str, Any] = {"aliases": {}, "zone": zone}
    for cell, count in zip(cells, totals.tolist(), strict=False):
        if count and (name := level_of(cell, entry)) is not None:
            counts[name] = counts.get(name, 0) + count
    return counts


def learn_levels(counts: Counter[str], zone: str | None, prose: bool) -> dict[str, Any]:
    """The codes of the levels, and those of their spellings where these differ."""
    if prose:
        names, counts = counts, Counter()
        for name, count in names.items():
            counts[digest(name)] += count
    # Among many levels, a lone one, such as an id, says nothing.
    few = len(counts) <= FEW_LEVELS
    kept = sorted(level for level, count in counts.items() if few or count > 1)
    levels = {name: code for code, name in enumerate(kept)}
    if prose:
        return {"levels": levels, "aliases": {}, "prose": True}
    kept.sort(key=counts.__getitem__)  # the commonest has the last word
    spelt = {spelling(name, zone): levels[name] for name in kept}
    aliases = {name: code for name, code in spelt.items() if name not in levels}
    return {"levels": levels, "aliases": aliases}


def codes_of(names: Sequence[str | None], entry: dict[str, Any]) -> Array:
    """Each name's code. After those of the levels come a gap, then any other level."""
    levels = entry["levels"]
    return np.array([_code(name, levels, entry) for name in names], np.int32)


def _code(name: str | None, levels: dict[str, int], entry: dict[str, Any]) -> int:
    if name is None or not levels:
        return len(levels) + (name is not None)
    if "prose" in entry:
        name = digest(name)
    elif name not in levels and "aliases" in entry:
        name = spelling(name, entry["zone"])
        return entry["aliases"].get(name, levels.get(name, len(levels) + 1))
    elif name not in levels:
        name = _TRUTHS.get(name, name)
    return levels.get(name, len(levels) + 1)


def digest(phrase: str) -> str:
    """What stands for a phrase in a saved model, which must not hold its text."""
    text = " ".join(phrase.casefold().split()).encode(errors="replace")
    return blake2b(text, digest_size=8).hexdigest()
