"""Callbacks, and what a user of scikit-learn's MLP expects of a network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor

from sklearn_swarm import HACORMLPClassifier, SCGMLPClassifier, SCGMLPRegressor
from tests.helpers import ANTS, CLASSIFIERS, NETWORKS, data_for, outputs, quick


@pytest.mark.parametrize("cls", NETWORKS)
def test_a_callback_sees_every_iteration_and_does_not_change_the_model(cls):
    (X, y), seen = data_for(cls), []
    # On batches, the costs are running estimates and the archive is the whole model.
    params = {"batch_size": None} if hasattr(cls, "batch_size") else {}
    model = quick(cls, callback=seen.append, **params).fit(X, y)
    assert [state.n_iter for state in seen] == list(range(1, model.n_iter_ + 1))
    assert [state.best_loss for state in seen] == model.loss_curve_
    assert_array_equal(outputs(model, X), outputs(quick(cls, **params).fit(X, y), X))
    first, last = seen[0], seen[-1]
    n_weights = sum(part.size for part in model.coefs_ + model.intercepts_)
    assert last.archive.shape == (model.archive_size if cls in ANTS else 1, n_weights)
    assert first.costs[0] > last.costs[0] == last.costs.min() == last.best_loss
    for array in last.archive, last.costs:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_on_batches_a_callback_sees_each_members_loss():
    X, y = make_classification(3000, 6, flip_y=0.2, random_state=0)
    seen = []
    model = HACORMLPClassifier(callback=seen.append, random_state=0).fit(X, y)
    assert [state.best_loss for state in seen] == model.loss_curve_
    assert len(seen[-1].archive) == model.archive_size
    assert (np.diff(seen[-1].costs) >= 0).all()
    assert_allclose(seen[-1].costs, log_loss(y, model.predict_proba(X)), rtol=0.25)
    unwatched = HACORMLPClassifier(random_state=0).fit(X, y)
    assert_array_equal(outputs(model, X), outputs(unwatched, X))


@pytest.mark.parametrize("cls", NETWORKS)
def test_true_from_a_callback_stops_the_fit_without_a_warning(cls):
    model = cls(alpha=1.0, max_iter=3, callback=lambda state: state.n_iter == 3)
    assert model.fit(*data_for(cls)).n_iter_ == 3  # warnings are errors here
    assert model.set_params(max_iter=100).fit(*data_for(cls)).n_iter_ == 3


def test_a_callback_counts_within_each_batch_of_a_stream():
    seen = []

    def callback(state):
        seen.append(state.n_iter)
        return state.n_iter == 2

    X, y = data_for(SCGMLPRegressor)
    SCGMLPRegressor(callback=callback).partial_fit(X, y).partial_fit(X, y)
    assert seen == [1, 2, 1, 2]


def test_identity_units_give_the_least_squares_line():
    X, y = data_for(SCGMLPRegressor)
    model = quick(SCGMLPRegressor, activation="identity", alpha=0.0, scaling="standard")
    line = LinearRegression().fit(X, y)
    assert_allclose(model.fit(X, y).predict(3 * X), line.predict(3 * X), atol=0.02)


@pytest.mark.parametrize("task", ["two", "three", "labels", "number", "numbers"])
def test_the_fitted_attributes_are_those_of_scikit_learns_network(task):
    X, y = data_for(SCGMLPClassifier)
    y = {"two": y > 0, "labels": np.c_[y > 0, y > 1], "numbers": X[:, :2]}.get(task, y)
    cls = SCGMLPRegressor if task.startswith("number") else SCGMLPClassifier
    options = {"classes": np.unique(1 * y)} if cls in CLASSIFIERS else {}
    theirs = (MLPClassifier if options else MLPRegressor)(hidden_layer_sizes=(6, 5))
    ours = cls((6, 5), scaling="standard")
    with pytest.raises(NotFittedError):
        _ = ours.loss_
    for model in ours, theirs:
        model.partial_fit(X, 1 * y, **options).partial_fit(X, 1 * y)
    for name in "n_layers_", "n_outputs_", "out_activation_", "t_", "n_features_in_":
        assert getattr(ours, name) == getattr(theirs, name)
    for name in "coefs_", "intercepts_", "loss_curve_":
        shapes = [[*map(np.shape, getattr(model, name))] for model in (ours, theirs)]
        assert shapes[0] == shapes[1]
    assert ours.loss_ == ours.loss_curve_[-1]
    assert ours.predict(X).shape == theirs.predict(X).shape
