"""What the parameters that every network has may be."""

import numpy as np

from .._utils._params import (
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    NONE,
    SEED,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
)
from ..network import ACTIVATIONS
from ..optimize._stopping import STOPPING_RULES
from ._inputs import CATEGORICAL_FEATURES

_AUTO = one_of("auto")
_SIZES = Rule(
    "a sequence of positive integers",
    lambda value: (
        (isinstance(value, list | tuple) or np.ndim(value) == 1)
        and all(map(integer(1).accepts, value))
    ),
)

NETWORK_RULES = {
    "hidden_layer_sizes": one_of("auto", "inputs+outputs") | integer(1) | _SIZES,
    "activation": one_of(*ACTIVATIONS),
    "alpha": real() | _AUTO,
    "input_alpha": real() | _AUTO,
    "categorical_features": CATEGORICAL_FEATURES,
    "scaling": one_of("auto", "standard", "minmax") | NONE,
    "detail": BOOLEAN | _AUTO,
    "whiten": BOOLEAN,
    **STOPPING_RULES,
    "tol": STOPPING_RULES["tol"] | _AUTO,
    "early_stopping": BOOLEAN,
    "validation_fraction": real(0, 1, "()"),
    "warm_start": BOOLEAN,
    "callback": CALLABLE | NONE,
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "random_state": SEED,
}
