"""A trained network, as an estimator keeps it."""

from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array, Matrix
from ..encoding import Encoder
from ..network import LINKS, predict_sums

#: Encoded values worked on at once: few enough to stay in a core's cache.
_CACHED_VALUES = 2**16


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
        size = 2048 if self.encoder.passes else max(_CACHED_VALUES // width, 256)
        first = self._outputs(X, slice(size))
        outputs = np.empty((n_rows, first.shape[1]))
        outputs[:size] = first
        for start in range(size, n_rows, size):
            rows = slice(start, start + size)
            outputs[rows] = self._outputs(X, rows)
        return outputs

    def _outputs(self, X: Matrix, rows: slice) -> Array:
        layers = list(zip(self.coefs, self.intercepts, strict=True))
        sums = predict_sums(layers, self.activation, self.encoder.encode(X, rows))
        if self.ranks is not None:  # so that quantiles never cross
            sums = np.sort(sums, axis=0)[self.ranks]
        return LINKS[self.link].apply(sums).T
