import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_swarm import TableEncoder
from tests.raw_tables import FORMS, raw_table

TABLE, Y = raw_table()


@estimator_checks.parametrize_with_checks([TableEncoder()])
def test_it_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_it_passes_scikit_learns_checks_of_names(check):
    check("TableEncoder", TableEncoder())


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_is_encoded_alike(form):
    encoded = TableEncoder().fit_transform(FORMS[form](TABLE), Y)
    assert_array_equal(encoded, TableEncoder().fit_transform(TABLE, Y))


@pytest.mark.parametrize("library", [pd, pl])
def test_each_output_has_the_name_of_what_it_holds(library):
    encoder = TableEncoder(robust=False).set_output(transform=library.__name__)
    encoded = encoder.fit_transform(TABLE, Y)
    assert isinstance(encoded, library.DataFrame)
    for name, expected in {
        "count": TABLE["count"],
        "rooms": TABLE["rooms"].fillna(TABLE["rooms"].median()),
        "rooms_missing": TABLE["rooms"].isna(),
        "colour=red": TABLE["colour"] == "red",
        "colour=missing": TABLE["colour"].isna(),
        "when_month=3": TABLE["when"].dt.month == 3,
        "when_weekday=1": TABLE["when"].dt.day_name() == "Monday",
        "when_hour=13": TABLE["when"].dt.hour == 13,
    }.items():
        assert_allclose(encoded[name].to_numpy(), expected.to_numpy(float))


def test_names_differ_even_if_the_table_already_has_them():
    table = pd.DataFrame(
        {"a": [1, None, 3], "a_missing": [0, 1, 0], "b": ["missing", None, "x"]}
    )
    names = TableEncoder().fit(table).get_feature_names_out().tolist()
    assert names[:2] == ["a", "a_missing"]
    assert len(set(names)) == len(names) == 6


def test_mean_targets_of_the_training_rows_do_not_leak():
    rng = np.random.default_rng(1)
    X, y = np.c_[rng.integers(0, 300, 900), rng.random(900)], rng.normal(size=900)
    encoder = TableEncoder(categorical_features=[0])
    held_out = encoder.fit_transform(X, y)
    place = encoder.get_feature_names_out().tolist().index("x0 mean target")
    assert abs(np.corrcoef(held_out[:, place], y)[0, 1]) < 0.12
    assert np.corrcoef(encoder.transform(X)[:, place], y)[0, 1] > 0.4


def test_a_linear_model_learns_a_raw_table_behind_it():
    assert cross_val_score(make_pipeline(TableEncoder(), Ridge()), TABLE, Y).min() > 0.8


def test_sparse_labels_are_taken_like_dense_ones():
    labels = np.c_[Y > 0, Y > 1, Y < -1].astype(int)
    encoded = TableEncoder().fit_transform(TABLE, csr_array(labels))
    assert_array_equal(encoded, TableEncoder().fit_transform(TABLE, labels))


def test_ramps_and_steps_are_named_by_where_they_rise():
    age = np.tile(np.arange(18, 81), 20) + 0.125
    encoder = TableEncoder().fit(pd.DataFrame({"age": age}), 1.0 * (age > 43.5))
    sweep = pd.DataFrame({"age": np.arange(0, 100, 0.125)})
    encoded = encoder.set_output(transform="pandas").transform(sweep)
    assert_array_equal(encoded["age > 44"][1::8] > 0, sweep["age"][1::8] > 44)
    ramps = [name for name in encoded if " from " in name]
    assert len(ramps) > 20
    for name in ramps:
        start, end = map(float, name.split()[2::2])
        rising = sweep["age"][encoded[name].diff() > 0]
        assert_allclose([rising.min(), rising.max()], [start, end], atol=0.3)


def test_columns_says_how_each_was_read_and_what_it_became():
    table = pd.DataFrame(
        {
            "age": [*range(20, 56), -999, -999, -999, None],
            "colour": ["red", "blue", "red", None] * 10,
            "id": [f"id{n}" for n in range(40)],
        }
    )
    encoder = TableEncoder(detail=False).fit(table)
    assert encoder.columns_ == {
        "name": ["age", "colour", "id"],
        "kind": ["number", "category", "category"],
        "gaps": [0.025, 0.25, 0],
        "levels": [0, 2, 0],
        "sentinels": [[-999], [], []],
        "n_encoded": [3, 3, 0],
        "encoding": ["number, gap flag, indicator", "3 indicators", "nothing"],
    }
    assert not hasattr(TableEncoder(), "columns_")


@pytest.mark.parametrize("name", ["0.2.0/HACORMLPRegressor", "0.3.0/TableEncoder"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_an_older_releases_encoder_describes_its_columns(name, request):
    path = request.config.rootpath / f"tests/ecosystem/saved_models/{name}.pickle"
    saved = pickle.loads(path.read_bytes())["model"]
    encoder = getattr(saved, "encoder_", saved)
    assert sum(encoder.columns_["n_encoded"]) == len(encoder.get_feature_names_out())


@pytest.mark.parametrize(
    ("column", "value"), [("count", np.nan), ("town", "Atlantis"), ("when", pd.NaT)]
)
def test_a_batch_that_has_lost_a_column_is_warned_of(column, value):
    encoder, spoilt = TableEncoder().fit(TABLE, Y), TABLE.assign(**{column: value})
    with pytest.warns(UserWarning, match=rf"columns \['{column}'\] are mostly"):
        encoder.transform(spoilt)
    encoder.transform(spoilt[:5])
    encoder.transform(TABLE.assign(**{column: TABLE[column].mask(TABLE.index < 20)}))
