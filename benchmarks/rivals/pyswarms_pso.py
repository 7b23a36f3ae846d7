"""pyswarms' two swarms, on the sphere function."""

import contextlib
import tempfile
import time

import numpy as np


def seconds_per_iteration(
    binary: bool, n_particles: int, n_dims: int, n_iter: int
) -> float:
    """The time of a run, over its iterations."""
    # It writes report.log into the current folder, from its import on.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        import pyswarms

        options = {"c1": 2.8, "c2": 1.3, "w": 0.7}
        if binary:
            options |= {"k": n_particles, "p": 2}
            swarm = pyswarms.discrete.BinaryPSO(n_particles, n_dims, options)
        else:
            bounds = np.full(n_dims, -5.0), np.full(n_dims, 5.0)
            swarm = pyswarms.single.GlobalBestPSO(n_particles, n_dims, options, bounds)
        start = time.process_time()
        swarm.optimize(lambda x: (x * x).sum(axis=1), n_iter, verbose=False)
        return (time.process_time() - start) / n_iter
