"""Reading an estimator's `X`, whatever holds it."""

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._utils._params import NONE, Rule, one_of
from .._utils._typing import Array, Matrix
from ..encoding import Schema, as_table, counted_rows, learn_schema, read

CATEGORICAL_FEATURES = (
    one_of("from_dtype")
    | Rule(
        "a list of names, places or booleans",
        lambda value: not isinstance(value, str) and np.ndim(value) == 1,
    )
    | NONE
)

CATEGORICAL_DOC = """\
categorical_features : array-like, "from_dtype" or None, default="from_dtype"
    The names, places or mask of columns whose numbers are codes. ``"from_dtype"`` takes
    those of a categorical type. Other text is read as categories too, unless it spells
    out numbers, dates or times.
"""


def learn_rows(
    model: Any, X: Any, weights: Array | None, n_rows: int | None
) -> tuple[Schema, Matrix]:
    """Learn what the columns of `X` hold, and read it. Note their names on `model`."""
    table = _checked(model, X, n_rows, reset=True)
    rows = np.arange(table.shape[0]) if weights is None else counted_rows(weights)
    schema = learn_schema(table, model.categorical_features, rows)
    return schema, read(table, schema)


def read_rows(model: Any, X: Any, schema: Schema, n_rows: int | None = None) -> Matrix:
    """Read an `X` that has the columns that `model` was fitted on."""
    return read(_checked(model, X, n_rows, reset=False), schema)


def with_columns_of(source: Any, estimator: Any) -> Any:
    """Give `estimator` the number and the names of the columns that `source` saw."""
    for name in {"n_features_in_", "feature_names_in_"} & vars(source).keys():
        setattr(estimator, name, getattr(source, name))
    return estimator


def accept_raw_tables(tags: Tags) -> Tags:
    """Say that gaps, text, categories and sparse matrices are welcome."""
    tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def _checked(model: Any, X: Any, n_rows: int | None, reset: bool) -> Any:
    table = as_table(X)
    columns = getattr(table, "columns", None)
    fitted = [] if reset else list(getattr(model, "feature_names_in_", ()))
    # scikit-learn's check takes longer than a prediction for one row.
    if reset or columns != fitted:
        named = table if columns is None else X
        # Before release 1.9, it does not see the names of a polars 2 frame.
        unseen = columns is not None and table.implementation.is_polars()
        if unseen and fitted:
            raise ValueError(
                "The feature names should match those that were passed during fit, "
                f"in the same order. Expected {fitted}, got {columns}."
            )
        validate_data(model, named, skip_check_array=True, reset=reset)
        if unseen and reset:
            model.feature_names_in_ = np.array(columns, object)
    if n_rows not in (None, table.shape[0]):
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: "
            f"{[table.shape[0], n_rows]}"
        )
    return table
