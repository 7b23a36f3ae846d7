"""The encodings of each fold, and of all the rows, that the members share."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.parallel import Parallel, delayed

from .._utils._fitting import one_thread
from .._utils._typing import Array, Matrix
from ..encoding import Encoder, Schema, Table, folds_of, stays_sparse
from ..network import Chunk
from ..training import Design, Problem
from ._pool import Fold, Reading

#: When time is short, the share of it that encoding the final rows may take.
_ENCODING_TIME = 0.3


class View(NamedTuple):
    """Training rows under an encoder that has seen no other rows."""

    #: Its network is a placeholder for each member's own.
    problem: Problem
    chunks: list[Chunk]
    baseline: Array | float
    #: The encoded held-out rows, if there are any.
    held: Matrix | None


class Views:
    """Encodes a fold with or without detail when that is first asked for."""

    def __init__(
        self,
        reading: Reading,
        design: Design,
        folds: Sequence[Fold],
        rng: np.random.Generator,
    ) -> None:
        table, seed = reading.table, int(rng.integers(2**31))
        self.schema, self._design = reading.schema, design
        self.whole = table.shuffled(seed)
        self.tables = [table._replace(index=rows).shuffled(seed) for rows, _ in folds]
        self._held = [rows for _, rows in folds]
        #: Decided for the whole table, so that every fold has the same columns.
        self._sparse = is_sparse(table)
        self._made: dict[bool, list[View]] = {}
        self._final: dict[bool, Encoder] = {}
        self._seconds_per_row = 0.0

    def of_folds(self, detail: bool, parallel: Parallel) -> list[View]:
        """A view of each fold."""
        detail = detail and not self._sparse
        if detail not in self._made:
            start, how = time.perf_counter(), (self.schema, self._sparse, detail)
            self._made[detail] = parallel(
                delayed(_fold_view)(self._design, table, held, *how)
                for table, held in zip(self.tables, self._held, strict=True)
            )
            n_rows = sum(len(table.index) for table in self.tables)
            self._seconds_per_row += (time.perf_counter() - start) / n_rows
        return self._made[detail]

    def final_table(self, seconds: float) -> Table:
        """Every row, or if `seconds` are too few for that, a fair sample."""
        affordable = _ENCODING_TIME * seconds / max(self._seconds_per_row, 1e-12)
        if affordable >= len(self.whole.index):
            return self.whole
        sample = self.whole.first(int(max(affordable, 0))).index
        # A fold's rows hold every class.
        index = np.union1d(sample, self.tables[0].index)
        return self.whole._replace(index=index).shuffled(0)

    def final_encoder(self, table: Table, detail: bool) -> Encoder:
        """The encoder of the kept members. The first `table` given teaches it."""
        self._made.clear()  # the folds are done with
        if False not in self._final:
            self._final[False] = _plain(self.schema, table, self._sparse)
        if detail and True not in self._final:
            self._final[True] = self._final[False].detailed(table)
        return self._final[detail]

    def final_view(self, table: Table, detail: bool) -> View:
        """The view that the kept networks go on with."""
        return _view(self._design, self.final_encoder(table, detail), table, None)


def is_sparse(table: Table) -> bool:
    """Whether the rows are handed on as they are, because they must stay sparse."""
    return issparse(table.X) and stays_sparse(table.X, len(table.index))


def training_matrix(encoder: Encoder, table: Table) -> Matrix:
    """The encoded rows of `table`, whose mean targets come from other rows."""
    if encoder.passes:
        return encoder.encode(table.X, table.index)
    folds = folds_of(table)[table.index]
    return encoder.encode(table.X, table.index, folds, np.float32)


def _plain(schema: Schema, table: Table, sparse: bool) -> Encoder:
    if sparse:
        return Encoder.passthrough(schema)
    return Encoder.learn(schema, table, robust=True).taught(table)


def _fold_view(
    design: Design,
    table: Table,
    held: Array,
    schema: Schema,
    sparse: bool,
    detail: bool,
) -> View:
    with one_thread():
        encoder = _plain(schema, table, sparse)
        encoder = encoder.detailed(table) if detail else encoder
        dtype = np.float64 if sparse else np.float32
        return _view(design, encoder, table, encoder.encode(table.X, held, dtype=dtype))


def _view(design: Design, encoder: Encoder, table: Table, held: Matrix | None) -> View:
    problem = Problem.pose(design, encoder, table)
    return View(problem, problem.chunks(table), problem.baseline(table), held)
