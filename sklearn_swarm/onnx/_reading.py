"""The graph of `encoding.read`: from the inputs to one matrix of numbers and codes."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..encoding import Schema
from ..encoding._cells import TRUTHS
from ..encoding._text import PATTERNS
from ._dates import calendar, parse_date
from ._graph import Graph, onnx

#: onnxruntime calls `str` on the cells of an object array. These are then the gaps.
TEXT_GAPS = ("<NA>", "None", "nan", "NaT")
#: The gap in an int64 input, which is also what NumPy stores for NaT.
INTEGER_GAP = int(np.iinfo(np.int64).min)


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
    plain = all(entry["kind"] == "number" and "text" not in entry for entry in schema)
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
    pairs = zip(columns, schema, strict=True)
    return g("Concat", *(x for pair in pairs for x in _read(g, *pair)), axis=1)


def _read(g: Graph, column: Column, entry: dict[str, Any]) -> list[str]:
    kind, text = entry["kind"], column.dtype == object
    if "prose" in entry:
        raise ValueError(f"Column {column.name!r} holds phrases, which do not export.")
    if kind == "category":
        return [g.cast(_codes(g, column, entry["levels"]))]
    if kind == "empty" and text:
        return [g("Add", g.cast(g.look_up(column.name, {"": 0}, 0)), np.nan)]
    x = (
        _parse(g, column.name, kind)
        if text and "text" in entry
        else _numbers(g, column)
    )
    return [x, *calendar(g, x)] if kind == "date" else [x]


def _parse(g: Graph, x: str, kind: str) -> str:
    found = g("RegexFullMatch", x, pattern=PATTERNS[kind])
    x = g("Where", found, x, g.text("1970-01-01" if kind == "date" else "0"))
    return g("Where", found, parse_date(g, x) if kind == "date" else g.cast(x), np.nan)


def _numbers(g: Graph, column: Column) -> str:
    x = column.name
    if column.dtype == np.int64:
        return g("Where", g("Equal", x, INTEGER_GAP), np.nan, g.cast(x))
    if column.dtype == object:  # numbers or booleans among gaps, spelt out
        word = g.look_up(x, {"False": 0, "True": 1} | dict.fromkeys(TEXT_GAPS, 2), 3)
        spelt = g("Gather", g.text(["0", "1", "NaN", "0"]), word)
        x = g("Where", g("Equal", word, 3), x, spelt)
    return g.cast(x)


def _codes(g: Graph, column: Column, levels: dict[str, int]) -> str:
    x, gap, other = column.name, len(levels), len(levels) + 1
    levels = {TRUTHS[k]: levels[k] for k in TRUTHS if k in levels} | levels
    whole, fractions = _numeric_levels(levels)
    if column.dtype == object:
        floats = {f"{number}.0": code for number, code in whole.items()}
        return g.look_up(x, dict.fromkeys(TEXT_GAPS, gap) | floats | levels, other)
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
