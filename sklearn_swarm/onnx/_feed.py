"""From a table to the arrays that a session takes."""

import json
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils._typing import Array
from ..encoding import as_table, dense_rows
from ..encoding._cells import columns_of, distinct, name_of, naming
from ..encoding._levels import codes_of, level_of, spelling
from ..encoding._parsing import parse
from ..encoding._reading import Entry, numbers_of
from ._reading import INTEGER_GAP, TEXT_GAPS, needs_feed

#: The key of a graph's metadata that holds the schema's entry for each input.
NOTES = "sklearn_swarm.columns"
TIMES = ("date", "duration")
_DTYPES = {"string": "object", "float": "float32", "double": "float64"}


def to_feed(session: Any, X: Any) -> dict[str, Array]:
    """Turn a table into the inputs of an exported model.

    Columns are found by name, and cast to the types of the sample that `to_onnx`
    saw. Dates and durations become seconds, text that spells a number or a time is
    read, and levels are spelt as they were in `fit`.

    Parameters
    ----------
    session : onnxruntime.InferenceSession
        A session for a graph from `to_onnx`.
    X : {array-like, data frame} of shape (n_samples, n_features)
        Inputs, as for the model's `predict`.

    Returns
    -------
    feed : dict of ndarray
        The second argument of ``session.run``.
    """
    table, inputs = as_table(X), session.get_inputs()
    names = [given.name for given in inputs]
    labels = [given.type.removeprefix("tensor(")[:-1] for given in inputs]
    dtypes = [np.dtype(_DTYPES.get(label, label)) for label in labels]
    notes = json.loads(session.get_modelmeta().custom_metadata_map.get(NOTES, "{}"))
    if names == ["X"] and (not notes or isinstance(notes["X"], list)):
        return {"X": _whole(table, dtypes[0], notes.get("X"))}
    entries = [notes.get(name, {}) for name in names]
    labels = [entry.get("column", n) for n, entry in zip(names, entries, strict=True)]
    columns, places = columns_of(table), places_of(table, labels)
    return {
        name: _input(table, place, columns[place], dtype, entry)
        for name, place, dtype, entry in zip(
            names, places, dtypes, entries, strict=True
        )
    }


def places_of(table: Any, names: list[str]) -> list[int]:
    """The place in a frame of the column of each name."""
    places = {str(name): n for n, name in enumerate(getattr(table, "columns", ()))}
    if missing := [name for name in names if name not in places]:
        raise ValueError(f"X must be a frame that has the columns {missing}.")
    return [places[name] for name in names]


def _whole(table: Any, dtype: np.dtype, schema: list[Entry] | None) -> Array:
    """The one input of a graph that was made from an array."""
    if not isinstance(table, np.ndarray | nw.DataFrame):
        table = dense_rows(table, slice(None))
    if isinstance(table, np.ndarray) and table.dtype == dtype and not schema:
        return table
    if schema and len(schema) != table.shape[1]:
        raise ValueError(f"X must have {len(schema)} columns, got {table.shape[1]}.")
    columns = enumerate(columns_of(table))
    return np.hstack(
        [_input(table, n, x, dtype, schema[n] if schema else {}) for n, x in columns]
    )


def _input(table: Any, place: int, column: Any, dtype: np.dtype, entry: Entry) -> Array:
    """One of the table's columns, as the one or two that the graph takes."""
    kind = entry.get("kind", "category" if dtype.kind == "O" else "number")
    with naming(table, place):
        if kind == "category":
            cells, index = distinct(column)
            levels = _levels(cells, entry, dtype)[index]
            if not needs_feed(entry):
                return _cast(levels, dtype, entry)[:, None]
            numbers = parse(cells, entry, None)[index]
        else:
            numbers = numbers_of(column, entry | {"kind": kind}, name_of(table, place))
            levels = np.full(len(numbers), "", object)
        if dtype.kind != "O":
            return _cast(numbers, dtype, entry)[:, None]
    iso = kind == "date" and not needs_feed(entry)
    numbers = np.rint(numbers * 1e6).astype("M8[us]") if iso else numbers.astype(float)
    text = numbers.astype(str).astype(object)
    return np.column_stack([levels, text] if needs_feed(entry) else [text])


def _levels(cells: list[Any], entry: Entry, dtype: np.dtype) -> Array:
    """Each cell's level as `fit` spelt it, or the number that this spells."""
    names = [level_of(cell, entry) for cell in cells]
    if "levels" in entry:
        fitted = dict(enumerate(entry["levels"]))
        names = [*map(fitted.get, codes_of(names, entry).tolist(), names)]
    if dtype.kind == "O":
        return np.array([TEXT_GAPS[0] if k is None else k for k in names], object)
    return np.array([np.nan if k is None else _number(k) for k in names], object)


def _number(name: str) -> float:
    whole = spelling(name, None)
    return int(whole) if whole.lstrip("-").isdigit() else float(name)


def _cast(values: Array, dtype: np.dtype, entry: Entry) -> Array:
    if dtype.kind in "fO":
        return values.astype(dtype)
    # Only our own estimators know the gap among integers.
    gaps = (values != values) & bool(entry) & (dtype == np.int64)
    values = np.where(gaps, 0, values)
    with np.errstate(invalid="ignore"), suppress(ValueError, OverflowError):
        if ((cast := values.astype(dtype)) == values).all():
            return np.where(gaps, INTEGER_GAP, cast) if gaps.any() else cast
    raise ValueError(
        f"the graph takes it as {dtype}, which cannot hold all its values. Export "
        "from a sample in which it is float64"
    )
