"""The graph of `encoding.read`: from the inputs to one matrix of numbers and codes."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..encoding import Schema
from ..encoding._levels import codes_of
from ..encoding._parsing import PATTERNS
from ..encoding._reading import Entry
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
    label: str | int


def dtype_of(variable: Any) -> np.dtype:
    """The NumPy type of one of skl2onnx's variables. That of text is object."""
    code = variable.type.to_onnx_type().tensor_type.elem_type
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def needs_feed(entry: Entry) -> bool:
    """Whether a column's text holds a number or a time that only `to_feed` can read.

    As text, such a column is fed as two: its levels, and then its numbers.
    """
    return "style" in entry and not entry.get("plain")


def read(g: Graph, inputs: list[Any], schema: Schema) -> str:
    """The float64 matrix of skl2onnx's variables, which hold the schema's columns."""
    widths = [given.type.shape[-1] for given in inputs]
    if len(inputs) == 1 and widths[0] is None:
        widths = [len(schema)]
    paired = None not in widths and sum(widths) != len(schema)
    if paired and not 0 < sum(widths) - len(schema) <= sum(map(needs_feed, schema)):
        raise ValueError(
            f"The input has {sum(widths)} columns, but the model was fitted on "
            f"{len(schema)}."
        )
    wholes = [
        Column(given.full_name, dtype_of(given), given.raw_name) for given in inputs
    ]
    if all(entry["kind"] == "number" and "text" not in entry for entry in schema):
        return g("Concat", *(_numbers(g, whole) for whole in wholes), axis=1)
    columns = (
        whole
        if width == 1
        else Column(
            g.take(whole.name, [n]), whole.dtype, whole.label if len(inputs) > 1 else n
        )
        for whole, width in zip(wholes, widths, strict=True)
        for n in range(width)
    )
    parts = []
    for entry, column in zip(schema, columns, strict=False):
        if "prose" in entry:
            raise ValueError(
                f"Column {column.label!r} holds phrases, whose words a graph cannot "
                "read. Drop it, or name it in categorical_features, and fit again."
            )
        if entry["kind"] == "category":
            parts.append(g.cast(_codes(g, column, entry)))
        if needs_feed(entry) and (column.dtype == object or "levels" in entry):
            if not paired:
                raise ValueError(
                    f"Column {column.label!r} holds numbers or times in a style that "
                    "needs to_feed. Export with sklearn_swarm.onnx.to_onnx, from a "
                    "model whose first step reads the table."
                )
            parts.append(_numbers(g, next(columns)))
        elif entry["kind"] != "category":
            parts.append(_read(g, column, entry))
        if entry["kind"] == "date":
            parts += calendar(g, parts[-1], "seasons" in entry)
    return g("Concat", *parts, axis=1)


def _read(g: Graph, column: Column, entry: Entry) -> str:
    kind, x = entry["kind"], column.name
    if column.dtype == object and kind == "empty":
        return g("Add", g.cast(g.look_up(x, {"": 0}, 0)), np.nan)
    if column.dtype != object or "text" not in entry:
        return _numbers(g, column)
    found = g("RegexFullMatch", x, pattern=PATTERNS[kind])
    x = g("Where", found, x, g.text("1970-01-01" if kind == "date" else "0"))
    offsets = entry.get("style", {}).get("offsets")
    x = parse_date(g, x, offsets) if kind == "date" else g.number(x)
    return g("Where", found, x, np.nan)


def _numbers(g: Graph, column: Column) -> str:
    x = column.name
    if column.dtype == np.int64:
        return g("Where", g("Equal", x, INTEGER_GAP), np.nan, g.cast(x))
    if column.dtype == object:  # numbers or booleans among gaps, spelt out
        word = g.look_up(x, {"False": 0, "True": 1} | dict.fromkeys(TEXT_GAPS, 2), 3)
        spelt = g("Gather", g.text(["0", "1", "0", "0"]), word)
        x = g.number(g("Where", g("Equal", word, 3), x, spelt))
        return g("Where", g("Equal", word, 2), np.nan, x)
    return g.cast(x)


def _codes(g: Graph, column: Column, entry: Entry) -> str:
    x, gap, other = column.name, len(entry["levels"]), len(entry["levels"]) + 1
    names = [*entry["levels"], *entry.get("aliases", ()), "True", "False", "1", "0"]
    integers, floats = _numeric_levels(names)
    if column.dtype == object:
        spelt = _known({f"{n}.0": str(n) for n in integers}, entry)
        spelt |= _known({name: name for name in names}, entry)
        return g.look_up(x, dict.fromkeys(TEXT_GAPS, gap) | spelt, other)
    whole, fractions = (
        _known({n: str(n) for n in ns}, entry) for ns in (integers, floats)
    )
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


def _known(names: dict[Any, str], entry: Entry) -> dict[Any, int]:
    """The code of each key whose name stands for a level."""
    codes = zip(names, codes_of([*names.values()], entry).tolist(), strict=True)
    return {key: code for key, code in codes if code < len(entry["levels"])}


def _numeric_levels(names: list[str]) -> tuple[list[int], list[float]]:
    """The integers that the names spell, and their fractions in both precisions."""
    integers, floats = [], []
    for name in names:
        with suppress(ValueError):
            if 0 < (number := float(name)) % 1 < 1:
                floats += [number, float(np.float32(number))]
            elif abs(int(name)) < -INTEGER_GAP:
                integers.append(int(name))
    return integers, floats
