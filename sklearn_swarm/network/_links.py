"""From the output layer's sums to predictions, both of shape (n_columns, n_rows)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils._typing import Array


class Link(NamedTuple):
    """A function that may overwrite the sums, and what `out_activation_` calls it."""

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
