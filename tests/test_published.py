"""Every parameter of every `as_published()` is pinned, or known to change nothing.

The values are the papers', or where a paper is silent those of its page in the manual.
"""

import pytest

import sklearn_swarm as swarm

#: Parameters that cannot turn a published model into another one.
NO_EFFECT = {
    "callback",
    "n_jobs",
    "random_state",
    "verbose",
    "categorical_features",  # describes the input
    "quantile",  # read only under loss="quantile"
    "validation_fraction",  # read only when rows are held out
    "power",  # read only under loss="tweedie"
}
#: Additions that must be off in any estimator that has them.
OFF = {
    "class_weight": None,
    "detail": False,
    "early_stopping": False,
    "input_alpha": 0,
    "linear_share": None,
    "max_members": None,
    "monotonic_cst": None,
    "max_time": None,
    "scoring": None,
    "warm_start": False,
}

COLONY_2017 = {
    "n_ants": 2,
    "archive_size": 50,
    "xi": 0.85,
    "q": 0.05,
    "hidden_layer_sizes": "inputs+outputs",
    "activation": "logistic",
    "loss": "squared_error",
    "alpha": 0,
    "scaling": "minmax",
    "max_iter": 5000,
    "n_iter_no_change": 50,
    "tol": 0,
    # Left open by the paper.
    "init_scale": 1,
    "weight_bound": None,
    # Additions.
    "adapt_step": False,
    "momentum": 0,
    "sigma_sharing": 0,
    "cv": "auto",  # with a given alpha, nothing is held out
}
STEERED_2017 = COLONY_2017 | {"batch_size": None, "orthogonalize": False}
PLAIN_2017 = COLONY_2017 | {
    "init": "uniform",
    "weight_bound": 24,
    "recombination": 0,
    "whiten": False,
    "n_components": None,
}
#: Neither paper says how to scale a target. With no penalty, `adaptive_alpha` only
#: takes the root of the loss.
TARGETS = {"scale_target": True, "adaptive_alpha": True}

POOL_2008 = {"n_estimators": 20, "cv": None}
SWARM_2008 = POOL_2008 | {
    "method": "continuous",
    "n_particles": 30,
    "c1": 2.8,
    "c2": 1.3,
    "inertia": (1, 0.4),
    "max_iter": 1000,
    "n_iter_no_change": None,
    "init": "random",
    # Left open by the paper.
    "chaos": 0.02,
    # Additions.
    "min_weight": 0,
    "n_restarts": 0,
    "shrinkage": 0,
}
MEMBER_2008 = {
    "init": "chaotic",
    "curvature": "gradient",  # Møller's difference of two gradients
    # Left open by the paper.
    "hidden_layer_sizes": (5,),
    "activation": "tanh",
    "init_scale": 1,
    "scaling": "standard",
    "max_iter": 150,
    "n_iter_no_change": None,
    # Additions.
    "alpha": 0,
    "whiten": False,
    "cv": "auto",
}

PINNED = {
    "ACORMLPClassifier": PLAIN_2017,
    "ACORMLPRegressor": PLAIN_2017 | TARGETS,
    "HACORMLPClassifier": STEERED_2017,
    "HACORMLPRegressor": STEERED_2017 | {"scale_target": True},
    "ClassicEnsembleRegressor": POOL_2008 | {"method": "bem"},
    "PSOSelectiveEnsembleClassifier": SWARM_2008,
    "PSOSelectiveEnsembleRegressor": SWARM_2008,
}
PUBLISHED = [
    name for name in swarm.__all__ if hasattr(getattr(swarm, name), "as_published")
]


def assert_pinned(model, pinned, optional=OFF, ignored=()):
    params = model.get_params(deep=False)
    expected = {name: optional[name] for name in optional.keys() & params} | pinned
    assert {name: params.get(name, "missing") for name in expected} == expected
    loose = params.keys() - expected.keys() - NO_EFFECT - set(ignored)
    assert not loose, (
        f"{type(model).__name__} has parameters that this test does not pin: "
        f"{sorted(loose)}. Give each its published value here and in as_published(), "
        "or add it to NO_EFFECT if it cannot change the model."
    )


@pytest.mark.parametrize("name", PUBLISHED)
def test_as_published_has_the_papers_settings_and_no_addition(name):
    model = getattr(swarm, name).as_published()
    optional = OFF | {"loss": "squared_error"}
    assert_pinned(model, PINNED[name], optional, ignored=["estimators"])


@pytest.mark.parametrize("name", [name for name in PUBLISHED if "Ensemble" in name])
def test_a_published_pool_holds_plain_scg_networks_with_chaotic_starts(name):
    member = getattr(swarm, name).as_published().estimators
    if name.endswith("Classifier"):
        cls, task = swarm.SCGMLPClassifier, {"loss": "log_loss"}
    else:
        cls, task = swarm.SCGMLPRegressor, {"loss": "squared_error"} | TARGETS
    assert type(member) is cls
    # With n_iter_no_change=None, nothing reads tol.
    assert_pinned(member, MEMBER_2008 | task, ignored=["tol"])


def test_every_pinned_estimator_has_as_published():
    assert sorted(PUBLISHED) == sorted(PINNED)
