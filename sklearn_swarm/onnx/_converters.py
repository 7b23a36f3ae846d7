"""What skl2onnx asks of an estimator: its outputs' types, and its nodes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

import sklearn_swarm

from ..encoding import Encoder
from ..estimators._table_encoder import TableEncoder
from ..network import MultiLabelLogLoss
from ._encoding import encode
from ._graph import Graph, skl2onnx, types
from ._networks import networks_of, outputs
from ._reading import dtype_of, read

_EXPORTED = [getattr(sklearn_swarm, name) for name in sklearn_swarm.__all__]
ESTIMATORS = tuple(
    cls for cls in _EXPORTED if isinstance(cls, type) and issubclass(cls, BaseEstimator)
)
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [True, False],
}


def register() -> None:
    """Teach skl2onnx every estimator."""
    for cls in ESTIMATORS:
        options = _CLASSIFIER_OPTIONS if is_classifier(cls()) else None
        skl2onnx.update_registered_converter(
            cls, f"Swarm{cls.__name__}", _shape, _convert, options=options
        )


def encoders_of(estimator: Any) -> list[Encoder]:
    """The encoder of a transformer, of a network or of each kept member."""
    check_is_fitted(estimator)
    if isinstance(estimator, TableEncoder):
        return [Encoder(estimator._encoding_)]
    return [network._model().encoder for network in networks_of(estimator)]


def is_single(dtypes: Iterable[np.dtype]) -> bool:
    """Whether inputs of these types get float32 outputs: all their numbers are so."""
    return {dtype.name for dtype in dtypes if dtype.kind in "iuf"} == {"float32"}


def _convert(scope: Any, operator: Any, container: Any) -> None:
    g, estimator = Graph(scope, container), operator.raw_operator
    encoded = _encoded(g, encoders_of(estimator), _in_fitted_order(operator))
    transforms = isinstance(estimator, TableEncoder)
    result = encoded[0][1] if transforms else outputs(g, estimator, encoded)
    first, last = operator.outputs[0], operator.outputs[-1]
    g("Cast", result, out=last.full_name, to=types.guess_proto_type(last.type))
    if _has_label_sets(estimator):
        g("Identity", g.cast(g("Greater", result, 0.5), np.int64), out=first.full_name)
    elif is_classifier(estimator):
        labels = np.array(estimator.classes_.tolist())
        labels = labels.astype(object if labels.dtype.kind == "U" else np.int64)
        best = g("ArgMax", result, axis=1, keepdims=0)
        g("Gather", labels, best, out=first.full_name)


def _in_fitted_order(operator: Any) -> list[Any]:
    """The inputs, matched by name if they are the columns of the fitted frame."""
    names = list(getattr(operator.raw_operator, "feature_names_in_", ()))
    inputs = list(operator.inputs)
    if sorted(names) == sorted(given.raw_name for given in inputs):
        inputs.sort(key=lambda given: names.index(given.raw_name))
    return inputs


def _encoded(
    g: Graph, encoders: list[Encoder], inputs: list[Any]
) -> list[tuple[str, str]]:
    """Each encoder's input and output. What several have in common is computed once."""
    matrices: dict[str, str] = {}
    done: dict[int, tuple[str, str]] = {}
    for encoder in encoders:
        if id(encoder.state) not in done:
            schema = encoder.state["schema"]
            if (key := repr(schema)) not in matrices:
                matrices[key] = read(g, inputs, schema)
            done[id(encoder.state)] = matrices[key], encode(g, encoder, matrices[key])
    return [done[id(encoder.state)] for encoder in encoders]


def _shape(operator: Any) -> None:
    estimator, result = operator.raw_operator, operator.outputs[-1]
    n_rows, n_columns = operator.inputs[0].get_first_dimension(), _width(estimator)
    single = is_single(map(dtype_of, operator.inputs))
    if is_classifier(estimator):
        text = isinstance(estimator.classes_[0], str)
        label = types.StringTensorType if text else types.Int64TensorType
        shape = [n_rows, n_columns] if _has_label_sets(estimator) else [n_rows]
        operator.outputs[0].type = label(shape)
        for reader in result.operators_inputs_:
            if reader.type == "SklearnZipMap":  # which has only float32
                entry = types.DictionaryType(label([None]), types.FloatTensorType())
                reader.outputs[-1].type, single = types.SequenceType(entry), True
    elif isinstance(estimator, TableEncoder):
        single |= any(map(_is_foreign_predictor, result.operators_inputs_))
    tensor = types.FloatTensorType if single else types.DoubleTensorType
    result.type = tensor([n_rows, n_columns])


def _is_foreign_predictor(operator: Any) -> bool:
    """Most of skl2onnx's own models work only in float32."""
    model = operator.raw_operator
    return hasattr(model, "predict") and not isinstance(model, ESTIMATORS)


def _width(estimator: Any) -> int:
    encoder = encoders_of(estimator)[0]
    if isinstance(estimator, TableEncoder):
        return len(encoder.owners())
    if is_classifier(estimator):
        return len(estimator.classes_)
    return int(networks_of(estimator)[0].n_outputs_)


def _has_label_sets(estimator: Any) -> bool:
    return (
        is_classifier(estimator)
        and networks_of(estimator)[0]._model().link == MultiLabelLogLoss.link
    )
