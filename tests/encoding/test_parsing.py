"""Numbers, dates and times that are held as text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.raw_tables import column, matrix_of, schema_of

NAN = np.nan
AMOUNTS = np.random.default_rng(0).lognormal(7, 3, 60).round(2)
TIMES = pd.Series(pd.date_range("1961-03-02", "2031", periods=90).floor("min"))


def marked(thousands, point):
    return lambda x: f"{x:,.2f}".translate({ord(","): thousands, ord("."): point})


def with_styles(*texts):
    return [text.format for text in texts]


@pytest.mark.parametrize(
    "write",
    [
        *with_styles("${:,}", "{}%", "{} kg", "{}km/h", "EUR {}", "{} €", "R$ {}"),
        *with_styles("<{}", "{}+", " {} m²", "Rs. {}", "{} l/100km", "{:e} Pa"),
        *(marked(*marks) for marks in [".,", ("", ","), "'.", "\u202f,", "\u2019."]),
        lambda x: f"${x / 1e3}K" if x < 1e5 else f"${x / 1e6}M",
        lambda x: f"{x} year" + "s" * int(x > 500),
    ],
)
def test_numbers_in_the_usual_styles_are_read(write):
    assert_allclose(matrix_of(column([*map(write, AMOUNTS)]))[:, 0], AMOUNTS)


def test_signs_and_odd_cells_are_read_or_else_are_gaps():
    schema = schema_of(column([*map("${:,}".format, AMOUNTS)]))
    cells = {"-$5": -5, "$-5": -5, "($1,200)": -1200, "\u22125": -5, "5-": -5}
    cells |= {
        "1,23,456": 123456,
        "\uff11\uff12": 12,
        2.5: 2.5,
        "free": NAN,
        "1,2,3": NAN,
    }
    for cell, expected in cells.items():
        assert_array_equal(matrix_of(column([cell]), schema), [[expected]])


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (["07"], [7]),
        (["<20"], [20]),
        (["\uff14"] * 40, [4] * 40),
        (["?", "n/a", "none", "refused"], [NAN] * 4),
    ],
)
def test_a_few_odd_cells_do_not_lose_a_column(extra, expected):
    found = matrix_of(column([*map(str, range(10, 40)), *extra]))
    assert_array_equal(found[:, 0], [*range(10, 40), *expected])


@pytest.mark.parametrize(
    "style",
    [
        *["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%d-%m-%y", "%y/%m/%d"],
        *["%b %d, %Y", "%d-%b-%y", "%A, %d %B %Y", "%m/%d/%Y %I:%M %p", "%c"],
        *["%d/%b/%Y:%X +0000", " %Y-%m-%d %X UTC", "%Y-%m", "%B %Y"],
    ],
)
def test_dates_in_the_usual_styles_are_read(style):
    expected = TIMES if set("HIXc") & set(style) else TIMES.dt.floor("D")
    if "%d" not in style and style != "%c":
        expected = expected.dt.to_period("M")
    found = matrix_of(column(TIMES.dt.strftime(style)))
    assert_array_equal(found, matrix_of(column(expected)))


@pytest.mark.parametrize("style", ["%H:%M", "%I:%M:%S %p", "0 days %X"])
def test_times_of_day_are_read_as_seconds(style):
    found = matrix_of(column(TIMES.dt.strftime(style)))
    assert_array_equal(found[:, 0], 3600 * TIMES.dt.hour + 60 * TIMES.dt.minute)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_another_offset_is_moved_to_the_fitted_one(zone):
    times = TIMES[30:].dt.tz_localize(zone)
    schema, other = (
        schema_of(column(times.map(str))),
        times.dt.tz_convert("America/Lima"),
    )
    for new in other.map(str), other:
        assert_array_equal(matrix_of(column(new), schema), matrix_of(column(times)))


def test_the_offsets_of_summer_and_winter_leave_the_clock_as_written():
    times = TIMES[30:].dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    assert_array_equal(matrix_of(column(times.map(str))), matrix_of(column(times)))


@pytest.mark.parametrize(
    ("style", "message", "first"),
    [
        ("{}/02/1970", "the month is read first", 86_400),
        ("{}.02.1970", "the day is read first", 31 * 86_400),
        ("{},250", "'1,250' is read as 1250", 1250),
        ("{}.250 kg", "'1.250' is read as 1.25", 1.25),
    ],
)
def test_a_style_that_no_value_settles_gives_a_warning(style, message, first):
    frame = column([style.format(n) for n in range(1, 13)])
    with pytest.warns(UserWarning, match=f"Column 'x' is ambiguous.*{message}"):
        assert matrix_of(frame)[0, 0] == first


def test_the_style_of_fit_holds_for_a_row_that_would_leave_it_open():
    dates = schema_of(column(TIMES.dt.strftime("%d/%m/%Y")))
    assert matrix_of(column(["01/02/1970"]), dates)[0, 0] == 31 * 86_400
    numbers = schema_of(column([*map(marked(".", ","), AMOUNTS)]))
    assert_array_equal(matrix_of(column(["1.250", 1.25]), numbers), [[1250], [1.25]])


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (TIMES.dt.strftime("%d/%m/%Y"), TIMES.dt.strftime("%m/%d/%Y")),
        (TIMES.astype(str), [f"0{day}/03/2020" for day in range(1, 9)]),
        ([f"{x} kg" for x in AMOUNTS], [f"{x} lb" for x in AMOUNTS]),
        ([*map(str, AMOUNTS)], [f"{x}%" for x in AMOUNTS]),
        ([*map(str, AMOUNTS)], [*map(marked(".", ","), AMOUNTS)]),
    ],
)
def test_a_batch_in_another_style_gives_a_warning_and_one_row_does_not(fitted, new):
    schema = schema_of(column(fitted))
    with pytest.warns(UserWarning, match="Column 'x' holds text in another style"):
        matrix_of(column(new), schema)
    matrix_of(column([*fitted[:3], max(new)]), schema)


def test_dates_that_cannot_be_read_give_a_warning():
    frame = column([f"{day} {m} 2020" for day in range(1, 29) for m in ("mai", "juin")])
    with pytest.warns(UserWarning, match="Column 'x' seems to hold dates"):
        schema_of(frame)
    schema_of(frame, ["x"])


def test_the_number_that_starts_a_level_is_a_column_beside_it():
    torques = [f"{n}Nm@ {2000 + 10 * n}rpm" for n in range(100, 150)]
    schema = schema_of(column(torques * 2))
    found = matrix_of(column([torques[1], "12.5@ 2,500(kgm@ rpm)", "none"]), schema)
    assert_array_equal(found, [[1, 101], [51, 12.5], [51, NAN]])


@pytest.mark.parametrize(
    ("others", "expected"),
    [(["125-300 kW"] * 9, 125), ([f"reason {c}" for c in "abcdefghijkl"] * 2, NAN)],
)
def test_numbers_among_many_other_values_keep_both(others, expected):
    found = matrix_of(column([f"{n} kW" for n in range(30)] + others))
    assert_array_equal(found[:31, 1], [*range(30), expected])
    assert found[30, 0] != found[0, 0]


@pytest.mark.parametrize("style", ["SKU {}", "A{}", "#{}", "555-01{}-7", "{0}-{0}"])
def test_codes_with_a_number_in_them_stay_categories(style):
    frame = column([style.format(n) for n in range(10, 70)] * 2)
    assert matrix_of(frame).shape[1] == 1
    assert schema_of(frame)[0]["kind"] == "category"
