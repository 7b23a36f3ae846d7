import locale
import pickle
import shutil
import subprocess
from itertools import permutations
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skl2onnx.common.data_types import StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sklearn_swarm as swarm
from sklearn_swarm.network import ACTIVATIONS
from sklearn_swarm.onnx import to_feed, to_onnx
from tests.helpers import CLASSIFIERS, ESTIMATORS, NETWORKS, data_for, outputs, quick
from tests.raw_tables import FRAMES, raw_table, target_for

TABLE, Y = raw_table()
TIMELESS = TABLE.drop(columns=["when", "born", "wait"])
SAVED = sorted((Path(__file__).parent / "saved_models").glob("*/*.pickle"))


def session_of(model, X, export=to_onnx, **options):
    graph = export(model, X, **options)
    onnx.checker.check_model(graph)
    return onnxruntime.InferenceSession(graph.SerializeToString())


def own_columns(table):
    return {name: table[[name]].to_numpy() for name in table.columns}


def assert_same(session, model, X, feed=None):
    results = session.run(None, feed or to_feed(session, X))
    expected = outputs(model, X) if hasattr(model, "predict") else model.transform(X)
    assert_allclose(results[-1], expected.reshape(len(expected), -1), 1e-9, 1e-9)
    if len(results) == 2:
        assert_array_equal(results[0], model.predict(X))


def new_rows():
    table = raw_table(seed=1)[0]
    table.loc[:20, ["colour", "town"]] = "unseen"
    return table


def run(model, X, **options):
    session = onnxruntime.InferenceSession(
        to_onnx(model, X[:1], **options).SerializeToString()
    )
    return session.run(None, {"X": X})


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_onnxruntime_predicts_the_same_on_unscaled_inputs(cls, dtype):
    X, y = data_for(cls)
    X = (X * np.logspace(-3, 5, X.shape[1]) + 1000).astype(dtype)
    if cls in CLASSIFIERS:
        model = quick(cls).fit(X, np.array(["a", "b", "c"])[y])
        labels, proba = run(model, X)
        assert_array_equal(labels, model.predict(X))
        assert_allclose(pd.DataFrame(proba), model.predict_proba(X), atol=1e-6)
        _, proba = run(model, X, options={"zipmap": False})
        assert_allclose(proba, model.predict_proba(X), atol=1e-6)
    else:
        model = quick(cls).fit(X, np.c_[y, -y])
        assert_allclose(run(model, X)[0], model.predict(X), 1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_every_activation_and_loss_exports_inside_a_pipeline(activation, loss):
    X, y = data_for(swarm.HACORMLPClassifier)
    network = quick(swarm.HACORMLPClassifier, activation=activation, loss=loss)
    model = make_pipeline(StandardScaler(), network).fit(X, 5 * (y == 1))
    labels, proba = run(model, X.astype(np.float32))
    assert_array_equal(labels, model.predict(X))
    assert_allclose(pd.DataFrame(proba)[[0, 5]], model.predict_proba(X), atol=1e-4)


def test_an_ensemble_of_other_members_is_refused():
    X, y = data_for(swarm.ClassicEnsembleRegressor)
    with pytest.raises(ValueError, match="kept a Ridge"):
        to_onnx(swarm.ClassicEnsembleRegressor(Ridge()).fit(X, y), X)


@pytest.mark.parametrize("cls", NETWORKS)
@pytest.mark.parametrize("scaling", ["auto", "standard", "minmax", None])
def test_a_raw_table_exports_under_every_scaling(cls, scaling):
    model = quick(cls, scaling=scaling, detail=True, alpha=1.0, max_iter=5)
    model.fit(TABLE, target_for(model, Y))
    assert_same(session_of(model, TABLE), model, new_rows())


@pytest.mark.parametrize("sample", FRAMES)
def test_any_frame_feeds_a_graph_made_from_any_other(sample):
    model = swarm.TableEncoder().fit(TABLE, Y)
    session = session_of(model, FRAMES[sample](TABLE))
    new = new_rows()
    new["count"] = new["count"].mask(new["count"] < 5)  # its first gaps
    new["when"] = new["when"].dt.tz_convert("Asia/Tokyo")
    for form in FRAMES.values():
        assert_same(session, model, new, to_feed(session, form(new.iloc[:, ::-1])))


@pytest.mark.parametrize("form", [name for name in FRAMES if name != "pyarrow"])
def test_a_frames_own_columns_are_a_feed_in_any_order(form):
    model = quick(swarm.SCGMLPClassifier, detail=True, alpha=1.0)
    model.fit(TIMELESS, target_for(model, Y))
    new = new_rows()[TIMELESS.columns]
    frame = FRAMES[form](new.iloc[:, ::-1])
    assert_same(session_of(model, frame), model, new, own_columns(frame))


def test_the_calendar_is_right_across_centuries():
    days = np.arange("1895", "2105", 61, "M8[h]").astype("M8[ms]") - 1
    table = pl.DataFrame({"day": days})
    model = swarm.TableEncoder(detail=False).fit(table[::50])
    assert_same(session_of(model, table), model, table)


@pytest.mark.parametrize(
    "levels",
    [[3, 7, 2**60, 2**60 + 1], [1.0, 0.1, 2.5, np.nan], [True, False], [1, None, "a"]],
    ids=str,
)
def test_levels_that_are_numbers_go_by_their_value(levels):
    table = pd.DataFrame({"code": levels * 10})
    model = swarm.TableEncoder(categorical_features=["code"]).fit(table)
    others = {int: [4], float: [1.5, 9.0], bool: []}[type(levels[0])]
    new = pd.DataFrame({"code": levels + others})
    session = session_of(model, table)
    assert_same(session, model, new, own_columns(new))
    assert_same(session, model, new)


def test_a_level_called_none_is_not_a_gap():
    table = pd.DataFrame({"garage": ["None", None, "double"] * 10})
    model = swarm.TableEncoder().fit(table)
    assert_same(session_of(model, table), model, table)


def test_arrays_with_gaps_codes_and_text_export():
    codes = TABLE[["income ($)", "rooms"]].to_numpy(float, na_value=np.nan)
    for X in codes, TIMELESS.to_numpy(object):
        model = swarm.TableEncoder(categorical_features=[1] if X is codes else None)
        assert_same(session_of(model.fit(X, Y), X), model, X, {"X": X})


@pytest.mark.parametrize("cls", [swarm.SCGMLPRegressor, swarm.ClassicEnsembleRegressor])
@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "quantile"])
def test_rates_and_lists_of_quantiles_export(cls, loss):
    X, y = data_for(cls)
    levels = {"quantile": [0.51, 0.49, 0.5]} if loss == "quantile" else {}
    model = quick(cls, loss=loss, **levels).fit(X, y)
    if cls not in NETWORKS:  # as least squares may give
        model.weights_ = np.array([30.0, -29.9])
    assert_same(session_of(model, X), model, 3 * X - 1)


@pytest.mark.parametrize("share", [0.0, 0.5])
@pytest.mark.parametrize("loss", ["huber", "poisson"])
def test_the_straight_path_and_far_targets_export_beyond_the_range(share, loss):
    X, y = data_for(swarm.HACORMLPRegressor)
    model = quick(swarm.HACORMLPRegressor, linear_share=share, loss=loss, alpha=0.1)
    model.fit(X, y + 5000 * (X[:, 0] > 0.97))
    assert_same(session_of(model, X), model, np.r_[X, 4 * X - 2, 1e6 * X[:5]])


@pytest.mark.parametrize("n_columns", [5, 1200])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_streamed_and_sparse_trained_networks_export(n_columns, method):
    X = sparse.random(200, n_columns, 3 / n_columns, "csr", random_state=0)
    model = quick(swarm.HACORMLPRegressor, max_iter=5)
    for rows in slice(100), slice(100, 200):
        getattr(model, method)(X[rows], X[rows] @ np.ones(n_columns))
    new = 3 * X[:20].toarray()
    assert_same(session_of(model, new), model, new)


def test_several_labels_per_row_export():
    model = quick(swarm.SCGMLPClassifier).fit(TABLE, Y[:, None] > [5, 6, 7])
    assert_same(session_of(model, TABLE), model, new_rows())


@pytest.mark.parametrize("cls", [c for c in ESTIMATORS if c not in NETWORKS])
def test_ensembles_of_networks_export_from_a_raw_table(cls):
    network = swarm.SCGMLPClassifier if cls in CLASSIFIERS else swarm.SCGMLPRegressor
    members = [(str(d), quick(network, detail=d, alpha=1.0)) for d in (True, False)]
    model = quick(cls, estimators=members)
    model.fit(TABLE, target_for(model, Y))
    assert_same(session_of(model, TABLE.iloc[:, ::-1]), model, new_rows())


@pytest.mark.parametrize("path", SAVED, ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_models_of_earlier_releases_export(path):
    saved = pickle.loads(path.read_bytes())
    X = saved["X"] if "X" in saved else pd.DataFrame(saved["columns"])
    X = pd.DataFrame(X, columns=list(saved["columns"])) if "columns" in saved else X
    session = session_of(saved["model"], X)
    result = session.run(None, to_feed(session, X))[-1]
    assert_allclose(result.squeeze(), saved["outputs"], 1e-9, 1e-9)


@pytest.mark.parametrize("last", [LogisticRegression(), quick(swarm.SCGMLPClassifier)])
def test_a_table_encoder_exports_at_the_start_of_a_pipeline(last):
    model = make_pipeline(swarm.TableEncoder(), last).fit(TABLE, Y > 6)
    session, new = session_of(model, TABLE.iloc[:, ::-1]), new_rows()
    proba = session.run(None, to_feed(session, new))[1]
    assert_allclose(proba, model.predict_proba(new), atol=1e-6)


def test_float64_and_text_columns_export_through_a_column_transformer():
    table = pd.DataFrame({"size": Y, "kind": TABLE["colour"].fillna("none")})
    prepare = make_column_transformer((StandardScaler(), [0]), (OneHotEncoder(), [1]))
    model = make_pipeline(prepare, quick(swarm.SCGMLPClassifier)).fit(table, Y > 6)
    session = session_of(model, table[["kind", "size"]])
    proba = session.run(None, own_columns(table))[1]
    assert_allclose(proba, model.predict_proba(table), atol=1e-5)


def test_an_integer_column_first_leaves_large_targets_exact():
    table = TABLE[["count", "income ($)"]]
    model = quick(swarm.SCGMLPRegressor).fit(table, Y + 1e9)
    (result,) = session_of(model, table).run(None, own_columns(table))
    assert_allclose(result[:, 0], model.predict(table), rtol=0, atol=1e-5)


@pytest.mark.parametrize("cls", [swarm.SCGMLPClassifier, swarm.SCGMLPRegressor])
def test_columns_may_have_the_names_of_the_outputs(cls):
    X, y = data_for(cls)
    table = pd.DataFrame(X[:, :4], columns=["label", "variable", "probabilities", "X"])
    model = quick(cls).fit(table, y)
    assert_same(session_of(model, table), model, table, own_columns(table))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_skl2onnx_itself_exports_arrays_and_matches_columns_by_name(dtype):
    X, y = data_for(swarm.SCGMLPClassifier)
    X = X.astype(dtype)
    table = pd.DataFrame(X, columns=list("abcd"))
    for given, sample, feed in (
        (X, X[:1], {"X": X}),
        (table, table.iloc[:, ::-1], own_columns(table)),
    ):
        model = quick(swarm.SCGMLPClassifier).fit(given, y)
        proba = session_of(model, sample, skl2onnx.to_onnx).run(None, feed)[1]
        assert_allclose(pd.DataFrame(proba), model.predict_proba(given), atol=1e-6)


def test_a_missing_column_or_one_that_cannot_be_cast_is_named():
    model = swarm.TableEncoder().fit(TABLE)
    with pytest.raises(ValueError, match=r"has the columns \['town'\]"):
        to_onnx(model, TABLE.drop(columns="town"))
    with pytest.raises(ValueError, match=r"'count'.* takes it as int64"):
        to_feed(session_of(model, TABLE), TABLE.assign(count=0.5))


@pytest.mark.parametrize(
    "style",
    ["%Y-%m-%d", "%Y-%m-%d %H:%M+01", "%Y-%m-%dT%H:%M:%S.25Z", "%Y-%m-%d %X-05:00"],
)
def test_the_graph_reads_dates_and_numbers_from_text(style):
    days = pd.Series(pd.date_range("1895", "2105", periods=1200))
    table = pd.DataFrame({"day": days.dt.strftime(style), "size": np.tile(Y, 5)})
    table = table.astype(str).astype(object)
    table[:3] = [[None, " -1e2 "], ["?", "?"], ["0000-00-00", None]]
    model = swarm.TableEncoder(robust=False).fit(table)
    assert {"size", "day_month=2"} <= set(model.get_feature_names_out())
    session = session_of(model, table)
    (encoded,) = session.run(None, own_columns(table))
    assert_allclose(encoded, model.transform(table), rtol=0, atol=1e-5)
    assert_same(session, model, table[5:6])


def test_a_table_encoder_exports_inside_a_column_transformer():
    prepare = make_column_transformer(
        (swarm.TableEncoder(), ["colour", "town"]),
        (swarm.TableEncoder(), ["income ($)", "when"]),
    )
    model = make_pipeline(prepare, quick(swarm.SCGMLPRegressor)).fit(TABLE, Y)
    assert_same(session_of(model, TABLE), model, new_rows())


def test_a_table_of_nothing_but_ids_exports():
    model = quick(swarm.SCGMLPRegressor).fit(TABLE[["id"]], Y)
    assert_same(session_of(model, TABLE), model, TABLE[["id"]])


def styled_table(seed):
    rng = np.random.default_rng(seed)
    times = pd.Series(pd.to_datetime(rng.integers(0, 2e9, 80), unit="s"))
    sizes = rng.lognormal(7, 1, 80).round(1)
    table = {
        "price": [f"${size:,}" for size in sizes],
        "torque": [f"{size}Nm@ {n}00rpm" for n, size in enumerate(sizes)][:40] * 2,
        "day": times.dt.strftime("%d/%m/%Y"),
        "time": times.dt.strftime("%H:%M"),
        "iso": times.dt.strftime("%Y-%m-%d %X+01:00"),
        "plain": sizes.astype(str),
        "zip": ["02130", "10001"] * 40,
        "colour": ["red", "Blue"] * 40,
    }
    return pd.DataFrame(table).mask(rng.random((80, 8)) < 0.05)


@pytest.mark.parametrize("form", [lambda table: table, lambda t: t.to_numpy(object)])
def test_to_feed_reads_every_style_and_spelling(form):
    X, new = form(styled_table(0)), styled_table(1)
    new["zip"], new["colour"] = new["zip"].astype(float), new["colour"].str.upper()
    new["plain"], new["iso"] = "$" + new["plain"], new["iso"].str.replace(" ", "  ")
    model = swarm.TableEncoder().fit(X, Y[:80])
    assert_same(session_of(model, X), model, form(new))


def test_a_column_that_no_graph_can_read_is_refused_by_name():
    table = styled_table(0)[["plain", "price"]].dropna().astype(object)
    inputs = [(name, StringTensorType([None, 1])) for name in table]
    with pytest.raises(ValueError, match=r"Column 'price' .* needs to_feed"):
        to_onnx(swarm.TableEncoder().fit(table), initial_types=inputs)
    words = ["red", "green", "old", "new", "big", "small"]
    table = pd.DataFrame({"title": [*map(" ".join, permutations(words, 3))]})
    with pytest.raises(ValueError, match="Column 'title' holds phrases"):
        to_onnx(swarm.TableEncoder().fit(table, Y[:120]), table)


@pytest.mark.parametrize("offset", ["Z", "-03:30", "+0545", "+01", "-08", ""])
def test_the_graph_moves_other_offsets_to_the_fitted_one(offset):
    table = styled_table(0)[["iso"]]
    new = pd.DataFrame({"iso": table["iso"].str[:-6] + offset})
    model = swarm.TableEncoder().fit(table)
    assert_same(session_of(model, table), model, new, own_columns(new))


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (["02130", "1.0", "TRUE"], [2130, 1, 0]),
        ([0.1, 0.7, 2.0], np.float32([0.1, 0.7, 2.0])),
        ([10**17 + 1, 10**17 + 2], pd.array([10**17 + 2, None, 10**17 + 3])),
    ],
)
def test_a_sample_may_spell_the_levels_otherwise(fitted, new):
    model = swarm.TableEncoder(categorical_features=["x"])
    model.fit(pd.DataFrame({"x": fitted * 5}))
    new = pl.from_pandas(pd.DataFrame({"x": new}))
    assert_same(session_of(model, new), model, new)


@pytest.mark.parametrize("dtype", ["int16", "uint16", "uint64", "float16"])
@pytest.mark.parametrize("cls", [swarm.SCGMLPClassifier, swarm.SCGMLPRegressor])
def test_the_first_column_may_have_any_type(cls, dtype):
    table = TABLE[["count", "income ($)"]].astype({"count": dtype})
    model = quick(cls)
    model.fit(table, target_for(model, Y))
    assert_same(session_of(model, table), model, table)


@pytest.mark.parametrize(
    "names", [["a b", "a_b"], ["a_b", "a b"], ["", "_"], ["1", "é"]]
)
def test_columns_may_have_any_names(names):
    table = TABLE[["count", "income ($)"]].set_axis(names, axis=1)
    model = quick(swarm.SCGMLPRegressor).fit(table, Y)
    assert_same(session_of(model, table), model, table)


@pytest.fixture
def decimal_comma(tmp_path, monkeypatch):
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales").exists():
        pytest.skip("No locale can be compiled here.")
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    subprocess.run(command, check=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    yield
    locale.setlocale(locale.LC_NUMERIC, before)


def test_text_is_read_alike_under_a_locale_with_a_decimal_comma(decimal_comma):
    table = styled_table(0)[["plain"]].assign(objects=Y[:80].astype(object))
    table.loc[:4, "plain"] = ["1.25E2", " +.0999e4 ", "-0.05", "70.", "9.99e-1"]
    model = swarm.TableEncoder(robust=False).fit(table)
    assert_same(session_of(model, table), model, table, own_columns(table))


def test_sentinels_and_slopes_are_exported():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(50, size=1500), rng.normal(size=1500)
    X = pd.DataFrame({"store": codes, "x": np.where(rng.random(1500) < 0.1, -999, x)})
    encoder = swarm.TableEncoder(categorical_features=["store"])
    encoder.fit(X, rng.normal(size=50)[codes] * x)
    assert {"x=-999", "store slope on x"} < {*encoder.get_feature_names_out()}
    assert_same(session_of(encoder, X), encoder, X)
    model = quick(swarm.HACORMLPRegressor, linear_share=0.5, max_iter=5).fit(X, x)
    assert_same(session_of(model, X), model, X)
