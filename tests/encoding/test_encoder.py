import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from sklearn_swarm.encoding import (
    Encoder,
    Table,
    as_table,
    folds_of,
    learn_schema,
    number_schema,
    output_names,
    read,
)
from sklearn_swarm.encoding._detail import _steps


def prepared(frame, y, groups=None):
    rows = np.arange(len(y))
    schema = learn_schema(as_table(frame), "from_dtype", rows)
    table = Table.of(read(as_table(frame), schema), y, None)
    return schema, table._replace(groups=rows if groups is None else groups)


def loans(n_rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "when": pd.date_range("2020-01-01", periods=n_rows, freq="31h"),
            "shop": [f"s{n}" for n in rng.integers(20, size=n_rows)],
            "debt": rng.lognormal(0, 1.5, n_rows),
            "age": rng.uniform(18, 80, n_rows),
        }
    )
    y = np.log(frame[["debt"]].to_numpy()) - (frame[["age"]].to_numpy() > 40)
    frame.loc[::7, "debt"], frame.loc[::5, "age"] = np.nan, -999
    return frame, y


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize(("place", "sign"), [(2, 1), (3, -1)])
def test_just_the_outputs_that_rise_with_a_number_have_its_sign(robust, place, sign):
    frame, y = loans()
    schema, table = prepared(frame, y)
    encoder = Encoder.learn(schema, table, robust, sign * np.eye(4)[place])
    encoder = encoder.taught(table).detailed(table)
    sweep = frame.iloc[[1] * 3003].copy()
    sweep[frame.columns[place]] = np.r_[-1e12, np.arange(-1500.0, 1501), 1e12]
    rises = np.diff(encoder.encode(read(as_table(sweep), schema), slice(None)), axis=0)
    assert rises.min() >= 0
    assert_array_equal(encoder.directions(), sign * rises.any(axis=0))
    assert set(encoder.sources()[rises.any(axis=0)]) == {place}


def test_a_sparse_matrix_keeps_its_directions():
    X = random_array((1100, 1000), density=0.001, format="csr", random_state=0)
    signs, table = np.arange(1000) % 3 - 1, Table.of(X, np.zeros(1100, int), None)
    encoder = Encoder.learn(number_schema(1000), table, True, signs)
    assert encoder.passes
    assert_array_equal(encoder.directions(), signs)


def test_folds_keep_groups_together_and_ignore_the_order_of_rows():
    frame, y = loans()
    groups, order = np.arange(600) // 3, np.random.default_rng(0).permutation(600)
    table = prepared(frame, y, groups)[1]
    folds = folds_of(table)
    assert not np.ptp(folds.reshape(-1, 3), axis=1).any()
    assert np.bincount(folds).min() > 60
    assert_array_equal(folds_of(table.first(100)), folds)
    shuffled = prepared(frame.iloc[order], y[order], 999 - groups[order])[1]
    assert_array_equal(folds_of(shuffled), folds[order])


def named(frame, y):
    """The encoder, and the training rows as it encodes them."""
    schema, table = prepared(frame, y)
    encoder = Encoder.learn(schema, table, True).taught(table)
    encoded = encoder.encode(table.X, table.index, folds_of(table))
    return encoder, pd.DataFrame(encoded, columns=output_names(encoder, [*frame]))


@pytest.mark.parametrize("share", [0.1, 0.6])
@pytest.mark.parametrize("marks", [[-999], [9999], [-1], [0], [-9, -8, 999]])
def test_a_sentinel_is_encoded_as_a_gap_with_a_flag_of_its_own(marks, share):
    rng = np.random.default_rng(0)
    age, marked = rng.integers(18, 81, 800), rng.random(800) < share
    spoilt, y = np.where(marked, rng.choice(marks, 800), age), np.zeros(800, int)
    encoder, encoded = named(pd.DataFrame({"age": spoilt}), y)
    expected = named(pd.DataFrame({"age": np.where(marked, np.nan, age)}), y)[1]
    assert_array_equal(encoded["age"], expected["age"])
    for mark in marks:
        assert_array_equal(encoded[f"age={mark}"], spoilt == mark)
    numbers = encoder.numbers(np.c_[[marks[0], np.nan, 1e9]], slice(None))
    assert_allclose(numbers[:, 0], [*[np.median(age[~marked])] * 2, 1e9], atol=1)


def test_ordinary_columns_have_no_sentinels():
    rng = np.random.default_rng(0)
    columns = {
        "count": rng.poisson(2, 800),
        "binary": 1000 * rng.integers(2, size=800),
        "capped": rng.normal(size=800).clip(-1, 1),
        "mostly zero": rng.lognormal(size=800) * (rng.random(800) < 0.2),
        "one outlier": np.r_[rng.random(799), -999],
    }
    assert not len(named(pd.DataFrame(columns), np.zeros(800, int))[0].sentinels()[0])


def stores(n_stores, n_rows):
    rng = np.random.default_rng(1)
    codes = rng.integers(n_stores, size=n_rows)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["z", "x"])
    return frame.assign(store=[f"s{n}" for n in codes]), codes, rng


def test_mean_targets_tell_thirty_classes_apart():
    frame, codes, _ = stores(100, 3000)
    encoded = named(frame, codes % 30)[1].filter(like="mean target")
    assert cross_val_score(KNeighborsClassifier(), encoded, codes % 30).min() > 0.98


@pytest.mark.parametrize("n_stores", [100, 1000])
def test_a_slope_that_differs_by_store_is_found(n_stores):
    frame, codes, rng = stores(n_stores, 20 * n_stores)
    slopes = rng.normal(size=n_stores)[codes]
    y = (1 + slopes) * frame["x"] + frame["z"]
    encoded = named(frame, np.c_[y])[1]
    assert np.corrcoef(encoded["store slope on x"], slopes)[0, 1] > 0.9
    assert encoded.filter(like="store=").shape[1] == min(n_stores, 512)
    assert "store slope on z" not in encoded


def test_stores_that_only_shift_the_target_keep_few_columns():
    frame, codes, rng = stores(100, 4000)
    y = rng.normal(size=100)[codes] + frame["x"] + rng.normal(size=4000)
    assert named(frame, np.c_[y])[1].shape[1] == 2 + 32 + 1


def test_teaching_sees_only_the_tables_rows_and_keeps_its_columns():
    frame, codes, rng = stores(100, 3000)
    y = np.c_[rng.normal(size=100)[codes] * frame["x"]]
    spoilt, encoded = np.r_[y[:2000], 99 * rng.normal(size=(1000, 1))], []
    for targets in y, spoilt:
        schema, table = prepared(frame, targets)
        encoder = Encoder.learn(schema, table, True).taught(table.first(2000))
        encoder = encoder.detailed(table.first(2000))
        encoded.append(encoder.encode(table.X, slice(None)))
        assert_array_equal(encoder.taught(table).owners(), encoder.owners())
    assert_array_equal(*encoded)


def test_a_lost_column_that_the_model_hardly_uses_gives_no_warning():
    X = np.random.default_rng(0).normal(size=(100, 3))
    encoder = Encoder.learn(number_schema(3), Table.of(X, np.zeros(100), None), True)
    with pytest.warns(UserWarning, match=r"columns \[1\] are"):
        encoder.warn_of_lost_columns(
            X * [1, np.nan, np.nan], None, lambda: np.r_[0.7, 0.3, 0]
        )


def test_no_step_lies_past_a_columns_greatest_value():
    """On many rows, rounding can give a gain to the cut that splits nothing."""
    values = np.array([[0.0, 1.0, 2.0]])
    steps = _steps(values, [values[0]], np.array([[0, 1e4, 2e-9]]), 3)
    assert [step[:3] for step in steps] == [(0, 1, 2)]
