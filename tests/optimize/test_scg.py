from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from sklearn_swarm.optimize._scg import scaled_conjugate_gradient


@pytest.mark.parametrize("from_costs", [False, True])
def test_a_quadratic_is_solved_in_about_as_many_steps_as_it_has_dimensions(from_costs):
    rng = np.random.default_rng(0)
    root, b = rng.normal(size=(20, 8)), rng.normal(size=8)
    A = root.T @ root

    def cost(x):
        return x @ A @ x / 2 - b @ x

    steps = scaled_conjugate_gradient(
        lambda x: (cost(x), A @ x - b), np.zeros(8), cost if from_costs else None
    )
    *_, (x, _) = islice(steps, 9)
    assert_allclose(x, np.linalg.solve(A, b), atol=1e-5)


@pytest.mark.parametrize("cost_only", [None, rosen])
def test_rosenbrocks_valley_is_descended_without_a_rise(cost_only):
    steps = scaled_conjugate_gradient(
        lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1.0]), cost_only
    )
    points, costs = zip(*islice(steps, 300), strict=True)
    assert (np.diff(costs) <= 0).all()
    assert_allclose(points[-1], 1, atol=1e-4)
