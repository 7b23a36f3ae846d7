"""Numbers that a reader of files has left as text, and what a column's text spells."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable
from math import isnan
from typing import Any

import numpy as np

from .._utils._typing import Array
from ._categories import FEW_LEVELS
from ._cells import is_gap, is_number
from ._dates import Style, date_style, read_date, read_duration

#: What the ONNX graphs read themselves, so these keep to what RE2 can match.
PATTERNS = {
    "number": r" *[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9][0-9]?)? *",
    "date": r"([0-9]{4})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
    r"(?:[T ]([0-9]{2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))?"
    r"(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?)?)?",
}
IS_PLAIN = {kind: re.compile(pattern).fullmatch for kind, pattern in PATTERNS.items()}
_PLAIN_STYLE = {"point": ".", "unit": "", "order": "ymd", "offsets": []}
#: Longer text is no number and no date.
LONGEST = 100

# Any other word before a number makes a code of it, as in "SKU 1200".
_MONEY = (
    r"[A-Z]{0,2}[$¢-¥₠-₿฿]|\b(?:USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|HKD|SGD|SEK"
    r"|NOK|DKK|PLN|CZK|HUF|RUB|TRY|BRL|MXN|ZAR|KRW|AED|Rs|Rp|RM|Fr|kr|zł)(?![a-zA-Z])\.?"
)
_AMOUNT = re.compile(
    rf"((?:[-+(<>≤≥~≈= ]|{_MONEY})*)([.,]?\d(?:[\d.,']| (?=\d{{3}}(?!\d)))*)"
    r"([eE][-+]?\d\d?(?!\d))?(.*)"
).fullmatch
_NO_UNIT = re.compile(rf"{_MONEY}|[-+() .]|(?<=\w\w)s$")
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
_WITH_POINT = {
    point: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{mark}' ]\d\d\d?)*[{mark}' ]\d{{3}})"
        rf"(?:[{point}]\d*)?"
    ).fullmatch
    for point, mark in (".,", ",.")
}
_MARKS = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_LIKE_A_DATE = re.compile(
    r"\d{1,4}[-/. ]+\w{1,9}[-/. ]+(?:\d\d|\d{4})(?:[ T]\d.*)?"
).fullmatch


def _tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text[: LONGEST + 1]).translate(_SIGNS)
    return text.strip() if len(text) <= LONGEST else ""


def _unit(after: str) -> str:
    return "" if after in _FACTORS else _NO_UNIT.sub("", after).lower()


def number_style(texts: Iterable[str]) -> tuple[Style, str]:
    """The decimal mark and the unit of some numbers, and any doubt."""
    found = [match for match in map(_AMOUNT, texts) if match]
    units = Counter(_unit(match[4]) for match in found if match[4])
    unit = max(sorted(units), key=units.__getitem__, default="")
    digits = [match[2] for match in found if not match[2].isdigit()]
    points, commas = (sum(map(bool, map(_WITH_POINT[p], digits))) for p in ".,")
    style = {
        "point": "," if commas > points else ".",
        "unit": unit if units[unit] > max(1, len(found) / 20) else "",
    }
    marked = [text for text in digits if "," in text or "." in text]
    if points != commas or not marked or {*found[0][1]} & {"$", "£"}:
        return style, ""
    example = min(marked)
    return style, (
        "No number tells a decimal mark from a thousands mark, so "
        f"{example!r} is read as {read_number(example, style)[0]:g}"
    )


def read_number(text: str, style: Style) -> tuple[float, bool]:
    """The number that `text` spells or NaN, and whether it keeps to the style.

    If the style's unit is None, anything may follow the number.
    """
    if style["point"] == "." and IS_PLAIN["number"](text):
        return float(text), True
    if not (match := _AMOUNT(text)):
        return np.nan, False
    before, digits, exponent, after = match.groups("")
    points = [p for p in (style["point"], *".,") if _WITH_POINT[p](digits)]
    unit = style["unit"]
    if not points or (unit is not None and _unit(after) not in ("", unit)):
        return np.nan, False
    number = float(digits.translate(_MARKS[points[0]]) + exponent)
    owed = ("(" in before and ")" in after) or (after == "-" and digits[-1].isdigit())
    sign = -1 if owed or "-" in before else 1
    return sign * number * _FACTORS.get(after, 1), points[0] == style["point"]


_READERS = {"date": read_date, "duration": read_duration, "number": read_number}


def learn_text(counts: Counter[str], name: Any) -> dict[str, Any]:
    """The entry of a column whose levels spell dates, times or numbers.

    Other levels give nothing, or only the ``style`` of a number that they start with.
    """
    if len(counts) <= FEW_LEVELS or _are_codes(counts):
        return {}
    sample = [*map(_tidy, sorted(counts)[:: len(counts) // 1000 + 1])]
    n_strays = max(3, min(len(sample) // 3, 8), len(sample) // 20)
    alike = [*filter(_LIKE_A_DATE, sample)]
    dated = len(alike) > max(20, len(sample) / 2)
    for kind, read in _READERS.items():
        learn = number_style if kind == "number" else date_style
        glance = sample[:: len(sample) // 20 + 1]  # which spares most columns the rest
        if 2 * _n_read(glance, kind, learn(glance)[0]) < len(glance):
            continue
        style, doubt = learn(map(_tidy, counts))
        whole = _n_read(sample, kind, style) >= len(sample) - n_strays
        if kind == "number" and dated:
            break
        if kind == "number" and not (whole and _few_odd_numbers(counts, style)):
            return {"style": style | {"unit": None}}
        if whole:
            if doubt:
                _warn(name, f"is ambiguous. {doubt}. Convert it if that is wrong")
            plain = kind in IS_PLAIN and style.get("point") != ","
            others = (k for k in counts if not IS_PLAIN[kind](k[: LONGEST + 1]))
            plain = plain and all(isnan(read(_tidy(k), style)[0]) for k in others)
            return {"kind": kind, "text": True, "style": style, "plain": plain}
    if dated:
        _warn(
            name,
            f"seems to hold dates, such as {alike[-1]!r}, but is read as "
            "categories, which loses their order. Convert it, or name it in "
            "categorical_features",
        )
        return {}
    # Levels such as "190Nm@ 2000rpm" come in few shapes, where ids have many.
    found = filter(None, map(_AMOUNT, sample))
    shapes = Counter("".join(filter(str.isalpha, m[4].lower())) for m in found)
    covered = sum(n for shape, n in shapes.most_common(FEW_LEVELS) if shape)
    if len(counts) <= 32 or covered < 0.8 * len(sample):
        return {}
    return {"style": number_style(sample)[0] | {"unit": None}}


def _n_read(texts: list[str], kind: str, style: Style) -> int:
    return sum(not isnan(_READERS[kind](text, style)[0]) for text in texts)


def _few_odd_numbers(counts: Counter[str], style: Style) -> bool:
    """Whether levels such as "125-300 kW" among "75 kW" are rare enough to be gaps."""
    common = [(_tidy(level), n) for level, n in counts.most_common(1000) if n > 1]
    odd = (n for k, n in common if _AMOUNT(k) and isnan(read_number(k, style)[0]))
    return sum(odd) <= counts.total() / 100


def _are_codes(counts: Counter[str]) -> bool:
    """Zeros in front mark codes. So do repeated integers that were text on purpose."""
    padded = [k for k in counts if k[:1] == "0" and len(k) > 1 and k.isdigit()]
    if len(padded) > max(1, len(counts) / 100) or any(len(k) > 3 for k in padded):
        return 2 * sum(map(str.isdigit, counts)) > len(counts)
    repeated = 2 * len(counts) <= counts.total()
    return repeated and all(k.isdigit() and k.isascii() for k in counts)


def parse(cells: list[Any], entry: dict[str, Any], name: Any) -> Array:
    """The numbers or seconds of a column's distinct cells. Other text is a gap."""
    kind = "number" if entry["kind"] == "category" else entry["kind"]
    style = entry.get("style", _PLAIN_STYLE)
    read, numbers, odd = _READERS[kind], [], []
    for cell in cells:
        if not isinstance(cell, str) and (is_gap(cell) or is_number(cell)):
            numbers.append(np.nan if is_gap(cell) or kind != "number" else float(cell))
        elif "style" in entry or IS_PLAIN[kind](str(cell)[: LONGEST + 1]):
            number, usual = read(text := _tidy(str(cell)), style)
            numbers.append(number)
            if (isnan(number) or not usual) and any(map(str.isdigit, text)):
                odd.append(text)
        else:  # models of release 0.3.0 read only plain text
            numbers.append(np.nan)
    if len(odd) > max(1, len(cells) / 10) and entry["kind"] != "category":
        _warn(
            name,
            f"holds text in another style than fit settled on, such as {min(odd)!r}. "
            "Its values may be misread or taken for gaps, so write them in one style",
        )
    return np.array(numbers)


def _warn(name: Any, message: str) -> None:
    warnings.warn(f"Column {name!r} {message}.", stacklevel=3)
