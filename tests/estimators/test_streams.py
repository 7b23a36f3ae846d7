"""`partial_fit`."""

import pickle
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import d2_tweedie_score, log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from sklearn_swarm import HACORMLPClassifier as Classifier
from sklearn_swarm import HACORMLPRegressor as Regressor
from sklearn_swarm import SCGMLPClassifier, SCGMLPRegressor
from tests.helpers import CLASSIFIERS, NETWORKS, data_for, outputs
from tests.raw_tables import raw_table, target_for

SAVED = Path(__file__).parents[1] / "ecosystem" / "saved_models"
X, Y = make_friedman1(3000, 5, random_state=0)
X_TEST, Y_TEST = make_friedman1(500, 5, random_state=1)


def feed(model, X, y, size=100, first=None, weights=None, **options):
    starts = [0, *range(first or size, len(y), size), len(y)]
    for rows in map(slice, starts, starts[1:]):
        part = None if weights is None else weights[rows]
        model.partial_fit(X[rows], y[rows], part, **options)
    return model


def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


@pytest.mark.parametrize("cls", NETWORKS)
def test_every_network_learns_from_a_stream_and_goes_on_after_saving(cls):
    X, y = data_for(cls)
    options = {"classes": [0, 1, 2]} if cls in CLASSIFIERS else {}
    model = feed(cls(random_state=0), X, y, 50, **options)
    loaded = pickle.loads(pickle.dumps(model))
    for _ in range(3):
        feed(model, X, y, 50), feed(loaded, X, y, 50)
    assert_array_equal(outputs(loaded, X), outputs(model, X))
    assert model.score(X, y) > 0.85
    assert (model.n_iter_, len(model.loss_curve_), model.t_) == (12, 12, 600)


def test_digits_are_learnt_as_well_as_by_scikit_learns_network_after_each_pass():
    X, y = digits()
    ours, theirs, Z = (
        Classifier(random_state=0),
        MLPClassifier(random_state=0),
        scale(X),
    )
    for _ in range(8):
        feed(ours, X[:1200], y[:1200], 50, classes=range(10))
        for rows in np.split(np.arange(1200), 24):
            theirs.partial_fit(Z[rows], y[rows], classes=range(10))
        assert ours.score(X[1200:], y[1200:]) > theirs.score(Z[1200:], y[1200:]) - 0.01


def test_batches_of_one_class_each_do_not_undo_each_other():
    X, y = digits()
    order, model = np.argsort(y[:1200]), Classifier(random_state=0)
    for _ in range(8):
        feed(model, X[order], y[order], 50, classes=range(10))
    assert model.score(X[1200:], y[1200:]) > 0.85


@pytest.mark.parametrize("first", [1, 5])
def test_a_small_first_batch_does_not_fix_the_categories(first):
    frame = pd.DataFrame(
        {"x": X[:, 0], "kind": np.array([*"abcdef"])[np.arange(3000) % 6]}
    )
    y = X[:, 0] + np.arange(3000) % 2
    assert feed(Regressor(random_state=0), frame, y, first=first).score(frame, y) > 0.98


@pytest.mark.parametrize("size", [1, 5])
def test_tiny_batches_find_the_scales_of_columns_and_target(size):
    units = [1e6, 1e-6, 1, 1, 1]
    y, y_test = (1e9 + 1e4 * (rows[:, 0] + rows[:, 1]) for rows in (X, X_TEST))
    model = feed(Regressor(random_state=0), X[:200] * units, y[:200], size)
    assert model.score(X_TEST * units, y_test) > 0.9


@pytest.mark.parametrize("cls", [Regressor, SCGMLPRegressor])
def test_a_target_that_is_constant_at_first_is_exact_and_then_learnt(cls):
    model = feed(cls(random_state=0), X, np.full(3000, 14.0), 50)
    assert_allclose(model.predict(X_TEST), 14)
    assert feed(model, X, Y).score(X_TEST, Y_TEST) > 0.8


def test_the_colony_wakes_after_batches_that_taught_it_nothing():
    model = feed(Regressor(random_state=0), X[:200], Y[:200])
    for _ in range(150):
        model.partial_fit(X[:1], model.predict(X[:1]))
    before = model.score(X_TEST, Y_TEST)
    feed(model, X[:800], Y[:800])
    assert 1 - model.score(X_TEST, Y_TEST) < (1 - before) / 2


def test_the_encoder_is_kept_and_a_later_outlier_is_harmless():
    model = feed(Regressor(random_state=0), X[:100], Y[:100])
    encoded, spoilt = model.encoder_.transform(X_TEST), X.copy()
    spoilt[[200, 1500], 3] = -9999
    assert feed(model, spoilt, Y).score(X_TEST, Y_TEST) > 0.93
    assert_array_equal(model.encoder_.transform(X_TEST), encoded)


@pytest.mark.parametrize("cls", [Regressor, SCGMLPRegressor])
def test_a_stream_goes_on_from_a_fit(cls):
    model = cls(random_state=0).fit(X[:60], Y[:60])
    before = model.score(X_TEST, Y_TEST)
    model.partial_fit(X[60:61], Y[60:61])
    assert 0 < abs(model.score(X_TEST, Y_TEST) - before) < 0.03
    assert 1 - feed(model, X, Y).score(X_TEST, Y_TEST) < (1 - before) / 2


@pytest.mark.parametrize(
    "model",
    [
        Regressor(),
        Regressor(alpha=15, input_alpha=20),
        Regressor((), alpha=0, linear_share=0.99, xi=0.01),  # the line knows it all
        Classifier(),
    ],
    ids=["default", "penalised", "line", "classifier"],
)
def test_going_on_from_a_fit_does_no_harm_on_its_own_rows_or_on_new_ones(model):
    frame, y = raw_table(1500)
    y = target_for(model, y)
    fitted = clone(model).set_params(random_state=0).fit(frame[:240], y[:240])

    def error(model):
        if is_classifier(model):
            return log_loss(y[800:], model.predict_proba(frame[800:]))
        return 1 - model.score(frame[800:], y[800:])

    for rows, size in (slice(240), 240), (slice(240), 30), (slice(240, 800), 140):
        model = feed(deepcopy(fitted), frame[rows], y[rows], size)
        assert error(model) < 1.1 * error(fitted)


@pytest.mark.parametrize(
    ("shift", "sign", "step"), [(100, 1, 0), (0, -1, 0), (0, 1, 5)]
)
def test_a_fit_does_not_bind_targets_or_columns_that_move_on(shift, sign, step):
    def line(X):
        return X @ [5, 4, 3, 2, 1]

    model = Regressor(linear_share=0.9, random_state=0).fit(X[:1000], line(X[:1000]))
    later, test = (rows + np.array([step, 0, 0, 0, 0]) for rows in (X, X_TEST))
    sign *= -1 if step else 1  # or the line's slope would carry on, and be right
    feed(model, later, shift + sign * line(later))
    assert model.score(test, shift + sign * line(test)) > 0.8


@pytest.mark.parametrize("name", ["0.1.0/ACOR", "0.2.0/HACOR", "0.2.0/SCG"])
def test_a_stream_goes_on_from_a_model_of_an_earlier_release(name):
    model = pickle.loads((SAVED / f"{name}MLPRegressor.pickle").read_bytes())["model"]
    before = model.score(X_TEST, Y_TEST)
    model.partial_fit(X[:1], Y[:1])
    assert model.score(X_TEST, Y_TEST) == pytest.approx(before, abs=0.01)
    assert feed(model, X, Y).score(X_TEST, Y_TEST) > before + 0.05


def test_a_stream_goes_on_from_a_raw_table_of_the_third_release():
    saved = pickle.loads((SAVED / "0.3.0" / "HACORMLPRegressor.pickle").read_bytes())
    model, frame = saved["model"], pd.DataFrame(saved["columns"])
    y = np.ravel(saved["outputs"])
    assert model.partial_fit(frame[:3], y[:3]).score(frame, y) > 0.98
    for _ in range(60):
        model.partial_fit(frame, -y)
    assert model.score(frame, -y) > 0.5


def test_weights_count_between_batches_but_a_common_factor_does_not():
    heavy = np.arange(1000) // 10 % 2 == 0  # whole batches
    rows, weights = np.zeros((1000, 1)), np.where(heavy, 4.0, 1.0)
    first, second = (
        feed(SCGMLPRegressor(random_state=0), rows, 1.0 * heavy, 10, weights=w)
        for w in (weights, 1024 * weights)
    )
    assert first.predict([[0]]) == pytest.approx(0.8, abs=0.07)
    assert first.predict([[0]]) == second.predict([[0]])


def test_wide_sparse_batches_stay_sparse():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    words = np.c_[y, rng.integers(2, 2000, (400, 3))]
    counts = csr_array((np.ones(1600), words.ravel(), range(0, 1601, 4)), (400, 2000))
    model = feed(Classifier(random_state=0), counts[:300], y[:300], 50, classes=[0, 1])
    assert model.score(counts[300:], y[300:]) > 0.95
    assert isinstance(model.encoder_.transform(counts), csr_array)


def test_narrow_sparse_batches_give_the_model_of_dense_ones():
    forms = X[:300], csr_array(X[:300])
    models = [feed(Regressor(random_state=0), Z, Y[:300]) for Z in forms]
    assert_allclose(*(model.predict(X_TEST) for model in models))


def test_the_model_does_not_grow_with_the_stream(monkeypatch):
    monkeypatch.setattr("sklearn_swarm.estimators._mlp_base._CURVE", 10)
    model = feed(Regressor(random_state=0), X, Y)
    size = len(pickle.dumps(model))
    assert len(pickle.dumps(feed(model, X, Y))) == pytest.approx(size, abs=32)


def test_classes_are_needed_once_and_then_binding():
    model = Classifier(random_state=0, class_weight={"a": 0.0, "b": 1.0, "c": 2.0})
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        model.partial_fit(X[:2], ["a", "b"])
    model.partial_fit(X[:2], ["a", "b"], classes=["c", "a", "b"])
    before = model.partial_fit(X[:1], ["c"]).predict_proba(X_TEST)
    assert model.classes_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X[:1], ["d"])
    with pytest.raises(ValueError, match="same classes as before"):
        model.partial_fit(X[:1], ["a"], classes=["a", "b"])
    assert_array_equal(model.predict_proba(X_TEST), before)


def test_another_number_of_targets_is_refused():
    model = feed(Regressor(), X[:100], np.c_[Y, Y][:100])
    with pytest.raises(ValueError, match="number of targets"):
        model.partial_fit(X[:100], X[:100, :3])


def test_several_labels_are_learnt_from_a_stream():
    model = feed(Classifier(random_state=0), X, X[:, :3] > 0.5)
    assert model.score(X_TEST, X_TEST[:, :3] > 0.5) > 0.9


def test_rates_are_learnt_though_the_first_batch_has_no_event():
    y = np.random.default_rng(0).poisson(np.exp(3 * X[:, 0] - 2))
    y[:50] = 0
    model = feed(Regressor(loss="poisson", random_state=0), X, y, 50)
    assert model.score(X_TEST, np.exp(3 * X_TEST[:, 0] - 2)) > 0.9


def shops(n_rows=3000):
    """A table, and a target in which each of its columns has a like share."""
    rng = np.random.default_rng(0)
    shop, day = rng.integers(6, size=n_rows), rng.integers(700, size=n_rows)
    size, x = rng.normal(size=(2, n_rows))
    frame = pd.DataFrame({"shop": np.array([*"abcdef"], object)[shop]})
    frame["date"] = pd.Timestamp("2020") + pd.to_timedelta(day, "D")
    frame["size"], frame["x"] = 1e4 * size, x
    return frame, 2 * (shop % 2) + day / 200 + size + x


@pytest.mark.parametrize("cls", [Regressor, SCGMLPRegressor])
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("lacking", ["levels", "shop", "date", "size"])
def test_what_the_first_rows_lack_is_learnt_later(cls, start, lacking):
    frame, y = shops()
    first = frame[:200].assign(**{lacking: None} if lacking in frame else {})
    rows = np.flatnonzero(first.shop.isin([*"ac"]) | (lacking != "levels"))
    model = getattr(cls(random_state=0), start)(first.iloc[rows], y[rows])
    feed(model, frame[200:2500], y[200:2500])
    assert model.score(frame[2500:], y[2500:]) > 0.93


def test_new_levels_and_gaps_leave_the_other_predictions_as_they_were():
    frame, y = shops(1000)
    frame["shop"] = [f"shop {n % 12}" if n % 13 else None for n in range(1000)]
    y += 3 * frame.shop.isna()
    model = Regressor(random_state=0, linear_share=0.5).fit(frame, y)
    before = model.predict(frame)
    model.partial_fit(frame[:2].assign(shop="new", x=np.nan), y[:2])
    assert {"shop=new", "x_missing"} < {*model.encoder_.get_feature_names_out()}
    assert_allclose(model.predict(frame), before, atol=0.15)


def test_two_hundred_levels_are_learnt_and_ids_are_not_kept():
    rng = np.random.default_rng(0)
    shop = rng.integers(200, size=5000)
    frame = pd.DataFrame({"shop": shop, "id": range(5000)}).map("k{}".format)
    y = rng.normal(size=200)[shop] + rng.normal(0, 0.3, 5000)  # the best R2 is 0.91
    model = feed(Regressor(random_state=0), frame[:4000], y[:4000])
    assert model.score(frame[4000:], y[4000:]) > 0.83
    assert model.columns_["levels"] == [200, 0]


def test_levels_stop_growing(monkeypatch):
    monkeypatch.setattr("sklearn_swarm.encoding._growth._MOST_LEVELS", 30)
    frame = pd.DataFrame({"visit": np.arange(1000) // 5}).map("v{}".format)
    assert feed(Regressor(), frame, Y[:1000]).columns_["levels"] == [30]


@pytest.mark.parametrize("loss", ["squared_error", "gamma"])
def test_a_trend_is_kept_as_time_moves_on(loss):
    frame, y = shops()
    y, order = np.exp(y / 4) if loss == "gamma" else y, np.argsort(frame.date[:2500])
    model = feed(Regressor(loss=loss, random_state=0), frame.iloc[order], y[order])
    assert model.score(frame[2500:], y[2500:]) > 0.93


def test_a_classifier_keeps_a_trend_in_a_column_of_seconds():
    frame, y = shops()
    frame["date"] = 1.6e9 + 86_400.0 * (frame.date - frame.date.min()).dt.days
    y, order = y > np.median(y), np.argsort(frame.date[:2500])
    model = SCGMLPClassifier(random_state=0)
    feed(model, frame.iloc[order], y[order], classes=[False, True])
    assert model.score(frame[2500:], y[2500:]) > 0.9


def test_the_search_may_change_within_a_stream():
    model = feed(Regressor(random_state=0), X[:500], Y[:500])
    assert feed(model.set_params(batch_size=None), X, Y).score(X_TEST, Y_TEST) > 0.9


@pytest.mark.parametrize("first", [3, 200])
def test_words_are_learnt_from_every_batch_and_no_sentence_is_kept(first):
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice([*"abcdefghij"], 6)) for _ in range(300)])
    picks = rng.integers(300, size=(2500, 15))
    frame = pd.DataFrame({"note": [*map(" ".join, words[picks])]})
    y = rng.normal(size=300)[picks].sum(axis=1)
    model = feed(Regressor(random_state=0), frame[:2000], y[:2000], 200, first)
    assert model.score(frame[2000:], y[2000:]) > 0.75
    assert not any(note.encode() in pickle.dumps(model) for note in frame.note[:9])


@pytest.mark.parametrize("cls", [Classifier, SCGMLPClassifier])
@pytest.mark.parametrize(("signal", "most"), [(0.2, 0.67), (0, 0.705)])
def test_a_weak_signal_is_not_overfitted_in_any_pass(cls, signal, most):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 30))
    y = X @ rng.normal(0, signal, 30) > rng.logistic(size=6000)
    model = cls(random_state=0)
    for _ in range(6):
        feed(model, X[:2000], y[:2000], classes=[False, True])
        assert log_loss(y[2000:], model.predict_proba(X[2000:])) < most


def test_rare_counts_do_better_than_a_constant():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 8))
    y = rng.poisson(np.exp(X[:, 0] - 3.5))
    model = feed(Regressor(loss="poisson", random_state=0), X[:4000], y[:4000])
    assert d2_tweedie_score(y[4000:], model.predict(X[4000:]), power=1) > 0.08


def test_rows_that_are_equal_by_chance_all_count():
    rng = np.random.default_rng(0)
    X = rng.integers(150, size=(9000, 1))
    y = rng.random(9000) < np.where(X[:, 0] % 2, 0.2, 0.7)  # the best loss is 0.56
    model = Classifier(categorical_features=[0], random_state=0)
    feed(model, X[:6000], y[:6000], 50, classes=[False, True])
    assert log_loss(y[6000:], model.predict_proba(X[6000:])) < 0.59


@pytest.mark.parametrize(
    "loss", ["huber", "absolute_error", "quantile", "poisson", "gamma", "tweedie"]
)
def test_every_loss_streams(loss):
    model = Regressor(loss=loss, quantile=[0.2, 0.5, 0.8], random_state=0)
    model.set_params(**{} if loss == "quantile" else {"quantile": 0.5})
    assert feed(model, X[:2000], Y[:2000]).score(X_TEST, Y_TEST) > 0.75


@pytest.mark.parametrize("cls", [c for c in NETWORKS if c not in CLASSIFIERS])
def test_a_monotonic_constraint_holds_in_a_stream(cls):
    model = feed(cls(monotonic_cst=[0, 0, 1, 0, 0], random_state=0), X[:900], Y[:900])
    grid = X_TEST[:20].repeat(30, axis=0)
    grid[:, 2] = np.tile(np.linspace(-1, 2, 30), 20)  # the target falls, then rises
    assert np.diff(model.predict(grid).reshape(20, 30)).min() > -1e-9
    with pytest.raises(ValueError, match="cannot change monotonic_cst"):
        model.set_params(monotonic_cst=None).partial_fit(X, Y)


def test_a_fit_and_a_stream_go_on_from_each_other_and_the_line_fades():
    model = Regressor(warm_start=True, linear_share=0.8, random_state=0)
    feed(model.fit(X[:300], Y[:300]), X[300:1200], Y[300:1200])
    assert 0 < model.linear_share_ < 0.4
    before = model.score(X_TEST, Y_TEST)
    assert model.fit(X, Y).score(X_TEST, Y_TEST) > before
    assert model.partial_fit(X[:50], Y[:50]).score(X_TEST, Y_TEST) > before


def test_an_interrupted_call_leaves_no_trace():
    def interrupt(state):
        raise KeyboardInterrupt

    frame, y = shops(400)
    model = feed(Regressor(random_state=0), frame[:300], y[:300])
    before = pickle.dumps(model)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callback=interrupt).partial_fit(frame.assign(shop="new"), y)
    assert pickle.dumps(model.set_params(callback=None)) == before


def test_a_callback_sees_the_members_and_their_losses():
    seen = []
    Regressor(callback=seen.append).partial_fit(X[:100], Y[:100])
    assert [state.n_iter for state in seen] == [1, 2, 3, 4]
    assert len(seen[-1].archive) == len(seen[-1].costs) == Regressor().archive_size
    assert 0 < seen[-1].costs[0] <= seen[-1].costs[-1] < seen[0].costs[0]
    assert seen[-1].best_loss < seen[0].best_loss
