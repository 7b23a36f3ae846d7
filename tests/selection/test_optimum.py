"""The swarms against exact optima, from random starts."""

from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import log_loss

from sklearn_swarm import select_members
from tests.selection.pools import random_pool

SUBSETS = ((np.arange(1, 2**16)[:, None] >> np.arange(16)) & 1).astype(bool)
N_POOLS = 20


def limits(kind, seed):
    costs = np.random.default_rng(seed + 999).lognormal(0, 0.8, 16)
    if kind == "budget":
        return {"costs": costs, "max_cost": costs.sum() / 3}
    return {"max_members": 4}


def within(subsets, costs=0, max_cost=0, max_members=16):
    return ((subsets * costs).sum(axis=-1) <= max_cost) & (
        subsets.sum(axis=-1) <= max_members
    )


@cache
def optimum(method, kind, seed):
    """By trying every subset, with equal weights or its best non-negative ones."""
    P, y = random_pool(seed)
    gram = (P - y[:, None]).T @ (P - y[:, None]) / len(y)
    subsets = SUBSETS[within(SUBSETS, **limits(kind, seed))]
    sizes, errors = subsets.sum(axis=1), []
    for size in np.unique(sizes):
        members = np.nonzero(subsets[sizes == size])[1].reshape(-1, size)
        grams = gram[members[:, :, None], members[:, None]]
        if method == "binary":
            errors += [*grams.mean(axis=(1, 2))]
        else:
            solved = np.linalg.inv(grams).sum(axis=2)
            errors += [*1 / solved[(solved >= 0).all(axis=1)].sum(axis=1)]
    return min(errors)


def share_solved(method, kind, **options):
    solved = 0
    for seed in range(N_POOLS):
        P, y = random_pool(seed)
        given = limits(kind, seed)
        result = select_members(
            P, y, method=method, random_state=seed, **given, **options
        )
        assert within(result.support, **given)
        ratio = np.mean((P @ result.weights - y) ** 2) / optimum(method, kind, seed)
        assert ratio > 1 - 1e-9
        solved += ratio <= 1.01
    return solved / N_POOLS


@pytest.mark.parametrize("method", ["binary", "continuous"])
@pytest.mark.parametrize("kind", ["cap", "budget"])
def test_the_search_and_not_its_start_finds_the_optimum_under_a_limit(method, kind):
    assert share_solved(method, kind) >= 0.95
    assert share_solved(method, kind, max_iter=1) <= 0.5


# From the reference solver, in SciPy 1.13.
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")
@pytest.mark.parametrize("seed", range(3))
def test_selection_on_log_loss_reaches_the_convex_optimum(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=300)
    logits = (
        2 * np.eye(3)[y, None] + rng.normal(size=(300, 8, 3)) * np.arange(1, 9)[:, None]
    )
    P = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    exact = minimize(
        lambda w: -np.log(P[np.arange(300), :, y] @ w).mean(),
        np.full(8, 1 / 8),
        bounds=[(1e-9, 1)] * 8,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    result = select_members(P, y, loss="log_loss", random_state=seed)
    assert result.error == pytest.approx(log_loss(y, result.weights @ P))
    assert result.error == pytest.approx(exact.fun, rel=2e-3)
