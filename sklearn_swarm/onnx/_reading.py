"""The graph of `encoding.read`: from the inputs to one matrix of numbers and codes."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..encoding import Schema
from ..encoding._cells import CALENDAR
from ._graph import Graph, onnx

#: onnxruntime calls `str` on the cells of an object array. These are then the gaps.
TEXT_GAPS = ("<NA>", "None", "nan", "NaT")
#: The gap in an int64 input, which is also what NumPy stores for NaT.
INTEGER_GAP = int(np.iinfo(np.int64).min)
_TRUTHS = {"False": 0, "True": 1}


class Column(NamedTuple):
    """A tensor of shape (n_rows, 1)."""

    name: str
    dtype: np.dtype


def dtype_of(variable: Any) -> np.dtype:
    """The NumPy type of one of skl2onnx's variables. That of text is object."""
    code = variable.type.to_onnx_type().tensor_type.elem_type
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def read(g: Graph, inputs: list[Any], schema: Schema) -> str:
    """The float64 matrix of skl2onnx's variables, which hold the schema's columns."""
    plain = all(entry["kind"] == "number" for entry in schema)
    widths = [given.type.shape[-1] for given in inputs]
    if len(inputs) == 1 and widths[0] is None:
        widths = [len(schema)]
    if None not in widths and sum(widths) != len(schema):
        raise ValueError(
            f"The input has {sum(widths)} columns, but the model was fitted on "
            f"{len(schema)}."
        )
    wholes = [Column(given.full_name, dtype_of(given)) for given in inputs]
    if plain:
        return g("Concat", *(_numbers(g, whole) for whole in wholes), axis=1)
    columns = [
        whole if width == 1 else whole._replace(name=g.take(whole.name, [place]))
        for whole, width in zip(wholes, widths, strict=True)
        for place in range(width)
    ]
    parts = []
    for column, entry in zip(columns, schema, strict=True):
        if entry["kind"] == "category":
            parts.append(g.cast(_codes(g, column, entry["levels"])))
        elif entry["kind"] == "empty" and column.dtype == object:
            zeros = g.cast(g.look_up(column.name, {"": 0}, 0))
            parts.append(g("Add", zeros, np.nan))
        else:
            parts.append(_numbers(g, column))
            parts += _calendar(g, parts[-1]) if entry["kind"] == "date" else []
    return g("Concat", *parts, axis=1)


def _numbers(g: Graph, column: Column) -> str:
    x = column.name
    if column.dtype == np.int64:
        return g("Where", g("Equal", x, INTEGER_GAP), np.nan, g.cast(x))
    if column.dtype == object:  # numbers or booleans among gaps, spelt out
        word = g.look_up(x, _TRUTHS | dict.fromkeys(TEXT_GAPS, 2), 3)
        spelt = g("Gather", np.array(["0", "1", "NaN", "0"], object), word)
        x = g("Where", g("Equal", word, 3), x, spelt)
    return g.cast(x)


def _codes(g: Graph, column: Column, levels: dict[str, int]) -> str:
    x, gap, other = column.name, len(levels), len(levels) + 1
    whole, fractions = _numeric_levels(levels)
    if column.dtype == object:
        floats = {f"{number}.0": code for number, code in whole.items()}
        return g.look_up(x, dict.fromkeys(TEXT_GAPS, gap) | floats | levels, other)
    whole = {_TRUTHS[k]: levels[k] for k in _TRUTHS if k in levels} | whole
    codes = g.look_up(g.cast(x, np.int64), whole | {INTEGER_GAP: gap}, other)
    if column.dtype.kind != "f":
        return codes
    x = g.cast(x)
    codes = g("Where", g("Equal", g.cast(g.cast(x, np.int64)), x), codes, other)
    if fractions:  # a look-up would round its keys to float32
        found = g.cast(g("Equal", x, [*fractions]))
        shifts = np.array([*fractions.values()], float)[:, None] - other
        codes = g("Add", codes, g.cast(g("MatMul", found, shifts), np.int64))
    return g("Where", g("IsNaN", x), gap, codes)


def _numeric_levels(levels: dict[str, int]) -> tuple[dict[int, int], dict[float, int]]:
    """The codes of the levels that are integers, and of those that are fractions."""
    whole, fractions = {}, {}
    for level, code in levels.items():
        with suppress(ValueError):
            if str(float(level)) == level and not float(level).is_integer():
                fractions[float(level)] = code
            elif str(int(level)) == level and abs(int(level)) < -INTEGER_GAP:
                whole[int(level)] = code
    return whole, fractions


def _calendar(g: Graph, seconds: str) -> list[str]:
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
    """The month, from 0, by the calendar's cycles of 400, 100, 4 and 1 years.

    They are counted from a first of March, so that a leap day ends its cycle.
    """
    day = g("Mod", g("Add", days, 719_468), 146_097)
    for length, last in (36_524, 3), (1461, 24), (365, 3):
        cycles = g("Min", g("Div", day, length), last)
        day = g("Sub", day, g("Mul", cycles, length))
    since_march = g("Div", g("Add", g("Mul", day, 5), 2), 153)  # 5 months, 153 days
    return g("Mod", g("Add", since_march, 2), 12)
