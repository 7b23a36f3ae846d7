"""Scaling inputs for training, and folding that into the weights."""

import numpy as np
from scipy.sparse import csr_array, issparse

from .._utils._typing import Array, Matrix
from ..network import DenseRows, Rows, SparseRows
from ._components import Covariance, extend, leading_directions
from ._table import Table
from ._targets import TargetScaling

#: Past this many columns, finding the principal axes costs more than it saves.
MAX_WHITENED_COLUMNS = 256
#: Columns that are non-zero in a smaller share of the rows are scaled as if they were
#: in this share. Standardising a rare word would make it the loudest input.
_RARE = 0.02
#: Whitening adds this share of the mean variance to each, so that noise stays small.
#: It adds more when there are few rows per column to estimate the axes from.
_RIDGE, _RIDGE_PER_COLUMN = 0.05, 25
#: A weight on a column of a narrower range could overflow.
_UNDERFLOW = 1e-280


class InputScaling:
    """An affine map from raw rows to a network's inputs, fitted in float64.

    Constant columns are left out. Whitening and `reduce` multiply the scaled columns
    by `axes`, whose columns are orthogonal and of the lengths `stretch`.
    """

    def __init__(self, table: Table, method: str | None, whiten: bool) -> None:
        n_rows, self._n_features = len(table.index), table.X.shape[1]
        self._sparse = _stays_sparse(table.X, n_rows)
        table = table._replace(index=np.sort(table.index))  # quicker to read
        low, high = self._extremes(table)
        varies = high - low > 4 * np.spacing(np.maximum(abs(low), abs(high)))
        varies &= high - low > _UNDERFLOW
        self._columns = np.flatnonzero(varies)
        low, high = low[varies], high[varies]
        self.n_inputs = len(low)

        # First each column is brought into [-1, 1], which keeps zeros zero and makes
        # the moments safe from overflow and cancellation.
        self._shift, self._range = np.clip(0, low, high), high - low
        whiten &= 1 < self.n_inputs <= MAX_WHITENED_COLUMNS and not self._sparse
        mean, square, filled, products = self._moments(table, whiten)
        if method == "standard":
            variance = np.maximum(square - mean**2, np.finfo(float).eps)
            self._centre = mean
            self._factor = np.sqrt(np.minimum(filled / _RARE, 1) / variance)
        elif method == "minmax":
            self._centre = (low - self._shift) / self._range
            self._factor = np.ones(self.n_inputs)
        else:
            self._centre, self._factor = -self._shift / self._range, self._range

        self.axes: Array | None = None
        self.stretch = np.ones(self.n_inputs)
        if whiten:
            covariance = products - np.outer(mean, mean)
            covariance *= np.outer(self._factor, self._factor)
            self.axes, self.stretch = _whitening(covariance, n_rows)

    def reduce(
        self, table: Table, n_inputs: int, whiten: bool, raw: Array | None
    ) -> None:
        """Keep only a few directions, and any more that a first layer `raw` uses."""
        self.axes, parts = None, list(table.parts())
        total = table.weights[table.index].sum()
        covariance = Covariance(
            [self.rows(table.X, part) for part in parts],
            [table.weights[part] / total for part in parts],
            len(self._columns),
        )
        if table.targets.ndim == 1:
            classes = np.arange(table.targets.max() + 1)[:, None]
            targets = [table.targets[part] == classes for part in parts]
        else:
            scale = TargetScaling(table, True).scale
            targets = [scale(table.targets[part]).T for part in parts]
        axes = leading_directions(covariance, targets, n_inputs)
        if raw is not None:
            axes = extend(axes, self._scaled_coef(raw))
        self.n_inputs = axes.shape[1]
        self.axes, self.stretch = axes, np.ones(self.n_inputs)
        if whiten:
            within = axes.T @ covariance.times(axes)
            turn, self.stretch = _whitening(within, len(table.index))
            self.axes = axes @ turn

    def rows(self, X: Matrix, part: Array) -> Rows:
        """The rows `part` of `X`, scaled and in float32."""
        unit = self._unit(X, part)
        if issparse(unit):
            unit.data *= self._factor[unit.indices]
            offset = self._centre * self._factor
            if self.axes is not None:
                return DenseRows(unit @ self.axes - offset @ self.axes)
            return SparseRows(unit.astype(np.float32), offset.astype(np.float32))
        unit -= self._centre
        unit *= self._factor
        return DenseRows(unit if self.axes is None else unit @ self.axes)

    def fold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """A first layer for raw rows, from the one for scaled rows."""
        if self.axes is not None:
            coef = self.axes @ coef
        raw = np.zeros((self._n_features, coef.shape[1]))
        raw[self._columns] = coef * (self._factor / self._range)[:, None]
        return raw, intercept - self._origin() @ raw[self._columns]

    def unfold(self, raw: Array, intercept: Array) -> tuple[Array, Array]:
        """The inverse of `fold`."""
        coef = self._scaled_coef(raw)
        if self.axes is not None:
            coef = (self.axes / self.stretch**2).T @ coef
        return coef, intercept + self._origin() @ raw[self._columns]

    def _scaled_coef(self, raw: Array) -> Array:
        return raw[self._columns] * (self._range / self._factor)[:, None]

    def _origin(self) -> Array:
        return self._shift + self._centre * self._range

    def _read(self, X: Matrix, part: Array) -> Matrix:
        rows = X[part].astype(np.float64, copy=False)
        if not self._sparse:
            return rows.toarray() if issparse(rows) else rows
        rows = csr_array(rows)
        rows.sum_duplicates()
        return rows

    def _unit(self, X: Matrix, part: Array) -> Matrix:
        rows = self._read(X, part)
        if len(self._columns) < self._n_features:
            rows = rows[:, self._columns]
        if self._sparse:
            if self._shift.any():  # held-out rows may have zeros in those columns
                ones = csr_array(np.ones((len(part), 1)))
                rows = rows - ones @ csr_array(self._shift[None])
            rows.data /= self._range[rows.indices]
        else:
            rows -= self._shift
            rows /= self._range
        return rows

    def _extremes(self, table: Table) -> tuple[Array, Array]:
        low, high = np.full((2, self._n_features), [[np.inf], [-np.inf]])
        for part in table.parts():
            rows = self._read(table.X, part)
            ends = [rows.min(axis=0), rows.max(axis=0)]
            if self._sparse:
                ends = [end.toarray().ravel() for end in ends]
            low, high = np.minimum(low, ends[0]), np.maximum(high, ends[1])
        return low, high

    def _moments(self, table: Table, cross: bool) -> tuple[Array, Array, Array, Array]:
        """The means of each column, its square, its being non-zero and of pairs."""
        mean, square, filled = np.zeros((3, self.n_inputs))
        products = np.zeros((self.n_inputs * cross,) * 2)
        total = table.weights[table.index].sum()
        for part in table.parts():
            rows, shares = self._unit(table.X, part), table.weights[part] / total
            mean += shares @ rows
            square += shares @ (rows * rows)
            filled += shares @ (rows != 0)
            if cross:
                products += (rows.T * shares) @ rows
        return mean, square, filled, products


def _whitening(covariance: Array, n_rows: int) -> tuple[Array, Array]:
    """The principal axes, stretched to even out their variances, and their lengths."""
    variances, axes = np.linalg.eigh(covariance)
    ridge = (_RIDGE + _RIDGE_PER_COLUMN * len(axes) / n_rows) * variances.mean()
    stretch = np.sqrt((variances.mean() + ridge) / (variances + ridge))
    return axes * stretch, stretch


def _stays_sparse(X: Matrix, n_rows: int) -> bool:
    """Small or well-filled matrices are faster dense, and take little more memory."""
    n_cells = n_rows * X.shape[1]
    return issparse(X) and n_cells > 2**20 and X.nnz < 0.2 * X.shape[0] * X.shape[1]
