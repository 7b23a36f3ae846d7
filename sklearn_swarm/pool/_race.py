"""The built-in networks, which race each other in rounds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from .._utils import _defaults
from .._utils._typing import Array
from ..encoding import Table
from ..selection import select_members
from ..training import Model, Problem
from ._networks import Maker, advance, averaged, carried_over, problem_of
from ._pool import Fitted, Plan, Predictions
from ._recipes import NetworkMember
from ._views import View, Views

#: Each round's iterations, and the share of the networks that their own error admits.
_ROUNDS = ((30, 1.0), (50, 0.4), (100, 0.2))
FULL_RACE = sum(n_iter for n_iter, _ in _ROUNDS)
#: A network with this weight in a greedy mixture is admitted too, whatever its error.
_USEFUL = 0.08
#: A network runs in the next round only if this one cut its error by this share.
_LEAST_GAIN = 0.01
#: A kept network goes on with all the rows for this share of its iterations so far.
#: If one that was stopped early went on for longer, it would overfit.
_SHORT_FINISH = 0.4
#: One that gained this share in its last round is far from finished, and goes on for
#: as long again.
_STEEP_GAIN = 0.03
#: The share of the networks' time that the race may take. The rest is for the refit.
_RACE_TIME = 0.6


@dataclass
class _Entrant:
    """A network's best weights so far, on each fold."""

    member: NetworkMember
    weights: list[Array] = field(default_factory=list)
    #: The problems of its folds' views.
    problems: list[Problem] = field(default_factory=list)
    predictions: Array = field(init=False)
    error: float = math.inf
    #: The share by which its last round cut its error.
    gain: float = math.inf
    n_iter: int = 0

    def model(self, fold: int) -> Model:
        """Its network on one of the folds, which are counted round and round."""
        fold %= len(self.weights)
        problem = problem_of(self.member.settings, self.problems[fold])
        return problem.model(self.weights[fold])

    def more_iterations(self, n_rows: int, weight: float) -> int:
        """How long it should go on for with all the rows, given its weight."""
        steep = _STEEP_GAIN < self.gain < math.inf
        wanted = self.n_iter if steep else math.ceil(_SHORT_FINISH * self.n_iter)
        return min(wanted, _defaults.most_final_iterations(n_rows, weight))


class Race:
    """Networks trained on the folds, of which those kept go on with all the rows."""

    def __init__(
        self, members: list[NetworkMember], views: Views, maker: Maker, race: bool
    ) -> None:
        self.names = [member.name for member in members]
        self._entrants = [_Entrant(member) for member in members]
        self._views, self._maker = views, maker
        self._rounds = _ROUNDS if race else ((FULL_RACE, 1.0),)

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Run the rounds, and leave time for the final fits."""
        values, reserve = plan.allocate(len(self.names)), 0.0
        if plan.deadline < math.inf:
            reserve = (1 - _RACE_TIME) * max(plan.seconds_left(), 0)
        self._run(replace(plan, deadline=plan.deadline - reserve))
        members = [n for n, entrant in enumerate(self._entrants) if entrant.weights]
        for place, n in enumerate(members):
            values[place] = self._entrants[n].predictions
        rows = plan.held_out_rows()
        return Predictions(values[: len(members)], np.array(members), rows, reserve)

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """Go on with one encoding at a time, so that only one is held in memory."""
        table, fitted = (
            self._views.final_table(plan.seconds_left()),
            dict[int, Fitted](),
        )
        for detail in True, False:
            group = {
                n: w for n, w in chosen.items() if self._settings(n)["detail"] == detail
            }
            if group:
                part = plan.part(len(group) / (len(chosen) - len(fitted)))
                fitted.update(zip(group, self._finish(group, table, part), strict=True))
        return [fitted[n] for n in chosen]

    def _settings(self, number: int) -> dict:
        return self._entrants[number].member.settings

    def _run(self, plan: Plan) -> None:
        running = self._entrants
        timed = plan.deadline < math.inf
        step = effective_n_jobs(plan.n_jobs) if timed else len(running)
        with Parallel(plan.n_jobs) as parallel:
            for number, (n_iter, share) in enumerate(self._rounds):
                if number and running and plan.seconds_left() > 0:
                    running = self._survivors(running, share, plan)
                for first in range(0, len(running), step):
                    if (number or first) and plan.seconds_left() <= 0:
                        break
                    self._train(running[first : first + step], n_iter, plan, parallel)
        _report(running, plan)

    def _train(
        self, batch: list[_Entrant], n_iter: int, plan: Plan, parallel: Parallel
    ) -> None:
        """One round for some networks. Each keeps the result only if it is better."""
        views = [
            self._views.of_folds(e.member.settings["detail"], parallel) for e in batch
        ]
        seconds = _seconds_each(plan, len(batch) * len(plan.folds))
        results = iter(
            parallel(
                delayed(advance)(
                    e.member.settings,
                    view,
                    e.weights[fold] if e.weights else fold,
                    n_iter * e.member.patience,
                    seconds,
                )
                for e, own in zip(batch, views, strict=True)
                for fold, view in enumerate(own)
            )
        )
        error_of = plan.data.error_on(plan.held_out_rows())
        for entrant, own in zip(batch, views, strict=True):
            states, parts = zip(*(next(results) for _ in own), strict=True)
            predictions = np.concatenate(parts)
            error = error_of(predictions)
            if entrant.weights:
                entrant.gain = 1 - error / max(entrant.error, np.finfo(float).tiny)
            if entrant.gain > 0:
                entrant.weights = [state.weights for state in states]
                entrant.problems = [view.problem for view in own]
                entrant.predictions, entrant.error = predictions, error
                entrant.n_iter += n_iter * entrant.member.patience

    def _survivors(
        self, running: list[_Entrant], share: float, plan: Plan
    ) -> list[_Entrant]:
        """Those still getting better that are among the best, alone or in a mixture."""
        errors = sorted(entrant.error for entrant in self._entrants)
        worst = errors[math.ceil(share * len(errors)) - 1]
        useful = _useful(self._entrants, plan)
        stays = [
            e.gain > _LEAST_GAIN and (e.error <= worst or e.member.name in useful)
            for e in running
        ]
        _report([e for e, stay in zip(running, stays, strict=True) if not stay], plan)
        return [e for e, stay in zip(running, stays, strict=True) if stay]

    def _finish(
        self, group: dict[int, float], table: Table, plan: Plan
    ) -> list[Fitted]:
        """Networks of one encoding, each trained on from some of its folds."""
        view = self._views.final_view(table, self._settings(min(group))["detail"])
        n_rows, runs = len(table.index), self._twins(group, table, view)
        budgets = {
            n: self._entrants[n].more_iterations(n_rows, group[n]) for n in group
        }
        seconds = _seconds_each(plan, len(runs))
        results = Parallel(plan.n_jobs)(
            delayed(advance)(self._settings(n), view, start, budgets[n], seconds)
            for n, start in runs
        )
        fitted = []
        for n, n_iter in budgets.items():
            states = [s for (m, _), (s, _) in zip(runs, results, strict=True) if m == n]
            own = self._settings(n) | {"max_iter": self._entrants[n].n_iter + n_iter}
            own, choice = averaged(own, view.problem, states)
            fitted.append(Fitted(self._maker.trained_network(own, choice, n_rows)))
        return fitted

    def _twins(
        self, group: dict[int, float], table: Table, view: View
    ) -> list[tuple[int, Array]]:
        """A member's number and its weights in `view`, for each fold to go on from."""
        folds = self._views.tables
        sizes = len(table.index), len(folds[0].index)
        twins = [
            (n, self._entrants[n].model(fold=n + twin))
            for n, weight in group.items()
            for twin in range(min(_defaults.n_twins(weight, *sizes), len(folds)))
        ]
        models = carried_over([m for _, m in twins], view.problem.encoder, table)
        return [
            (n, problem_of(self._settings(n), view.problem).weights(model))
            for (n, _), model in zip(twins, models, strict=True)
        ]


def _useful(entrants: list[_Entrant], plan: Plan) -> set[str]:
    """The names of the networks that weigh much in a quick mixture of them all."""
    sound = [entrant for entrant in entrants if entrant.error < math.inf]
    if not sound:
        return set()
    data, rows = plan.data, plan.held_out_rows()
    weights = select_members(
        np.array([entrant.predictions for entrant in sound]).swapaxes(0, 1),
        data.y[rows],
        method="greedy",
        sample_weight=None if data.weights is None else data.weights[rows],
        random_state=0,
        loss=data.task.loss,
        quantile=data.task.quantile,
        classes=data.task.classes,
        callback=lambda state: state.n_iter >= 2 / _USEFUL,
    ).weights
    return {e.member.name for e, w in zip(sound, weights, strict=True) if w >= _USEFUL}


def _seconds_each(plan: Plan, n_fits: int) -> float:
    """An equal part of the time that is left, for each of some fits."""
    return plan.seconds_left() / math.ceil(n_fits / effective_n_jobs(plan.n_jobs))


def _report(finished: list[_Entrant], plan: Plan) -> None:
    if plan.done:
        for entrant in finished:
            plan.done(entrant.error)
