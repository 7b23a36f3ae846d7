import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_swarm.encoding import as_table, learn_schema, read
from tests.raw_tables import FORMS, FRAMES, raw_table

TABLE = raw_table()[0]
NAN = np.nan


def schema_of(X, categorical="from_dtype"):
    table = as_table(X)
    return learn_schema(table, categorical, np.arange(table.shape[0]))


def matrix_of(X, schema=None):
    return np.asarray(read(as_table(X), schema or schema_of(X))[:], float)


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


@pytest.fixture(params=[1, 70], ids=["few rows", "many rows"])
def first(request):
    """Reads a frame, repeated to take either path, and gives the first copy's rows."""

    def rows(frame, schema, form="pandas"):
        repeated = pd.concat([frame] * request.param, ignore_index=True)
        return matrix_of(FORMS[form](repeated), schema)[: len(frame)]

    return rows


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_schema_and_matrix_for_any_number_of_rows(form):
    schema, expected = schema_of(TABLE), matrix_of(TABLE)
    assert schema_of(FORMS[form](TABLE)) == schema
    for rows in slice(None), slice(64), *(slice(n, n + 1) for n in range(12)):
        assert_array_equal(matrix_of(FORMS[form](TABLE[rows]), schema), expected[rows])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("zone", "hour"),
    [("Asia/Tokyo", 8), (dt.timezone(dt.timedelta(hours=5, minutes=30)), 4)],
    ids=["named", "fixed"],
)
def test_times_are_read_on_the_clock_of_the_fitted_zone(first, form, zone, hour):
    times = pd.Series(pd.to_datetime(["2024-06-30 23:00", None], utc=True))
    for dtype in None, object:
        schema = schema_of(column(times.dt.tz_convert(zone), dtype))
        found = first(column(times.dt.tz_convert("America/Lima")), schema, form)
        assert_array_equal(found[:, 1:], [[6, 0, hour], [12, 7, 24]])  # July, Monday


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.PeriodIndex(["1970-02", None], freq="M"), 31 * 86_400),
        ([dt.date(1969, 12, 31), None], -86_400),
        ([dt.datetime(1970, 1, 1, 2, tzinfo=ZoneInfo("Asia/Tokyo")), None], 7200),
        (pd.to_datetime(["1970-01-01", None]).tz_localize("dateutil/UTC"), 0),
        (pd.to_timedelta(["90min", None]), 5400),
        ([dt.time(1, 30), None], 5400),
        ([Decimal("2.5"), None], 2.5),
        (pd.array([True, pd.NA]), 1),
        (pd.arrays.SparseArray([2.5, NAN]), 2.5),
    ],
)
def test_each_type_is_read_as_a_number_or_as_seconds(first, values, expected):
    frame = column(values)
    assert_array_equal(first(frame, schema_of(frame))[:, 0], [expected, NAN])


@pytest.mark.parametrize("form", FRAMES)
@pytest.mark.parametrize(
    "levels",
    [
        [False, True],
        [2**60, 2**60 + 1],
        pd.to_datetime(["2020-01-01", "2020-01-02"]).tz_localize("Asia/Tokyo"),
        [dt.date(2020, 1, 1), dt.date(2020, 1, 2)],
        pd.to_timedelta([1, 2], "D").as_unit("ns"),
    ],
    ids=["booleans", "large integers", "times", "days", "durations"],
)
def test_levels_of_any_type_keep_their_codes_beside_floats(first, form, levels):
    frame = column(levels).assign(other=0.5)
    assert_array_equal(first(frame, schema_of(frame, ["x"]), form)[:, 0], [0, 1])


@pytest.mark.parametrize(
    "new",
    [
        column([1, 0, 5, None], "Int64"),
        column([1.0, 0.0, 5.0, NAN]),
        column(["1", "0", "5", None]),
        column([True, False, "5", None]),
        column(pd.Categorical([1, 0, 5, None], categories=[5, 1, 0])),
    ],
)
def test_a_level_goes_by_its_value_whatever_its_type_or_code(first, new):
    schema = schema_of(column([0, 1], "category"))
    assert_array_equal(first(new, schema)[:, 0], [1, 0, 3, 2])


def test_polars_enums_and_lists_are_categories():
    frame = pl.DataFrame(
        {"a": pl.Series(["y", "x"], dtype=pl.Enum(["y", "x"])), "b": [[1], [1, 2]]}
    )
    for rows in frame, pl.concat([frame] * 40):
        assert_array_equal(matrix_of(rows, schema_of(frame))[:2], [[1, 1], [0, 0]])


@pytest.mark.parametrize("form", FRAMES)
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("many", "now holds text, such as 'many'"),
        (pd.Timestamp("2020"), "now holds dates"),
        (np.inf, "infinity"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:pandas")
def test_what_is_no_number_any_more_is_refused_by_name(first, form, value, cause):
    frame = pd.DataFrame({"age": [1.5], "size": [2.5]})
    with pytest.raises(ValueError, match=f"Column 'size' .*{cause}"):
        first(frame.assign(size=value), schema_of(frame), form)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("step", [1, 0.25])
def test_numbers_among_stray_words_are_read_as_numbers(first, step, form):
    schema = schema_of(column([*map(str, step * np.arange(30)), "?"] * 3))
    new = column([" 7", "-1.5e2", "?", "n/a", None])
    assert_array_equal(first(new, schema, form)[:, 0], [7, -150, NAN, NAN, NAN])
    assert_array_equal(first(column([7.5, NAN]), schema)[:, 0], [7.5, NAN])


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f-05:00"]
)
def test_iso_dates_are_read_as_the_dates_that_they_spell(style):
    text = TABLE["born"].dt.strftime(style)
    dates = column(pd.to_datetime(text).dt.tz_localize(None))
    schema = schema_of(column(text))
    assert_allclose(matrix_of(column(text.fillna("?")), schema), matrix_of(dates), 0)
    assert_array_equal(matrix_of(dates, schema), matrix_of(dates))


@pytest.mark.parametrize(
    ("frame", "categorical"),
    [
        (column([f"{n:05}" for n in range(50)] + ["?"]), None),
        (column([str(n) for n in range(50)] * 2), None),
        (column(["1", "2", "3+"]), None),
        (column([f"{n}.5" for n in range(50)]), ["x"]),
        (column([f"{n}.5" for n in range(50)], "category"), "from_dtype"),
    ],
)
def test_codes_that_look_like_numbers_stay_categories(frame, categorical):
    assert schema_of(frame, categorical)[0]["kind"] == "category"


@pytest.mark.parametrize("style", ["{}/01/2020", "{}-Jan-20", "${},000", "{},5", "{}%"])
def test_numbers_and_dates_in_other_styles_give_a_warning(style):
    frame = column([style.format(n) for n in range(1, 29)] * 5)
    with pytest.warns(UserWarning, match="Column 'x' holds dates or numbers as text"):
        schema_of(frame)
    schema_of(frame, ["x"])


@pytest.mark.parametrize(
    ("categorical", "expected"),
    [
        ("from_dtype", "ncc"),
        (None, "nnc"),
        ([], "nnc"),
        (["a"], "cnc"),
        (pd.Index(["b", "a"]), "ccc"),
        ((0,), "cnc"),
        (np.array([True, False, False]), "cnc"),
    ],
)
def test_categorical_features_takes_types_names_places_or_a_mask(categorical, expected):
    frame = pd.DataFrame({"a": [1, 2], "b": pd.Categorical([1, 2]), "c": ["x", "y"]})
    assert "".join(e["kind"][0] for e in schema_of(frame, categorical)) == expected


@pytest.mark.parametrize("categorical", [["z"], [3], [-1], [True]])
def test_categorical_features_that_are_no_columns_are_refused(categorical):
    with pytest.raises(ValueError, match="categorical_features must hold names"):
        schema_of(pd.DataFrame({"a": [1], "b": [2]}), categorical)
