"""Flat weight vectors to outputs, losses and gradients. Not a public interface.

Arrays of activations have shape ``(..., n_units, n_rows)``. With rows last, sums over
a few classes are contiguous vector operations, and a whole colony's first layer is
one matrix product.
"""

from ._activations import ACTIVATIONS
from ._choice import REGRESSION_LOSSES, classification_head, regression_head
from ._heads import (
    AbsoluteError,
    BinaryLogLoss,
    GammaLoss,
    Head,
    HuberLoss,
    LogisticSquaredError,
    MultiLabelLogLoss,
    PoissonLoss,
    QuantileLoss,
    SoftmaxLogLoss,
    SquaredError,
)
from ._links import LINKS
from ._network import Network, predict_sums
from ._objective import Chunk, Mapper, Objective
from ._penalty import Penalty
from ._rows import DenseRows, LazyRows, Rows, SparseRows

__all__ = [
    "ACTIVATIONS",
    "LINKS",
    "REGRESSION_LOSSES",
    "AbsoluteError",
    "BinaryLogLoss",
    "Chunk",
    "DenseRows",
    "GammaLoss",
    "Head",
    "HuberLoss",
    "LazyRows",
    "LogisticSquaredError",
    "Mapper",
    "MultiLabelLogLoss",
    "Network",
    "Objective",
    "Penalty",
    "PoissonLoss",
    "QuantileLoss",
    "Rows",
    "SoftmaxLogLoss",
    "SparseRows",
    "SquaredError",
    "classification_head",
    "predict_sums",
    "regression_head",
]
