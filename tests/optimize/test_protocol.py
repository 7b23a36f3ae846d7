"""What all four optimisers promise."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_swarm.optimize import ACOR, HACOR, ChaoticBinaryPSO, ChaoticPSO

BOX = [(0, 1)] * 4


@pytest.fixture(params=[ACOR, HACOR, ChaoticPSO, ChaoticBinaryPSO])
def optimizer(request):
    return request.param(
        4 if request.param is ChaoticBinaryPSO else BOX, random_state=0
    )


def tell(optimizer, costs):
    slopes = [np.ones((len(costs), 4))] * isinstance(optimizer, HACOR)
    optimizer.tell(costs, *slopes)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_costs_that_are_not_finite_rank_last(optimizer, bad):
    for _ in range(30):
        x = optimizer.ask()
        tell(optimizer, np.where(x[:, 0] < 0.5, bad, x.sum(axis=1)))
    assert optimizer.best_x[0] >= 0.5
    assert optimizer.best_cost == optimizer.best_x.sum()


def test_there_is_no_best_when_no_cost_is_finite(optimizer):
    for _ in range(3):
        tell(optimizer, np.full(len(optimizer.ask()), np.nan))
    with pytest.raises(ValueError, match="NaN or infinite"):
        _ = optimizer.best_x


def test_a_population_belongs_to_the_caller(optimizer):
    first = optimizer.ask()
    expected = first.copy()
    first += 9
    assert_array_equal(optimizer.ask(), expected)


def test_tell_needs_an_ask_and_one_cost_each(optimizer):
    with pytest.raises(ValueError, match="ask"):
        tell(optimizer, np.zeros(3))
    optimizer.ask()
    with pytest.raises(ValueError, match="per candidate"):
        tell(optimizer, np.zeros(3))
