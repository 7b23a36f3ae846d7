import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import random_array

from sklearn_swarm.encoding import (
    Encoder,
    Table,
    as_table,
    folds_of,
    learn_schema,
    number_schema,
    read,
)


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


@pytest.mark.parametrize("place", [0, 1])
def test_only_a_number_can_be_constrained(place):
    with pytest.raises(ValueError, match=f"column {place} is a"):
        Encoder.learn(*prepared(*loans()), True, np.eye(4)[place])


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
