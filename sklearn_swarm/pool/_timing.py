"""Foreseeing how long a member will take, since its fit cannot be interrupted."""

import math
import time
import warnings
from contextlib import suppress

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone

from ._members import Member, fit_member
from ._seam import Plan

#: The shares of the rows, and the fewest rows, of the two trial fits.
_TRIALS = (1 / 64, 20), (1 / 8, 40)
#: The second trial is cut down to take at most about this share of the time.
_TRIAL_TIME = 0.2
#: Most fits grow a little faster than their rows.
_MARGIN = 1.3


def foreseen_seconds(member: Member, plan: Plan, spare: float) -> float:
    """The time of a member's fits on the folds and on all rows, from trial fits.

    The second trial is skipped if the first shows which side of `spare` it is on.
    """
    n_rows = len(plan.data.counted())
    turns = math.ceil(len(plan.folds) / effective_n_jobs(plan.n_jobs))
    fold_rows = np.mean([len(train) for train, _ in plan.folds] or [0])
    n_fits, all_rows = turns + 1, float(turns * fold_rows + n_rows)
    few, more = (max(round(share * n_rows), least) for share, least in _TRIALS)
    first = _trial(member, plan, few)
    least, most = first * n_fits, _MARGIN * first * all_rows / few
    if least >= spare or most < spare:
        return max(least, most)
    affordable = few * _TRIAL_TIME * spare / first
    more = int(max(min(more, affordable), 2 * few))
    per_row = max(_trial(member, plan, more) - first, 0) / (more - few)
    return least + _MARGIN * per_row * max(all_rows - n_fits * few, 0)


def refit_share(plan: Plan) -> float:
    """The time of a fit on every row, as a share of that on all the folds."""
    n_trained = sum(len(train) for train, _ in plan.folds)
    workers = min(effective_n_jobs(plan.n_jobs), len(plan.folds))
    return workers * len(plan.data.counted()) / n_trained if n_trained else 0.0


def _trial(member: Member, plan: Plan, n_rows: int) -> float:
    # A generator of its own, so that a limit that does not bind changes no model.
    rows = plan.data.sample(plan.data.counted(), n_rows, np.random.default_rng(0))
    start = time.perf_counter()
    # A member may object to so few rows. A real fault shows again on its folds.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        fit_member(Member(member.name, clone(member.estimator)), rows, *plan.data)
    return time.perf_counter() - start
