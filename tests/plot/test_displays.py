import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import sklearn_swarm as swarm
from tests.helpers import data_for, quick
from tests.selection.pools import random_pool, select

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_several_estimators_curves_share_an_axis():
    X, y = data_for(swarm.ACORMLPClassifier)
    plain = make_pipeline(quick(swarm.ACORMLPClassifier)).fit(X, y)
    steered = quick(swarm.HACORMLPClassifier, early_stopping=True).fit(X, y)
    first = swarm.ConvergenceDisplay.from_estimator(plain)
    second = swarm.ConvergenceDisplay.from_estimator(steered, name="h", ax=first.ax_)
    assert_allclose(first.line_.get_ydata(), plain[-1].loss_curve_)
    assert_allclose(second.validation_line_.get_ydata(), steered.validation_loss_curve_)
    assert second.validation_line_.get_color() == second.line_.get_color()
    assert [text.get_text() for text in first.ax_.get_legend().texts] == [
        "ACORMLPClassifier, training",
        "h, training",
        "h, validation",
    ]


def test_members_are_drawn_with_their_errors_and_weights():
    P, y = random_pool(0, 8)
    model = select(swarm.PSOSelectiveEnsembleRegressor, P, y, max_members=2)
    display = swarm.EnsembleSelectionDisplay.from_estimator(model)
    assert_allclose(display.bars_.datavalues, ((P - y[:, None]) ** 2).mean(axis=0))
    assert_allclose(display.line_.get_xdata(), np.mean((model.predict(P) - y) ** 2))
    marked = [
        bar.get_facecolor() == matplotlib.colors.to_rgba("C0") for bar in display.bars_
    ]
    assert marked == list(model.support_)
    assert f"weight {model.weights_.max():.2f}" in [
        t.get_text() for t in display.ax_.texts
    ]


def test_an_unfitted_or_unsuitable_estimator_is_refused():
    with pytest.raises(NotFittedError):
        swarm.ConvergenceDisplay.from_estimator(swarm.HACORMLPClassifier())
    network = quick(swarm.SCGMLPRegressor).fit(*data_for(swarm.SCGMLPRegressor))
    with pytest.raises(TypeError, match="members_"):
        swarm.EnsembleSelectionDisplay.from_estimator(network)
