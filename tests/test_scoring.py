import numpy as np
import pytest
from sklearn.metrics import get_scorer, get_scorer_names

from sklearn_swarm._utils._fast_metrics import fast_metric
from sklearn_swarm._utils._scoring import prediction_scorer

TASKS = [None, np.array([0, 1]), np.array(["a", "b"]), np.array([3, 5, 9])]


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, c) for c in TASKS for name in get_scorer_names() if fast_metric(name, c)],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_fast_metrics_equal_scikit_learns(name, classes, weighted):
    rng = np.random.default_rng(0)
    weights = rng.random(80) if weighted else None
    if classes is None:
        y, made = rng.normal(size=(2, 80, 2))
    else:
        y = rng.integers(len(classes), size=80)
        made = rng.dirichlet(np.ones(len(classes)), 20).repeat(4, axis=0)  # with ties
    fast, slow = (
        prediction_scorer(scoring, np.zeros((80, 1)), y, weights, classes)(made)
        for scoring in (name, get_scorer(name))
    )
    assert fast == pytest.approx(slow)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "classes"),
    [
        (name, c)
        for c in TASKS[:2]
        for name in get_scorer_names()
        # scikit-learn refuses these on one class, unless it is told the labels.
        if fast_metric(name, c) and "log_loss" not in name and "ovr" not in name
    ],
)
@pytest.mark.parametrize("constant", ["truth", "predictions", "both"])
@pytest.mark.parametrize("label", [0, 1])
def test_fast_metrics_equal_scikit_learns_on_constants(name, classes, constant, label):
    y = np.arange(49) % 2 if constant == "predictions" else np.full(49, label)
    made = np.linspace(0, 1, 49) if constant == "truth" else np.full(49, 1.0 * label)
    if classes is None:
        y, made = y + 2.0, made + 2
    else:
        made = np.c_[1 - made, made]
    fast, slow = (
        prediction_scorer(scoring, np.zeros((49, 1)), y, None, classes)(made)
        for scoring in (name, get_scorer(name))
    )
    assert fast == pytest.approx(slow, nan_ok=True)


@pytest.mark.parametrize(
    "scoring", ["neg_max_error", lambda model, X, y: -abs(model.predict(X) - y).max()]
)
def test_a_scorer_that_takes_no_weights_is_given_none(scoring):
    y = np.arange(3.0)
    assert prediction_scorer(scoring, y[:, None], y, y + 1, None)(2 * y) == -2


def test_a_scorers_own_error_is_raised_at_once():
    y = np.arange(3.0) - 1
    with pytest.raises(ValueError, match="non-negative y"):
        prediction_scorer("neg_mean_poisson_deviance", y[:, None], y, None, None)
