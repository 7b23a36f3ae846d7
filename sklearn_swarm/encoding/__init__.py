"""A raw table to float32 columns, and the targets' scaling. Not a public interface."""

from ._basis import Basis, Reader
from ._categories import folds_of
from ._components import reduced
from ._copies import copy_groups, grouped, row_hashes
from ._encoder import Encoder, stays_sparse
from ._frames import as_table
from ._gaps import LOST_COLUMNS
from ._growth import grown, grown_schema
from ._names import describe, output_names
from ._phrases import Phrases
from ._reading import (
    Schema,
    column_names,
    layout,
    learn_schema,
    number_schema,
    phrases_of,
    read,
)
from ._table import CHUNK_ROWS, FIXED_SEED, Table, counted_rows, dense_rows
from ._targets import OUTLYING, TargetScaling

__all__ = [
    "CHUNK_ROWS",
    "FIXED_SEED",
    "LOST_COLUMNS",
    "OUTLYING",
    "Basis",
    "Encoder",
    "Phrases",
    "Reader",
    "Schema",
    "Table",
    "TargetScaling",
    "as_table",
    "column_names",
    "copy_groups",
    "counted_rows",
    "dense_rows",
    "describe",
    "folds_of",
    "grouped",
    "grown",
    "grown_schema",
    "layout",
    "learn_schema",
    "number_schema",
    "output_names",
    "phrases_of",
    "read",
    "reduced",
    "row_hashes",
    "stays_sparse",
]
