"""The hidden units' functions with their derivatives, and the outputs' links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils._typing import Array


class Activation(NamedTuple):
    """`apply` overwrites sums with outputs. `slope` may overwrite the outputs."""

    apply: Callable[[Array], Array]
    slope: Callable[[Array], Array]


def logistic(sums: Array) -> Array:
    """The logistic function, several times faster than SciPy's `expit`."""
    with np.errstate(over="ignore", under="ignore"):  # 1 / inf is the right answer
        np.exp(np.negative(sums, out=sums), out=sums)
        sums += 1
        return np.divide(1, sums, out=sums)


def _relu(sums: Array) -> Array:
    # NumPy vectorises maximum for two arrays, but not for an array and a scalar.
    return np.maximum(sums, np.zeros(sums.shape[-1], sums.dtype), out=sums)


def _tanh(sums: Array) -> Array:
    if sums.nbytes < 2**15:  # here the number of calls matters more
        return np.tanh(sums, out=sums)
    with np.errstate(over="ignore", under="ignore"):  # up to twice as fast
        sums += sums
        np.exp(sums, out=sums)
        sums += 1
        np.divide(-2, sums, out=sums)
    sums += 1
    return sums


def _tanh_slope(outputs: Array) -> Array:
    return np.subtract(1, np.square(outputs, out=outputs), out=outputs)


def _logistic_slope(outputs: Array) -> Array:
    outputs -= 0.5
    return np.subtract(0.25, np.square(outputs, out=outputs), out=outputs)


def _softsign(sums: Array) -> Array:
    divisor = np.abs(sums)
    divisor += 1
    return np.divide(sums, divisor, out=sums)


def _softsign_slope(outputs: Array) -> Array:
    np.abs(outputs, out=outputs)
    outputs -= 1
    return np.square(outputs, out=outputs)


def _squareplus(sums: Array) -> Array:
    root = np.square(sums)
    root += 4
    sums += np.sqrt(root, out=root)
    sums *= 0.5
    return sums


def _squareplus_slope(outputs: Array) -> Array:
    np.square(outputs, out=outputs)
    return np.divide(outputs, outputs + 1, out=outputs)


ACTIVATIONS = {
    "identity": Activation(lambda sums: sums, np.ones_like),
    "relu": Activation(_relu, lambda outputs: outputs > 0),
    "tanh": Activation(_tanh, _tanh_slope),
    "logistic": Activation(logistic, _logistic_slope),
    "softsign": Activation(_softsign, _softsign_slope),
    "squareplus": Activation(_squareplus, _squareplus_slope),
}


class Link(NamedTuple):
    """From sums (n_outputs, n_rows) to predictions, and its `out_activation_`."""

    apply: Callable[[Array], Array]
    activation: str


def _log_logistic(sums: Array) -> Array:
    return -np.logaddexp(0, -sums)


def _softmax(sums: Array) -> Array:
    odds = np.exp(sums - sums.max(axis=0))
    return np.divide(odds, odds.sum(axis=0), out=odds)


LINKS = {
    "identity": Link(lambda sums: sums, "identity"),
    "exp": Link(lambda sums: np.exp(sums.clip(-700, 700)), "exp"),
    "softmax": Link(_softmax, "softmax"),
    # One output for two classes.
    "binary": Link(lambda sums: _softmax(np.r_[np.zeros_like(sums), sums]), "logistic"),
    # One output for each label.
    "logistic": Link(lambda sums: np.exp(_log_logistic(sums)), "logistic"),
    # One output for each class, rescaled to sum to 1.
    "rescaled": Link(lambda sums: _softmax(_log_logistic(sums)), "logistic"),
}
