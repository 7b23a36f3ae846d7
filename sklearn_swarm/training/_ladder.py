"""Trials of one encoding, under one penalty after another."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from .._utils._typing import Array
from ..encoding import Table
from ..network import Mapper
from ._problem import Problem, Strength
from ._run import NEVER_FINITE, Limits, Search, State, train

#: Each penalty tried is this many times the last, for at most so many rungs each way.
RATIO, _RUNGS = 2.0, 7
#: Trials that compare penalties stop at this many times `tol`.
LOOSE = 3.0
#: Those that ask whether longer training helps stop at this, and there are so many.
THOROUGH, _PROBES = 0.5, 3


class Margin(NamedTuple):
    """A gain in held-out loss: so many standard errors, and a share of the loss."""

    errors: float = 0.0
    share: float = 0.0


#: A weaker penalty has had more training than its rival, and overfits only later.
_WEAKER = Margin(0.5, 0.02)
#: A stronger penalty that loses by less may do so by chance, so one more is tried.
_HARM = Margin(0.5)
_LONGER = Margin(0.0, 0.002)
_ANY = Margin()


class Trial(NamedTuple):
    """One penalty's weights on each fold, and their losses on the held-out rows."""

    alpha: float
    weights: list[Array]
    losses: Array

    def beats(self, other: "Trial", margin: Margin = _ANY) -> bool:
        """Whether it does better than `other` on the same rows, by the `margin`."""
        gains = other.losses - self.losses
        doubt = margin.errors * gains.std() / len(gains) ** 0.5
        return bool(gains.mean() > doubt + margin.share * self.losses.mean())


class Runner(NamedTuple):
    """How trials are trained."""

    search: Search
    limits: Limits
    #: The penalties that go with an `alpha` on so many rows.
    strength: Callable[[float, int], Strength]
    mapper: Mapper
    #: The most iterations of a trial from random weights, and from another trial's.
    budgets: tuple[int, int]

    def out_of_time(self) -> bool:
        """Whether no further trial may begin."""
        return time.perf_counter() > self.limits.deadline


class Ladder:
    """Holds each fold's encoded rows, of which a trial uses at most `size` a side."""

    def __init__(
        self,
        runner: Runner,
        problems: list[Problem],
        folds: list[tuple[Table, Table]],
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self.problems, self._runner, self.size, self._rng = problems, runner, size, rng
        self._folds = [
            (
                problem.chunks(rows.first(size), runner.mapper),
                problem.objective(problem.chunks(held.first(size), runner.mapper)),
                problem.baseline(rows),
            )
            for problem, (rows, held) in zip(problems, folds, strict=True)
        ]

    @cached_property
    def _constant(self) -> Trial:
        """What an endless penalty would leave: only the output intercepts."""
        weights, losses = [], []
        for _, judge, baseline in self._folds:
            weights.append(np.zeros(judge.network.n_weights, np.float32))
            judge.network.blocks(weights[-1])[-1][-1] = baseline
            losses.append(judge.row_losses(weights[-1]))
        return Trial(np.inf, weights, np.concatenate(losses))

    def run(
        self, alpha: float, start: Trial | None = None, looseness: float = LOOSE
    ) -> Trial:
        """Train under `alpha`, afresh or from another trial's weights."""
        runner, weights, losses = self._runner, [], []
        limits = runner.limits._replace(
            max_iter=self.budget(afresh=not start),
            tol=runner.limits.tol * looseness * self.fineness(start),
        )
        strength = runner.strength(alpha, self.size)
        for n, (chunks, judge, baseline) in enumerate(self._folds):
            objective = self.problems[n].objective(chunks, strength, runner.mapper)
            state = State(self._rng, start and start.weights[n], baseline, warm=True)
            train(state, runner.search, objective, limits)
            if state.weights is None:
                raise ValueError(NEVER_FINITE)
            weights.append(state.weights)
            losses.append(judge.row_losses(state.weights))
        trial = Trial(alpha, weights, np.concatenate(losses))
        if not start and self.fineness(trial) < 1:  # it stopped too soon for such data
            return self.run(alpha, trial, THOROUGH)
        return trial

    def budget(self, afresh: bool) -> int:
        """The most iterations of one trial."""
        return min(self._runner.budgets[not afresh], self._runner.limits.max_iter)

    def climb(self, first: Trial) -> Trial:
        """Go to stronger penalties until they do harm, or else to weaker ones."""
        best = trial = first
        for _ in self._in_time(_RUNGS):
            trial = self.run(trial.alpha * RATIO, trial)
            if trial.beats(best):
                best = trial
            elif self._constant.beats(best, _HARM):
                continue  # a strong enough penalty is sure to do better
            elif best.beats(trial, _HARM) or trial.alpha > best.alpha * RATIO:
                break
        # Numbers take long to fit, so one rung up may win by its extra training alone.
        doubtful = first.alpha * (1 if self.problems[0].design.classifies else RATIO)
        for _ in self._in_time(_RUNGS if best.alpha <= doubtful else 0):
            trial = self.run(best.alpha / RATIO, best)
            if not trial.beats(best, _WEAKER):
                break
            best = trial
        return best

    def prolong(self, best: Trial) -> tuple[Trial, bool]:
        """Train on while that helps, and say whether it did to the end."""
        for _ in self._in_time(_PROBES):
            longer = self.run(best.alpha, best, THOROUGH)
            if not longer.beats(best, _LONGER):
                return best, False
            best = longer
        return best, True

    def first_weights(self, best: Trial) -> Array:
        """Where the final run sets out: near a constant, if that beats the trial."""
        weights, network = best.weights[0].copy(), self.problems[0].network
        if self._constant.beats(best, _HARM):
            last, flat = (
                network.blocks(w)[-1] for w in (weights, self._constant.weights[0])
            )
            last += 0.95 * (
                flat - last
            )  # at 0, the other layers would have no gradient
        return weights

    def fineness(self, trial: Trial | None) -> float:
        """A factor on `tol`: where little noise is left, smaller gains matter."""
        if trial is None or not self.problems[0].design.root:
            return 1.0
        return float(np.clip(5 * np.sqrt(2 * trial.losses.mean()), 0.1, 1))

    def _in_time(self, n_trials: int) -> Iterator[int]:
        return takewhile(lambda _: not self._runner.out_of_time(), range(n_trials))
