"""From the matrix of numbers and codes to a network's input columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ._basis import signals_of
from ._categories import (
    FEW_LEVELS,
    MAX_INDICATORS,
    N_FOLDS,
    Levels,
    common_levels,
    folds_of,
)
from ._detail import NO_DETAIL, column_weights, extended, learn_detail, ramp_shares
from ._numbers import learn_numbers, logarithms, scaled, sentinels
from ._prose import learn_words, word_scores
from ._reading import (
    Schema,
    gap_mask,
    known_shares,
    layout,
    lost_columns,
    phrases_of,
    warn_of_lost,
)
from ._table import CHUNK_ROWS, Table, dense_rows

EncoderState = dict[str, Any]

#: Before rows are hashed into folds, a number is rounded to this many steps for each
#: unit of its scale, and clipped at this many units from its median.
#: The steps are irrational, so that no round number lies on the edge between two.
_KEY_STEPS, _KEY_REACH = 300 * np.pi, 10
#: The most mean targets or word scores of a column that indicators cannot describe.
MANY_SIGNALS = 12
#: The most columns that are tried for a slope that differs by level.
_MAX_PARTNERS = 64
#: A category whose slopes explain this share of a signal gets this many indicators.
_STRONG_SHARE, _LIFTED_CAP = 0.05, 512


def stays_sparse(X: Matrix, n_rows: int) -> bool:
    """Small or well-filled matrices are faster dense, and take little more memory."""
    return n_rows * X.shape[1] > 2**20 and X.nnz < 0.2 * X.shape[0] * X.shape[1]


@dataclass
class Encoder:
    """A fitted encoding. Its `state` holds only plain containers, and never changes.

    The output has these blocks: numbers, logarithms of the skewed ones, flags for gaps,
    indicators of levels and sentinels, the levels' mean targets and slopes, scores of
    words, and ramps. Unless it is ``robust``, the numbers are left as they are, and
    there are no logarithms, sentinels or ramps. Older releases' states lack some keys.
    """

    state: EncoderState

    @classmethod
    def passthrough(cls, schema: Schema, directions: Array | None = None) -> "Encoder":
        """The encoding that hands complete numbers on, and keeps them sparse."""
        return cls({"schema": schema, "robust": False, "directions": directions})

    @classmethod
    def learn(
        cls, schema: Schema, table: Table, robust: bool, directions: Array | None = None
    ) -> "Encoder":
        """Everything that the rows say without their targets.

        `directions` has a monotonic constraint of -1, 0 or 1 for each raw column.
        """
        signs = np.zeros(len(schema)) if directions is None else directions
        signs = np.asarray(signs, np.int8)
        if issparse(table.X) and stays_sparse(table.X, len(table.index)):
            return cls.passthrough(schema, signs)
        sources, n_codes = layout(schema)
        numeric, sample = np.flatnonzero(n_codes == 0), _sample(table).index
        values = dense_rows(table.X, sample).T.copy()
        known = known_shares(schema, values)
        gaps = sum(
            gap_mask(dense_rows(table.X, part).T, n_codes).sum(axis=1)
            for part in table.in_order().parts()
        )
        levels = []
        for column, source, size in zip(values, sources, n_codes, strict=True):
            if size and "prose" in schema[source]:  # only a gap has no words to go by
                found = np.unique(column[column == size - 2])
            elif size:
                found = common_levels(column.astype(np.intp), size)
            elif robust and not signs[source]:  # a constraint holds for any value
                found = sentinels(column)
                for value in found:
                    column[column == value] = np.nan
            else:
                found = np.empty(0)
            levels.append(found)
        level_column = np.repeat(np.arange(len(levels)), [*map(len, levels)])
        state = {
            "schema": schema,
            "robust": robust,
            "directions": signs,
            "gaps": np.divide(gaps, len(table.index)),
            "known": known,
            "numeric": numeric,
            "numbers": learn_numbers(values[numeric]),
            "flagged": np.flatnonzero(gaps * (n_codes == 0)),
            "level_column": level_column,
            "level": np.concatenate(levels).astype(np.float64),
            "sentinels": np.flatnonzero(n_codes[level_column] == 0),
            "mean_column": np.empty(0, np.intp),
            "means": [],
            "detail": NO_DETAIL,
            "weights": None,
        }
        return cls(state)

    @property
    def passes(self) -> bool:
        """Whether the output is the input."""
        return "numbers" not in self.state

    @property
    def first_flag(self) -> int:
        """The place of the output that follows the numbers and their logarithms."""
        state = self.state
        return len(state["numeric"]) + len(state["numbers"]["skewed"]) * state["robust"]

    def with_folds(self, table: Table) -> Table:
        """`table` with its folds worked out once, whatever its columns' units."""
        if not len(self._many_levelled()) and not phrases_of(table.X):
            return table._replace(folds=np.full(len(table.targets), N_FOLDS, np.int8))
        return table._replace(folds=folds_of(table, self._unit_free))

    def taught(self, table: Table) -> "Encoder":
        """The same encoding, with mean targets, slopes and word scores from these rows.

        An encoder that is taught again keeps the columns that it chose the first time.
        """
        columns, texts = self._many_levelled(), phrases_of(table.X)
        if not len(columns) and not texts:
            return self
        n_codes, rows = layout(self.state["schema"])[1], table.index
        folds, weights = folds_of(table)[rows], table.weights[rows]
        few, many = signals_of(table), signals_of(table, MANY_SIGNALS)
        state = self.state
        if "slopes" not in state:
            state = state | self._interactions(table, folds, few)
        parts = np.array_split(rows, len(rows) // CHUNK_ROWS + 1)
        blocks = (dense_rows(table.X, part)[:, columns] for part in parts)
        codes = np.vstack([block.astype(np.int32) for block in blocks]).T
        means = []
        for n, column in enumerate(columns):
            levels = Levels(codes[n], n_codes[column], folds, weights)
            capped = n_codes[column] > MAX_INDICATORS + 2 and column not in texts
            means.append(levels.means(many if capped else few))
            if slopes := state["slopes"][n]:
                signals, partners = np.transpose(slopes)
                x = np.hstack([self._plain(table.X, part)[partners] for part in parts])
                means[-1] = np.vstack([means[-1], levels.slopes(few[signals], x)])
        words = {
            column: learn_words(phrases, rows, folds, many, weights)
            for column, phrases in texts.items()
        }
        return Encoder(state | {"mean_column": columns, "means": means, "words": words})

    def detailed(self, table: Table, supervised: bool = True) -> "Encoder":
        """The same encoding, with ramps, steps and column weights from these rows."""
        if not self.state["robust"]:
            return self
        state, sample = self.state, _sample(table)
        rows, n_codes = sample.index, layout(state["schema"])[1]
        values = dense_rows(table.X, rows).T
        numbers = self._filled(values)
        numbers[state["numbers"]["flat"]] = 0
        folds = folds_of(table)[rows] if "words" in state else N_FOLDS
        scores = self._scores(table.X, rows, values, folds)
        coded = np.setdiff1d(np.flatnonzero(n_codes), state["mean_column"])
        marked, marks = self.sentinels()
        flags = np.isnan(values[state["flagged"]]), values[marked] == marks[:, None]
        detail, gains = learn_detail(
            numbers,
            np.vstack([values[coded], *flags, *scores]),
            signals_of(sample) if supervised else None,
            sample.weights[rows] / sample.weights[rows].mean(),
        )
        owners = state["numeric"], coded, state["flagged"], marked, self._scored()
        weights = column_weights(np.bincount(np.hstack(owners), gains, len(n_codes)))
        detail = extended(detail, state["numbers"]["low"], state["numbers"]["high"])
        encoder = Encoder(state | {"detail": detail})
        return Encoder(encoder.state | {"weights": weights[encoder.owners()]})

    def owners(self) -> Array:
        """For each output, the column of the matrix that it comes from."""
        state = self.state
        if self.passes:
            return np.arange(len(state["schema"]))
        numeric = state["numeric"]
        return np.r_[
            numeric,
            numeric[state["numbers"]["skewed"] if state["robust"] else []],
            state["flagged"],
            state["level_column"],
            self._scored(),
            numeric[state["detail"]["column"]],
        ]

    def sources(self) -> Array:
        """For each output, the raw column that it comes from."""
        return layout(self.state["schema"])[0][self.owners()]

    def directions(self) -> Array:
        """For each output, the constraint on the number that it rises with, or 0."""
        state = self.state
        if not np.any(state.get("directions")):
            return np.zeros(len(self.owners()), np.int8)
        signs = state["directions"][self.sources()]
        if not self.passes:  # of the blocks in between, only flags come from numbers
            signs[self.first_flag : self.first_flag + len(state["flagged"])] = 0
        return signs

    def linear_columns(self) -> Array:
        """The outputs that a linear model needs beside `numbers`.

        It gets a category's indicators or its mean targets. With both, it could work
        out a training row's own target from the means that leave it out.
        """
        state, owners = self.state, self.owners()
        if self.passes:
            return np.arange(len(owners))
        start = (
            len(state["numeric"]) + len(state["numbers"]["skewed"]) * state["robust"]
        )
        means = start + len(state["flagged"]) + len(state["level"])
        places = np.arange(start, len(owners) - len(state["detail"]["column"]))
        capped = layout(state["schema"])[1][owners[places]] > MAX_INDICATORS + 2
        capped |= np.isin(owners[places], [*state.get("words", ())])
        return places[capped == (places >= means)]

    def numbers(self, X: Matrix, rows: Array | slice) -> Matrix:
        """The numeric columns, unclipped, with gaps and sentinels at the median."""
        if self.passes:
            return self.encode(X, rows)
        return self._filled(dense_rows(X, rows).T).T

    def number_sources(self) -> Array:
        """For each column of `numbers`, the raw column that it comes from."""
        return layout(self.state["schema"])[0][self.state.get("numeric", slice(None))]

    def encode(
        self,
        X: Matrix,
        rows: Array | slice,
        folds: Array | int = N_FOLDS,
        dtype: type = np.float64,
    ) -> Matrix:
        """The encoded `rows` of `X`. Training rows give their `folds`."""
        state = self.state
        if self.passes:
            part = X[rows]
            if np.isnan(part.data if issparse(part) else part).any():
                raise ValueError(
                    "X contains NaN. Large sparse matrices, and models saved by 0.2.0 "
                    "or earlier, take no gaps. Impute them, or fit again on dense X."
                )
            return part.astype(dtype)
        values = dense_rows(X, rows).T
        numbers = self._filled(values)
        if "range" in state:  # past it, a model's straight path takes over
            np.maximum(numbers, state["range"][0][:, None], out=numbers)
            np.minimum(numbers, state["range"][1][:, None], out=numbers)
        blocks = self._blocks(values, numbers) + self._scores(X, rows, values, folds)
        n_plain, heights = sum(map(len, blocks)), state["detail"]["height"]
        encoded: Array = np.empty((n_plain + len(heights), values.shape[1]), dtype)
        np.concatenate(blocks, out=encoded[:n_plain])
        ramp_shares(state["detail"], numbers, encoded[n_plain:])
        if state["weights"] is not None:
            scale = state["weights"] * np.r_[np.ones(n_plain), heights]
            encoded *= scale.astype(dtype)[:, None]
        return encoded.T

    def shifted_columns(self, table: Table) -> Array:
        """The input columns in which most rows lie far from the fitted ones."""
        if self.passes:
            return np.empty(0, np.intp)
        numbers = self.state["numbers"]
        values = self._filled(dense_rows(table.X, table.index[:1000]).T)
        outside = values.T.clip(numbers["low"], numbers["high"]) != values.T
        far = (outside.mean(axis=0) > 0.9) & ~numbers["flat"] & (values.shape[1] >= 10)
        return self.number_sources()[far]

    def warn_of_lost_columns(
        self,
        X: Matrix,
        names: Sequence[str] | None = None,
        used: Callable[[], Array] | None = None,
    ) -> None:
        """Warn of raw columns that have far fewer usable values than they had in fit.

        `used` gives each one's share in a model. Those that hardly count are left out.
        """
        if "known" not in self.state:
            return
        lost = lost_columns(self.state["schema"], self.state["known"], X)
        if used is not None and len(lost):
            shares = used()
            lost = lost[shares[lost] >= min(0.02, 0.25 / len(shares))]
        if places := lost.tolist():
            warn_of_lost([n if names is None else names[n] for n in places])

    def _blocks(self, values: Array, numbers: Array) -> list[Array]:
        """The blocks that come before those that the targets taught."""
        state, blocks = self.state, [numbers]
        if state["robust"]:
            blocks = [f(state["numbers"], numbers) for f in (scaled, logarithms)]
        indicators = values[state["level_column"]] == state["level"][:, None]
        return [*blocks, np.isnan(values[state["flagged"]]), indicators]

    def _plain(self, X: Matrix, rows: Array) -> Array:
        values = dense_rows(X, rows).T
        return np.vstack(self._blocks(values, self._filled(values)))

    def _scores(
        self, X: Matrix, rows: Array | slice, values: Array, folds: Array | int
    ) -> list[Array]:
        """The blocks that the targets taught."""
        pairs = zip(self.state["mean_column"], self.state["means"], strict=True)
        return [means[:, folds, values[n].astype(np.intp)] for n, means in pairs] + [
            word_scores(words, phrases_of(X)[n], rows, folds)
            for n, words in self.state.get("words", {}).items()
        ]

    def _scored(self) -> Array:
        """The owners of the columns of `_scores`."""
        state, words = self.state, self.state.get("words", {})
        sizes = [len(means) for means in state["means"]]
        sizes += [each["coefs"].shape[2] for each in words.values()]
        return np.repeat(np.array([*state["mean_column"], *words], np.intp), sizes or 0)

    def _interactions(self, table: Table, folds: Array, signals: Array) -> EncoderState:
        """Slopes and further indicators for the capped categories that interact."""
        n_codes, columns = layout(self.state["schema"])[1], self._many_levelled()
        owners, levels = self.state["level_column"], self.state["level"]
        slopes: list[list[tuple[int, int]]] = [[] for _ in columns]
        capped = np.flatnonzero(n_codes[columns] > MAX_INDICATORS + 2)
        uncapped = n_codes[self.owners()] <= MAX_INDICATORS + 2
        partners = np.flatnonzero(uncapped)[:_MAX_PARTNERS]
        if not len(capped) or not len(partners):
            return {"slopes": slopes}
        rows = _sample(table).index
        x, values = self._plain(table.X, rows)[partners], dense_rows(table.X, rows).T
        for place, n in zip(capped, columns[capped], strict=True):
            codes = values[n].astype(np.intp)
            sums = Levels(codes, n_codes[n], folds[: len(rows)], table.weights[rows])
            found = sums.interactions(signals[:, : len(rows)], x)
            slopes[place] = [(signal, int(partners[k])) for signal, k in found]
            if max(found.values(), default=0) > _STRONG_SHARE:
                more = common_levels(codes, n_codes[n], _LIFTED_CAP)
                more = np.setdiff1d(more, levels[owners == n])
                owners = np.r_[owners, np.full(len(more), n)]
                levels = np.r_[levels, more]
        return {"slopes": slopes, "level_column": owners, "level": levels}

    def sentinels(self) -> tuple[Array, Array]:
        """The columns of the matrix that have sentinels, and those values."""
        places = self.state.get("sentinels", [])
        return self.state["level_column"][places], self.state["level"][places]

    def _many_levelled(self) -> Array:
        n_codes = layout(self.state["schema"])[1]
        return np.flatnonzero(n_codes > FEW_LEVELS + 2)

    def _unit_free(self, X: Matrix, rows: Array) -> Array:
        """Values that neither a column's units nor its rounding can change."""
        values = dense_rows(X, rows).copy()
        numeric, numbers = self.state["numeric"], self.state["numbers"]
        reach = _KEY_REACH * numbers["scale"]
        offsets = (values[:, numeric] - numbers["median"]).clip(-reach, reach)
        values[:, numeric] = np.rint(offsets / numbers["scale"] * _KEY_STEPS)
        return values

    def _filled(self, values: Array) -> Array:
        numbers = np.ascontiguousarray(values[self.state["numeric"]])
        median = self.state["numbers"]["median"][:, None]
        gaps = np.isnan(numbers)
        for column, value in zip(*self.sentinels(), strict=True):
            gaps[self.state["numeric"].searchsorted(column)] |= values[column] == value
        np.copyto(numbers, median, where=gaps)
        return numbers


def _sample(table: Table) -> Table:
    """The rows that quantiles and splits come from. More would hardly move them."""
    return table.first(min(max(2_000_000 // table.X.shape[1], 2000), 32_000))
