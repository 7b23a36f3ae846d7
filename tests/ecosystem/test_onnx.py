import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_swarm as swarm
from sklearn_swarm.network import ACTIVATIONS
from sklearn_swarm.onnx import to_onnx
from tests.helpers import CLASSIFIERS, ESTIMATORS, data_for, quick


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
