"""The straight path: a linear model beside the network.

It takes a share of the output sums, which held-out rows choose. Past the range of the
training rows, the network sees the end of that range, and the line's slopes carry on.
"""

from typing import NamedTuple

import numpy as np

from .._utils._typing import Array, Matrix
from ..encoding import Encoder, Table, TargetScaling, dense_rows, folds_of
from ..network import Head
from ..optimize._base import Stopping
from ..optimize._scg import scaled_conjugate_gradient

#: The line is fitted on about this many cells, and on at least so many rows.
_CELLS, _LEAST_ROWS = 1_500_000, 1000
#: A sparse matrix of more columns gets no line.
_SPARSE_COLUMNS = 1000
#: A cell this many times the others' range away from them does not set the range.
_WILD = 10
#: A slope is followed for at least this many ranges, and further on a long tail.
_REACH = 1.5
#: Through a logistic or a log link, the slopes add at most this much past the range.
_MOST_LOG = 3.0
#: The ridge penalties to choose from, for standardised columns.
_ALPHAS = 10 ** np.arange(-6, 6.1, 0.5)


def within_range(encoder: Encoder, table: Table) -> Encoder:
    """The encoding that holds each number within the range of these rows."""
    if encoder.passes:
        return encoder
    rows = table.first(max(4 * _CELLS // table.X.shape[1], _LEAST_ROWS)).index
    values, numbers = (
        np.sort(encoder.numbers(table.X, rows), axis=0),
        encoder.state["numbers"],
    )
    tail = min(len(rows) // 200 + 1, (len(rows) - 1) // 2)
    low, high = values[tail], values[-1 - tail]
    margin = _WILD * np.maximum(high - low, numbers["high"] - numbers["low"])
    usual = (low - margin <= values) & (values <= high + margin)
    low = values.min(axis=0, where=usual, initial=np.inf)
    high = values.max(axis=0, where=usual, initial=-np.inf)
    return Encoder(encoder.state | {"range": np.array([low, high])})


class Line(NamedTuple):
    """Coefficients of shape (n_columns, n_outputs) that give output sums."""

    intercept: Array
    #: For the encoder's output.
    encoded: Array
    #: For the numbers, from the low end of the encoder's range.
    slopes: Array
    #: How far an excess is followed, and from where it is taken for a wild cell.
    reach: Array
    wild: Array
    #: The share of each slope that is followed even where the line has no share.
    trust: Array
    #: The most that the excess adds to an output.
    most: float
    #: The network's own sums stay within these, of shape (2, n_outputs), if given.
    span: Array | None = None
    share: float = 0.0

    @classmethod
    def fit(
        cls, encoder: Encoder, head: Head, scaling: TargetScaling, table: Table
    ) -> "Line | None":
        """The penalised line for the scaled targets of `table`, if it is affordable."""
        if encoder.passes and table.X.shape[1] > _SPARSE_COLUMNS:
            return None
        plain, span = encoder.linear_columns(), _span(head, scaling, table)
        n_numbers = len(encoder.state.get("numeric", ()))
        table = table.first(max(_CELLS // (len(plain) + n_numbers + 1), _LEAST_ROWS))
        rows = table.index
        encoded = encoder.encode(table.X, rows, folds_of(table)[rows], np.float32)
        numbers = _split(encoder, table.X, rows)[0]
        design = np.hstack([numbers, dense_rows(encoded[:, plain], slice(None))])
        directions = encoder.directions()
        signs = np.r_[directions[:n_numbers], directions[plain]][:, None]
        used = np.ptp(design, axis=0) > 0
        if n_numbers:
            used[:n_numbers] &= ~encoder.state["numbers"]["flat"]
        # Standardised, a rare level's indicator would weigh as much as any number.
        floors = np.repeat([0, 0.5 * (not encoder.passes)], [n_numbers, len(plain)])
        while True:  # a slope of the wrong sign is dropped, and the others fitted again
            slopes, intercept = _fit_glm(
                design[:, used], floors[used], head, scaling, table
            )
            coef = np.zeros((len(used), len(intercept)))
            coef[used] = slopes
            if not (wrong := (signs * coef < 0).any(axis=1)).any():
                break
            used &= ~wrong
        for_encoded = np.zeros((encoded.shape[1], len(intercept)))
        for_encoded[plain], inner = coef[n_numbers:], coef[:n_numbers]
        reach, wild, trust = _reach(encoder, numbers, signs[:n_numbers, 0] != 0)
        trust = trust * _unopposed(numbers, inner, design @ coef)
        most = np.inf if head.link == "identity" else _MOST_LOG
        return cls(intercept, for_encoded, inner, reach, wild, trust, most, span)

    def widened(self, head: Head, scaling: TargetScaling, table: Table) -> "Line":
        """The same line, with a span that also holds the raw targets of `table`."""
        if self.span is None or (span := _span(head, scaling, table)) is None:
            return self
        low, high = scaling.fold(np.zeros(1), span)[1]
        return self._replace(
            span=np.array([np.fmin(low, self.span[0]), np.fmax(high, self.span[1])])
        )

    def rest(self, sums: Array) -> Array:
        """The network's part of the output sums, from its own (n_outputs, n_rows)."""
        if self.span is not None:
            sums = np.minimum(np.maximum(sums, self.span[:1].T), self.span[1:].T)
        return sums * (1 - self.share)

    def outer_slopes(self) -> Array:
        """The slopes that carry on past the range."""
        return self.slopes * np.maximum(self.trust, self.share)[:, None]

    def unscaled(self, scaling: TargetScaling) -> "Line":
        """The same line, for the raw targets."""
        encoded, intercept = scaling.fold(self.encoded, self.intercept)
        slopes = scaling.fold(self.slopes, self.intercept)[0]
        span = None if self.span is None else scaling.fold(self.slopes, self.span)[1]
        return Line(intercept, encoded, slopes, *self[3:])._replace(span=span)

    def inputs(
        self, encoder: Encoder, X: Matrix, rows: Array | slice
    ) -> tuple[Array, Array]:
        """The numbers within the range, and as much of their excess as is followed."""
        inner, excess = _split(encoder, X, rows)
        if excess.any():
            excess = excess.clip(-self.reach, self.reach) * (abs(excess) <= self.wild)
        return inner, excess

    def sums(
        self, encoder: Encoder, X: Matrix, rows: Array | slice, encoded: Matrix
    ) -> Array:
        """What the path adds to the rest of the output sums, as (n_outputs, n_rows)."""
        inner, excess = self.inputs(encoder, X, rows)
        sums = np.zeros((encoded.shape[0], len(self.intercept)))
        if self.share:
            sums = encoded @ self.encoded + inner @ self.slopes + self.intercept
            sums *= self.share
        if excess.any():
            sums += (excess @ self.outer_slopes()).clip(-self.most, self.most)
        return sums.T


def _span(head: Head, scaling: TargetScaling, table: Table) -> Array | None:
    """The output sums of the most extreme targets that new rows are likely to have.

    The gaps between the last few say how much further those may go.
    """
    if head.classifies:
        return None
    y = np.sort(scaling.scale(table.targets[table.index]), axis=0)
    low, high = 2 * y[0] - y[:5][-1], 2 * y[-1] - y[-5:][0]
    if head.link == "exp":
        return np.array([np.full_like(low, -np.inf), np.log(high.clip(1e-30))])
    return np.array([low, high])


def _split(encoder: Encoder, X: Matrix, rows: Array | slice) -> tuple[Array, Array]:
    """The numbers within the range, from its low end, and their excess over it."""
    if encoder.passes:
        return (np.empty((X[rows].shape[0], 0)),) * 2
    numbers, (low, high) = encoder.numbers(X, rows), encoder.state["range"]
    inner = np.minimum(np.maximum(numbers, low), high)
    return inner - low, numbers - inner


def _reach(encoder: Encoder, numbers: Array, constrained: Array) -> tuple[Array, ...]:
    """A line's `reach`, `wild` and `trust`.

    Rows fill a trend up to its end, so what lies beyond is likely more of the same.
    Beyond a long tail lie outliers, where only a validated slope is a guide.
    """
    if encoder.passes:
        return (np.empty(0),) * 3
    distances = np.sort(abs(numbers - np.median(numbers, axis=0)), axis=0)
    usual = distances[int(0.95 * (len(numbers) - 1))]
    length = distances[-1] / np.maximum(usual, distances[-1] / _WILD + 1e-300)
    reach = np.ptp(encoder.state["range"], axis=0) * np.maximum(length, _REACH)
    sources = encoder.number_sources()
    dates = np.array(
        [encoder.state["schema"][n]["kind"] == "date" for n in sources], bool
    )
    # Of a date's parts, only the first is a trend. A later date is never a wild one.
    reach[1:] *= ~(dates[1:] & (sources[1:] == sources[:-1]))
    return (
        reach,
        np.where(dates | constrained, np.inf, reach),
        np.minimum(1.2 / (length + 1e-9), 1) ** 2,
    )


def _unopposed(numbers: Array, slopes: Array, sums: Array) -> Array:
    """The share of each slope that shows in the line's `sums`.

    Columns that move with a number, as the month does with the date, may cancel the
    rest. They stay in range when it leaves, so that part must not be followed.
    """
    centred = numbers - numbers.mean(axis=0)
    own = np.vecdot(centred.T, centred.T) * np.vecdot(slopes, slopes)
    return (np.vecdot(centred.T @ sums, slopes) / (own + 1e-300)).clip(0, 1)


def _fit_glm(
    design: Array, floors: Array, head: Head, scaling: TargetScaling, table: Table
) -> tuple[Array, Array]:
    """Slopes and intercepts under the head's loss, with the ridge that suits the rows.

    The columns are standardised, as if their deviations were at least `floors`.
    """
    y, weights = table.targets[table.index], table.weights[table.index]
    weights, targets = weights / weights.mean(), scaling.scale(y)
    mean = (weights / len(y)) @ design
    design, width = design - mean, np.ptp(design, axis=0)
    design /= width  # safe to square
    deviation = np.sqrt((weights / len(y)) @ design**2).clip(floors / width + 1e-12)
    design /= deviation
    variances, axes = _principal_axes(design * np.sqrt(weights)[:, None])
    scores = design @ axes
    # Least squares on the labels or the tamed targets finds the penalty and the start.
    signals = 1.0 * (
        scaling.scale(scaling.tame(y)) if y.ndim == 2 else y[:, None] == np.unique(y)
    )
    signals -= weights @ signals / len(y)
    alpha = _least_error_alpha(scores, variances, signals, weights, table.group_sizes())
    n_columns = y.shape[1] if y.ndim == 2 else int(table.targets.max()) + 1
    n_outputs = head.n_outputs(n_columns)
    # The loss of labels curves by their variance, and that of numbers by about 1.
    variance = float(np.mean(weights @ signals**2) / len(y))
    curvature = variance if head.classifies else 1 / n_outputs
    stretch = np.r_[variances + alpha, len(y)] ** -0.5 / max(curvature, 1e-6) ** 0.5
    inputs = np.vstack([scores.T, np.ones(len(y))]) * stretch[:, None]
    ridge = np.r_[alpha * curvature * stretch[:-1] ** 2, 0]
    start, rest = np.zeros((n_outputs, len(inputs))), targets
    if head.link == "identity":
        start[:, :-1] = (signals.T * weights) @ inputs[:-1].T * curvature
        rest = targets - (start[:n_columns] @ inputs).T
    start[:, -1] = head.baseline(rest, weights) / stretch[-1]
    encoded = head.encode(targets)

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        coef = flat.reshape(start.shape)
        sums, pull = coef @ inputs, ridge * coef
        loss = head.rows(sums, encoded, True) @ weights + np.vdot(pull, coef) / 2
        return float(loss), ((sums * weights) @ inputs.T + pull).ravel()

    # A loss with a kink gives no curvature to go by, so its steps take time to grow.
    kinked = head.link == "identity" and not head.quadratic
    stopping = Stopping(*((100, 25) if kinked else (25, 2)), 1e-4 * len(y))
    points = scaled_conjugate_gradient(loss_and_gradient, start.ravel())
    for flat, loss in points:  # noqa: B007
        if stopping.update(loss):
            break
    coef = (flat.reshape(start.shape) * stretch).T
    slopes = axes @ coef[:-1] / deviation[:, None] / width[:, None]
    return slopes, coef[-1] - mean @ slopes


def _principal_axes(design: Array) -> tuple[Array, Array]:
    """The axes that have any spread, after their sums of squares."""
    wide = design.shape[1] > len(design)
    variances, axes = np.linalg.eigh(design @ design.T if wide else design.T @ design)
    kept = variances > 1e-13 * variances.max(initial=0)
    variances, axes = variances[kept], axes[:, kept]
    return variances, design.T @ axes / np.sqrt(variances) if wide else axes


def _least_error_alpha(
    scores: Array, variances: Array, signals: Array, weights: Array, sizes: Array
) -> float:
    """The ridge of least error when each row is left out with its copies.

    scikit-learn's `RidgeCV` would leave a row's copies in, and so learn them by heart.
    """
    inverse = 1 / (variances[:, None] + _ALPHAS)
    leverage = (scores**2 @ inverse + 1 / len(scores)) * (weights * sizes.clip(1, 10))[
        :, None
    ]
    signals = signals[:, :: signals.shape[1] // 8 + 1]
    coefs = inverse[:, :, None] * ((scores.T * weights) @ signals)[:, None]
    fitted = (
        scores @ coefs.reshape(len(coefs), coefs.shape[1] * coefs.shape[2])
    ).reshape(len(scores), *coefs.shape[1:])
    fitted -= signals[:, None]
    errors = (
        np.einsum("ras,ras->ra", fitted, fitted) / np.maximum(1 - leverage, 1e-9) ** 2
    )
    return float(_ALPHAS[(weights @ errors).argmin()])
