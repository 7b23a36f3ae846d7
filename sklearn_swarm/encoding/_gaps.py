"""Which cells hold something usable. Arrays of values have a row per column."""

import inspect
import warnings

import numpy as np

from .._utils._typing import Array, Matrix
from ._reading import Schema, layout
from ._table import dense_rows

#: Fewer rows than this that have lost a value are no cause for a warning.
_LEAST_LOST = 10
LOST_COLUMNS = "mostly gaps, unseen levels or unreadable text here"


def is_gap(values: Array, n_codes: Array) -> Array:
    """Whether each cell is NaN, or holds its category's code for a gap."""
    codes = np.where(n_codes, n_codes - 2, np.nan)
    return np.isnan(values) | (values == codes[:, None])


def known_shares(schema: Schema, values: Array) -> Array:
    """For each raw column, the share of rows that are neither gaps nor new levels."""
    sources, n_codes = layout(schema)
    prose = np.array(["prose" in entry for entry in schema])[sources]
    new = np.where((n_codes > 0) & ~prose, n_codes - 1, np.nan)
    known = ~is_gap(values, n_codes) & (values != new[:, None])
    firsts = sources.searchsorted(np.arange(len(schema)))
    return np.logical_or.reduceat(known, firsts).mean(axis=1)


def lost_columns(schema: Schema, shares: Array, X: Matrix) -> Array:
    """The raw columns that have lost most of their known `shares`, beyond chance."""
    if X.shape[0] < _LEAST_LOST:
        return np.empty(0, np.intp)
    values = dense_rows(X, slice(None, None, X.shape[0] // 200 + 1)).T
    expected = shares * values.shape[1]
    missed = expected - known_shares(schema, values) * values.shape[1]
    chance = 5 * np.sqrt(expected * (1 - shares))
    return np.flatnonzero(
        (missed >= _LEAST_LOST) & (missed > np.maximum(0.6 * expected, chance))
    )


def warn_of(lost: list[object]) -> None:
    """Warn of lost columns, at the user's own line."""
    frame, level = inspect.currentframe(), 1
    ours = "sklearn_swarm.", "sklearn.", "joblib."
    while frame and frame.f_globals.get("__name__", "").startswith(ours):
        if frame.f_code.co_name == "partial_dependence":
            return  # it sets a whole column to each value on purpose
        frame, level = frame.f_back, level + 1
    warnings.warn(
        f"The columns {lost} are {LOST_COLUMNS}, which they were not in fit. Check "
        "that they are filled in and spelt as they were.",
        stacklevel=level,
    )
