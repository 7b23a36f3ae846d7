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
