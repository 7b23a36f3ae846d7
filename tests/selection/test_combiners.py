import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from sklearn_swarm import ClassicEnsembleRegressor
from tests.selection.pools import random_pool, select

P, Y = random_pool(3, 6)
ERRORS = P - Y[:, None]


def weights(method, predictions=P, y=Y):
    return select(ClassicEnsembleRegressor, predictions, y, method=method).weights_


def regress(X, y):
    return LinearRegression(fit_intercept=False).fit(X, y).coef_


def test_bem_is_the_mean():
    assert_allclose(weights("bem"), 1 / 6)


def test_gem_is_perrone_and_coopers_formula():
    inverse = np.linalg.inv(ERRORS.T @ ERRORS)
    assert_allclose(weights("gem"), inverse.sum(axis=1) / inverse.sum())


def test_lr_is_least_squares():
    assert_allclose(weights("lr"), regress(P, Y))


@pytest.mark.parametrize("method", ["gem", "lr"])
def test_duplicates_share_the_weight_of_the_original(method):
    first, *others = weights(method)
    assert_allclose(weights(method, np.c_[P, P[:, 0]]), [first / 2, *others, first / 2])


def test_pcr_regresses_on_a_few_leading_components():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=60)
    members, y = signal[:, None] + rng.normal(0, 0.1, (60, 20)), rng.normal(signal, 1)
    axes = PCA().fit(members).components_
    path = [regress(members @ axes[:k].T, y) @ axes[:k] for k in range(1, 11)]
    assert any(np.allclose(weights("pcr", members, y), w) for w in path)


def test_pcr_takes_every_component_when_all_matter():
    assert_allclose(weights("pcr", y=P @ np.arange(6.0)), np.arange(6), atol=1e-8)


def test_gasen_averages_the_members_whose_best_weight_is_above_one_in_n():
    best = nnls(np.r_[ERRORS, np.full((1, 6), 1e5)], np.r_[0 * Y, 1e5])[0]
    assert_allclose(weights("gasen"), (best > 1 / 6) / (best > 1 / 6).sum())


def test_greedy_is_forward_selection_with_replacement():
    def error(chosen):
        return np.mean((P[:, chosen].mean(axis=1) - Y) ** 2)

    path = [[]]
    for _ in range(100):
        path.append(min(([*path[-1], n] for n in range(6)), key=error))
    best = min(path[1:], key=error)
    assert_allclose(weights("greedy"), np.bincount(best, minlength=6) / len(best))
