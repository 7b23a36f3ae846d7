"""A chunk of scaled inputs, and its products with the first layer."""

from collections.abc import Callable

import numpy as np

from .._utils._typing import Array, Matrix


class Rows:
    """Inputs that end in a constant 1, which multiplies the intercepts."""

    n_rows: int

    def load(self) -> "Rows":
        """The rows, ready for use."""
        return self

    def project(self, block: Array, out: Array) -> None:
        """Write the sums (n_units, n_rows) of a block (n_inputs + 1, n_units)."""

    def back_project(self, deltas: Array, out: Array) -> None:
        """Write the block's gradient, given the derivative by the sums."""


class LazyRows(Rows):
    """Rows that are made anew for each use, to save memory."""

    def __init__(self, make: Callable[[], Rows], n_rows: int) -> None:
        self._make, self.n_rows = make, n_rows

    def load(self) -> Rows:
        return self._make()


class DenseRows(Rows):
    """Scaled rows, stored column by column."""

    def __init__(self, scaled: Array, dtype: type = np.float32) -> None:
        self.n_rows = len(scaled)
        self._columns: Array = np.ones((scaled.shape[1] + 1, self.n_rows), dtype)
        self._columns[:-1] = scaled.T

    def project(self, block: Array, out: Array) -> None:
        np.dot(block.T, self._columns, out=out)

    def back_project(self, deltas: Array, out: Array) -> None:
        np.dot(self._columns, deltas.T, out=out)


class SparseRows(Rows):
    """Stands for ``rows - offset``, which would be dense, without forming it."""

    def __init__(self, rows: Matrix, offset: Array) -> None:
        self.n_rows = rows.shape[0]
        self._rows, self._columns, self._offset = rows, rows.T, offset

    def project(self, block: Array, out: Array) -> None:
        intercept = block[-1] - self._offset @ block[:-1]
        np.add((self._rows @ block[:-1]).T, intercept[:, None], out=out)

    def back_project(self, deltas: Array, out: Array) -> None:
        out[-1] = deltas.sum(axis=1)
        np.dot(-self._offset[:, None], out[-1:], out=out[:-1])
        out[:-1] += self._columns @ deltas.T
