import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn.base import clone

import sklearn_swarm as swarm
from tests.helpers import ANTS, ESTIMATORS, data_for, outputs, quick

SAVED = Path(__file__).parent / "saved_models"
LOAD = """
import pathlib, pickle, sys, joblib, numpy as np, skops.io
for path in pathlib.Path(sys.argv[1]).glob("*.npz"):
    X, expected = np.load(path).values()
    skopped = path.with_suffix(".skops")
    for model in (
        pickle.loads(path.with_suffix(".pickle").read_bytes()),
        joblib.load(path.with_suffix(".joblib")),
        skops.io.load(skopped, skops.io.get_untrusted_types(file=skopped)),
    ):
        assert (getattr(model, "predict_proba", model.predict)(X) == expected).all()
        print(path.stem)
"""


def test_models_load_in_a_new_process_and_name_only_public_paths(tmp_path):
    models = [quick(cls) for cls in ESTIMATORS] + [quick(ANTS[0], warm_start=True)]
    for number, model in enumerate(models):
        X, y = data_for(type(model))
        path = tmp_path / str(number)
        saved = pickle.dumps(model.fit(X, y), protocol=2)
        assert not re.search(rb"sklearn_swarm\.", saved)
        path.with_suffix(".pickle").write_bytes(saved)
        joblib.dump(model, path.with_suffix(".joblib"))
        skops.io.dump(model, path.with_suffix(".skops"))
        np.savez(path, X, outputs(model, X))
        for name in skops.io.get_untrusted_types(file=path.with_suffix(".skops")):
            assert name.removeprefix("sklearn_swarm.") in swarm.__all__
    done = subprocess.run(
        [sys.executable, "-c", LOAD, tmp_path], capture_output=True, text=True
    )
    assert len(done.stdout.split()) == 3 * len(models), done.stderr


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_saved_model_does_not_grow_with_its_training_data(cls):
    X, y = data_for(cls)
    params = (
        {"max_members": 1, "n_estimators": 1}
        if hasattr(cls, "predict_members")
        else {"hidden_layer_sizes": 32, "detail": False}
    )
    if hasattr(cls, "predict_members"):  # past the rows that choose its network
        X, y = np.tile(X, (20, 1)), np.tile(y, 20)
    times = 3 if len(y) > 150 else 14
    small = pickle.dumps(quick(cls, **params).fit(X, y))
    large = pickle.dumps(
        quick(cls, **params).fit(np.tile(X, (times, 1)), np.tile(y, times))
    )
    assert len(large) < 1.02 * len(small) + 7000  # longer curves, a few more ramps
    assert X[0].tobytes() not in large


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_models_saved_by_the_first_release_still_work(cls):
    saved = pickle.loads((SAVED / "0.1.0" / f"{cls.__name__}.pickle").read_bytes())
    model, X, y = saved["model"], saved["X"], saved["y"]
    assert_allclose(outputs(model, X), saved["outputs"], 1e-9, 1e-12)
    assert model.get_params().keys() == cls().get_params().keys()
    assert model.get_params().get("n_components") is None  # as it was trained
    if "std" in saved:
        assert_allclose(model.predict(X, return_std=True)[1], saved["std"], 1e-9)
    assert model.fit(X, y).score(X, y) > 0.5


@pytest.mark.parametrize("cls", [*ESTIMATORS, swarm.TableEncoder])
def test_models_saved_by_the_third_release_still_read_raw_tables(cls):
    saved = pickle.loads((SAVED / "0.3.0" / f"{cls.__name__}.pickle").read_bytes())
    model, X = saved["model"], pd.DataFrame(saved["columns"])
    made = model.transform(X) if cls is swarm.TableEncoder else outputs(model, X)
    assert_allclose(made, saved["outputs"], 1e-9, 1e-12)
    assert model.get_params().keys() == cls().get_params().keys()
    if "interval" in saved:
        assert_allclose(model.predict_interval(X), saved["interval"], 1e-9)


def test_a_model_from_a_later_release_is_refused():
    model = quick(swarm.SCGMLPRegressor)
    with pytest.raises(ValueError, match="later release"):
        model.__setstate__(model.__getstate__() | {"_format": 99})


def second_release(pattern):
    paths = sorted((SAVED / "0.2.0").glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@second_release("*.pickle")
def test_models_saved_by_the_second_release_still_work(path):
    saved = pickle.loads(path.read_bytes())
    model, X, y = saved["model"], saved["X"], saved["y"]
    if "columns" in saved:
        X = pd.DataFrame(X, columns=saved["columns"])
    for loaded in model, pickle.loads(pickle.dumps(model)):
        assert_allclose(outputs(loaded, X), saved["outputs"], 1e-9, 1e-12)
    assert model.get_params(deep=False).keys() == type(model)().get_params().keys()
    if "std" in saved:
        assert_allclose(model.predict(X, return_std=True)[1], saved["std"], 1e-9)
    if "published" not in path.stem:
        assert clone(model).fit(X, y).score(X, y) > 0.5


@second_release("*-warm.pickle")
def test_a_saved_warm_start_goes_on_from_where_it_was(path):
    saved = pickle.loads(path.read_bytes())
    model, before = saved["model"], saved["model"].best_loss_
    assert model.fit(saved["X"], saved["y"]).n_iter_ == 120
    assert model.best_loss_ <= before * (1 + 1e-5)


@second_release("*-published.pickle")
def test_as_published_gives_the_models_of_the_second_release(path):
    saved = pickle.loads(path.read_bytes())
    old = saved["model"].get_params()
    budget = "max_iter", "n_iter_no_change", "n_estimators", "estimators__max_iter"
    given = {name: old[name] for name in budget if name in old}
    model = type(saved["model"]).as_published(random_state=0, **given)
    model.fit(saved["X"], saved["y"])
    assert_allclose(outputs(model, saved["X"]), saved["outputs"], 2e-3, 1e-4)
