"""The settings of Tian et al. (2008)."""

PUBLISHED_NETWORK = {
    "init": "chaotic",
    # Left open by the paper.
    "hidden_layer_sizes": (5,),
    "activation": "tanh",
    "max_iter": 150,
    "n_iter_no_change": None,
    # Additions to the paper, turned off.
    "alpha": 0.0,
    "input_alpha": 0.0,
    "scaling": "standard",
    "detail": False,
    "whiten": False,
    "curvature": "gradient",
}
PUBLISHED_SWARM = {
    "n_particles": 30,
    "max_iter": 1000,
    "c1": 2.8,
    "c2": 1.3,
    "inertia": (1.0, 0.4),
    # Additions to the paper, turned off.
    "n_iter_no_change": None,
    "n_restarts": 0,
    "init": "random",
    "min_weight": 0.0,
    "shrinkage": 0.0,
}
