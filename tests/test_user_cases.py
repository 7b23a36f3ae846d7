"""Input as users hold it, in every estimator that it applies to."""

import logging
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

import sklearn_swarm as swarm
from sklearn_swarm.network import Network
from tests.helpers import (
    ANTS,
    CLASSIFIERS,
    ENSEMBLES,
    ESTIMATORS,
    NETWORKS,
    REGRESSORS,
    SWARMS,
    data_for,
    outputs,
    quick,
)

every = pytest.mark.parametrize("cls", ESTIMATORS)


def holding_out(cls):
    return quick(cls, early_stopping=True) if cls in NETWORKS else quick(cls)


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize(
    "labels",
    [
        ["dog", "cat", "ant"],
        [-1, 100, 7],
        [True, False, False],
        [2.0, 0.0, 5.0],
        pd.Categorical(["b", "a", "c"]),
        pd.array(["b", "a", "c"], dtype="string"),
        pd.array([3, 1, 2], dtype="Int64"),
    ],
)
def test_any_labels_come_back(cls, labels):
    X, y = data_for(cls)
    y = pd.Series(labels)[y]
    model = holding_out(cls).fit(X, y)
    predicted = model.predict(X)
    assert (predicted == y.to_numpy()).mean() > 0.8
    assert_array_equal(predicted, model.classes_[model.predict_proba(X).argmax(axis=1)])


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("n_rows", [12, 30])
@pytest.mark.parametrize("n_common", [1, 2])
def test_a_class_of_one_row_keeps_its_column(cls, n_rows, n_common):
    X, y = data_for(cls)[0][:n_rows], np.arange(n_rows) % n_common
    y[5] = 9
    model = holding_out(cls).fit(X, y)
    assert model.predict_proba(X).shape == (n_rows, n_common + 1)
    assert np.isfinite(model.predict_proba(X)).all()
    assert np.isfinite(model.loss_curve_).all()


@every
@pytest.mark.parametrize(
    "hold",
    [
        lambda X: pd.DataFrame(X).add_prefix("x"),
        lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]).convert_dtypes(),
        sparse.csr_matrix,
        sparse.coo_array,
        np.asfortranarray,
        np.ndarray.tolist,
    ],
)
def test_containers_give_the_same_model_without_warnings(cls, hold):
    X, y = data_for(cls)
    expected = outputs(holding_out(cls).fit(X, y), X)
    assert_allclose(outputs(holding_out(cls).fit(hold(X), y), hold(X)), expected, 1e-6)


@every
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X * 1e6,
        lambda X: X * 1e-6,
        lambda X: X * 1e150,
        lambda X: X + 1e9,
        lambda X: np.c_[X, np.full(len(X), 7.0)],
    ],
)
def test_the_scale_of_the_inputs_does_not_matter(cls, spoil):
    X, y = data_for(cls)
    clean = quick(cls).fit(X, y).score(X, y)
    assert quick(cls).fit(spoil(X), y).score(spoil(X), y) > clean - 0.04


@pytest.mark.parametrize("cls", REGRESSORS)
@pytest.mark.parametrize(("factor", "shift"), [(1e6, 3e7), (1e-9, 0), (1, 1e9)])
def test_the_scale_of_the_target_does_not_matter(cls, factor, shift):
    X, y = data_for(cls)
    clean, moved = quick(cls).fit(X, y).score(X, y), y * factor + shift
    assert quick(cls).fit(X, moved).score(X, moved) > clean - 0.04


@pytest.mark.parametrize("cls", REGRESSORS)
def test_a_constant_target_is_predicted_exactly(cls):
    X, _ = data_for(cls)
    assert_allclose(quick(cls).fit(X, np.full(len(X), 2.5)).predict(X), 2.5)


@every
def test_constant_inputs_give_a_constant_model(cls):
    X, y = data_for(cls)
    assert np.ptp(outputs(quick(cls).fit(0 * X, y), X), axis=0).max() == 0


@pytest.mark.parametrize("cls", [*NETWORKS, swarm.PSOSelectiveEnsembleClassifier])
def test_wide_sparse_counts_are_never_made_dense(cls):
    rng = np.random.default_rng(0)
    n_rows, n_words, y = 5000, 50_000, np.arange(5000) % 2
    words = np.c_[y, rng.integers(2, n_words, (n_rows, 8))]
    X = sparse.csr_array(
        (np.ones(words.size), (np.indices(words.shape)[0].ravel(), words.ravel())),
        shape=(n_rows, n_words),
    )
    model = quick(cls, **({"max_iter": 4} if cls in NETWORKS else {"n_estimators": 1}))
    tracemalloc.start()
    predicted = model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert predicted.shape == (n_rows,)
    assert peak < n_rows * n_words * 4 / 3


@every
def test_a_seed_fixes_the_model_even_across_threads(cls):
    X, y = data_for(cls)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    with ThreadPoolExecutor(2) as threads:
        models = list(threads.map(lambda _: quick(cls).fit(X, y), range(2)))
    alone = quick(cls).fit(X, y)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    unseeded = quick(cls, random_state=None).fit(X, y)
    assert_array_equal(outputs(models[0], X), outputs(alone, X))
    assert_array_equal(outputs(models[1], X), outputs(alone, X))
    assert not np.array_equal(outputs(unseeded, X), outputs(alone, X))


@every
def test_numpys_global_seed_fixes_an_unseeded_model(cls):
    X, y = data_for(cls)
    fits = []
    for seed in 0, 0, 1:
        np.random.seed(seed)  # noqa: NPY002
        fits.append(outputs(quick(cls, random_state=None).fit(X, y), X))
    assert_array_equal(fits[0], fits[1])
    assert not np.array_equal(fits[0], fits[2])


@every
@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_generators_serve_as_seeds(cls, make):
    X, y = data_for(cls)
    first, second = (quick(cls, random_state=make(3)).fit(X, y) for _ in range(2))
    assert_array_equal(outputs(first, X), outputs(second, X))


@every
def test_rows_of_weight_zero_and_a_common_factor_have_no_effect(cls):
    X, y = data_for(cls)
    weights = 1.0 + np.arange(len(y)) % 2
    expected = outputs(holding_out(cls).fit(X, y, weights), X)
    padded = np.r_[X[:20] * 1e9, X], np.r_[y[20:40], y], np.r_[np.zeros(20), weights]
    assert_allclose(outputs(holding_out(cls).fit(*padded), X), expected, 1e-6)
    assert_allclose(
        outputs(holding_out(cls).fit(X, y, weights * 1000), X), expected, 1e-6
    )


@every
@pytest.mark.parametrize(
    ("value", "message"), [(-1.0, "Negative"), (np.nan, "NaN"), (0.0, "all zero")]
)
def test_impossible_weights_are_refused(cls, value, message):
    X, y = data_for(cls)
    with pytest.raises(ValueError, match=message):
        quick(cls).fit(X, y, np.full(len(y), value))


@every
def test_fitting_leaves_no_trace(cls, tmp_path, monkeypatch, capfd):
    X, y = data_for(cls)
    weights = np.ones(len(y))
    for array in X, y, weights:
        array.setflags(write=False)
    handlers = list(logging.root.handlers)
    monkeypatch.chdir(tmp_path)
    quick(cls).fit(X, y, weights).predict(X)
    assert not list(tmp_path.iterdir())
    assert logging.root.handlers == handlers
    assert capfd.readouterr() == ("", "")


@every
def test_infinities_and_reordered_columns_are_refused(cls):
    X, y = data_for(cls)
    frame = pd.DataFrame(X).add_prefix("x")
    with pytest.raises(ValueError, match="infinity"):
        quick(cls).fit(np.where(X[0, 0] == X, np.inf, X), y)
    with pytest.raises(ValueError, match="same order"):
        quick(cls).fit(frame, y).predict(frame.iloc[:, ::-1])


@every
def test_renamed_columns_are_refused(cls):
    X, y = data_for(cls)
    named = pd.DataFrame({"timestamp": X[:, 0]})
    with pytest.raises(ValueError, match=r"^The feature names should match"):
        quick(cls).fit(named, y).predict(named.add_prefix("x"))


@every
def test_a_column_that_has_underflowed_counts_as_constant(cls):
    X, y = data_for(cls)
    tiny, zeros = np.c_[X, np.eye(150, 1) * 5e-320], np.c_[X, np.zeros(150)]
    assert_allclose(*(outputs(quick(cls).fit(M, y), M) for M in (tiny, zeros)))


@every
def test_weights_near_the_largest_float_are_like_any_others(cls):
    X, y = data_for(cls)
    fits = (quick(cls).fit(X, y, np.full(150, weight)) for weight in (1, 1e307))
    assert_allclose(*(outputs(model, X) for model in fits))


@pytest.mark.parametrize("cls", [cls for cls in NETWORKS if cls in CLASSIFIERS])
def test_class_weights_find_labels_that_look_like_numbers(cls):
    X, y = data_for(cls)
    by_text = quick(cls, class_weight={"1": 5}).fit(X, y.astype(str))
    by_number = quick(cls, class_weight={1: 5}).fit(X, y)
    assert_array_equal(outputs(by_text, X), outputs(by_number, X))
    with pytest.raises(ValueError, match="class_weight is for"):
        by_text.fit(X, y)


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_folds_that_leak_and_groups_with_gaps_are_refused(cls):
    X, y = data_for(cls)
    with pytest.raises(ValueError, match="same fold trains on"):
        quick(cls, cv=[(np.arange(100), np.arange(90, 150))]).fit(X, y)
    for groups in ["a", "b", None] * 50, [1, 2, np.nan] * 50:
        with pytest.raises(ValueError, match="groups"):
            quick(cls).fit(X, y, groups=groups)


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.zeros(150), "one class"),
        (np.linspace(0, 1, 150), "continuous"),
        (np.array(["a", None] * 75), "missing"),
        (["a", "b", np.nan] * 50, "missing"),
        (pd.array(["a", "b", None] * 50, dtype="string"), "missing"),
        (["a", 1] * 75, "different types"),
    ],
)
def test_targets_that_are_not_classes_are_refused(cls, y, message):
    with pytest.raises(ValueError, match=message):
        quick(cls).fit(data_for(cls)[0], y)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        *((c, n, v) for c in ANTS for n, v in [("q", 0), ("xi", -1), ("xi", np.nan)]),
        *((cls, "archive_size", 1) for cls in ANTS),
        *((cls, "max_iter", True) for cls in NETWORKS + SWARMS),
        *((cls, "method", "bpso") for cls in ENSEMBLES),
        *((cls, "hidden_layer_sizes", (3, 0)) for cls in NETWORKS),
    ],
)
def test_a_bad_parameter_is_refused_with_its_range(cls, name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter must be .*; got"):
        quick(cls, **{name: value}).fit(*data_for(cls))


@every
def test_every_parameter_is_validated(cls):
    for name in cls().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter"):
            quick(cls, **{name: object()}).fit(*data_for(cls))


@pytest.mark.parametrize("cls", ANTS)
def test_an_archive_too_large_for_memory_is_refused_with_its_size(cls):
    model = cls((1000, 1000), archive_size=10**6)
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GiB"):
        model.fit(*data_for(cls))


@every
@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_fit_leaves_the_estimator_as_it_was(cls, error, monkeypatch):
    X, y = data_for(cls)
    fitted, fresh = quick(cls).fit(X, y), quick(cls)
    before = outputs(fitted, X)

    def interrupt(*args):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Network, "output_sums", interrupt)
        for model in fitted, fresh:
            with pytest.raises(error):
                model.fit(X[:, :2], y > y.mean())
    assert_array_equal(outputs(fitted, X), before)
    with pytest.raises(NotFittedError):
        fresh.predict(X)
