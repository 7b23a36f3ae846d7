"""Export to ONNX. Importing this module teaches skl2onnx every estimator.

The graphs compute in float64, as `predict` does, so unscaled inputs lose nothing.
"""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

import sklearn_swarm

from ._utils._extras import import_extra
from .estimators._network import BaseMLP

_skl2onnx = import_extra("skl2onnx", "onnx")
_types = import_extra("skl2onnx.common.data_types", "onnx")
_onnx = import_extra("onnx", "onnx")

__all__ = ["to_onnx"]


def to_onnx(model: Any, X: Any = None, **options: Any) -> Any:
    """Convert a fitted network, an ensemble of networks, or a pipeline ending in one.

    Parameters
    ----------
    model : estimator
        The fitted model.
    X : array-like of shape (n_samples, n_features), default=None
        Some input, which sets the graph's input type.
    **options : dict
        Passed to `skl2onnx.to_onnx`.

    Returns
    -------
    graph : onnx.ModelProto
        Save it with `onnx.save`, or run it with onnxruntime.
    """
    if is_classifier(model) and np.asarray(X).dtype == np.float64:
        options.setdefault("options", {"zipmap": False})  # ZipMap takes no float64
    return _skl2onnx.to_onnx(model, X, **options)


class _Graph:
    """Adds nodes to skl2onnx's container. Arrays among the inputs become constants."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def __call__(self, op: str, *inputs: Any, out: str = "", **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        out = out or self._scope.get_unique_variable_name(op.lower())
        name = self._scope.get_unique_operator_name(op)
        self._container.add_node(op, names, out, name=name, **attributes)
        return out

    def _constant(self, values: Any) -> str:
        tensor = _onnx.numpy_helper.from_array(np.asarray(values))
        return self("Constant", value=tensor)


def _activate(g: _Graph, sums: str, activation: str) -> str:
    if activation == "softsign":  # onnxruntime has Softsign only in float32
        return g("Div", sums, g("Add", g("Abs", sums), 1.0))
    if activation == "squareplus":
        return g(
            "Mul", g("Add", sums, g("Sqrt", g("Add", g("Mul", sums, sums), 4.0))), 0.5
        )
    if activation == "relu":
        return g("Max", sums, 0.0)
    return g({"tanh": "Tanh", "logistic": "Sigmoid"}[activation], sums)


def _network(g: _Graph, model: Any, x: str) -> str:
    for depth, layer in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        x = _activate(g, x, model.activation_) if depth else x
        x = g("Add", g("MatMul", x, layer[0]), layer[1])
    if not is_classifier(model):
        return x
    if len(model.intercepts_[-1]) == 1:
        x = g("Mul", x, [0.0, 1.0])
    elif model.out_activation_ == "logistic":  # the log of each output
        tail = g("Log", g("Add", g("Exp", g("Neg", g("Abs", x))), 1.0))
        x = g("Sub", g("Min", x, 0.0), tail)
    return g("Softmax", x, axis=1)


def _outputs(g: _Graph, model: Any, x: str) -> str:
    """A model's predictions or probabilities, of shape (n_rows, n_columns)."""
    if isinstance(model, BaseMLP):
        return _network(g, model, x)
    total = None
    for weight, member in zip(
        model.weights_[model.support_], model.estimators_, strict=True
    ):
        if not isinstance(member, BaseMLP):
            raise ValueError(
                "Only ensembles of this package's networks export to ONNX, but this "
                f"one has kept a {type(member).__name__}."
            )
        outputs = _network(g, member, x)
        if is_classifier(model):
            places = member.classes_[:, None] == model.classes_
            part = g("MatMul", outputs, weight * places)
        else:
            part = g("Mul", outputs, weight)
        total = part if total is None else g("Add", total, part)
    return str(total)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    g, model = _Graph(scope, container), operator.raw_operator
    double = _onnx.TensorProto.DOUBLE
    columns = [g("Cast", given.full_name, to=double) for given in operator.inputs]
    outputs = _outputs(g, model, g("Concat", *columns, axis=1))
    last = operator.outputs[-1]
    g("Cast", outputs, out=last.full_name, to=_types.guess_proto_type(last.type))
    if is_classifier(model):
        labels = np.array(model.classes_.tolist())
        labels = labels.astype(object if labels.dtype.kind == "U" else np.int64)
        best = g("ArgMax", outputs, axis=1, keepdims=0)
        g("Gather", labels, best, out=operator.outputs[0].full_name)


def _shape(operator: Any) -> None:
    model, given = operator.raw_operator, operator.inputs[0]
    double = isinstance(given.type, _types.DoubleTensorType)
    tensor = _types.DoubleTensorType if double else _types.FloatTensorType
    n_rows = given.get_first_dimension()
    if is_classifier(model):
        text = isinstance(model.classes_[0], str)
        label = _types.StringTensorType if text else _types.Int64TensorType
        operator.outputs[0].type = label([n_rows])
        n_columns = len(model.classes_)
    else:
        network = getattr(model, "estimators_", [model])[0]
        n_columns = len(network.intercepts_[-1]) if isinstance(network, BaseMLP) else 1
    operator.outputs[-1].type = tensor([n_rows, n_columns])


for _name in sklearn_swarm.__all__:
    _cls = getattr(sklearn_swarm, _name)
    if isinstance(_cls, type) and issubclass(_cls, BaseEstimator):
        _options = {"zipmap": [True, False, "columns"], "nocl": [True, False]}
        _options["output_class_labels"] = [True, False]
        _skl2onnx.update_registered_converter(
            _cls,
            f"Swarm{_name}",
            _shape,
            _convert,
            options=_options if is_classifier(_cls()) else None,
        )
