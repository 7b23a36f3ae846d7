"""`minimize` on COCO's 24 noiseless functions, beside CMA-ES and SciPy."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product

import cocoex
import numpy as np
import pandas as pd

from sklearn_swarm.optimize import ACOR, minimize

from ..measure import Options
from ..rivals import cma_es, scipy_de

#: The defaults of `minimize` were chosen on instances 1 to 3.
INSTANCES = 11, 12, 13, 14
EVALS_PER_DIM = 2000
TARGETS = np.logspace(2, -8, 51)
#: COCO's groups, by their last function.
GROUPS = {
    5: "Separable",
    9: "Mild valleys",
    14: "Narrow valleys",
    19: "Many minima, with a trend",
    24: "Many minima, little trend",
}


def _ours(fun: Callable, bounds: np.ndarray, max_evals: int, seed: int, **how) -> None:
    minimize(fun, bounds, max_evals=max_evals, random_state=seed, **how)


def _published(fun: Callable, bounds: np.ndarray, max_evals: int, seed: int) -> None:
    colony = ACOR(bounds, random_state=seed)  # its defaults are the paper's
    while colony.n_evals < max_evals:
        colony.tell([*map(fun, colony.ask())])


SEARCHES = {
    "minimize": _ours,
    "minimize, scouts=False": partial(_ours, scouts=False),
    "The paper's ACO_R": _published,
    "CMA-ES": cma_es.search,
    "differential_evolution": scipy_de.search,
}


class _Over(Exception):
    """The budget is spent, or the last target is reached."""


class _Judge:
    """The function that every search is given. It alone counts and keeps the score."""

    def __init__(self, problem: cocoex.BareProblem, max_evals: int) -> None:
        self._problem, self._optimum = problem, problem.best_value()
        self._max_evals, self.n_evals, self.error = max_evals, 0, np.inf

    def __call__(self, x: np.ndarray) -> float:
        cost = self._problem(x)
        self.n_evals += 1
        self.error = min(self.error, cost - self._optimum)
        if self.n_evals == self._max_evals or self.error <= TARGETS[-1]:
            raise _Over
        return cost


def run(options: Options) -> Iterator[dict]:
    cases = product((5, 10, 20), range(1, 25), INSTANCES)
    for n_dims, function, instance in options.some(cases):
        problem = cocoex.BareProblem("bbob", function, n_dims, instance)
        bounds, max_evals = np.tile([-5.0, 5.0], (n_dims, 1)), EVALS_PER_DIM * n_dims
        for name, search in SEARCHES.items():
            judge, start = _Judge(problem, max_evals), time.process_time()
            with suppress(_Over):
                search(judge, bounds, max_evals, 100 * instance + function)
            yield {
                "dims": n_dims,
                "function": function,
                "instance": instance,
                "search": name,
                "reached": np.mean(judge.error <= TARGETS),
                "evals": judge.n_evals,
                "seconds": time.process_time() - start,
            }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    results = results.rename(columns={"search": "Search"})
    scores = results.pivot_table("reached", "Search", "dims", sort=False)
    scores = scores.add_suffix(" dimensions")
    coupled = results[results.function > min(GROUPS)].groupby("Search").reached.mean()
    scores["All"] = results.groupby("Search").reached.mean()
    scores["All but the separable"] = coupled
    totals = results.groupby("Search")[["seconds", "evals"]].sum()
    scores["CPU per evaluation, µs"] = 1e6 * totals.seconds / totals.evals
    group = pd.cut(results.function, [0, *GROUPS], labels=GROUPS.values()).astype(str)
    by_group = results.assign(group=group).pivot_table(
        "reached", "Search", "group", sort=False
    )
    return {"bbob": scores, "bbob-groups": by_group}
