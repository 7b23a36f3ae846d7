"""From a table to the arrays that a session takes."""

import json
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils._typing import Array
from ..encoding import as_table, dense_rows
from ..encoding._cells import hashable_cells, kind_of, level_of
from ..encoding._frames import columns_of, naming, values_of
from ..encoding._reading import numbers_of
from ._reading import INTEGER_GAP, TEXT_GAPS

#: The key of a graph's metadata that holds each column's kind and time zone.
NOTES = "sklearn_swarm.columns"
TIMES = ("date", "duration")
_DTYPES = {"string": "object", "float": "float32", "double": "float64"}


def to_feed(session: Any, X: Any) -> dict[str, Array]:
    """Turn a table into the inputs of an exported model.

    Columns are found by name, and cast to the types of the sample that `to_onnx`
    saw. Dates and durations become seconds.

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
    if names == ["X"] and not notes:
        return {"X": _whole(table, dtypes[0])}
    columns, feed = [*columns_of(table)], {}
    for name, dtype, place in zip(names, dtypes, places_of(table, names), strict=True):
        note = notes.get(name, {})
        with naming(table, place):
            values = values_of(columns[place], note.get("zone"))
            feed[name] = _cast(values, dtype, note)[:, None]
    return feed


def places_of(table: Any, names: list[str]) -> list[int]:
    """The place in a frame of the column of each name."""
    places = {str(name): n for n, name in enumerate(getattr(table, "columns", ()))}
    if missing := [name for name in names if name not in places]:
        raise ValueError(f"X must be a frame that has the columns {missing}.")
    return [places[name] for name in names]


def _whole(table: Any, dtype: np.dtype) -> Array:
    """The one input of a graph that was made from an array."""
    if not isinstance(table, np.ndarray | nw.DataFrame):
        table = dense_rows(table, slice(None))
    if isinstance(table, np.ndarray) and table.dtype == dtype:
        return table
    columns = [values_of(column, None) for column in columns_of(table)]
    return np.column_stack([_cast(values, dtype, {}) for values in columns])


def _cast(values: Array, dtype: np.dtype, note: dict[str, Any]) -> Array:
    if dtype.kind == "O":
        levels = map(level_of, hashable_cells(values))
        return np.array([TEXT_GAPS[0] if v is None else v for v in levels], object)
    coded = note.get("kind") == "category"
    if coded and kind_of(values) == "category":  # numbers in the sample, and now text
        values = np.array([level_of(v) or "nan" for v in values.tolist()], float)
    numbers = numbers_of(values, note if note and not coded else {"kind": "number"})
    if dtype.kind == "f":
        return numbers.astype(dtype)
    # Only our own estimators know the gap among integers.
    gaps = np.isnan(numbers) & bool(note) & (dtype == np.int64)
    with np.errstate(invalid="ignore"):
        cast = numbers.astype(dtype)
    if not (gaps | (cast == numbers)).all():
        raise ValueError(
            f"the graph takes it as {dtype}, which cannot hold all its values. Export "
            "from a sample in which it is float64"
        )
    return np.where(gaps, INTEGER_GAP, cast) if gaps.any() else cast
