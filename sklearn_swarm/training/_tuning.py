"""The tuner: ants choose the members' penalties by their losses on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._utils._typing import Array
from ..encoding import Encoder, Table
from ..network import Mapper, Objective
from ..optimize._equations import cumulative_odds, mean_distance
from ._evidence import belief, by_group, falls_steeply, standard_errors_behind
from ._folds import Fold, Splitter, latest_rows
from ._linear import Line, within_range
from ._model import Model
from ._problem import Design, Problem
from ._run import Limits, State
from ._search import LEAST_ROWS, Schedule, Search, usual_input_alpha

#: The penalty for such a handful of rows.
HANDFUL_ALPHA = 0.01
#: Ramps and steps mostly fit noise on fewer rows than this.
_DETAIL_ROWS = 700
#: More held-out rows than this would hardly change the ranking, unless a class is rare.
_HELD_ROWS, _HELD_MINORITY = 4000, 500
#: A member with this many times the best one's loss gives way to a copy of the best.
_CRIPPLED = 2
#: Ants may take a penalty this many times past the first ones.
_REACH = 30
#: The straight path's possible shares. The network keeps a little, for `scoring`.
_SHARES = np.linspace(0, 1, 11).clip(0, 0.99)


class Tuned(NamedTuple):
    """A problem on all the rows, and the state to train on from."""

    problem: Problem
    state: State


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
        schedule = self.search.schedule(
            table, self.design.n_outputs, self.design.head.classifies
        )
        train, held = map(table.subset, fold or self._split(encoder, table))
        if not len(held.index):  # all the rows are in one group
            return self.untuned(encoder, table, np.median(schedule.penalties[:, 0]))
        share = self.linear_share if self.design.scaling == "auto" else None
        encoder = encoder if share is None else within_range(encoder, train)
        train, held = train.first(schedule.n_rows), held.first(4 * _HELD_ROWS)
        problem = self.pose(encoder, table, train)
        state = State(self.rng, schedule.penalties, None, problem.baseline(train))
        judge, size = problem.objective(held), self.search.chunk_rows(table)
        weights = self._rounds(
            state, problem.objective(train, size, self.mapper), judge, held, schedule
        )
        if isinstance(share, str):
            share = _share(problem, weights, judge, train, held)
        problem = problem.released(table)
        return Tuned(
            problem if share is None else problem.with_line(table, share), state
        )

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

    def _rounds(
        self,
        state: State,
        objective: Objective,
        judge: Objective,
        held: Table,
        schedule: Schedule,
    ) -> Array:
        """Train and rank the members, and let ants redraw the losers' penalties.

        It gives the best members, and leaves them in `state` with the chosen penalties.
        """
        logs, limits = np.log(schedule.penalties), self.limits
        bounds = logs.min(axis=0) - np.log(_REACH), logs.max(axis=0) + 1
        odds = np.diff(cumulative_odds(len(logs), schedule.q), prepend=0)
        planned, rounds = sum(schedule.rounds), [*schedule.rounds, *schedule.further]
        due = list(range(len(logs)))
        history: dict[int, Array] = {}
        for n_iter, spent in zip(rounds, accumulate(rounds), strict=True):
            state.penalties = self._fixed(np.exp(logs))
            budget = limits._replace(max_iter=min(n_iter, limits.max_iter))
            self.search.advance(state, objective, budget, due)
            assert state.weights is not None
            losses = by_group(judge.row_losses(weights := state.weights), held)
            behind = standard_errors_behind(losses)
            ranking = losses.mean(axis=1).argsort(kind="stable")
            history[spent] = losses[ranking[:2]].mean(axis=0)
            over = (
                spent >= max(planned, limits.max_iter) or limits.seconds_left() <= 1e-12
            )
            last = spent == sum(rounds) or (
                spent >= planned and not falls_steeply(history)
            )
            if over or last:
                break
            # A member that is within a standard error of the best is left alone.
            losers = ranking[max(len(logs) - schedule.n_ants, 1) :]
            due, old = [ranking[0], *losers[behind[losers] > 1]], logs.copy()
            for loser in due[1:]:
                guide = old[self.rng.choice(ranking, p=odds)]  # eq. 10-12
                sigma = schedule.xi * mean_distance(old, guide)  # eq. 14
                logs[loser] = self.rng.normal(guide, sigma).clip(*bounds)  # eq. 13
        kept, means = np.sort(ranking[: self.search.n_members]), losses.mean(axis=1)
        # A member that its first penalties have crippled would drag the mean down.
        kept[(means[kept] > _CRIPPLED * means.min()) & (behind[kept] > 2)] = ranking[0]
        # A few held-out rows only move a guess, which is firmer if the inputs are many.
        width = np.clip(3 * objective.network.sizes[0] / objective.n_rows, 1, 6)
        guess = np.log(schedule.penalties * width**2).mean(axis=0)
        # Each counts by its chance of being the best, more leniently with a higher q.
        likely = softmax(-((behind / (3 * schedule.q)) ** 2) / 2) @ logs
        chosen = np.exp(guess + belief(losses.shape[1]) * (likely - guess))
        state.penalties = self._fixed(np.tile(chosen, (len(kept), 1)))
        state.weights, state.n_evals = weights[kept], 0
        state.patience = spent / planned
        return state.weights

    def _fixed(self, penalties: Array) -> Array:
        """`penalties`, with the user's own `input_alpha` if there is one."""
        penalties = penalties.astype(np.float64)
        if not isinstance(self.input_alpha, str):
            penalties[:, 1] = self.input_alpha
        elif self.design.scaling != "auto":
            penalties[:, 1] = 0
        return penalties

    def _split(self, encoder: Encoder, table: Table) -> Fold:
        enough = max(_HELD_ROWS / len(table.index), _HELD_MINORITY / table.n_minority())
        fraction = min(0.2, enough)
        latest = latest_rows(table, encoder.state["schema"], fraction)
        return latest or Splitter.of(table, self.rng).hold_out(fraction)


def wants_detail(table: Table, n_outputs: int) -> bool:
    """What ``detail="auto"`` comes to. A few outputs share their rows well."""
    evidence = min(table.n_effective(), table.n_distinct()) / max(n_outputs / 8, 1)
    # Among more columns than rows, the weights on the columns pick out the useful few.
    return evidence >= _DETAIL_ROWS or 2 * table.X.shape[1] > evidence >= 100


def _share(
    problem: Problem, weights: Array, judge: Objective, train: Table, held: Table
) -> float:
    """The mean of the straight path's shares, each by how well it could be the best."""
    encoder, parts = problem.encoder, []
    line = Line.fit(encoder, problem.design.head, problem.targets, train)
    if line is None:
        return 0.0
    for chunk, rows in zip(judge.chunks, held.parts(), strict=True):
        path = encoder, held.X, rows, encoder.encode(held.X, rows, dtype=np.float32)
        network = line.rest(judge.output_sums(weights, chunk).mean(axis=0))
        network += line.sums(*path)
        gap = line._replace(share=1.0).sums(*path) - network
        sums = (network + _SHARES[:, None, None] * gap).astype(np.float32, order="C")
        parts.append(judge.head.rows(sums, chunk.targets, False) * chunk.weights)
    losses = by_group(np.hstack(parts), held)
    chances = softmax(-belief(losses.shape[1]) * standard_errors_behind(losses) ** 2)
    share = float(chances @ _SHARES)
    return share if share >= _SHARES[1] / 2 else 0.0
