"""A raw table to float32 columns, and the targets' scaling. Not a public interface."""

from ._basis import OUTLYING, Basis, Reader, TargetScaling
from ._categories import folds_of
from ._cells import as_table
from ._components import reduced
from ._copies import copy_groups, grouped, row_hashes
from ._encoder import Encoder, stays_sparse
from ._growth import grown, grown_schema
from ._names import describe, output_names
from ._reading import (
    LOST_COLUMNS,
    Schema,
    column_names,
    layout,
    learn_schema,
    number_schema,
    phrases_of,
    read,
)
from ._table import CHUNK_ROWS, FIXED_SEED, Table, counted_rows, dense_rows
