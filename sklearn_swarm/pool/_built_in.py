"""The built-in pools: a few varied stacks, and in the mixed pool other models too.

Each member's settings are fixed before any row is held out, so that no held-out target
reaches a prediction. The swarm does the tuning, and only what it keeps trains on.
"""

import math
from collections.abc import Mapping
from itertools import accumulate

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ..encoding import Encoder, Table
from ..training import LEAST_ROWS, Design, Fold, Line, latest_rows, within_range
from ._networks import Job, Maker, View, design_for, network_jobs
from ._others import other_jobs
from ._own import OwnPool
from ._pool import Data, Fitted, Plan, Pool, Predictions, Reading, make_folds

#: Enough held-out rows to weigh a dozen members, and enough of the rarer classes.
_HELD_ROWS, _HELD_MINORITY = 2000, 250
#: The selection gains nothing from more rows of a fold.
_MOST_HELD = 30_000
#: Where less than this share of a constant's error is left, a closer fit pays. The
#: final training is then longer, by up to the factor.
_CLEAN, _LONGEST = 0.15, 4


def built_in_pool(
    maker: Maker,
    size: int,
    mixed: bool,
    reading: Reading,
    directions: Array,
    plan: Plan,
) -> Pool:
    """The pool for `plan`. With no rows to hold out, it is of ordinary estimators."""
    table = reading.table.shuffled(int(plan.rng.integers(2**31)))
    encoder = Encoder.learn(reading.schema, table, True, directions)
    design, handful = design_for(plan.data), table.n_distinct() < LEAST_ROWS
    jobs: list[Job] = [*network_jobs(maker, size, design, encoder, table, plan.rng)]
    if mixed and not handful and (plan.folds or not directions.any()):
        jobs += other_jobs(maker, plan.data, encoder, plan.rng)
    if handful or not plan.folds:
        return OwnPool([member for job in jobs for member in job.unfitted()])
    return BuiltInPool(jobs, design, encoder, encoder.with_folds(table))


def enough_folds(data: Data, reading: Reading, rng: np.random.Generator) -> list[Fold]:
    """The latest rows of a table in time order, or else the first few usual folds."""
    table = reading.table
    if data.task.classes is not None and table.n_distinct() == data.task.n_columns:
        return []  # no class can spare its only row
    folds = make_folds("auto", data, rng, table)
    if latest := latest_rows(table, reading.schema, 0.25):
        folds = [(np.sort(latest[0]), np.sort(latest[1]))]
    wanted = max(_HELD_ROWS, _HELD_MINORITY * len(table.index) / table.n_minority())
    folds = folds[: math.ceil(wanted / len(folds[0][1]))]
    return [(train, test[:: len(test) // _MOST_HELD + 1]) for train, test in folds]


class BuiltInPool:
    """Members that share one reading of the table, and each fold's two encodings."""

    def __init__(
        self, jobs: list[Job], design: Design, encoder: Encoder, table: Table
    ) -> None:
        self.names = [name for job in jobs for name in job.names]
        self._jobs, self._design, self._encoder = jobs, design, encoder
        self._table = table
        #: The number of each job's first member.
        self._firsts = [*accumulate((len(job.names) for job in jobs[:-1]), initial=0)]
        #: The length of the final training, as a multiple of the usual one.
        self._length = 1.0

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Run the jobs on every fold, in order, for at most half of the time."""
        rows, values = plan.held_out_rows(), plan.allocate(len(self.names))
        error, errors, plan = plan.data.error_on(rows), list[float](), plan.part(0.5)
        reserve = plan.seconds_left() if plan.deadline < math.inf else 0.0
        # With a deadline or a progress bar, the jobs take turns.
        step = 1 if plan.done or reserve else len(self._jobs)
        with Parallel(plan.n_jobs, prefer="threads") as parallel:
            tables = (self._table.subset(train) for train, _ in plan.folds)
            views = parallel(delayed(self._view)(table, self._jobs) for table in tables)
            for first in range(0, len(self._jobs), step):
                if first and plan.seconds_left() <= 0:
                    break
                jobs = self._jobs[first : first + step]
                n_sharing = min(len(self._jobs) - first, 3)
                seconds = _seconds_each(plan, n_sharing * len(views))
                parts = parallel(
                    delayed(job.predict)(view, test, seconds)
                    for job in jobs
                    for view, (_, test) in zip(views, plan.folds, strict=True)
                )
                for start in range(0, len(parts), len(views)):
                    for outputs in np.hstack(parts[start : start + len(views)]):
                        values[len(errors)] = outputs
                        errors.append(error(outputs))
                        if plan.done:
                            plan.done(errors[-1])
        constant = error(np.broadcast_to(values[0].mean(axis=0), values[0].shape))
        if (least := min(errors)) < _CLEAN * constant:
            self._length = min((_CLEAN * constant / (least + 1e-300)) ** 0.5, _LONGEST)
        return Predictions(values[: len(errors)], np.arange(len(errors)), rows, reserve)

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """Train the kept members on every row."""
        weights = np.zeros(len(self.names))
        weights[[*chosen]] = [*chosen.values()]
        shares = np.split(weights / weights.sum(), self._firsts[1:])
        jobs = [pair for pair in zip(self._jobs, shares, strict=True) if pair[1].any()]
        view = self._view(self._table, [job for job, _ in jobs])
        seconds = _seconds_each(plan.part(0.8), len(jobs))  # the importances follow
        results = Parallel(plan.n_jobs, prefer="threads")(
            delayed(job.finish)(view, own, self._length, seconds) for job, own in jobs
        )
        return [Fitted(estimator) for result in results for estimator in result]

    def _view(self, table: Table, jobs: list[Job]) -> View:
        with one_thread():
            encoder = within_range(self._encoder, table).taught(table)
            scaling = self._design.target_scaling(table)
            line = Line.fit(encoder, self._design.head, scaling, table)
            fine = any(job.detail for job in jobs)
            encoders = encoder, encoder.detailed(table) if fine else encoder
        return View(table, encoders, line and line.unscaled(scaling))


def _seconds_each(plan: Plan, n_fits: int) -> float:
    """An equal part of the time that is left, for each of some fits."""
    return plan.seconds_left() / math.ceil(n_fits / effective_n_jobs(plan.n_jobs))
