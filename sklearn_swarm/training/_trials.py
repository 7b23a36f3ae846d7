"""Choosing the penalty and the encoding's detail on held-out rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._utils import _defaults
from ..encoding import Encoder, Table
from ..network import Mapper
from ._ladder import LOOSE, RATIO, THOROUGH, Ladder, Margin, Runner, Trial
from ._problem import Design, Problem, Strength
from ._run import Limits, Search, State

#: The share of the rows that a trial holds out.
_HELD_OUT = 0.2
#: Detail slows the network and flattens it beyond the data, so it must earn its place.
_FINER = Margin(1.0, 0.002)
#: An encoding that loses by this much is not tried under other penalties.
_HOPELESS = Margin(3.0, 0.02)

Folds = list[tuple[Table, Table]]


class Choice(NamedTuple):
    """A problem on all the rows, its penalty, and the state to train on from."""

    problem: Problem
    strength: Strength
    state: State
    #: A factor on the automatic `tol`.
    looseness: float = 1.0
    #: The iterations after which more did not help on the held-out rows, if any.
    enough: int | None = None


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
    #: How many times as many iterations as h-ACO_R the search needs.
    slowness: float = 1.0

    def choose(
        self, encoder: Encoder, table: Table, rng: np.random.Generator
    ) -> Choice:
        """The problem to solve on `table`, given an encoder that has seen no target."""
        n_rows, alpha = len(table.index), self.alpha
        evidence = _defaults.evidence(table.n_effective(), self.design.n_outputs)
        details = self._details(encoder, evidence)
        if isinstance(alpha, str):
            if folds := _folds(table, self.design.classifies):
                ladders = self._ladders(encoder, details, table, folds, rng)
                ladder, best = _best_of(ladders, self._first_alpha(table), details[0])
                return self._finish(ladder, best, table, rng)
            alpha = _defaults.HANDFUL_ALPHA
        problem = self._pose(encoder, details[0], table, table)
        state = State(rng, baseline=problem.baseline(table))
        return Choice(problem, self.strength(alpha, n_rows), state)

    def strength(self, alpha: float, n_rows: int) -> Strength:
        """The penalties that go with `alpha`."""
        if not isinstance(self.input_alpha, str):
            return Strength(alpha, self.input_alpha)
        lasso = _defaults.auto_input_alpha(n_rows, alpha)
        return Strength(alpha, lasso * (self.design.scaling == "auto"))

    def _details(self, encoder: Encoder, n_rows: float) -> list[bool]:
        """The settings of `detail` to try, the likelier first."""
        if not encoder.state["robust"] or not isinstance(self.detail, str):
            return [encoder.state["robust"] and bool(self.detail)]
        if not isinstance(self.alpha, str):
            return [_defaults.detail_without_trials(n_rows)]
        if not _defaults.may_try_detail(n_rows, self.design.classifies):
            return [False]
        likely = _defaults.likely_detail(n_rows)
        return [likely, not likely]

    def _first_alpha(self, table: Table) -> float:
        rows, design = (len(table.index), table.n_effective()), self.design
        alpha = _defaults.first_alpha(*rows, design.n_outputs, design.classifies)
        # A slow search takes long to unlearn noise, so it sets out more cautiously.
        return alpha * max(self.slowness, 1)

    def _ladders(
        self,
        encoder: Encoder,
        details: list[bool],
        table: Table,
        folds: Folds,
        rng: np.random.Generator,
    ) -> Iterator[Ladder]:
        """A ladder for each of `details`, for as long as there is time."""
        n_rows, classifies = len(table.index), self.design.classifies
        size = min(_defaults.trial_rows(n_rows, table.n_telling()), n_rows)
        budgets = _defaults.trial_iterations(size, classifies, self.slowness)
        runner = Runner(self.search, self.limits, self.strength, self.mapper, budgets)
        for detail in details:
            problems = [self._pose(encoder, detail, table, rows) for rows, _ in folds]
            yield Ladder(runner, problems, folds, size, rng)
            if runner.out_of_time():
                return

    def _finish(
        self, ladder: Ladder, best: Trial, table: Table, rng: np.random.Generator
    ) -> Choice:
        """Find out how long the winner should train, and give it all the rows."""
        n_rows, looseness, enough = len(table.index), 1.0, None
        if _defaults.may_try_longer(n_rows, self.design.classifies, self.slowness):
            best, helps = ladder.prolong(best)
            # Rows that no trial saw are a reason to go on, too.
            if helps or n_rows > 2 * ladder.size:
                looseness = THOROUGH
            else:
                looseness, enough = LOOSE, ladder.budget(afresh=False)
        if self.slowness <= 1:  # a slow search would run out of generations
            looseness *= ladder.fineness(best)
        problem, weights = ladder.problems[0].widened(table, ladder.first_weights(best))
        strength = self.strength(best.alpha, n_rows)
        return Choice(problem, strength, State(rng, weights), looseness, enough)

    def _pose(
        self, encoder: Encoder, detail: bool, table: Table, taught: Table
    ) -> Problem:
        encoder = encoder.taught(taught)
        encoder = encoder.detailed(taught) if detail else encoder
        return Problem.pose(self.design, encoder, table, taught=taught)


def _best_of(
    ladders: Iterator[Ladder], alpha: float, detail_first: bool
) -> tuple[Ladder, Trial]:
    """The better of one or two encodings, and its best trial."""
    ladder = next(ladders)
    best = ladder.climb(ladder.run(alpha))
    for rival in ladders:
        trial = rival.run(min(max(best.alpha, alpha / RATIO), alpha * RATIO))
        if not best.beats(trial, _HOPELESS):
            trial = rival.climb(trial)
        fine, plain = (best, trial) if detail_first else (trial, best)
        if fine.beats(plain, _FINER) != detail_first:
            return rival, trial
    return ladder, best


def _folds(table: Table, classifies: bool) -> Folds:
    """The splits to judge by, or none if there are too few rows."""
    n_distinct = table.n_distinct()
    if _defaults.is_handful(n_distinct):
        return []
    turns = range(_defaults.trial_folds(n_distinct, table.n_telling(), classifies))
    splits = [table.split(_HELD_OUT, turn=turn) for turn in turns]
    return [(rows, held) for rows, held in splits if len(held.index)]
