"""Numbers and dates that a reader of files has left as text."""

import re
import warnings
from collections import Counter
from typing import Any

import numpy as np

from .._utils._defaults import FEW_LEVELS
from .._utils._typing import Array
from ._cells import as_numbers, hashable_cells, kind_of, level_of

#: The ONNX graphs use these too, so they keep to what RE2 can match.
PATTERNS = {
    "number": r" *[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9][0-9]?)? *",
    "date": r"([0-9]{4})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
    r"(?:[T ]([0-9]{2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))?"
    r"(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?)?)?",
}
_MATCH = {kind: re.compile(pattern).fullmatch for kind, pattern in PATTERNS.items()}
#: Up to this many different words, such as "?" and "n/a", are taken for gaps.
_MOST_WORDS = 3
_PADDED = re.compile(r"0\d+").fullmatch
_UNREAD = re.compile(
    r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}(?:[ T].*)?|\W{0,2}\d[\d,. ]*\W{0,2}"
).fullmatch


def written_kind(counts: Counter[str]) -> str | None:
    """Whether levels with these counts spell out a "number" or a "date"."""
    if len(counts) <= FEW_LEVELS:
        return None
    for kind, match in _MATCH.items():
        words = [level for level in counts if not match(level)]
        if len(words) <= _MOST_WORDS and not _are_codes(counts):
            return kind
    return None


def _are_codes(counts: Counter[str]) -> bool:
    """Zeros in front mark codes. So do repeated integers that were text on purpose."""
    repeated = 2 * len(counts) <= counts.total()
    return any(map(_PADDED, counts)) or (repeated and all(map(str.isdigit, counts)))


def warn_if_unread(counts: Counter[str], name: Any) -> None:
    """Warn of levels that look like numbers or dates in a form that is not read."""
    alike = [level for level in counts if _UNREAD(level)]
    digits = Counter({level: counts[level] for level in alike})
    if len(alike) > max(20, len(counts) / 2) and not _are_codes(digits):
        example = max(alike, key=len)
        warnings.warn(
            f"Column {name!r} holds dates or numbers as text, such as {example!r}, "
            "and is read as categories, which loses their order. Convert it, or name "
            "it in categorical_features.",
            stacklevel=2,
        )


def parse(values: Array, kind: str) -> Array:
    """Numbers, or seconds from 1970 on the clock as written. Other text is a gap."""
    if kind_of(values) != "category":  # such as a batch that has no stray word
        return as_numbers(values, kind, None)
    cells = hashable_cells(values)
    places = {cell: place for place, cell in enumerate(set(cells))}
    matches = [_MATCH[kind](level_of(cell) or "") for cell in places]
    found = [match for match in matches if match]
    numbers = np.full(len(matches), np.nan)
    numbers[[*map(bool, matches)]] = (
        _seconds(found) if kind == "date" else [float(match[0]) for match in found]
    )
    return numbers[[places[cell] for cell in cells]]


def _seconds(matches: list[re.Match[str]]) -> Array:
    fields = [float(field) for match in matches for field in match.groups("0")]
    year, month, day, hour, minute, second = np.reshape(fields, (-1, 6)).T
    months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("M8[M]")
    days = months.astype("M8[D]").astype(np.int64) + day - 1
    return ((days * 24 + hour) * 60 + minute) * 60 + second
