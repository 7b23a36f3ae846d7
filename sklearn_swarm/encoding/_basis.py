"""The coordinates that a search works in, and folding them into the first layer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from .._utils._typing import Array, Matrix
from ..network import DenseRows, Rows, SparseRows
from ._numbers import UNDERFLOW
from ._table import Table

#: A function from some rows of a table to a new matrix of their encoded values.
Reader = Callable[[Array], Matrix]

#: Columns that are non-zero in a smaller share of the rows are scaled as if they were
#: in this share. Standardising a rare word would make it the loudest input.
_RARE = 0.02
#: A robustly encoded column of a smaller mean square varies only by rounding.
_SILENT = 1e-12
#: Past this many columns, finding the principal axes costs more than it saves.
_MOST_WHITENED = 512
#: The rows that centre and whiten robustly encoded columns.
_SAMPLE = 20_000


class Basis(NamedTuple):
    """An affine map from encoded rows to a network's inputs.

    The inputs are ``((x - origin) * units)[columns] @ axes``. The columns of `axes`
    are orthogonal, and of the lengths `stretch`. The other columns were constant.
    """

    origin: Array
    units: Array
    columns: Array
    stretch: Array
    axes: Array | None = None
    #: The part of `origin` that sparse rows can lose and stay sparse.
    shift: Array | None = None

    @classmethod
    def learn(
        cls,
        read: Reader,
        table: Table,
        method: str | None,
        whiten: bool,
        units: Array | None = None,
    ) -> "Basis":
        """Centre and scale by `method`, or by `units` where those are not 0."""
        table = (table.first(_SAMPLE) if method == "auto" else table).in_order()
        first = read(table.index[:1])
        whiten &= 1 < first.shape[1] <= _MOST_WHITENED and not issparse(first)
        if method == "auto":  # the encoder has brought every column to about 1
            width = np.ones(first.shape[1])
            shift = first[0].astype(np.float64)
        else:
            low, high = _extremes(read, table)
            shift, width = np.clip(0, low, high), high - low
            flat = width <= np.maximum(
                4 * np.spacing(np.maximum(-low, high)), UNDERFLOW
            )
            width[flat] = np.inf
        # Columns within [-1, 1] keep zeros zero, and their moments cannot overflow.
        mean, square, filled, products = _moments(read, table, shift, width, whiten)
        origin = shift + mean * np.where(np.isinf(width), 0, width)
        own = np.ones(len(shift))
        if method == "standard":
            variance = np.maximum(square - mean**2, np.finfo(float).eps)
            own = np.sqrt(np.minimum(filled / _RARE, 1) / variance) / width
        elif method == "minmax":
            origin, own = low, 1 / width
        elif method is None:
            origin = np.where(np.isinf(width), origin, 0)
        units = own if units is None else np.where(units > 0, units, own)
        columns = np.flatnonzero(square > (_SILENT if method == "auto" else 0))
        basis = cls(origin, units, columns, np.ones(len(columns)), None, shift)
        if not whiten or len(columns) < 2:
            return basis
        factors = units[columns] * width[columns]
        covariance = (products - np.outer(mean, mean))[np.ix_(columns, columns)]
        axes, stretch = whitening(
            covariance * np.outer(factors, factors), len(table.index)
        )
        return basis._replace(axes=axes, stretch=stretch)

    @classmethod
    def fixed(cls, origin: Array, units: Array) -> "Basis":
        """Every column, on a scale that does not depend on the rows at hand.

        A unit of 0 becomes one so small that the column's weights have no effect, but
        can still be unfolded once it begins to vary.
        """
        units = np.where(units > 0, units, 1e-150)
        return cls(origin, units, np.arange(len(units)), np.ones(len(units)))

    @property
    def n_inputs(self) -> int:
        """The number of the network's inputs."""
        return len(self.stretch)

    def rows(self, encoded: Matrix) -> Rows:
        """A network's float32 inputs, from encoded rows, which may be overwritten."""
        origin, units = self.origin[self.columns], self.units[self.columns]
        if len(self.columns) < len(self.units):
            encoded = encoded[:, self.columns]
        if issparse(encoded):
            shift = 0 * origin if self.shift is None else self.shift[self.columns]
            encoded, offset = (
                _scaled(encoded, shift, 1 / units),
                (origin - shift) * units,
            )
            if self.axes is not None:
                return DenseRows(encoded @ self.axes - offset @ self.axes)
            return SparseRows(encoded.astype(np.float32), offset.astype(np.float32))
        encoded -= origin.astype(encoded.dtype)
        if self.axes is None:
            encoded *= units.astype(encoded.dtype)
            return DenseRows(encoded)
        return DenseRows(((self.axes.T * units).astype(encoded.dtype) @ encoded.T).T)

    def fold(
        self, coef: Array, intercept: Array, earlier: Array | None
    ) -> tuple[Array, Array]:
        """A first layer for encoded rows. Constant columns keep `earlier` weights."""
        if self.axes is not None:
            coef = self.axes @ coef
        raw = (
            np.zeros((len(self.units), coef.shape[1]))
            if earlier is None
            else earlier.copy()
        )
        raw[self.columns] = coef * self.units[self.columns, None]
        return raw, intercept - self.origin @ raw

    def unfold(self, raw: Array, intercept: Array) -> tuple[Array, Array]:
        """The inverse of `fold`."""
        coef = self.scaled_coef(raw)
        if self.axes is not None:
            coef = (self.axes / self.stretch**2).T @ coef
        return coef, intercept + self.origin @ raw

    def scaled_coef(self, raw: Array) -> Array:
        """Coefficients for the scaled `columns`, from those for encoded rows."""
        return raw[self.columns] / self.units[self.columns, None]


def whitening(covariance: Array, n_rows: int) -> tuple[Array, Array]:
    """The principal axes, stretched to even out their variances, and their lengths."""
    variances, axes = np.linalg.eigh(covariance)
    # This share of the mean variance is added to each, so that noise stays small.
    share = 0.05 + 10 * len(axes) / n_rows
    stretch = np.sqrt((1 + share) / (variances.clip(0) + share * variances.mean()))
    return axes * stretch, stretch


def _scaled(rows: Matrix, shift: Array, width: Array) -> Matrix:
    if not issparse(rows):
        rows -= shift.astype(rows.dtype)
        rows /= width.astype(rows.dtype)
        return rows
    rows = csr_array(rows)
    rows.sum_duplicates()
    if shift.any():  # held-out rows may have zeros in those columns
        rows = rows - csr_array(np.ones((rows.shape[0], 1))) @ csr_array(shift[None])
    rows.data /= width[rows.indices]
    return rows


def _extremes(read: Reader, table: Table) -> tuple[Array, Array]:
    low, high = np.array(np.inf), np.array(-np.inf)
    for rows in map(read, table.parts()):
        ends = [rows.min(axis=0), rows.max(axis=0)]
        if issparse(rows):
            ends = [end.toarray().ravel() for end in ends]
        low, high = np.minimum(low, ends[0]), np.maximum(high, ends[1])
    return low, high


def _moments(
    read: Reader, table: Table, shift: Array, width: Array, cross: bool
) -> tuple[Array, Array, Array, Array]:
    """The means of each scaled column, its square, its being non-zero and of pairs."""
    mean, square, filled = np.zeros((3, len(shift)))
    products = np.zeros((len(shift) * cross,) * 2)
    total = table.weights[table.index].sum()
    for part in table.parts():
        rows = _scaled(read(part), shift, width)
        shares = (table.weights[part] / total).astype(rows.dtype)
        mean += shares @ rows
        square += shares @ (rows * rows)
        filled += shares @ (rows != 0)
        if cross:
            rows *= np.sqrt(shares)[:, None]
            products += rows.T @ rows
    return mean, square, filled, products
