"""The tuner: ants choose the members' penalties by their losses on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._utils._typing import Array
from ..encoding import Encoder, Table
from ..network import Mapper, Objective
from ..optimize._equations import cumulative_odds, mean_distance
from ._folds import Fold, Splitter
from ._linear import Line, best_share, standard_errors_behind, within_range
from ._model import Model
from ._problem import Design, Problem
from ._run import Limits, State
from ._search import Schedule, Search, usual_input_alpha

#: With fewer distinct rows, held-out ones say nothing, and the network just fits them.
LEAST_ROWS = 10
#: The penalty for such a handful of rows.
HANDFUL_ALPHA = 0.01
#: Ramps and steps mostly fit noise on fewer rows than this.
_DETAIL_ROWS = 700
#: More held-out rows than this would hardly change the ranking, unless a class is rare.
_HELD_ROWS, _HELD_MINORITY = 4000, 500
#: Ants may take a penalty this many times past the first ones.
_REACH = 30
_STEEP, _SE = 0.04, 1.5
_DOUBT, _TEMPER, _BUMP = 1.0, 1e9, 1.1


class Tuned(NamedTuple):
    """A problem on all the rows, and the state to train on from."""

    problem: Problem
    state: State


class Trial(NamedTuple):
    """The members in training on one fold."""

    problem: Problem
    state: State
    objective: Objective
    #: The loss on the held-out rows.
    judge: Objective


@dataclass
class Tuner:
    """Settles whichever of the penalties and the linear path's share are ``"auto"``."""

    design: Design
    search: Search
    limits: Limits
    rng: np.random.Generator
    alpha: float | str = "auto"
    input_alpha: float | str = "auto"
    detail: bool | str = "auto"
    linear_share: float | str | None = "auto"
    mapper: Mapper = map

    def tune(self, encoder: Encoder, table: Table, fold: Fold | None = None) -> Tuned:
        """Tune on `fold`, or on a split of our own. `encoder` has seen no target."""
        if not isinstance(self.alpha, str):
            return self.untuned(encoder, table, self.alpha)
        if table.n_distinct() < LEAST_ROWS:
            return self.untuned(encoder, table, HANDFUL_ALPHA)
        schedule = self.search.schedule(table, self.design.n_outputs)
        train, held = map(table.subset, fold or self._split(table))
        if not len(held.index):  # all the rows are in one group
            return self.untuned(encoder, table, np.median(schedule.penalties[:, 0]))
        train, held = train.first(schedule.n_rows), held.first(4 * _HELD_ROWS)
        if (share := self.linear_share) is not None and self.design.scaling == "auto":
            encoder = within_range(encoder, table)
        trial = self.trial(encoder, table, train, held, schedule.penalties)
        ranking, chances = self.rounds([trial], schedule)
        state, kept = trial.state, np.sort(ranking[: self.search.n_members])
        assert state.weights is not None
        chosen = np.exp(chances @ np.log(state.penalties + 1e-300)) * _BUMP
        state.penalties = self._fixed(np.tile(chosen, (len(kept), 1)))
        state.weights, state.n_evals = state.weights[kept], 0
        problem = trial.problem.released(table)
        if share is not None and self.design.scaling == "auto":
            share = _share(trial, train, held) if isinstance(share, str) else share
            problem = problem.with_line(table, share)
        return Tuned(problem, state)

    def untuned(self, encoder: Encoder, table: Table, alpha: float) -> Tuned:
        """The start for a given `alpha`, with no row held out."""
        share = self.linear_share if self.design.scaling == "auto" else None
        if share is None or isinstance(share, str):
            problem = self.pose(encoder, table, table)
        else:
            problem = self.pose(within_range(encoder, table), table, table)
            problem = problem.with_line(table, share)
        penalties = self.penalties(alpha, len(table.index), self.search.n_members)
        return Tuned(problem, State(self.rng, penalties, None, problem.baseline(table)))

    def resume(self, earlier: Model, table: Table, penalties: Sequence[float]) -> Tuned:
        """The start from an `earlier` model, which was trained under `penalties`."""
        problem = Problem.pose(
            self.design, self.search, earlier.encoder, table, earlier
        )
        weights, n_rows = problem.weights(earlier), len(table.index)
        own = self._fixed(np.tile(penalties, (len(weights), 1)))
        if not isinstance(self.alpha, str):
            own = self.penalties(self.alpha, n_rows, len(weights))
        return Tuned(problem, State(self.rng, own, weights, warm=True))

    def penalties(self, alpha: float, n_rows: int, n_members: int) -> Array:
        """Each member's penalties, when `alpha` is not to be tuned."""
        pair = alpha, usual_input_alpha(alpha, n_rows)
        return self._fixed(np.tile(pair, (n_members, 1)))

    def pose(self, encoder: Encoder, table: Table, taught: Table) -> Problem:
        """The problem on `table`, which has seen only the targets of `taught`."""
        encoder, detail = encoder.taught(taught), self.detail
        if isinstance(detail, str):
            detail = wants_detail(table, self.design.n_outputs)
        encoder = encoder.detailed(taught) if detail else encoder
        return Problem.pose(self.design, self.search, encoder, table, taught=taught)

    def trial(
        self,
        encoder: Encoder,
        table: Table,
        train: Table,
        held: Table,
        penalties: Array,
    ) -> Trial:
        """New members for the rows `train`, to be judged on the rows `held`."""
        problem, size = self.pose(encoder, table, train), self.search.chunk_rows(table)
        state = State(self.rng, self._fixed(penalties), None, problem.baseline(train))
        objective = problem.objective(train, size, self.mapper)
        return Trial(problem, state, objective, problem.objective(held))

    def rounds(
        self, trials: Sequence[Trial], schedule: Schedule
    ) -> tuple[Array, Array]:
        """Train and rank the members, and let ants redraw the losers' penalties.

        It gives the last ranking, and each member's chance of being a guide.
        """
        size, limits = len(schedule.penalties), self.limits
        odds = np.diff(cumulative_odds(size, schedule.q), prepend=0)
        first = np.log(schedule.penalties)
        low, high = first.min(axis=0) - np.log(_REACH), first.max(axis=0) + 1
        planned, logs, due = sum(schedule.rounds), first.copy(), list(range(size))
        cut, spent, best = min(limits.max_iter / planned, 1), 0, []
        rounds = [*schedule.rounds, *schedule.further]
        for number, n_iter in enumerate(rounds, 1):
            budget = limits._replace(max_iter=max(round(cut * n_iter), 1))
            for _, state, objective, _ in trials:
                state.penalties = self._fixed(np.exp(logs))
                self.search.advance(state, objective, budget, due)
                state.patience = (spent + n_iter) / planned
            losses = np.hstack([t.judge.row_losses(t.state.weights) for t in trials])
            ranking = losses.mean(axis=1).argsort(kind="stable")
            behind, spent = standard_errors_behind(losses), spent + n_iter
            best.append((spent, losses[ranking[:2]].mean(axis=0)))
            gains = min(best, key=lambda b: abs(b[0] - 0.7 * spent))[1] - best[-1][1]
            doubt = max(
                _SE * gains.std() / len(gains) ** 0.5, _STEEP * best[-1][1].mean()
            )
            settled = spent >= planned and not gains.mean() > doubt
            over = number == len(rounds) or cut * spent >= limits.max_iter
            if settled or over or limits.seconds_left() <= 1e-12:
                break
            losers = ranking[max(size - schedule.n_ants, 1) :]
            due, old = [ranking[0], *losers[behind[losers] > _DOUBT]], logs.copy()
            for loser in due[1:]:
                guide = old[self.rng.choice(ranking, p=odds)]  # eq. 10-12
                sigma = schedule.xi * mean_distance(old, guide)  # eq. 14
                logs[loser] = self.rng.normal(guide, sigma).clip(low, high)  # eq. 13
        return ranking, softmax(
            np.log(odds + 1e-300)[ranking.argsort()] - behind / _TEMPER
        )

    def _fixed(self, penalties: Array) -> Array:
        """`penalties`, with the user's own `input_alpha` if there is one."""
        penalties = penalties.astype(np.float64)
        if not isinstance(self.input_alpha, str):
            penalties[:, 1] = self.input_alpha
        elif self.design.scaling != "auto":
            penalties[:, 1] = 0
        return penalties

    def _split(self, table: Table) -> Fold:
        n_rows = len(table.index)
        enough = max(_HELD_ROWS / n_rows, _HELD_MINORITY / table.n_minority())
        return Splitter.of(table, self.rng).hold_out(min(0.2, enough))


def wants_detail(table: Table, n_outputs: int) -> bool:
    """What ``detail="auto"`` comes to. A few outputs share their rows well."""
    evidence = min(table.n_effective(), table.n_distinct()) / max(n_outputs / 8, 1)
    return evidence >= _DETAIL_ROWS


def _share(trial: Trial, train: Table, held: Table) -> float:
    """The straight path's share of the outputs, by the held-out rows."""
    (problem, state, _, judge), pairs = trial, []
    encoder = problem.encoder
    line = Line.fit(encoder, problem.design.head, problem.targets, train)
    if line is None or state.weights is None:
        return 0.0
    for chunk, rows in zip(judge.chunks, held.parts(), strict=True):
        encoded = encoder.encode(held.X, rows, dtype=np.float32)
        sums = line._replace(share=1.0).sums(encoder, held.X, rows, encoded)
        pairs.append((judge.output_sums(state.weights, chunk).mean(axis=0), sums))
    return best_share(judge, pairs)
