import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_swarm.optimize import ChaoticBinaryPSO, ChaoticPSO
from sklearn_swarm.optimize._pso import LogisticMap

SHAPE = 5, 4


def cost(x):
    return ((x - [0.9, 0.2, 0.7, 0.1]) ** 2).sum(axis=-1)


def literal_swarm(binary, v_max, chaos, n_iter, rng):
    """Equations 1, 2, 5, 7 and 8, one number at a time."""
    c, v = rng.random(SHAPE), v_max * rng.uniform(-1, 1, SHAPE)
    x = rng.integers(2, size=SHAPE) * 1.0 if binary else rng.uniform(0, 1, SHAPE)
    pbest, gbest = x.copy(), min(x, key=cost).copy()
    yield x
    for inertia in np.linspace(1, 0.4, n_iter):
        r1, r2 = rng.random((2, *SHAPE))
        rho = rng.random(SHAPE) if binary else None
        for at in np.ndindex(SHAPE):
            v[at] = (
                inertia * v[at]
                + 2.8 * r1[at] * (pbest[at] - x[at])
                + 1.3 * r2[at] * (gbest[at[1]] - x[at])
            )
            c[at] = 4 * c[at] * (1 - c[at])
            v[at] += 2 * chaos * v_max * c[at] - chaos * v_max
            v[at] = min(max(v[at], -v_max), v_max)
            if binary:
                x[at] = rho[at] <= 1 / (1 + math.exp(-v[at]))
            else:
                x[at] = min(max(x[at] + v[at], 0), 1)
        yield x
        for i, position in enumerate(x):
            pbest[i] = min(pbest[i], position, key=cost)
            gbest = min(gbest, position, key=cost).copy()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("chaos", [0, 0.3])
def test_iterations_follow_the_papers_equations(binary, chaos):
    cls, space = (ChaoticBinaryPSO, 4) if binary else (ChaoticPSO, [(0, 1)] * 4)
    v_max = 4 if binary else 0.2
    swarm = cls(space, n_particles=5, max_iter=25, chaos=chaos, random_state=3)
    for expected in literal_swarm(binary, v_max, chaos, 25, np.random.default_rng(3)):
        assert_allclose(swarm.ask(), expected, atol=1e-9)
        swarm.tell(cost(swarm.ask()))


@pytest.mark.parametrize("trap", [0.0, 0.25, 0.5, 0.75, 1.0])
def test_the_logistic_map_leaves_its_fixed_points(trap):
    orbits = LogisticMap(1, np.random.default_rng(0))
    orbits._values[:] = trap
    assert len({orbits.advance()[0] for _ in range(50)}) > 45


def test_particles_start_where_they_are_told():
    assert_allclose(ChaoticBinaryPSO(3, initial=[[1, 0, 1]]).ask()[0], [1, 0, 1])
    with pytest.raises(ValueError, match="valid positions"):
        ChaoticPSO([(0, 1)], initial=[[2]])


@pytest.mark.parametrize("binary", [False, True])
def test_positions_are_the_last_population_and_cannot_move_the_swarm(binary):
    cls, space = (ChaoticBinaryPSO, 4) if binary else (ChaoticPSO, [(0, 1)] * 4)
    swarm = cls(space, random_state=0)
    for _ in range(3):
        asked = swarm.ask()
        swarm.tell(cost(asked))
        swarm.positions[:] = 9
        assert_allclose(swarm.positions, asked)
