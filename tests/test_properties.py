"""What must hold for any shapes, types, scales and parameters."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin

import sklearn_swarm as swarm
from sklearn_swarm.optimize import ACOR, HACOR, ChaoticPSO
from tests.helpers import CLASSIFIERS, ESTIMATORS, data_for, quick
from tests.selection.pools import random_pool, select

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
seeds, sizes = st.integers(0, 2**32 - 1), st.integers(1, 8)
scales = st.integers(-30, 30).map(lambda power: 10.0**power)
colonies = st.fixed_dictionaries(
    {
        "archive_size": st.integers(2, 12),
        "n_ants": st.integers(1, 15),
        "q": st.floats(1e-9, 5),
        "xi": st.floats(0.01, 3),
        "sigma_sharing": st.floats(0, 1),
        "adapt_step": st.booleans(),
        "random_state": seeds,
    }
)


@seeded
@given(
    st.sampled_from([ACOR, HACOR]),
    colonies,
    sizes,
    scales,
    st.floats(0, 0.99),
    st.floats(0, 1),
)
def test_the_archive_holds_the_best_costs_in_order(
    cls, params, n_dims, scale, momentum, share
):
    colony = cls(
        [(-scale, scale)] * n_dims, momentum=momentum, recombination=share, **params
    )

    def cost(x):
        rough = np.sin(9 * x / scale).sum(axis=1).round(1)  # with ties
        return np.where(x[:, 0] > scale / 2, np.inf, rough)

    seen = []
    for _ in range(12):
        ants = colony.ask()
        assert (abs(ants) <= scale).all()
        seen += list(cost(ants))
        colony.tell(cost(ants), *[np.cos(9 * ants / scale)] * (cls is HACOR))
        assert list(colony.archive_costs) == sorted(seen)[: params["archive_size"]]
        assert list(colony.archive_costs) == list(cost(colony.archive))
        assert colony.best_cost == min(seen)


@seeded
@given(colonies, sizes)
def test_without_momentum_steered_ants_move_only_downhill(params, n_dims):
    colony = HACOR([(-4, 4)] * n_dims, **params | {"q": 1e-9})
    for _ in range(10):
        ants = colony.ask()
        colony.tell(np.sin(ants).sum(axis=1), np.cos(ants))
        guide = colony.archive[0]
        assert ((colony.ask() - guide) * np.cos(guide) <= 0).all()


@seeded
@given(sizes, sizes, scales, st.floats(0, 3), st.floats(0, 100), seeds)
def test_particles_stay_in_bounds(n_dims, n_particles, scale, inertia, chaos, seed):
    bounds = [(scale, 3 * scale)] * n_dims + [(scale, scale)]
    pso = ChaoticPSO(
        bounds, n_particles=n_particles, inertia=inertia, chaos=chaos, random_state=seed
    )
    for _ in range(20):
        x = pso.ask()
        assert ((scale <= x) & (x <= 3 * scale)).all()
        pso.tell(np.sin(x[:, 0] / scale))
        assert pso.best_cost == np.sin(pso.best_x[:1] / scale)[0]


@seeded
@given(
    seeds,
    st.integers(1, 30),
    st.integers(1, 40),
    scales,
    st.none() | sizes,
    st.sampled_from(["binary", "continuous"]),
)
def test_ensemble_weights_are_shares(seed, n_members, n_rows, scale, cap, method):
    P, y = random_pool(seed, n_members, n_rows)
    params = {"method": method, "max_members": cap, "max_iter": 10}
    weights = select(
        swarm.PSOSelectiveEnsembleRegressor, P * scale, y * scale, **params
    ).weights_
    assert (weights >= 0).all()
    assert_allclose(weights.sum(), 1)
    assert np.count_nonzero(weights) <= (cap or n_members)


@seeded
@given(
    st.sampled_from(CLASSIFIERS),
    seeds,
    st.integers(5, 30),
    sizes,
    st.integers(2, 5),
    scales,
    st.sampled_from(
        [
            np.asarray,
            np.float32,
            np.sign,
            sparse.csc_array,
            lambda X: X > 0,
            lambda X: np.int8(np.sign(X) * 127),
        ]
    ),
)
def test_probabilities_are_finite_and_sum_to_one(
    cls, seed, n_rows, n_columns, k, scale, hold
):
    X = np.random.default_rng(seed).standard_cauchy((n_rows, n_columns)) * scale
    model = quick(cls).fit(hold(X), np.arange(n_rows) % k)
    proba = model.predict_proba(hold(np.r_[X, 100 * X]))
    assert (proba >= 0).all()
    assert_allclose(proba.sum(axis=1), 1)


@seeded
@given(st.sampled_from(ESTIMATORS), st.integers(0, 3), scales, st.floats(-1e5, 1e5))
def test_shifting_and_rescaling_leave_the_quality_unchanged(cls, column, scale, shift):
    X, y = data_for(cls)
    before = quick(cls).fit(X, y).score(X, y)
    X[:, column] = (X[:, column] + shift) * scale
    y = y if cls in CLASSIFIERS else (y + shift) * scale
    assert abs(quick(cls).fit(X, y).score(X, y) - before) < 0.06


class Memory(RegressorMixin, BaseEstimator):
    """Predicts 1 for a key that it was trained on, and 0 for any other."""

    def fit(self, X, y, sample_weight=None):
        self.keys_ = X[:, 0]
        return self

    def predict(self, X):
        return np.isin(X[:, 0], self.keys_) * 1.0


@seeded
@given(seeds, st.integers(12, 60), st.integers(2, 6), st.booleans(), st.booleans())
def test_no_held_out_row_or_group_reaches_its_member(
    seed, n_rows, cv, grouped, weighted
):
    keys = np.arange(n_rows) // (2 if grouped else 1)
    weights = np.arange(n_rows) % 4 if weighted else None
    model = swarm.ClassicEnsembleRegressor(
        Memory(), n_estimators=2, cv=cv, random_state=seed
    )
    model.fit(keys[:, None], 0 * keys, weights, keys if grouped else None)
    assert model.held_out_error_ == 0
