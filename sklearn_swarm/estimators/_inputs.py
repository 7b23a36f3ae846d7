"""Reading an estimator's `X`, whatever holds it."""

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._utils._params import NONE, Rule, one_of
from .._utils._typing import Array, Matrix
from ..encoding import Encoder, Schema, as_table, counted_rows, learn_schema, read


def _is_list(value: Any) -> bool:
    return not isinstance(value, str) and np.ndim(value) == 1


def _holds_signs(value: Any) -> bool:
    if isinstance(value, dict):
        return all(sign in (-1, 0, 1) for sign in value.values())
    return _is_list(value) and all(sign in (-1, 0, 1) for sign in value)


CATEGORICAL_FEATURES = (
    one_of("from_dtype") | Rule("a list of names, places or booleans", _is_list) | NONE
)
MONOTONIC_CST = (
    Rule("a list, or a dict by column name, of -1, 0 and 1", _holds_signs) | NONE
)

CATEGORICAL_DOC = """\
categorical_features : array-like, "from_dtype" or None, default="from_dtype"
    The names, places or mask of columns whose numbers are codes. ``"from_dtype"`` takes
    those of a categorical type. Other text is read as categories too, unless it spells
    out numbers, dates or times.
"""

MONOTONIC_DOC = """\
monotonic_cst : array-like of shape (n_features,), dict or None, default=None
    For each raw column, or by its name: 1 if the prediction must never fall as the
    column rises, -1 if it must never rise, and 0 if it is free. For two classes, that
    is the probability of the second. It holds for any input.
"""


def directions_of(model: Any, schema: Schema, targets: Array) -> Array:
    """`monotonic_cst` as a sign for each raw column. `targets` are a `Table`'s."""
    given, names = model.monotonic_cst, list(getattr(model, "feature_names_in_", ()))
    if isinstance(given, dict):
        if unknown := [name for name in given if name not in names]:
            raise ValueError(
                f"monotonic_cst names {unknown}, but X has no columns of those names."
            )
        given = [given.get(name, 0) for name in names] or None
    signs = np.array([0] * len(schema) if given is None else given, np.int8)
    if len(signs) != len(schema):
        raise ValueError(
            f"monotonic_cst has {len(signs)} entries, but X has {len(schema)} columns."
        )
    for place in np.flatnonzero(signs):
        if (kind := schema[place]["kind"]) in ("category", "date"):
            raise ValueError(
                "monotonic_cst needs numbers, but the column "
                f"{names[place] if names else int(place)!r} is read as a {kind}."
            )
    classifies = targets.dtype.kind != "f"
    if signs.any() and classifies and (targets.ndim == 2 or targets.max() > 1):
        raise ValueError("monotonic_cst is not supported with more than two classes.")
    return signs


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


def check_columns(model: Any, encoder: Encoder, matrix: Matrix) -> None:
    """Warn if a batch has lost columns that `model` uses."""
    if matrix.shape[0] > 1:
        names = getattr(model, "feature_names_in_", None)
        encoder.warn_of_lost_columns(matrix, names, lambda: model.feature_importances_)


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
