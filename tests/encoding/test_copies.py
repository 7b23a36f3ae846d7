"""Which rows are kept on one side of a split when no groups are given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

from sklearn_swarm import PSOSelectiveEnsembleRegressor as Regressor
from sklearn_swarm.encoding import Table, as_table, copy_groups, learn_schema, read
from tests.helpers import quick


def groups_of(X, y, **options):
    """Whole numbers in `y` are classes."""
    targets = y if y.dtype.kind == "i" else y[:, None]
    return copy_groups(Table.of(X, targets, None), **options)


def visits(n_visits=3, n_subjects=150, jitter=0.0, gaps=0.0, n_codes=0, n_fresh=0):
    """Shuffled rows with a visit's number, a score per subject, and the subjects."""
    rng = np.random.default_rng(0)
    who, visit = np.divmod(rng.permutation(n_subjects * n_visits), n_visits)
    traits = rng.normal(size=(n_subjects, 10))
    X = rng.normal(traits[who], jitter)
    X[rng.random(X.shape) < gaps] = np.nan
    codes = rng.integers(4, size=(n_subjects, n_codes))[who]
    X = np.c_[X, codes, rng.normal(size=(len(X), n_fresh)), visit]
    return X, (traits[:, 0] + rng.logistic(size=n_subjects))[who], who


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"n_visits": 10, "jitter": 0.05},
        {"n_visits": 2, "n_subjects": 4000, "jitter": 0.05},
        {"gaps": 0.08, "n_codes": 3},
        {"n_fresh": 4, "jitter": 0.05},
    ],
    ids=str,
)
def test_the_visits_of_a_subject_are_found_on_any_scales(kind):
    X, score, who = visits(**kind)
    X[:, 0], X[:, 1], X[0, 2] = np.exp(2 * X[:, 0]), 1e9 + 1e-3 * X[:, 1], 1e30
    for y in (score > 0).astype(int), np.random.default_rng(1).normal(score, 0.3):
        assert adjusted_rand_score(who, groups_of(X, y)) > 0.97


def test_exact_copies_and_rows_of_no_weight_go_with_near_copies():
    X, y, who = (np.repeat(part, 2, axis=0) for part in visits())
    counted = np.arange(len(y)) % 7 > 0
    groups = copy_groups(Table.of(X, y[:, None], 1.0 * counted))
    assert adjusted_rand_score(who[counted], groups[counted]) == 1


@pytest.mark.parametrize("n_copies", [2, 10, 100])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(100, 1), (100, 5), (20, 5)])
def test_any_number_of_exact_copies_stay_together_quietly(n_rows, n_columns, n_copies):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    rows = np.tile(np.arange(n_rows), n_copies)
    for y in X[:, 0], np.arange(n_rows) % 2:
        assert (groups_of(X[rows], y[rows], warn=True) == rows).all()


def ordinary_tables():
    rng = np.random.default_rng(0)
    bits = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    yield "xor", bits, bits.sum(axis=1).astype(int) % 2
    yield "xor as a number", bits, bits.sum(axis=1) % 2
    yield "few patterns", np.tile(bits, 10), bits.sum(axis=1).astype(int) % 2
    grid = rng.integers(5, size=(3000, 3)).astype(float)
    yield "grid", grid, np.sin(grid @ [1, 2.3, 7.1])
    rounded = rng.normal(size=(5000, 2)).round(1)
    yield "rounded", rounded, (rounded[:, 0] > rng.normal(size=5000)).astype(int)
    for n_rows, n_dimensions in (100, 1), (5000, 1), (300, 2), (5000, 3):
        hidden = rng.random((n_rows, n_dimensions))
        smooth = np.sin(hidden @ rng.normal(0, 3, (n_dimensions, 8)))
        yield f"smooth {hidden.shape}", smooth, hidden[:, 0]
    for n_blobs in 5, 40:
        tight = {"centers": n_blobs, "cluster_std": 0.1, "random_state": 0}
        yield f"{n_blobs} classes", *make_blobs(2000, 10, **tight)
    X = visits()[0]
    yield "visits with unrelated targets", X, rng.normal(size=len(X))
    yield "digits", *load_digits(return_X_y=True)
    yield "cancer", *load_breast_cancer(return_X_y=True)


def test_coarse_smooth_and_real_tables_are_left_alone():
    for name, X, y in ordinary_tables():
        assert (groups_of(X, y, warn=True) == np.arange(len(y))).all(), name


@pytest.mark.parametrize("pool", [None, [("nearest", KNeighborsRegressor(1))]])
def test_an_ensemble_holds_near_copies_out_whole_and_suggests_groups(pool):
    X, y, _ = visits(10, 60, jitter=0.05)
    with pytest.warns(UserWarning, match="near copies.*`groups`"):
        model = quick(Regressor, estimators=pool).fit(X, y)
    assert model.held_out_error_ > 0.6 * y.var()  # the noise has 0.77 of it


def test_the_date_of_a_visit_counts_as_one_column():
    X, y, who = visits()
    days = np.random.default_rng(0).integers(2000, size=len(y)).astype("M8[D]")
    table = as_table(pd.DataFrame(X[:, :6]).add_prefix("x").assign(day=days))
    matrix = read(table, learn_schema(table, None, np.arange(len(y))))
    assert adjusted_rand_score(who, groups_of(matrix, y)) == 1


def test_there_is_no_warning_if_the_user_has_said_how_to_split():
    X, y, who = visits()
    for pool in None, Ridge():
        quick(Regressor, estimators=pool, n_estimators=1).fit(X, y, groups=who)
        quick(Regressor, estimators=pool, n_estimators=1, cv=KFold(2)).fit(X, y)
