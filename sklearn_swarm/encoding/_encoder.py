"""From the matrix of numbers and codes to a network's input columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ._categories import FEW_LEVELS, N_FOLDS, common_levels, folds_of, level_means
from ._detail import NO_DETAIL, column_weights, extended, learn_detail, ramp_shares
from ._numbers import learn_numbers, logarithms, scaled
from ._reading import Schema, layout
from ._table import Table, dense_rows
from ._targets import signals_of

#: Folds tell numbers apart in so many steps to a scale, for so many scales each way.
#: The steps are irrational, so that no round number lies on the edge between two.
_KEY_STEPS, _KEY_REACH = 300 * np.pi, 10


def stays_sparse(X: Matrix, n_rows: int) -> bool:
    """Small or well-filled matrices are faster dense, and take little more memory."""
    return n_rows * X.shape[1] > 2**20 and X.nnz < 0.2 * X.shape[0] * X.shape[1]


@dataclass
class Encoder:
    """A fitted encoding. Its `state` holds only plain containers, and never changes.

    The output has these blocks: numbers, logarithms of the skewed ones, flags for gaps,
    indicators of levels, mean targets of levels, and ramps. Unless it is ``robust``,
    the numbers are left as they are, and there are no logarithms and no ramps.
    """

    state: dict[str, Any]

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
        for place in np.flatnonzero(signs):
            if (kind := schema[place]["kind"]) in ("category", "date"):
                raise ValueError(
                    f"monotonic_cst needs numbers, but column {place} is a {kind}."
                )
        if issparse(table.X) and stays_sparse(table.X, len(table.index)):
            return cls.passthrough(schema, signs)
        n_codes = layout(schema)[1]
        numeric, coded = np.flatnonzero(n_codes == 0), np.flatnonzero(n_codes)
        sample = _sample(table).index
        values = dense_rows(table.X, sample).T
        gaps = np.zeros(len(n_codes), bool)
        for part in table.in_order().parts():
            gaps |= np.isnan(dense_rows(table.X, part)).any(axis=0)
        levels = [common_levels(values[c].astype(np.intp), n_codes[c]) for c in coded]
        state = {
            "schema": schema,
            "robust": robust,
            "directions": signs,
            "numeric": numeric,
            "numbers": learn_numbers(values[numeric]),
            "flagged": np.flatnonzero(gaps),
            "level_column": np.repeat(coded, [*map(len, levels)]).astype(np.intp),
            "level": np.concatenate([np.empty(0), *levels]),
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

    def with_folds(self, table: Table) -> Table:
        """`table` with its folds worked out once, whatever its columns' units."""
        if not len(self._many_levelled()):
            return table._replace(folds=np.full(len(table.targets), N_FOLDS, np.int8))
        return table._replace(folds=folds_of(table, self._unit_free))

    def taught(self, table: Table) -> "Encoder":
        """The same encoding, with the levels' mean targets on these rows."""
        n_codes, columns = layout(self.state["schema"])[1], self._many_levelled()
        if not len(columns):
            return self
        table = table.in_order()
        codes = np.vstack(
            [
                dense_rows(table.X, part)[:, columns].astype("i4")
                for part in table.parts()
            ]
        )
        rest = (
            folds_of(table)[table.index],
            signals_of(table),
            table.weights[table.index],
        )
        means = [
            level_means(codes[:, n], n_codes[c], *rest) for n, c in enumerate(columns)
        ]
        return Encoder(self.state | {"mean_column": columns, "means": means})

    def detailed(self, table: Table, supervised: bool = True) -> "Encoder":
        """The same encoding, with ramps, steps and column weights from these rows."""
        if not self.state["robust"]:
            return self
        state, sample = self.state, _sample(table)
        sources, n_codes = layout(state["schema"])
        values = dense_rows(table.X, sample.index).T.copy()
        numbers = self._filled(values)
        numbers[state["numbers"]["flat"]] = 0
        folds = folds_of(table)[sample.index] if state["means"] else N_FOLDS
        for column, means in zip(state["mean_column"], state["means"], strict=True):
            values[column] = means[0, folds, values[column].astype(np.intp)]
        coded, flagged = np.flatnonzero(n_codes), state["flagged"]
        detail, gains = learn_detail(
            numbers,
            np.vstack([values[coded], np.isnan(values[flagged])]),
            signals_of(sample) if supervised else None,
            sample.weights[sample.index] / sample.weights[sample.index].mean(),
        )
        gains = np.bincount(
            np.r_[state["numeric"], coded, flagged], gains, len(sources)
        )
        detail = extended(detail, state["numbers"]["low"], state["numbers"]["high"])
        encoder = Encoder(state | {"detail": detail})
        return Encoder(
            encoder.state | {"weights": column_weights(gains)[encoder.owners()]}
        )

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
            np.repeat(state["mean_column"], [*map(len, state["means"])] or 0),
            numeric[state["detail"]["column"]],
        ]

    def sources(self) -> Array:
        """For each output, the raw column that it comes from."""
        return layout(self.state["schema"])[0][self.owners()]

    def directions(self) -> Array:
        """For each output, the constraint on the number that it rises with, or 0."""
        state = self.state
        if state.get("directions") is None:
            return np.zeros(len(self.owners()), np.int8)
        signs = state["directions"][self.sources()]
        if not self.passes:  # of the blocks in between, only flags come from numbers
            start = len(state["numeric"])
            start += len(state["numbers"]["skewed"]) * state["robust"]
            signs[start : start + len(state["flagged"])] = 0
        return signs

    def numbers(self, X: Matrix, rows: Array | slice) -> Matrix:
        """The numeric columns of some `rows`, unclipped, with gaps at the median."""
        if self.passes:
            return self.unweighted(X, rows)
        return self._filled(dense_rows(X, rows).T).T

    def number_sources(self) -> Array:
        """For each column of `numbers`, the raw column that it comes from."""
        return layout(self.state["schema"])[0][self.state.get("numeric", slice(None))]

    def encode(
        self,
        X: Matrix,
        rows: Array | slice,
        folds: Any = N_FOLDS,
        dtype: type = np.float64,
    ) -> Matrix:
        """The encoded `rows` of `X`. Training rows give their `folds`."""
        encoded = self.unweighted(X, rows, folds, dtype)
        if (scale := self.column_scale()) is not None:
            encoded *= scale.astype(dtype)
        return encoded

    def column_scale(self) -> Array | None:
        """The factors that turn `unweighted` columns into encoded ones, if any."""
        if self.passes or self.state["weights"] is None:
            return None
        factors, heights = self.state["weights"].copy(), self.state["detail"]["height"]
        factors[len(factors) - len(heights) :] *= heights
        return factors

    def unweighted(
        self,
        X: Matrix,
        rows: Array | slice,
        folds: Any = N_FOLDS,
        dtype: type = np.float64,
    ) -> Matrix:
        """`encode`, but for a factor on each column, which a layer can absorb."""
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
        blocks = [numbers]
        if state["robust"]:
            blocks = [
                scaled(state["numbers"], numbers),
                logarithms(state["numbers"], numbers),
            ]
        blocks.append(np.isnan(values[state["flagged"]]))
        blocks.append(values[state["level_column"]] == state["level"][:, None])
        for column, means in zip(state["mean_column"], state["means"], strict=True):
            blocks.append(means[:, folds, values[column].astype(np.intp)])
        n_plain = sum(map(len, blocks))
        encoded: Array = np.empty(
            (n_plain + len(state["detail"]["start"]), values.shape[1]), dtype
        )
        np.concatenate(blocks, out=encoded[:n_plain])
        ramp_shares(state["detail"], numbers, encoded[n_plain:])
        return encoded.T

    def shifted_columns(self, table: Table) -> Array:
        """The input columns in which most rows lie far from the fitted ones."""
        if self.passes:
            return np.empty(0, np.intp)
        numbers = self.state["numbers"]
        values = self._filled(dense_rows(table.X, table.index[:1000]).T)
        outside = (values < numbers["low"][:, None]) | (
            values > numbers["high"][:, None]
        )
        far = (outside.mean(axis=1) > 0.9) & ~numbers["flat"] & (values.shape[1] >= 10)
        return self.number_sources()[far]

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
        np.copyto(numbers, median, where=np.isnan(numbers))
        return numbers


def _sample(table: Table) -> Table:
    """The rows that quantiles and splits come from. More would hardly move them."""
    return table.first(min(max(2_000_000 // table.X.shape[1], 2000), 32_000))
