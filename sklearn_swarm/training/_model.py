"""A trained network, as an estimator keeps it."""

from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array, Matrix
from ..encoding import CHUNK_ROWS, Encoder
from ..network import LINKS, predict_sums

#: Encoded values worked on at once: few enough to stay in a core's cache.
_CACHED_VALUES = 2**17


class Model(NamedTuple):
    """Float64 layers that act on the encoder's output, and give the targets' units."""

    encoder: Encoder
    coefs: list[Array]
    intercepts: list[Array]
    activation: str
    link: str
    #: The rank of each output's quantile level, if there are several.
    ranks: Array | None = None
    #: The scales that it was trained on, which further training keeps to: ``origin``
    #: and ``units`` of the encoded columns, and ``targets``.
    scales: dict[str, Any] | None = None

    def predict(self, X: Matrix) -> Array:
        """Probabilities or targets, of shape (n_rows, n_columns), for a read table."""
        n_rows, width = X.shape[0], sum(self.coefs[0].shape)
        size = CHUNK_ROWS if self.encoder.passes else max(_CACHED_VALUES // width, 256)
        layers = list(zip(self.coefs, self.intercepts, strict=True))
        if (scale := self.encoder.column_scale()) is not None:
            layers[0] = self.coefs[0] * scale[:, None], self.intercepts[0]
        first = self._outputs(layers, X, slice(size))
        outputs = np.empty((n_rows, first.shape[1]))
        outputs[:size] = first
        for start in range(size, n_rows, size):
            rows = slice(start, start + size)
            outputs[rows] = self._outputs(layers, X, rows)
        return outputs

    def _outputs(self, layers: list, X: Matrix, rows: slice) -> Array:
        sums = predict_sums(layers, self.activation, self.encoder.unweighted(X, rows))
        if self.ranks is not None:  # so that quantiles never cross
            sums = np.sort(sums, axis=0)[self.ranks]
        return LINKS[self.link].apply(sums).T
