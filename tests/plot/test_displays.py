import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import sklearn_swarm as swarm
from sklearn_swarm.selection import LOSSES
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


def reasons():
    values = np.array([[0.1, -0.4, 0.02, 0.03], [0.2, 0.3, 0.0, -0.01]])
    data = np.array([[np.nan, "rent", 1, 2], [7.5, "own", 3, 4]], object)
    both, base = np.dstack([-values, values]), np.array([[0.5, 0.5]] * 2)
    return swarm.Explanation(both, base, data, [*"abcd"], ["good", "bad"])


def test_one_rows_reasons_are_bars_that_add_up():
    display = swarm.ContributionDisplay(reasons(), row=0, max_columns=2).plot()
    assert_allclose(display.bars_.datavalues, [-0.4, 0.1, 0.05])
    labels = [label.get_text() for label in display.ax_.get_yticklabels()]
    assert labels == ["b = rent", "a is missing", "the other 2"]
    assert "0.25" in display.ax_.get_title()
    assert display.ax_.get_xlabel().endswith("probability of bad")


def test_all_rows_reasons_are_dots_by_column():
    dots = swarm.ContributionDisplay(reasons(), output=0).plot().scatter_.get_offsets()
    assert_allclose(dots[:, 0], [0.4, -0.1, -0.03, -0.02, -0.3, -0.2, 0.01, 0])
    assert_allclose(dots[:, 1].round(), [0, 1, 2, 3] * 2)
    assert not np.ma.is_masked(dots)


def test_a_regressors_reasons_are_drawn_from_the_estimator():
    X, y = data_for(swarm.HACORMLPRegressor)
    model = quick(swarm.HACORMLPRegressor).fit(X, y)
    display = swarm.ContributionDisplay.from_estimator(model, X[:3], X, row=2)
    expected = model.predict(X)[2] - model.predict(X).mean()
    assert display.bars_.datavalues.sum() == pytest.approx(expected)


@pytest.mark.parametrize("loss", LOSSES)
def test_members_are_drawn_under_every_loss(loss):
    display = swarm.EnsembleSelectionDisplay(["a", "b"], [1, 2], [1, 0], 1, loss).plot()
    assert display.ax_.get_xlabel().startswith("Held-out mean ")
