"""The scales of inputs and targets in a search, and folding them into the weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from .._utils._typing import Array, Matrix
from ..network import DenseRows, Rows, SparseRows
from ._numbers import UNDERFLOW
from ._table import FIXED_SEED, Table

#: A function from some rows of a table to a new matrix of their encoded values.
Reader = Callable[[Array], Matrix]

#: Columns that are non-zero in a smaller share of the rows are scaled as if they were
#: in this share. Standardising a rare word would make it the largest input.
_RARE = 0.02
#: A robustly encoded column of a smaller mean square varies only by rounding.
_ROUNDING = 1e-12
#: Past this many columns, finding the principal axes costs more than it saves.
_MOST_WHITENED = 512
#: The rows that centre and whiten robustly encoded columns.
_SAMPLE = 20_000

#: The share of the rows at either end that may be outliers. With more, a minority of
#: real values beside one tight cluster would be taken for them.
_TAIL = 0.05
#: An outlier is this many times the other rows' range from the median.
OUTLYING = 3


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
            rounding = 4 * np.spacing(np.maximum(-low, high))
            width[width <= np.maximum(rounding, UNDERFLOW)] = np.inf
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
        columns = np.flatnonzero(square > (_ROUNDING if method == "auto" else 0))
        basis = cls(origin, units, columns, np.ones(len(columns)), None, shift)
        if not whiten or len(columns) < 2:
            return basis
        factors = units[columns] * width[columns]
        covariance = (products - np.outer(mean, mean))[np.ix_(columns, columns)]
        covariance *= np.outer(factors, factors)
        axes, stretch = whitening(covariance, len(table.index))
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
            encoded = _scaled(encoded, shift, 1 / units)
            offset = (origin - shift) * units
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
        shape = len(self.units), coef.shape[1]
        raw = np.zeros(shape) if earlier is None else earlier.copy()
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


class TargetScaling(NamedTuple):
    """Targets are trained on as ``(y - mean) / size``, or as ``y / size`` under `log`.

    A constant target has a size of 0, and so is predicted exactly.
    """

    mean: Array = np.zeros(1)
    size: Array = np.ones(1)
    log: bool = False
    #: If the loss resists outliers and there are some: each output's median, usual
    #: range, least and greatest value. Far targets are then drawn in by a logarithm,
    #: which leaves their quantiles as they are, and `expanded` puts them back.
    bulk: Array | None = None

    @classmethod
    def learn(
        cls, table: Table, enabled: bool = True, levels: Any = None, log: bool = False
    ) -> "TargetScaling":
        """Standardise each output.

        A loss that resists outliers gives the quantile `levels` that it fits. Outliers
        then do not set the scale, and with it `tol`, the penalty and Huber's bend.
        """
        y, weights = table.targets[table.index], table.weights[table.index]
        plain = cls(log=log, bulk=None if levels is None else _bulk(y, weights, levels))
        if not enabled:
            return plain
        y = plain.tame(y, 3 * OUTLYING)
        width = np.ptp(y, axis=0)
        unit = (y - y[0]) / np.where(width > 0, width, 1)  # safe to square
        mean = np.average(unit, axis=0, weights=weights)
        variance = np.average((unit - mean) ** 2, axis=0, weights=weights)
        mean, size = y[0] + mean * width, np.sqrt(variance) * width
        if log:
            return plain._replace(size=np.where(mean > 0, mean, 1))
        return plain._replace(mean=mean, size=size)

    def tame(self, targets: Array, reach: float = OUTLYING) -> Array:
        """`targets`, with any outliers clipped if the loss resists them."""
        if self.bulk is None:
            return targets
        median, spread = self.bulk[:2]
        return targets.clip(median - reach * spread, median + reach * spread)

    def scale(self, targets: Array) -> Array:
        """Targets as the network is trained on them. Labels stay as they are."""
        if targets.ndim == 1 or targets.dtype == bool:
            return targets
        if self.bulk is not None:
            tamed, spread = self.tame(targets), self.bulk[1]
            excess = (targets - tamed) / spread
            targets = tamed + np.sign(excess) * np.log1p(abs(excess)) * spread
        return (targets - self.mean) / self._divisor()

    def expanded(self, outputs: Array) -> Array:
        """Predictions in the targets' units, from a network's unscaled outputs."""
        if self.bulk is None:
            return outputs
        tamed, (_, spread, least, most) = self.tame(outputs), self.bulk
        excess = (outputs - tamed) / spread
        far = tamed + np.sign(excess) * np.expm1(abs(excess).clip(0, 700)) * spread
        return far.clip(np.minimum(least, tamed), np.maximum(most, tamed))

    def fold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """An output layer for raw targets, from the one for scaled targets."""
        if self.log:
            return coef, intercept + np.log(self.size)
        return coef * self.size, intercept * self.size + self.mean

    def unfold(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """The inverse of `fold`."""
        if self.log:
            return coef, intercept - np.log(self.size)
        return coef / self._divisor(), (intercept - self.mean) / self._divisor()

    def _divisor(self) -> Array:
        return np.where(self.size > 0, self.size, 1)


def signals_of(table: Table, most: int = 4) -> Array:
    """At most so many rows that stand for the targets, for an encoder to learn from.

    Classes give zeros and ones. Numbers are standardised, with outliers drawn in.
    """
    y, rng = table.targets[table.index], np.random.default_rng(FIXED_SEED)
    if y.ndim == 1:
        n_classes = int(table.targets.max()) + 1
        if n_classes <= most:
            return 1.0 * (y == np.arange(n_classes == 2, n_classes)[:, None])
        # Parities of the bits of a class's number: a few of them tell all apart.
        masks = sorted(range(1, 2 ** (n_classes - 1).bit_length()), key=int.bit_count)
        return 1.0 * (np.bitwise_count(np.c_[masks[:most]] & y) % 2)
    if y.dtype == bool and y.shape[1] <= most:
        return 1.0 * y.T
    table = table._replace(targets=table.targets.astype(np.float64, copy=False))
    y = table.targets[table.index]
    scaling = TargetScaling.learn(table, levels=0.5)
    y = scaling.scale(scaling.tame(y))
    if y.shape[1] > most:
        y = y @ rng.normal(0, y.shape[1] ** -0.5, (y.shape[1], most))
    return np.ascontiguousarray(y.T)


def _bulk(y: Array, weights: Array, levels: Any) -> Array | None:
    """`TargetScaling.bulk`. The usual range is a middle one that holds `levels`.

    It leaves out less where nearly all the rows are equal.
    """
    tails = min(_TAIL, np.min(levels), 1 - np.max(levels)) * np.array([1, 0.2, 0])
    shares = np.r_[0.5, tails, 1 - tails]
    cuts = np.quantile(y, shares, axis=0, weights=weights, method="inverted_cdf")
    lows, highs = np.split(cuts[1:], 2)
    spread = np.where(highs > lows, highs - lows, np.inf).min(axis=0)
    spread[np.isinf(spread)] = 1
    if (abs(y - cuts[0]) <= OUTLYING * spread).all():
        return None
    return np.array([cuts[0], spread, y.min(axis=0), y.max(axis=0)])
