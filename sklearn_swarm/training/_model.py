"""A trained network, as an estimator keeps it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from .._utils._typing import Array, Matrix
from ..encoding import CHUNK_ROWS, Encoder, Table, TargetScaling
from ..network import ACTIVATIONS, LINKS, Layers, forward
from ._linear import Line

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
    #: How many networks lie side by side in the layers, which give their mean.
    n_members: int = 1
    line: Line | None = None
    #: `TargetScaling.bulk`.
    bulk: Array | None = None

    def predict(self, X: Matrix) -> Array:
        """Probabilities or targets, of shape (n_rows, n_columns), for a read table."""
        parts = [self._predict_rows(X, rows) for rows in self.batches(X.shape[0])]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _predict_rows(self, X: Matrix, rows: Array | slice) -> Array:
        return self.outputs(self.sums(X, rows, self.encoder.encode(X, rows)))

    def balanced(self, table: Table) -> "Model":
        """For a log link, the model whose predictions for `table` have its totals.

        A mean of logs falls short of them, and so do steps that go by sign.
        """
        totals = np.zeros((2, len(self.intercepts[-1])))
        for rows in table.parts():
            both = np.array([table.targets[rows], self._predict_rows(table.X, rows)])
            totals += table.weights[rows] @ both
        shift = np.subtract(*np.log(np.maximum(totals, 1e-30)))
        line = self.line and self.line._replace(
            intercept=self.line.intercept + shift,
            span=None if self.line.span is None else self.line.span + shift,
        )
        intercepts = [*self.intercepts[:-1], self.intercepts[-1] + shift]
        return self._replace(intercepts=intercepts, line=line)

    def batches(self, n_rows: int) -> Iterator[slice]:
        """The rows to work on at once."""
        size = max(_CACHED_VALUES // sum(self.coefs[0].shape), 512)
        size = CHUNK_ROWS if self.encoder.passes else size
        return (slice(start, start + size) for start in range(0, n_rows, size))

    def sums(self, X: Matrix, rows: Array | slice, encoded: Matrix) -> Array:
        """The output sums (n_outputs, n_rows) for some rows, which are `encoded`."""
        sums = (
            self.coefs[-1].T @ self.last_inputs(encoded) + self.intercepts[-1][:, None]
        )
        if self.line is None:
            return sums
        return self.line.rest(sums) + self.line.sums(self.encoder, X, rows, encoded)

    def last_inputs(self, encoded: Matrix) -> Matrix:
        """What the output layer acts on, of shape (fan_in, n_rows)."""
        if len(self.coefs) == 1:
            return encoded.T
        first = self.coefs[0].T @ encoded.T
        first += self.intercepts[0][:, None]
        return self.hidden_outputs(first)

    def hidden_outputs(self, first: Array) -> Array:
        """The last hidden layer's outputs. It overwrites the `first` one's sums."""
        layers, n_rows = self.members()[1:-1], first.shape[1]
        buffers = [first.reshape(self.n_members, -1, n_rows)]
        buffers += [np.empty((*b.shape, n_rows), first.dtype) for _, b in layers]
        hidden = forward(layers, self.activation, buffers)
        return ACTIVATIONS[self.activation].apply(hidden).reshape(-1, n_rows)

    def outputs(self, sums: Array) -> Array:
        """Predictions (n_rows, n_columns) from output sums, which it may overwrite."""
        if self.ranks is not None:  # so that quantiles never cross
            sums = np.sort(sums, axis=0)[self.ranks]
        return TargetScaling(bulk=self.bulk).expanded(LINKS[self.link].apply(sums).T)

    def members(self) -> Layers:
        """Views of the layers, with a first axis of members.

        The output layer is each member's part of the mean, with shared intercepts.
        """
        size, layers = self.n_members, []
        for depth, (coef, intercept) in enumerate(
            zip(self.coefs, self.intercepts, strict=True)
        ):
            below = size if depth else 1
            above = size if depth < len(self.coefs) - 1 else 1
            parts = coef.reshape(
                below, len(coef) // below, above, len(intercept) // above
            )
            parts = np.einsum("mimo->mio" if below == above else "aibo->abio", parts)
            layers.append(
                (parts.reshape(size, *parts.shape[-2:]), intercept.reshape(above, -1))
            )
        return layers


def side_by_side(blocks: list[Array]) -> list[tuple[Array, Array]]:
    """The layers of one wide network, whose output sums are the mean of a stack's."""
    *hidden, last = blocks
    if not hidden:
        return [(last[:, :-1].mean(axis=0), last[:, -1].mean(axis=0))]
    return [
        (np.hstack([*hidden[0][:, :-1]]), hidden[0][:, -1].flatten()),
        *((block_diag(*block[:, :-1]), block[:, -1].flatten()) for block in hidden[1:]),
        (np.vstack([*last[:, :-1]]) / len(last), last[:, -1].mean(axis=0)),
    ]
