"""h-ACO_R's first generations on many rows, each on a sample of its own."""

import time
from collections.abc import Callable, Generator

import numpy as np

from .._utils._defaults import SETTLING_CHUNKS, sweep_chunks, sweep_sample
from .._utils._typing import Array
from ..network import Objective
from ..optimize import ACOR
from ._run import Limits, Step, better

#: The longest step, which only a sweep of at least so many generations can settle from.
_LENGTH, _FULL_SWEEP = 2e-3, 1000
#: The step grows over this many generations, while the momentum builds.
_WARM_UP = 30
#: A sweep that `max_iter` has cut to fewer generations has not settled.
_LEAST_TO_SETTLE = 300
#: Looks at all the rows are dear, but a run that is cut short keeps only the best one.
_LOOKS = 16, 64, 256, 1024


def sweep(
    colony: ACOR,
    tell: Callable[[Objective, Array], tuple],
    objective: Objective,
    limits: Limits,
    trained: bool,
) -> Generator[Step, None, tuple[Step | None, bool]]:
    """Send each generation to new rows, with a step that shrinks to nothing.

    Losses on different rows cannot be compared, so each generation ranks above the
    last, and only its own ants by their losses. It takes at most half of `limits`.
    The steps hold the loss on all the rows, at the best of a few looks.
    It returns the last of them, and whether that makes further generations needless.
    """
    n_chunks = sweep_chunks(len(objective.chunks), limits.tol, trained)
    n_iter = max(
        min(n_chunks // sweep_sample(len(objective.chunks)), limits.max_iter // 2), 1
    )
    samples = objective.samples(min(round(n_chunks / n_iter), len(objective.chunks)))
    length = _LENGTH * (min(n_iter / _FULL_SWEEP, 1) if trained else 1)
    started, best, floor = time.perf_counter(), None, 0
    colony.rescore()
    for generation in range(n_iter + 1):
        late = 2 * (time.perf_counter() - started) / (limits.deadline - started)
        left = 1 - max(generation / (n_iter + 1), late if late >= 0 else 1)
        colony.step_length = length * max(min(left, (generation + 1) / _WARM_UP), 1e-2)
        costs, gradients = tell(next(samples), colony.ask())
        floor -= len(costs)
        colony.tell(floor + np.argsort(costs).argsort(), gradients)  # type: ignore[call-arg]
        last = generation == n_iter or left <= 0
        if best is None or last or generation in _LOOKS:
            weights = colony.archive[0]
            best = better(best, weights, objective.loss_of(weights), colony)
        yield best
        if last:
            break
    colony.step_length = length / 10
    unhurried = generation == n_iter >= _LEAST_TO_SETTLE and limits.n_iter_no_change
    return best, bool(unhurried) and len(objective.chunks) >= SETTLING_CHUNKS
