"""The graphs of a network, and of an ensemble's weighted sum of them."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ..encoding import OUTLYING
from ..estimators._mlp_base import BaseMLP
from ..training import Line, Model
from ._encoding import numbers
from ._graph import Graph


def _squareplus(g: Graph, x: str) -> str:
    root = g("Sqrt", g("Add", g("Mul", x, x), 4.0))
    return g("Mul", g("Add", x, root), 0.5)


def _log_logistic(g: Graph, x: str) -> str:
    tail = g("Log", g("Add", g("Exp", g("Neg", g("Abs", x))), 1.0))
    return g("Sub", g("Min", x, 0.0), tail)


#: The activations and the links. onnxruntime has Softsign only in float32.
_FUNCTIONS: dict[str, Callable[[Graph, str], str]] = {
    "identity": lambda g, x: x,
    "relu": lambda g, x: g("Max", x, 0.0),
    "tanh": lambda g, x: g("Tanh", x),
    "logistic": lambda g, x: g("Exp", _log_logistic(g, x)),
    "softsign": lambda g, x: g("Div", x, g("Add", g("Abs", x), 1.0)),
    "squareplus": _squareplus,
    "exp": lambda g, x: g("Exp", g.clip(x, -700.0, 700.0)),
    "softmax": lambda g, x: g("Softmax", x, axis=1),
    "binary": lambda g, x: g("Softmax", g("Mul", x, [0.0, 1.0]), axis=1),
    "rescaled": lambda g, x: g("Softmax", _log_logistic(g, x), axis=1),
}


def networks_of(estimator: Any) -> list[Any]:
    """An ensemble's kept members, or a network by itself."""
    members = getattr(estimator, "estimators_", [estimator])
    for member in members:
        if not isinstance(member, BaseMLP):
            raise ValueError(
                "Only ensembles of this package's networks export to ONNX, but this "
                f"one has kept a {type(member).__name__}."
            )
    return members


def outputs(g: Graph, estimator: Any, encoded: list[tuple[str, str]]) -> str:
    """Predictions or probabilities, from each network's matrix and its encoding."""
    members = networks_of(estimator)
    parts = [
        _network(g, member._model(), *x)
        for member, x in zip(members, encoded, strict=True)
    ]
    if isinstance(estimator, BaseMLP):
        return parts[0]
    blocks = [
        member.classes_[:, None] == estimator.classes_
        if is_classifier(estimator)
        else np.eye(member.n_outputs_)
        for member in members
    ]
    weights = np.repeat(estimator.weights_[estimator.support_], [*map(len, blocks)])
    mixture = np.vstack(blocks) * weights.astype(np.float64)[:, None]
    return _valid(g, estimator, g("MatMul", g("Concat", *parts, axis=1), mixture))


def _network(g: Graph, model: Model, matrix: str, encoded: str) -> str:
    (*hidden, last), parts = model.members(), []
    for n in range(model.n_members):  # one by one, to skip the zeros between them
        x = encoded
        for coefs, intercepts in hidden:
            x = _FUNCTIONS[model.activation](g, g("Gemm", x, coefs[n], intercepts[n]))
        parts.append(g("MatMul", x, last[0][n]))
    x = g("Add", reduce(partial(g, "Add"), parts), model.intercepts[-1])
    if model.line is not None:
        x = x if model.line.span is None else g.clip(x, *model.line.span)
        x = g("Mul", x, 1.0 - model.line.share)
        x = g("Sum", x, *_line(g, model, model.line, matrix, encoded))
    if model.ranks is not None:
        x = g.take(g.sort(x, len(model.ranks)), model.ranks)
    x = _FUNCTIONS[model.link](g, x)
    return x if model.bulk is None else _expanded(g, x, *model.bulk)


def _line(g: Graph, model: Model, line: Line, matrix: str, encoded: str) -> list[str]:
    """The terms of `Line.sums`."""
    terms = []
    if line.share:
        sums = g("Add", g("MatMul", encoded, line.encoded), line.intercept)
        terms.append(g("Mul", sums, line.share))
    if len(line.slopes):
        x, (low, high) = numbers(g, model.encoder, matrix), model.encoder.state["range"]
        inner = g.clip(x, low, high)
        terms.append(g("MatMul", g("Sub", inner, low), line.share * line.slopes))
        x = g("Sub", x, inner)
        tame = g.cast(g("LessOrEqual", g("Abs", x), line.wild))
        x = g(
            "MatMul",
            g("Mul", g.clip(x, -line.reach, line.reach), tame),
            line.outer_slopes(),
        )
        terms.append(g.clip(x, -line.most, line.most))
    return terms


def _expanded(g: Graph, x: str, median: Any, spread: Any, least: Any, most: Any) -> str:
    """The graph of `TargetScaling.expanded`."""
    tamed = g.clip(x, median - OUTLYING * spread, median + OUTLYING * spread)
    excess = g("Div", g("Sub", x, tamed), spread)
    size = g("Sub", g("Exp", g("Min", g("Abs", excess), 700.0)), 1.0)
    far = g("Add", tamed, g("Mul", g("Mul", g("Sign", excess), size), spread))
    return g.clip(far, g("Min", tamed, least), g("Max", tamed, most))


def _valid(g: Graph, ensemble: Any, mean: str) -> str:
    """Negative weights could make quantiles cross, or a rate fall below 0."""
    if is_classifier(ensemble):
        return g("Min", mean, 1.0)
    if (levels := ensemble._levels_) is not None:
        return g.take(g.sort(mean, len(levels)), levels.argsort().argsort())
    if ensemble._loss_ in ("poisson", "gamma", "tweedie"):
        return g("Max", mean, np.finfo(np.float64).tiny)
    return mean
