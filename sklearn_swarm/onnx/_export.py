"""From a model and a sample of its input to a graph."""

import json
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from ..encoding import Schema, as_table
from ..encoding._cells import columns_of, kind_of, values_of, zone_of
from ._converters import ESTIMATORS, encoders_of, is_single
from ._feed import NOTES, TIMES, places_of
from ._graph import skl2onnx, types
from ._reading import needs_feed

_TENSORS = {
    "object": types.StringTensorType,
    "bool": types.BooleanTensorType,
    "float16": types.Float16TensorType,
    "float32": types.FloatTensorType,
    "float64": types.DoubleTensorType,
    "int8": types.Int8TensorType,
    "int16": types.Int16TensorType,
    "int32": types.Int32TensorType,
    "int64": types.Int64TensorType,
    "uint8": types.UInt8TensorType,
    "uint16": types.UInt16TensorType,
    "uint32": types.UInt32TensorType,
    "uint64": types.UInt64TensorType,
}
_STAND_INS = dict.fromkeys(["int16", "uint16", "uint64"], types.Int32TensorType) | {
    "float16": types.DoubleTensorType
}


def to_onnx(model: Any, X: Any = None, **options: Any) -> Any:
    """Convert a network, an ensemble of them, a `TableEncoder` or a pipeline.

    Parameters
    ----------
    model : estimator
        The fitted model.
    X : {array-like, data frame} of shape (n_samples, n_features), default=None
        Some input, which sets the graph's input types. An array gives one input,
        "X". A frame gives an input for each column, under the column's name.
    **options : dict
        Passed to `skl2onnx.to_onnx`.

    Returns
    -------
    graph : onnx.ModelProto
        Save it with `onnx.save`, or run it with onnxruntime.
    """
    if X is None or "initial_types" in options or _lists_types(X):
        return skl2onnx.to_onnx(model, X, **options)
    table, schema = as_table(X), _schema_of(model)
    if isinstance(table, nw.DataFrame):
        dtypes, notes = _frame_inputs(model, table, schema)
        pairs = {n for n in notes if needs_feed(notes[n]) and dtypes[n].kind == "O"}
        widths = [1 + (name in pairs) for name in dtypes]
    else:
        dtypes, notes = {"X": _array_type(table, schema)}, {}
        widths = [table.shape[1]]
        if schema and dtypes["X"].kind == "O":
            notes["X"] = schema
            widths[0] += sum(map(needs_feed, schema))
    if is_classifier(model) and not is_single(dtypes.values()):
        options.setdefault("options", {"zipmap": False})  # ZipMap has only float32
    inputs = [
        (name, _TENSORS[dtypes[name].name]([None, width]))
        for name, width in zip(dtypes, widths, strict=True)
    ]
    # skl2onnx guesses its outputs' type from the first input, and knows few types.
    # Our own graphs begin with a cast, so another type can stand in for a while.
    name, first = inputs[0]
    if schema and (stand_in := _STAND_INS.get(dtypes[name].name)):
        inputs[0] = name, stand_in(first.shape)
    graph = skl2onnx.to_onnx(model, initial_types=inputs, **options)
    graph.graph.input[0].type.CopyFrom(first.to_onnx_type())
    _name_inputs(graph.graph, [*dtypes])
    graph.metadata_props.add(key=NOTES, value=json.dumps(notes))
    return graph


def _lists_types(X: Any) -> bool:
    """Whether `X` is a list of names and types, which skl2onnx takes for a sample."""
    pairs = isinstance(X, list) and X and isinstance(X[0], tuple)
    return bool(pairs) and isinstance(X[0][-1], types.DataType)


def _schema_of(model: Any) -> Schema | None:
    """How the model's first step reads a table, if that step is one of ours."""
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        return _schema_of(model[0])
    ours = isinstance(model, ESTIMATORS)
    return encoders_of(model)[0].state["schema"] if ours else None


def _array_type(table: Any, schema: Schema | None) -> np.dtype:
    if any(e["kind"] in TIMES and "text" not in e for e in schema or ()):
        raise ValueError("A model of dates or durations exports only from a frame.")
    numeric = issparse(table) or table.dtype.kind in "biuf"
    return np.dtype(table.dtype if numeric else object)


def _frame_inputs(
    model: Any, frame: Any, schema: Schema | None
) -> tuple[dict[str, np.dtype], dict[str, Any]]:
    """Each input's type, in the order of `fit`, and what `to_feed` must know of it."""
    names = list(getattr(model, "feature_names_in_", map(str, frame.columns)))
    if schema and len(schema) != len(names):
        raise ValueError(
            f"X has {len(names)} columns, but the model was fitted on {len(schema)}."
        )
    dtypes: dict[str, np.dtype] = {}
    columns, notes = columns_of(frame), {}
    for number, place in enumerate(places_of(frame, names)):
        name, column = names[number], columns[place]
        kind = kind_of(values_of(column, None))
        entry: dict[str, Any] = schema[number] if schema else {"kind": kind}
        if not schema and kind == "date":
            entry["zone"] = zone_of(column)
        if not name:  # which in a graph stands for no input at all
            name, entry = "_" * (1 + max(map(len, names))), entry | {"column": name}
        dtype = np.asarray(frame[:, [place]].to_native()).dtype  # as to_numpy gives
        if needs_feed(entry):
            dtype = np.dtype(object if "levels" in entry else np.float64)
        elif entry["kind"] in TIMES and kind != "category":
            dtype = np.dtype(np.float64)
        elif (
            dtype.kind == "f"
            and column.dtype == nw.Int64
            and max(map(len, entry.get("levels", ())), default=0) > 15
        ):
            dtype = np.dtype(np.int64)  # beside a gap, long codes would be rounded
        dtypes[name] = dtype if dtype.kind in "biuf" else np.dtype(object)
        if schema or kind in TIMES or "column" in entry:
            notes[name] = entry
    return dtypes, notes


def _name_inputs(graph: Any, names: list[str]) -> None:
    """skl2onnx gives an output its name, such as "label", even if a column has it."""
    given = [value.name for value in graph.input]
    freed = sorted({*given} - {*names})
    swaps = dict(zip(sorted({*names} - {*given}), freed, strict=True))
    swaps |= dict(zip(given, names, strict=True))
    for value in *graph.input, *graph.output:
        value.name = swaps.get(value.name, value.name)
    for node in graph.node:
        for ends in node.input, node.output:
            ends[:] = [swaps.get(name, name) for name in ends]
