"""Flat weight vectors to outputs, losses and gradients. Not a public interface.

Arrays of activations have shape ``(..., n_units, n_rows)``, where any first axis is
that of a stack of networks. With rows last, sums over a few classes are contiguous
vector operations, and a whole stack's first layer is one matrix product.
"""

from ._activations import ACTIVATIONS, LINKS
from ._heads import Head, MultiLabelLogLoss, classification_head, regression_head
from ._network import DenseRows, Layers, Network, Rows, SparseRows, forward
from ._objective import Chunk, LazyRows, Mapper, Objective, Penalty
