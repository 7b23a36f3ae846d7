import datetime as dt
import tracemalloc
from decimal import Decimal
from enum import Enum
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_swarm import HACORMLPRegressor, TableEncoder
from sklearn_swarm.encoding import as_table, column_names, phrases_of, read
from tests.raw_tables import FORMS, FRAMES, column, matrix_of, raw_table, schema_of

TABLE = raw_table()[0]
NAN = np.nan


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
        assert_array_equal(found[:, 1:4], [[6, 0, hour], [12, 7, 24]])  # July, Monday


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


class Colour(str, Enum):  # noqa: UP042
    RED = "red"
    BLUE = "blue"


NOON = pd.Series(pd.to_datetime(["2020-01-01 12:00", "2020-01-02 12:00"], utc=True))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["02130", "10001"], [2130, 10001]),
        (["1.0", "2.50"], [1.0, 2.5]),
        (["FALSE", "TRUE"], [False, True]),
        (["blue", "dark red"], ["Blue", " DARK  RED"]),
        (["caf\u00e9", "12"], ["cafe\u0301", "\uff11\uff12"]),
        ([0.1, 0.7], np.float32([0.1, 0.7])),
        ([1, 2.5], [Decimal("1.00"), Decimal("2.50")]),
        (["blue", "red"], pd.Series([Colour.BLUE, Colour.RED], dtype=object)),
        (["2020-01-01", "2020-01-02"], [dt.date(2020, 1, 1), dt.date(2020, 1, 2)]),
        (NOON, NOON.dt.tz_convert("Asia/Tokyo")),
        (
            NOON.dt.tz_convert("Asia/Tokyo"),
            ["2020-01-01T12:00Z", "2020-01-02T13:00+01"],
        ),
    ],
)
def test_a_level_is_the_same_in_another_spelling(first, one, other):
    for fitted, new in (column(one), column(other)), (column(other), column(one)):
        schema = schema_of(fitted, ["x"])
        assert sorted(first(fitted, schema)) == [0, 1]
        assert_array_equal(first(new, schema), first(fitted, schema))


def test_spellings_seen_side_by_side_stay_apart_and_others_join_the_commonest():
    schema = schema_of(column(["AB", "Ab", "Ab"]))
    assert_array_equal(
        matrix_of(column(["AB", "Ab", "ab", "a b"]), schema).T, [[0, 1, 1, 3]]
    )


def test_a_schema_of_release_0_3_0_reads_as_it_did():
    schema = [
        {"kind": "category", "levels": {"1": 0, "red": 1}},
        {"kind": "number", "zone": None, "text": True},
        {"kind": "date", "zone": None, "text": True},
    ]
    rows = [[True, "1.5", "1970-01-02 01:00+05:00"], ["RED", "$5", "01/02/1970"]]
    expected = [[0, 1.5, 90_000, 0, 4, 1], [3, NAN, NAN, 12, 7, 24]]
    assert_array_equal(matrix_of(rows, schema), expected)


@pytest.mark.parametrize("form", FRAMES)
def test_long_ids_keep_their_codes_beside_a_gap(first, form):
    ids = column([10**17 + 1, 10**17 + 2, None], "Int64")
    assert_array_equal(first(ids, schema_of(ids[:2], ["x"]), form)[:, 0], [0, 1, 2])


@pytest.mark.parametrize("form", FRAMES)
def test_summer_time_starts_on_the_hour_in_2050_too(first, form):
    utc = pd.to_datetime(
        ["2050-03-27 00:59", "2050-03-27 01:00", "2050-07-01 12:00"], utc=True
    )
    times = column(utc.tz_convert(ZoneInfo("Europe/Paris")))
    assert_array_equal(first(times, schema_of(times), form)[:, 3], [1, 3, 14])


def test_a_long_cell_in_a_list_costs_its_own_size():
    rows = [[n, "a"] for n in range(2000)] + [[0, "1" * 100_000 + "x"]]
    tracemalloc.start()
    schema = schema_of(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    assert max(map(len, schema[1]["levels"])) == 5000


def test_a_polars_frame_in_another_order_is_refused():
    frame = pl.DataFrame({"a": [1.0, 2.0], "b": [3.0, 5.0]})
    encoder = TableEncoder().fit(frame)
    assert list(encoder.feature_names_in_) == ["a", "b"]
    with pytest.raises(ValueError, match="feature names should match"):
        encoder.transform(frame.select("b", "a"))


def arrow(values, dtype):
    return pa.table({"x": pa.array(values, dtype)})


@pytest.mark.parametrize(
    "make",
    [
        lambda v: pl.DataFrame({"x": pl.Series(v, dtype=pl.Int128)}),
        lambda v: pl.DataFrame({"x": pl.Series(v, dtype=pl.Decimal(9, 2))}),
        lambda v: arrow([[n] for n in v], pa.list_(pa.int64())),
        lambda v: arrow([[n] for n in v], pa.list_(pa.int64())).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        lambda v: arrow([*map(str, v)], pa.string_view()),
        lambda v: np.array(v).astype(np.dtypes.StringDType())[:, None],
    ],
)
def test_rarer_types_are_read(make):
    schema = schema_of(make([0, 1]))
    for values in [1, 0], [1, 0] * 40:
        assert_array_equal(matrix_of(make(values), schema)[:, 0], values)


def test_a_type_that_pandas_cannot_convert_is_read_or_refused_by_name():
    frame = arrow(["a", "b"], pa.string_view()).to_pandas(types_mapper=pd.ArrowDtype)
    try:
        assert_array_equal(matrix_of(frame)[:, 0], [0, 1])
    except ValueError as error:
        assert str(error).startswith("Column 'x'")


def test_a_date_gives_its_day_of_the_month_and_of_the_year():
    days = pd.Series(pd.date_range("1895", "2105", freq="997h"))
    schema = schema_of(column(days))
    names = [name for name, _ in column_names(schema, ["x"])]
    found = pd.DataFrame(matrix_of(column(days)), columns=names)
    assert_array_equal(found["x_day"], days.dt.day)
    assert_array_equal(found["x_day_of_year"], days.dt.day_of_year)
    angles = 2 * np.pi * days.dt.day_of_year / 365
    assert_allclose(found["x_year_cos"], np.cos(angles), atol=0.03)
    assert_allclose(found["x_half_year_sin"], np.sin(2 * angles), atol=0.05)


@pytest.mark.parametrize("target", [lambda t: t.day <= 3, lambda t: t.day_of_year])
def test_a_network_follows_the_days_of_the_month_and_of_the_year(target):
    days = pd.to_datetime(np.random.default_rng(0).integers(0, 3650, 2000), unit="D")
    X, y = column(days), np.asarray(target(days), float)
    model = HACORMLPRegressor(random_state=0).fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.95


RANKS = ["junior", "senior", "lead", "chief", "trainee", "deputy"]
TRADES = ["cook", "nurse", "clerk", "pilot", "baker", "vet"]
JOBS = [f"{rank} {trade}" for rank in RANKS for trade in TRADES]


@pytest.mark.parametrize("form", FORMS)
def test_phrases_come_once_each_beside_the_matrix_and_stay_out_of_the_schema(form):
    frame = pd.DataFrame({"day": pd.Timestamp("2020"), "job": JOBS * 3})
    schema = schema_of(frame)
    assert "nurse" not in repr(schema)
    new = frame[:4].assign(job=["lead vet", None, "new " * 9000, "lead vet"])
    matrix = read(as_table(FORMS[form](new)), schema)
    ((place, phrases),) = phrases_of(matrix).items()
    assert phrases.values == ["lead vet", "new " * 1250]
    assert_array_equal(phrases.index, [0, -1, 1, 0])
    assert_array_equal(matrix[:][1:3, place], [36, 37])
    assert matrix[:][0, place] < 36
    assert "prose" not in schema_of(frame, ["job"])[1]


@pytest.mark.parametrize(
    "levels",
    [
        [f"customer {n}" for n in range(200)],
        [f"{n * 7919**5:x}" for n in range(200)],
        [f"{a}{b}ton {b}{a}field" for a in "abcdefg" for b in "hijklmn"] * 9,
    ],
    ids=["numbered", "hexadecimal", "towns"],
)
def test_ids_and_fixed_levels_are_neither_phrases_nor_numbers(levels):
    assert set(schema_of(column(levels))[0]) == {"kind", "zone", "levels", "aliases"}
