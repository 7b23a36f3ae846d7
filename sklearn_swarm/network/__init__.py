"""Flat weight vectors to outputs, losses and gradients. Not a public interface.

Arrays of activations have shape ``(..., n_units, n_rows)``. With rows last, sums over
a few classes are contiguous vector operations, and a whole colony's first layer is
one matrix product.
"""

from ._activations import ACTIVATIONS
from ._losses import (
    AbsoluteError,
    BinaryLogLoss,
    HuberLoss,
    LogisticSquaredError,
    Loss,
    QuantileLoss,
    SoftmaxLogLoss,
    SquaredError,
    probabilities,
)
from ._network import Network, predict_sums
from ._objective import Chunk, Objective
from ._penalty import Penalty
from ._rows import DenseRows, Rows, SparseRows

__all__ = [
    "ACTIVATIONS",
    "AbsoluteError",
    "BinaryLogLoss",
    "Chunk",
    "DenseRows",
    "HuberLoss",
    "LogisticSquaredError",
    "Loss",
    "Network",
    "Objective",
    "Penalty",
    "QuantileLoss",
    "Rows",
    "SoftmaxLogLoss",
    "SparseRows",
    "SquaredError",
    "predict_sums",
    "probabilities",
]
