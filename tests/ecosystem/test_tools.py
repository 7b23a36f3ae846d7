"""The tools that users combine with an estimator."""

from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sklearn_swarm as swarm
from tests.helpers import (
    CLASSIFIERS,
    ENSEMBLES,
    ESTIMATORS,
    REGRESSORS,
    data_for,
    outputs,
    quick,
)


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize("library", [pd, pl])
def test_frames_work_bare_and_behind_a_column_transformer(cls, library):
    X, y = data_for(cls)
    make = partial(quick, cls, **({"n_estimators": 1} if cls in ENSEMBLES else {}))
    columns = {f"x{n}": column for n, column in enumerate(X.T)}
    frame, target = library.DataFrame(columns), library.Series(y)
    model = make().fit(frame, target)
    assert_allclose(outputs(model, frame), outputs(make().fit(X, y), X), 1e-6)
    assert list(model.feature_names_in_) == list(columns)
    frame = library.DataFrame(columns | {"kind": ["a", "b"] * 75})
    encode = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder=StandardScaler()
    )
    assert make_pipeline(encode, make()).fit(frame, y).score(frame, y) > 0.7


def test_members_receive_a_polars_frame():
    X, y = data_for(swarm.ClassicEnsembleRegressor)
    frame = pl.DataFrame({"a": X[:, 3], "b": ["text"] * 150})
    member = make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge())
    model = swarm.ClassicEnsembleRegressor(member, n_estimators=1).fit(frame, y)
    assert_allclose(model.predict(frame), Ridge().fit(X[:, 3:4], y).predict(X[:, 3:4]))


@pytest.mark.parametrize("cls", [swarm.ACORMLPClassifier, swarm.HACORMLPClassifier])
def test_a_halving_search_can_spend_generations(cls):
    grid = {"alpha": [1, 1e4], "q": [0.01, 0.1]}
    search = HalvingGridSearchCV(
        quick(cls), grid, resource="max_iter", max_resources=60, cv=3
    )
    assert search.fit(*data_for(cls)).best_params_["alpha"] == 1


def test_classifiers_can_be_calibrated_and_stacked():
    X, y = data_for(CLASSIFIERS[0])
    members = [
        (cls.__name__, CalibratedClassifierCV(quick(cls), cv=2)) for cls in CLASSIFIERS
    ]
    stack = StackingClassifier(members, quick(swarm.HACORMLPClassifier), cv=2)
    assert stack.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("cls", REGRESSORS)
def test_inspection_finds_the_column_that_matters(cls):
    matplotlib.use("agg")
    X, _ = data_for(cls)
    model = quick(cls).fit(X, 3 * X[:, 2])
    importances = permutation_importance(model, X, 3 * X[:, 2], random_state=0)
    assert importances.importances_mean.argmax() == 2
    display = PartialDependenceDisplay.from_estimator(model, X, [2], grid_resolution=5)
    assert np.polyfit(*display.lines_[0, 0].get_data(), 1)[0] == pytest.approx(3, 0.15)
    matplotlib.pyplot.close("all")


@pytest.mark.parametrize(
    ("cls", "params"),
    [*((cls, {}) for cls in ESTIMATORS), *((cls, {"cv": None}) for cls in ENSEMBLES)],
)
def test_verbose_shows_a_full_bar_with_the_best_loss(cls, params, capsys):
    X, y = data_for(cls)
    model = quick(cls, verbose=1, **params).fit(X, y)
    out, err = capsys.readouterr()
    last, total = err.split("\r")[-1], 2 if cls in ENSEMBLES else model.n_iter_
    assert f"{total}/{total}" in last
    assert "best loss" in last
    assert not out
    assert_allclose(outputs(model, X), outputs(quick(cls, **params).fit(X, y), X), 0)
