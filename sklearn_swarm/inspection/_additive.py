"""A network as sums that are additive by raw column, and a function of those sums."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from .._utils._typing import Array, Matrix
from ..training import Model
from ._shapley import Walks

#: Sums worked on at once: few enough to stay in a core's cache.
_CACHED_VALUES = 2**17


class Additive(NamedTuple):
    """Some rows, whose sums are ``inputs @ weights``.

    Those are the first layer's, and then the straight path's within and past its range.
    """

    model: Model
    inputs: Matrix
    weights: Array
    #: The raw column of each input.
    sources: Array

    @classmethod
    def of(cls, model: Model, X: Matrix, rows: Array | slice) -> Self:
        """For some rows of a read table."""
        encoder, line, first = model.encoder, model.line, model.coefs[0]
        inputs, sources = encoder.encode(X, rows), encoder.sources()
        if line is None:
            return cls(model, inputs, first, sources)
        zeros = np.zeros((len(first), len(line.intercept)))
        weights = np.hstack([first, line.encoded if line.share else zeros, zeros])
        if len(line.slopes):
            inputs = np.hstack([inputs, *line.inputs(encoder, X, rows)])
            sources = np.r_[sources, np.tile(encoder.number_sources(), 2)]
            slopes = block_diag(line.slopes, line.outer_slopes())
            blank = np.zeros((len(slopes), first.shape[1]))
            weights = np.vstack([weights, np.hstack([blank, slopes])])
        return cls(model, inputs, weights, sources)

    def stacked(self, other: Self) -> Self:
        """These rows, and then the same model's `other` rows."""
        stack = sparse.vstack if sparse.issparse(self.inputs) else np.vstack
        return self._replace(inputs=stack([self.inputs, other.inputs]))

    def output_sums(self, sums: Array) -> Array:
        """`Model.sums`, from sums of shape (n_rows, n_sums)."""
        model, line, width = self.model, self.model.line, len(self.model.intercepts[0])
        outputs = (sums[:, :width] + model.intercepts[0]).T
        if len(model.coefs) > 1:
            outputs = model.coefs[-1].T @ model.hidden_outputs(outputs)
            outputs += model.intercepts[-1][:, None]
        if line is None:
            return outputs
        inner, excess = np.hsplit(sums[:, width:], 2)
        inner = line.share * (inner + line.intercept)
        return line.rest(outputs) + (inner + excess.clip(-line.most, line.most)).T

    def predict(self, inputs: Array) -> Array:
        """`Model.predict`, for other inputs."""
        return self.model.outputs(self.output_sums(inputs @ self.weights))

    def along(self, walks: Walks) -> Array:
        """`BlackBox.along`, with the first layer worked out once for each column."""
        size = _CACHED_VALUES // (2 * walks.n_stops * self.weights.shape[1]) + 1
        parts = range(0, len(walks.starts), size)
        return np.concatenate([self._along(walks.part(n, size)) for n in parts], axis=2)

    def _along(self, walks: Walks) -> Array:
        start, end = self.inputs[walks.starts], self.inputs[walks.ends]
        changes, n_walks = sparse.coo_array(end - start), len(walks.starts)
        stops = walks.ranks[changes.row, self.sources[changes.col]] + 1
        places = stops * n_walks + changes.row, changes.col
        shape = walks.n_stops * n_walks, len(self.weights)
        moves = sparse.csr_array((changes.data, places), shape) @ self.weights
        moves = moves.reshape(walks.n_stops, n_walks, -1)
        for stop in range(2, walks.n_stops):  # several times faster than cumsum
            moves[stop] += moves[stop - 1]
        sums = np.empty((2, *moves.shape))
        np.add(start @ self.weights, moves, out=sums[0])
        np.subtract(end @ self.weights, moves, out=sums[1])
        outputs = self.model.outputs(self.output_sums(sums.reshape(-1, sums.shape[-1])))
        return outputs.reshape(*sums.shape[:-1], -1)
