"""The networks on tables as users hold them."""

import io
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import sklearn_swarm as swarm
from tests.helpers import NETWORKS, outputs, quick
from tests.raw_tables import FORMS, raw_table, target_for

TABLE, Y = raw_table()
NEW = raw_table(seed=1)[0]


@cache
def fitted(cls):
    model = quick(cls, alpha=1.0, detail=True, max_iter=10)
    return model.fit(TABLE, target_for(model, Y))


def score_on_new_rows(table, y):
    model = swarm.SCGMLPRegressor(random_state=0).fit(table[:600], y[:600])
    return model.score(table[600:], y[600:])


@pytest.mark.parametrize("cls", NETWORKS)
def test_every_form_of_a_table_gives_the_same_model(cls):
    expected = outputs(fitted(cls), NEW)
    for form in FORMS.values():
        model = clone(fitted(cls)).fit(form(TABLE), target_for(cls(), Y))
        assert_allclose(outputs(model, form(NEW)), expected, 1e-9)
        assert_allclose(outputs(model, form(NEW[:1])), expected[:1], 1e-9)


@pytest.mark.filterwarnings("ignore:The columns .* are mostly gaps")
@pytest.mark.parametrize("cls", NETWORKS)
def test_new_levels_and_first_gaps_give_sensible_predictions(cls):
    model = fitted(cls)
    usual = outputs(model, NEW)
    for change in {"town": "new"}, {"count": np.nan}, {"colour": None}, {"id": None}:
        changed = outputs(model, NEW.assign(**change))
        assert (abs(changed - usual).mean(axis=0) < usual.std(axis=0)).all()
        assert_allclose(outputs(model, NEW[:1].assign(**change)), changed[:1], 1e-9)


@pytest.mark.parametrize("cls", NETWORKS)
@pytest.mark.parametrize("value", [5.0, "text"])
def test_a_column_that_was_empty_has_no_say(cls, value):
    filled = outputs(fitted(cls), NEW.assign(nothing=value))
    assert_allclose(filled, outputs(fitted(cls), NEW), atol=1e-6)


@pytest.mark.parametrize("cls", NETWORKS)
def test_levels_go_by_their_value_and_text_for_numbers_is_refused(cls):
    model = fitted(cls)
    grade = NEW["grade"].cat.reorder_categories(list("cab"))
    other = NEW.assign(grade=grade, colour=NEW["colour"].astype("category"))
    assert_array_equal(outputs(model, other), outputs(model, NEW))
    with pytest.raises(ValueError, match=r"Column 'count' .* text, such as 'few'"):
        model.predict(NEW.assign(count="few"))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(NEW.iloc[:, ::-1])


@pytest.mark.parametrize("cls", NETWORKS)
def test_a_model_of_a_raw_table_is_saved_whole(cls):
    model = fitted(cls)
    trusted = [f"sklearn_swarm.{cls.__name__}", "sklearn_swarm.TableEncoder"]
    for saved in model, model.encoder_:
        method = outputs if saved is model else swarm.TableEncoder.transform
        for loaded in (
            pickle.loads(pickle.dumps(saved)),
            skops.io.loads(skops.io.dumps(saved), trusted=trusted),
        ):
            assert_array_equal(method(loaded, NEW), method(saved, NEW))


@pytest.mark.parametrize("scaling", ["auto", "standard", "minmax", None])
def test_the_weights_act_on_the_encoders_output(scaling):
    model = quick(swarm.SCGMLPRegressor, scaling=scaling, hidden_layer_sizes=5)
    model.set_params(linear_share=None)
    encoded = model.fit(TABLE, Y).encoder_.transform(NEW)
    hidden = np.maximum(encoded @ model.coefs_[0] + model.intercepts_[0], 0)
    by_hand = hidden @ model.coefs_[1] + model.intercepts_[1]
    assert_allclose(model.predict(NEW), by_hand[:, 0])
    assert len(model.encoder_.get_feature_names_out()) == len(model.coefs_[0])


@pytest.mark.parametrize("part", ["gap", "trend", "month", "weekday", "hour"])
def test_gaps_and_each_part_of_a_date_carry_signal(part):
    table = raw_table(900)[0][["when", "rooms", "id"]].dropna(subset="when")
    when = table["when"].dt
    y = {
        "gap": table["rooms"].isna(),
        "trend": when.year + when.day_of_year / 365,
        "month": when.month % 2,
        "weekday": when.day_of_week > 4,
        "hour": when.hour % 3,
    }[part]
    assert score_on_new_rows(table, y.to_numpy(float)) > 0.9


def test_ids_add_no_error():
    table, y = raw_table(900)
    without = score_on_new_rows(table.drop(columns="id"), y)
    assert score_on_new_rows(table, y) > without - 0.01


def test_dates_and_numbers_that_read_csv_leaves_as_text_are_learnt():
    table = raw_table(1200)[0][["born", "income ($)"]].dropna()
    y = np.log(table["income ($)"]) + 3 * (table["born"].dt.day_of_week > 4)
    table.iloc[::100, 1] = np.nan
    text = pd.read_csv(io.StringIO(table.to_csv(index=False, na_rep="?")))
    assert score_on_new_rows(text, y.to_numpy()) > 0.95


def test_integer_column_names_work_and_repeated_ones_are_refused():
    model = fitted(swarm.SCGMLPRegressor)
    numbered = clone(model).fit(TABLE.set_axis(range(13, 0, -1), axis=1), Y)
    predicted = numbered.predict(NEW.set_axis(range(13, 0, -1), axis=1))
    assert_array_equal(predicted, model.predict(NEW))
    with pytest.raises(ValueError, match=r"(?s)unique column names.*'count'"):
        clone(model).fit(TABLE[["count", "count"]], Y)
