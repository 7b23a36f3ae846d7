"""SciPy's differential evolution."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import differential_evolution


def search(fun: Callable, bounds: np.ndarray, max_evals: int, seed: int) -> None:
    """Use the whole budget: its default `tol` would stop it far from the targets."""
    rng = np.random.default_rng(seed)
    while max_evals > 0:
        max_evals -= differential_evolution(
            fun, bounds, maxiter=max_evals, tol=0, polish=False, seed=rng
        ).nfev
