"""pygmo's extended ant colony, in C++, on the sphere function."""

import time

import numpy as np
import pygmo


class _Sphere:
    def __init__(self, n_dims: int) -> None:
        self.n_dims = n_dims

    def fitness(self, x: np.ndarray) -> list[float]:
        return [x @ x]

    def get_bounds(self) -> tuple[list[int], list[int]]:
        return [-5] * self.n_dims, [5] * self.n_dims


def seconds_per_evaluation(n_dims: int, n_ants: int, n_iter: int) -> float:
    """The time of a run, over the number of costs that it computed."""
    ants = pygmo.population(_Sphere(n_dims), n_ants, seed=0)
    # It gets one vector at a time, as its batch mode is slower on this cost.
    colony = pygmo.algorithm(pygmo.gaco(n_iter, ker=n_ants, seed=0))
    start = time.process_time()
    ants = colony.evolve(ants)
    return (time.process_time() - start) / (ants.problem.get_fevals() - n_ants)
