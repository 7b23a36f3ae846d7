"""A colony's first generations, on samples of the rows."""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice

from ..network import Objective
from ..optimize import ACOR
from ..optimize._stopping import Stopping
from ._run import Limits, Step, better, root_if_asked

#: Each stage's samples are this many times the size of the last stage's.
_GROWTH = 4
#: Generations on one sample: enough to repay scoring the archive, too few to overfit.
_STAY = 20
#: A stage ends after this many looks at all the rows that show no gain.
_LOOKS = 3
#: Between two looks, the samples cover at least this share of the rows.
_COVER = 0.1


def on_samples(
    colony: ACOR,
    run: Callable[[Objective], Iterator[None]],
    objective: Objective,
    limits: Limits,
) -> Generator[Step, None, Step | None]:
    """Train on one sample after another, and on larger ones when the loss stalls.

    `run` gives the colony's generations on a sample. Each stage may take half of what
    is left of `max_iter`. The steps hold the loss on all the rows, at the best look.
    """
    n_chunks, size, best = len(objective.chunks), 1, None
    budget = limits.max_iter
    while 3 * size <= n_chunks:  # a larger sample would save too little
        interval = _STAY * math.ceil(_COVER * n_chunks / size)
        stopping = Stopping(budget // 2, _LOOKS * interval, limits.tol)
        stays = (islice(run(sample), _STAY) for sample in objective.samples(size))
        for n_iter, _ in enumerate(chain.from_iterable(stays), 1):
            # The first looks are closer, in case a budget or validation ends the fit.
            early = size == 1 and n_iter < interval and n_iter.bit_count() == 1
            if best is None or early or n_iter % interval == 0:
                weights = colony.archive[0]
                best = better(best, weights, objective.loss_of(weights), colony)
            yield best
            if stopping.update(root_if_asked(objective, best.loss)):
                break
        budget, size = budget - stopping.n_iter, size * _GROWTH
    return best
