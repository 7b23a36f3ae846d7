"""Choosing the penalty and the encoding's detail on held-out rows."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from .._utils import _defaults
from .._utils._typing import Array
from ..encoding import Encoder, Table
from ..network import Mapper
from ._problem import Design, Problem, Strength
from ._run import NEVER_FINITE, Limits, Search, State, train

#: The share of the rows that a trial holds out.
_HELD_OUT = 0.2
#: Each penalty tried is this many times the last, for at most so many rungs each way.
_RATIO, _RUNGS = 2.0, 7
#: What a weaker penalty must gain, in standard errors and as a share of the loss. It
#: has had more training than its rival, and its overfitting shows only later.
_WEAKER = 0.5, 0.02
_STRONGER = 0.0, 0.0
#: A stronger penalty that loses less than this may be noise, so one more is tried.
_HARM = 0.5, 0.0
#: What detail must gain, where it is likely to help and where it is not.
_FINER = {True: (0.3, 0.0), False: (1.0, 0.01)}
#: An encoding that loses by this much is not tried under other penalties.
_HOPELESS = 2.0, 0.02
#: Trials stop at this many times the final run's `tol`.
_LOOSENESS = 3.0
#: So does the final run, unless one more trial with this factor on `tol` gains `_LONGER`.
_THOROUGH, _LONGER = 0.5, (0.0, 0.002)


class Choice(NamedTuple):
    """A problem on all the rows, its penalty, and the state to train on from."""

    problem: Problem
    strength: Strength
    state: State
    #: A factor on the automatic `tol`.
    looseness: float = 1.0


class _Trial(NamedTuple):
    """One penalty's weights on each fold, and their losses on the held-out rows."""

    alpha: float
    weights: list[Array]
    losses: Array

    def beats(self, other: "_Trial", errors: float = 0.0, share: float = 0.0) -> bool:
        """Whether it gains so many standard `errors`, and a `share` of its loss."""
        gains = other.losses - self.losses
        doubt = errors * gains.std() / len(gains) ** 0.5
        return bool(gains.mean() > doubt + share * self.losses.mean())


@dataclass
class Trials:
    """Settles whichever of `alpha`, `input_alpha` and `detail` are ``"auto"``."""

    design: Design
    search: Search
    limits: Limits
    alpha: float | str
    input_alpha: float | str
    detail: bool | str
    mapper: Mapper = map
    #: How many times as many iterations as a gradient search the search needs.
    slowness: float = 1.0

    def choose(
        self, encoder: Encoder, table: Table, rng: np.random.Generator
    ) -> Choice:
        """The problem to solve on `table`, given an encoder that has seen no target."""
        n_rows, n_effective = len(table.index), table.n_effective()
        details = self._details(encoder, n_effective)
        folds = (
            _folds(table, self.design.classifies) if isinstance(self.alpha, str) else []
        )
        if not folds:
            alpha = (
                _defaults.HANDFUL_ALPHA if isinstance(self.alpha, str) else self.alpha
            )
            problem = self._pose(encoder, details[0], table, table)
            state = State(rng, baseline=problem.baseline(table))
            return Choice(problem, self.strength(alpha, n_rows), state)
        alpha = _defaults.first_alpha(n_rows, n_effective, self.design.classifies)
        ladder = _Ladder(self, encoder, details[0], table, folds, rng)
        best = ladder.climb(ladder.run(alpha))
        for detail in details[1:] if not self.out_of_time() else ():
            rival = _Ladder(self, encoder, detail, table, folds, rng)
            trial = rival.run(min(max(best.alpha, alpha / _RATIO), alpha * _RATIO))
            if not best.beats(trial, *_HOPELESS):
                trial = rival.climb(trial)
            fine, plain = (trial, best) if detail else (best, trial)
            if fine.beats(plain, *_FINER[details[0]]) == detail:
                ladder, best = rival, trial
        looseness = 1.0
        if _defaults.may_try_longer(n_rows) and not self.out_of_time():
            longer = ladder.run(best.alpha, best, _THOROUGH)
            looseness = _LOOSENESS
            if longer.beats(best, *_LONGER):
                best, looseness = longer, _THOROUGH
        problem, weights = ladder.problems[0].widened(table, best.weights[0])
        strength = self.strength(best.alpha, n_rows)
        return Choice(problem, strength, State(rng, weights), looseness)

    def strength(self, alpha: float, n_rows: int) -> Strength:
        """The penalties that go with `alpha`."""
        if not isinstance(self.input_alpha, str):
            return Strength(alpha, self.input_alpha)
        lasso = _defaults.auto_input_alpha(n_rows, alpha)
        return Strength(alpha, lasso * (self.design.scaling == "auto"))

    def out_of_time(self) -> bool:
        """Whether no further trial may begin."""
        return time.perf_counter() > self.limits.deadline

    def _details(self, encoder: Encoder, n_rows: float) -> list[bool]:
        """The settings of `detail` to try, the likelier first."""
        if not encoder.state["robust"] or not isinstance(self.detail, str):
            return [encoder.state["robust"] and bool(self.detail)]
        likely = _defaults.likely_detail(n_rows)
        return (
            [likely, not likely]
            if _defaults.may_try_detail(n_rows, self.design.classifies)
            else [False]
        )

    def _pose(
        self, encoder: Encoder, detail: bool, table: Table, taught: Table
    ) -> Problem:
        encoder = encoder.taught(taught)
        encoder = encoder.detailed(taught) if detail else encoder
        return Problem.pose(self.design, encoder, table, taught=taught)


class _Ladder:
    """Trials of one encoding, under one penalty after another."""

    def __init__(
        self,
        trials: Trials,
        encoder: Encoder,
        detail: bool,
        table: Table,
        folds: list[tuple[Table, Table]],
        rng: np.random.Generator,
    ) -> None:
        self._trials, self._rng = trials, rng
        size = _defaults.trial_rows(len(table.index), _n_telling(table))
        self._n_rows = min(len(table.index), size)
        self.problems = [
            trials._pose(encoder, detail, table, rows) for rows, _ in folds
        ]
        self._folds = [
            (
                problem.chunks(rows.first(size)),
                problem.objective(problem.chunks(held.first(size))),
                problem.baseline(rows),
            )
            for problem, (rows, held) in zip(self.problems, folds, strict=True)
        ]

    def run(
        self, alpha: float, start: _Trial | None = None, looseness: float = _LOOSENESS
    ) -> _Trial:
        """Train under `alpha`, afresh or from a neighbouring trial's weights."""
        trials, weights, losses = self._trials, [], []
        budget = math.ceil(
            trials.slowness * _defaults.trial_iterations(self._n_rows, not start)
        )
        limits = trials.limits._replace(
            max_iter=min(trials.limits.max_iter, budget),
            tol=looseness * trials.limits.tol,
        )
        for n, (chunks, judge, baseline) in enumerate(self._folds):
            objective = self.problems[n].objective(
                chunks, trials.strength(alpha, self._n_rows), trials.mapper
            )
            state = State(self._rng, start and start.weights[n], baseline, warm=True)
            train(state, trials.search, objective, limits)
            if state.weights is None:
                raise ValueError(NEVER_FINITE)
            weights.append(state.weights)
            losses.append(judge.row_losses(state.weights))
        return _Trial(alpha, weights, np.concatenate(losses))

    def climb(self, first: _Trial) -> _Trial:
        """Go to stronger penalties until they do harm, or else to weaker ones."""
        best = trial = first
        for _ in self._rungs():
            trial = self.run(trial.alpha * _RATIO, trial)
            if trial.beats(best, *_STRONGER):
                best = trial
            elif best.beats(trial, *_HARM) or trial.alpha > best.alpha * _RATIO:
                break
        for _ in self._rungs() if best is first else ():
            trial = self.run(best.alpha / _RATIO, best)
            if not trial.beats(best, *_WEAKER):
                break
            best = trial
        return best

    def _rungs(self) -> Iterator[int]:
        return takewhile(lambda _: not self._trials.out_of_time(), range(_RUNGS))


def _folds(table: Table, classifies: bool) -> list[tuple[Table, Table]]:
    """The splits to judge by, or none if there are too few rows."""
    n_distinct = len(
        table.index if table.groups is None else np.unique(table.groups[table.index])
    )
    if n_distinct < _defaults.LEAST_ROWS_TO_VALIDATE:
        return []
    turns = range(_defaults.trial_folds(n_distinct, _n_telling(table), classifies))
    splits = [table.split(_HELD_OUT, turn=turn) for turn in turns]
    return [(rows, held) for rows, held in splits if len(held.index)]


def _n_telling(table: Table) -> float:
    """The rows outside the largest class, or as many as uneven weights leave."""
    n_rows, targets = len(table.index), table.targets[table.index]
    rare = n_rows - np.bincount(targets).max() if targets.ndim == 1 else n_rows
    return min(rare, table.n_effective())
