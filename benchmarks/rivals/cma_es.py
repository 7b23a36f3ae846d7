"""The `cma` package's CMA-ES, with restarts that double the population."""

from collections.abc import Callable

import cma
import numpy as np


def search(fun: Callable, bounds: np.ndarray, max_evals: int, seed: int) -> None:
    """Start each run at random in the inner part of the box, as its authors advise."""
    low, high = bounds.T
    width, rng = high - low, np.random.default_rng(seed)
    options = {"bounds": [low, high], "maxfevals": max_evals, "seed": seed}
    cma.fmin2(
        fun,
        lambda: rng.uniform(low + width / 10, high - width / 10),
        width.mean() / 5,
        options | {"verbose": -9, "verb_log": 0, "verb_disp": 0},
        restarts=9,
    )
