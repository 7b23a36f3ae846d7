import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_swarm.optimize import ACOR, HACOR

BOUNDS = [(-5, 5)] * 6


def sphere(x):
    return ((x - 1) ** 2).sum(axis=1), 2 * (x - 1)


def step(colony, function=sphere):
    ants = colony.ask()
    colony.tell(*function(ants)[: 1 + isinstance(colony, HACOR)])
    return ants


def literal_ants(archive, slopes, n_ants, q, xi, rng):
    """Equations 10 to 14 and, given `slopes`, 18 to 21, one number at a time."""
    size, n_dims = archive.shape
    weights = [
        math.exp(-((a - 1) ** 2) / (2 * q**2 * size**2))
        / (q * size * math.sqrt(2 * math.pi))
        for a in range(1, size + 1)
    ]
    draws, normals = rng.random(n_ants), rng.standard_normal((n_ants, n_dims))
    ants = np.empty((n_ants, n_dims))
    for i in range(n_ants):
        a = next(
            a for a in range(size) if sum(weights[: a + 1]) >= draws[i] * sum(weights)
        )
        for j in range(n_dims):
            gaps = [member[j] - archive[a, j] for member in archive]
            sigma = xi * sum(map(abs, gaps)) / (size - 1)
            ants[i, j] = archive[a, j] + sigma * normals[i, j]
            if slopes is not None:
                side = np.sign(-slopes[a, j])
                if ahead := [abs(gap) for gap in gaps if np.sign(gap) == side]:
                    sigma = xi * sum(ahead) / len(ahead)
                ants[i, j] = archive[a, j] + side * abs(sigma * normals[i, j])
    return ants


@pytest.mark.parametrize("cls", [ACOR, HACOR])
@pytest.mark.parametrize(("n_ants", "q"), [(1, 0.05), (2, 0.3), (12, 1.0)])
def test_generations_follow_the_papers_equations(cls, n_ants, q):
    archive = np.random.default_rng(1).normal(size=(8, 6))
    settings = {"n_ants": n_ants, "q": q, "xi": 0.85}
    colony = cls(None, archive_size=8, initial=archive, random_state=5, **settings)
    rng = np.random.default_rng(5)
    assert_array_equal(step(colony), archive)
    for _ in range(20):
        archive = np.array(sorted(archive, key=lambda x: sphere(x[None])[0][0])[:8])
        assert_allclose(colony.archive, archive)
        slopes = sphere(archive)[1] if cls is HACOR else None
        ants = literal_ants(archive, slopes, rng=rng, **settings)
        assert_allclose(step(colony), ants)
        archive = np.r_[archive, ants]


def spread_after(n_generations, **settings):
    colony = ACOR(BOUNDS, n_ants=10, random_state=0, **settings)
    for _ in range(n_generations):
        step(colony)
    return colony.archive.std(axis=0).mean()


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("q", 0.01, 1), ("xi", 0.6, 1.3), ("archive_size", 15, 80)],
)
def test_lower_settings_converge_sooner(name, low, high):
    assert spread_after(60, **{name: low}) < spread_after(60, **{name: high}) / 2


def test_with_a_tiny_q_the_best_member_always_guides():
    colony = ACOR(BOUNDS, q=1e-9, xi=1e-12, n_ants=200, random_state=0)
    step(colony)
    assert_allclose(colony.ask(), np.tile(colony.best_x, (200, 1)), atol=1e-9)


@pytest.mark.parametrize("cls", [ACOR, HACOR])
@pytest.mark.parametrize(
    "additions",
    [
        {},
        {"adapt_step": True},
        {"adapt_step": True, "momentum": 0.5, "sigma_sharing": 1},
        {"adapt_step": True, "recombination": 0.5},
    ],
)
def test_a_colony_finds_the_minimum(cls, additions):
    colony = cls(BOUNDS, archive_size=20, n_ants=10, random_state=0, **additions)
    for _ in range(400):
        step(colony)
    assert_allclose(colony.best_x, 1, atol=1e-2)
    assert colony.n_evals == 20 + 399 * 10


@pytest.mark.parametrize("cls", [ACOR, HACOR])
def test_a_pickled_colony_goes_on_alike(cls):
    colony = cls(BOUNDS, momentum=0.5, adapt_step=True, random_state=0)
    for _ in range(5):
        step(colony)
    twin = pickle.loads(pickle.dumps(colony))
    assert_array_equal(step(twin), step(colony))


def test_rescoring_ranks_the_archive_by_the_new_costs():
    colony = ACOR(BOUNDS, random_state=0)
    step(colony)
    worst = colony.archive[-1]
    colony.rescore()
    colony.tell(-sphere(colony.ask())[0])
    assert_array_equal(colony.best_x, worst)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ACOR([(1, 0)]), "low <= high"),
        (lambda: ACOR([0, 1]), "pair per dimension"),
        (lambda: ACOR(None), "initial"),
        (lambda: ACOR(BOUNDS, initial=np.zeros((3, 6))), "shape"),
        (lambda: ACOR(BOUNDS, archive_size=10**12), "GiB"),
        (lambda: ACOR(BOUNDS, q=0), "'q'"),
        (lambda: step(HACOR(BOUNDS), lambda x: (x[:, 0], x[:, :2])), "one gradient"),
    ],
)
def test_misuse_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("cls", [ACOR, HACOR])
@pytest.mark.parametrize("weighted", [False, True])
def test_correlated_ants_have_the_archives_mean_and_covariance(cls, weighted):
    archive = np.random.default_rng(0).normal(size=(12, 2)) @ [[1, 2], [0, 0.5]]
    settings = {"archive_size": 12, "n_ants": 100_000, "q": 0.2, "xi": 0.5}
    options = {"correlation": 1, "recombination": 1, "weighted_mean": weighted}
    colony = cls(None, initial=archive, random_state=0, **settings, **options)
    step(colony)
    odds = np.exp(-(np.arange(12) ** 2) / (2 * 0.2**2 * 12**2))
    mean = np.average(colony.archive, axis=0, weights=odds if weighted else None)
    covariance = sum(np.outer(x - mean, x - mean) for x in archive) / 12
    assert_allclose(colony.ask().mean(axis=0), mean, atol=0.01)
    assert_allclose(np.cov(colony.ask().T), 0.5**2 * covariance, rtol=0.03)


def test_correlation_is_the_share_of_ants_that_stay_on_the_archives_line():
    line = np.outer(np.linspace(-1, 1, 50), [1, 2])
    colony = ACOR(None, initial=line, n_ants=5000, correlation=0.3, random_state=0)
    step(colony)
    x, y = colony.ask().T
    assert np.mean(abs(y - 2 * x) < 1e-9) == pytest.approx(0.3, abs=0.02)
