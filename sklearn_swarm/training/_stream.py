"""Learning from a stream, one batch at a time.

The search goes on from where the last batch left it, and the model is a running mean
of its results. Rows are held out until they are trained on, so they show how far that
mean can be trusted over a constant. After a fit, the stream starts as gently as the fit
ended, and grows bolder as its rows outnumber the fit's or prove them out of date.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils._typing import Array
from ..encoding import CHUNK_ROWS, Basis, Encoder, Table, TargetScaling, row_hashes
from ..network import Objective, Penalty
from ..optimize import ACOR
from ._colony import Colony, cloud
from ._linear import Line
from ._model import Model
from ._problem import Design, Problem, network_for
from ._run import Limits, State, Step, Steps, train
from ._stack import _PERIOD, Stack, last_share
from ._summaries import (
    CONSTANT_UNITS,
    basis_of,
    guessed_scales,
    merged,
    scale_of,
    summary_for,
    summary_of,
)
from ._trends import Trends, offset_objective, redated
from ._tuning import Tuner

#: Layers and steps are sized for this many rows, and a stack's batches hold so many.
_USUAL_ROWS, _BATCH_ROWS = 2000, 256
#: Fewer rows than this give only a guess at a scale, a loss or a gradient's sign.
_FEW_ROWS = 200
#: Steps begin to shorten after so many rows, and a stack's penalties to fade.
_FULL_STEP_ROWS, _FULL_PENALTY_ROWS = 500, 1000
#: The running mean covers this share of the rows so far, of which so many count.
_WINDOW, _HORIZON = 0.2, 100_000
#: The line's shares that batches judge, and the factors on the outputs' distance from
#: a constant, which must be undone and so are never 0.
_SHARES = np.linspace(0, 1, 21, dtype=np.float32)
_TRUSTS = _SHARES.clip(0.01)
#: Too bold a network's penalties rise by at most this factor, or its units would die.
_MOST_CAUTION = 5
#: A signal is weak while the loss is above this share of a constant's.
_WEAK = 0.8
#: The bits that remember rows, and one in how many stays held out on later passes.
_N_BITS, _HELD_EVERY = 2**18, 8
#: A stack's step over that of a fit, and its passes over a first batch.
_STEP, _PASSES = 2.2, 4
#: After a fit, the step grows with the new rows' share of all the rows, to this power.
_GROWTH = 4
#: A fit's rows count less by a ratio of losses on `_FEW_ROWS` rows, to this power.
_FORGETTING = 20
#: Each call costs time for every weight, so a stack gets members up to about so many.
_STACK_WEIGHTS = 50_000
#: The tie of any other search is this multiple of the root of the summed loss.
_STIFFNESS = 0.7
#: Such a search's iterations on a batch, with a gradient and without.
_N_ITER, _N_ITER_ACOR = 6, 40
#: A colony's spread, as a share of the step in every weight that would double the loss,
#: and how many times it may shrink before it is drawn again.
_SPREAD, _MOST_SHRUNK = 0.05, 25

Callbacks = Sequence[Callable[[Step], object]]


class Batch(NamedTuple):
    """Some rows, their mean weight as the caller gave it, and `Stream.sort_rows`."""

    table: Table
    weight: float
    new: Array
    held: Array


@dataclass
class Stream:
    """What passes from batch to batch beside the model: plain arrays and numbers."""

    #: The rows that a `fit` saw, those of the stream, and those that were no repeats.
    n_fitted: int = 0
    n_seen: int = 0
    n_new: int = 0
    #: The share of the fit's rows that still count, and the latest rows' losses under a
    #: constant and under the network.
    relevance: float = 1.0
    recent: Array = field(default_factory=lambda: np.zeros(2))
    #: The kind of search, its own state, and the way from the model to its weights.
    search: str = ""
    memory: Sequence[Array] | None = None
    lead: Array = field(default_factory=lambda: np.zeros((), np.float32))
    #: Running means of the rows' weights and losses.
    weight: float = 0.0
    loss: float = 0.0
    #: Summaries of the targets and of the encoded columns, and the rows in the latter.
    targets: Array = field(default_factory=lambda: np.empty((4, 0)))
    columns: Array = field(default_factory=lambda: np.empty((4, 0)))
    n_scaled: int = 0
    #: The output sums of the best constant, the held-out loss under each trust, which
    #: starts out in favour of the network, and the loss under each share of the line.
    constant: Array = field(default_factory=lambda: np.zeros(()))
    losses: Array = field(default_factory=lambda: 0.05 * (1 - _TRUSTS) ** 2)
    line_losses: Array = field(default_factory=lambda: 0 * _SHARES)
    trends: Trends = field(default_factory=lambda: (np.nan, {}))
    #: A bit for each row's hash, and the equal pairs and all pairs within batches.
    seen: Array = field(default_factory=lambda: np.zeros(_N_BITS // 8, np.uint8))
    pairs: Array = field(default_factory=lambda: np.array([1.0, 0.0]))
    #: The hashes of levels that have come only once.
    lone: Array = field(default_factory=lambda: np.empty(0, np.uint32))

    @property
    def young(self) -> bool:
        """Whether the scales are still guesses."""
        return not self.n_fitted and self.n_seen < _FEW_ROWS

    @property
    def _n_relevant(self) -> int:
        return round(self.relevance * self.n_fitted)

    @property
    def _n_rows(self) -> int:
        return min(self._n_relevant + self.n_seen, _HORIZON)

    @property
    def _trust(self) -> float:
        return float(_TRUSTS[self.losses.argmin()])

    @property
    def _caution(self) -> float:
        """A factor on too bold a network's penalties."""
        return min(1 / self._trust, _MOST_CAUTION)

    def carried(self, model: Model, encoder: Encoder, places: Array) -> Model:
        """`model` at full trust, for an encoder whose outputs had those `places`."""
        model = _trusted(model, self.constant, 1 / self._trust)
        coefs, line = model.coefs, model.line
        scales = model.scales or guessed_scales(model)
        if model.scales and not self.columns.size:
            self.columns = summary_for(scales["origin"], scales["units"])
            self.n_scaled = self.n_fitted
        if line and "range" in encoder.state:
            shift = encoder.state["range"][0] - model.encoder.state["range"][0]
            line = line._replace(intercept=line.intercept + shift @ line.slopes)
        elif not encoder.passes:
            line = None
        if not np.array_equal(places, old := np.arange(len(coefs[0]))):
            lost = np.setdiff1d(old, places)  # they were constant
            shift = scales["origin"][lost] @ coefs[0][lost]
            model.intercepts[0] = model.intercepts[0] + shift
            self.memory = None
            if self.columns.size:
                self.columns = _moved(self.columns, places, 1)
            if self.lead.ndim:
                first, rest = np.hsplit(self.lead, [coefs[0].size // model.n_members])
                first = _moved(first.reshape(len(rest), len(old), -1), places, 1)
                self.lead = np.hstack([first.reshape(len(rest), -1), rest])
            coefs[0] = _moved(coefs[0], places)
            line = line and line._replace(encoded=_moved(line.encoded, places))
            moved = {k: _moved(scales[k], places) for k in ("origin", "units")}
            scales = scales | moved
        return model._replace(encoder=encoder, line=line, scales=scales)

    def learn(
        self,
        tuner: Tuner,
        encoder: Encoder,
        batch: Batch,
        earlier: Model | None,
        state: State,
        callbacks: Callbacks,
    ) -> Model:
        """Learn from a batch, and note the run in `state`."""
        (table, weight, new, held), young, constant = batch, self.young, self.constant
        self.n_seen, self.n_new = self.n_seen + len(new), self.n_new + int(new.sum())
        share = min(len(new) / self._n_rows, 1)
        self.weight += share * (weight - self.weight) if self.weight else weight
        weight /= self.weight
        problem, idle = self._pose(tuner, encoder, table, weight, earlier)
        mean = self._weights(tuner, problem, earlier, young)
        size = getattr(tuner.search, "batch_size", CHUNK_ROWS)
        size = _BATCH_ROWS if isinstance(size, str) else size
        objective = whole = problem.objective(table, size)
        unseen = new | held
        if self.n_seen == len(new):  # no earlier batch gave a constant to judge against
            unseen, constant = np.zeros_like(new), self.constant
        outputs = _outputs(whole, mean)
        losses = self._judge(problem, table, outputs, constant, unseen)
        if self.search != (name := type(tuner.search).__name__):
            self.search, self.memory, self.lead = name, None, np.zeros((), np.float32)
        if self.n_fitted:
            self._review_fit(problem, batch, whole, mean, losses, outputs)
        kept, offsets, self.trends = redated(
            problem, table, outputs, self.trends, tuner.rng
        )
        if held.any() and not held.all():
            kept = kept._replace(index=table.index[~held])
        if kept is not table:
            objective = offset_objective(problem, kept, size, offsets)
        penalties, loss = state.penalties * self._caution, float(losses[-1])
        for n, given in enumerate([tuner.alpha, tuner.input_alpha]):
            if not isinstance(given, str):
                state.penalties[:, n] = penalties[:, n] = given
        last = start = mean + self.lead
        own = State(state.rng, penalties, start, memory=self.memory, loss=loss)
        if problem.targets.size.any():  # a constant target would only kill the units
            run = self._step if isinstance(tuner.search, Stack) else self._solve
            last = run(tuner, objective, own, weight, callbacks)
        # A batch says nothing of the levels and words that it lacks.
        blocks = problem.network.blocks
        blocks(last)[0][:, idle] = blocks(start)[0][:, idle]
        # A fit's weights stand for all of its rows, and not just for the latest.
        window = max(_WINDOW * self._n_rows, min(self._n_relevant, _HORIZON) + len(new))
        rate = min(weight * len(new) / window, 1)
        moved = mean + rate * (last - mean)
        if self._n_relevant > self.n_new / 2:  # a step must not cost what the fit knew
            moved = min(moved, mean, key=objective.loss_of)
        model = problem.model(moved)
        if held.any() and not earlier:
            self._judge(problem, table, _outputs(whole, last), self.constant, held)
        self.lead, self.memory = last - problem.weights(model), own.memory
        state.loss, state.losses, state.n_evals = loss, [loss], own.n_evals
        line = earlier.line._replace(span=None) if earlier and earlier.line else None
        # Until then the rows may be the fit's own, which flatter the network.
        if line and line.share and self.n_new > 2 * self._n_relevant:
            line = self._faded(line, problem, table, outputs, rate)
        return _trusted(model, self.constant, self._trust)._replace(line=line)

    def sort_rows(self, table: Table) -> tuple[Array, Array]:
        """Which rows are new, and which are not to be trained on, but only judged."""
        hashes, n_rows = row_hashes(table), len(table.index)
        ranks = hashes.argsort().argsort()
        copies = ranks - np.sort(hashes).searchsorted(hashes)
        held = ((hashes >> 32).astype(int) + copies) % _HELD_EVERY == 0
        self.pairs = self.pairs + np.array([2 * copies.sum(), n_rows**2 - n_rows])
        # Where rows are often equal by chance, only an equal batch shows another pass.
        if common := (self.n_new + n_rows) * self.pairs[0] > self.pairs[1] / 4:
            hashes[:] = hashes.sum()
        seen, places = np.unpackbits(self.seen), hashes % _N_BITS
        new, seen[places] = seen[places] == 0, 1
        self.seen = np.packbits(seen) * (np.count_nonzero(seen) < _N_BITS / 8)
        held &= max(n_rows, 0 if common else self.n_new) >= _FEW_ROWS
        # Rows of a weak signal that were trained on even once would flatter the model.
        weak = self.losses.min() > _WEAK * self.losses[0] and not common
        return new, held if weak or not self._n_rows else held & ~new

    def _review_fit(
        self,
        problem: Problem,
        batch: Batch,
        objective: Objective,
        mean: Array,
        losses: Array,
        outputs: Array,
    ) -> None:
        """Count a fit for less while a constant, or the search ahead, does better."""
        table, part = batch.table, min(len(batch.new) / _FEW_ROWS, 1)
        self.recent = self.recent + part * (losses[[0, -1]] - self.recent)
        ahead = objective.loss_of(mean + self.lead) if batch.new.any() else losses[-1]
        pairs = np.array([self.recent, [ahead, losses[-1]]]) + 1e-9
        ratio = np.clip(min(pairs[:, 0] / pairs[:, 1]), 0.5, 2)
        before, head = self.relevance, objective.head
        relevance = before * ratio ** (_FORGETTING * part)
        self.relevance = float(np.clip(relevance, 1 / self.n_fitted, 1))
        # Its scales, record and level go with it, since each would be slow to move.
        kept = min(self.relevance / before, 1)
        self.losses, self.n_scaled = kept * self.losses, round(kept * self.n_scaled)
        if head.link == "identity" and head.levels is None:
            gaps = problem.targets.scale(table.targets[table.index]) - outputs.T
            problem.network.blocks(mean)[-1][:, -1] += (1 - kept) * gaps.mean(axis=0)

    def _faded(
        self, line: Line, problem: Problem, table: Table, outputs: Array, rate: float
    ) -> Line:
        """`line` with a lower share, if the network has learnt to do with less."""
        encoder, X, whole = problem.encoder, table.X, line._replace(share=1.0)
        own = [whole.sums(encoder, X, n, encoder.encode(X, n)) for n in table.parts()]
        sums = problem.targets.unfold(np.zeros(1), np.hstack(own).T)[1].T
        losses = _losses_between(problem, table, outputs, sums, _SHARES).mean(axis=1)
        self.line_losses = self.line_losses + rate * (losses - self.line_losses)
        best = min(float(_SHARES[self.line_losses.argmin()]), line.share)
        return line._replace(share=line.share + rate * (best - line.share))

    def _pose(
        self,
        tuner: Tuner,
        encoder: Encoder,
        table: Table,
        weight: float,
        earlier: Model | None,
    ) -> tuple[Problem, Array]:
        """The problem on the running scales, and the columns that are 0 here."""
        design, n_rows, summary = tuner.design, 0, np.empty(0)
        for part in table.parts():
            rows = summary_of(encoder.encode(table.X, part), np.ones(len(part)))
            n_rows += len(part)
            summary = merged(summary, rows, len(part) / n_rows)
        self.n_scaled = min(self.n_scaled + n_rows, _HORIZON)
        self.columns = merged(self.columns, summary, weight * n_rows / self.n_scaled)
        basis = basis_of(self.columns, design.scaling, encoder)
        n_rows = max(n_rows, _USUAL_ROWS)
        network = network_for(design, tuner.search, n_rows, basis, encoder, earlier)
        scaling = TargetScaling(log=design.head.link == "exp")
        if earlier and earlier.scales:
            mean, size = earlier.scales["targets"]
            scaling = TargetScaling(mean, size, scaling.log, earlier.bulk)
            own, before = basis.units, earlier.scales["units"]
            basis = Basis.fixed(
                basis.origin, np.where(own > CONSTANT_UNITS, own, before)
            )
        problem = Problem(design, encoder, basis, scaling, network)
        if earlier and len(earlier.intercepts[-1]) != design.n_outputs:
            problem.weights(earlier)  # which refuses, and says why
        problem.targets = self._scaling(design, table, weight, scaling)
        return problem, np.flatnonzero(~summary[2:].any(axis=0))

    def _scaling(
        self, design: Design, table: Table, weight: float, old: TargetScaling
    ) -> TargetScaling:
        """Take in a batch's targets, for the best constant and for their scaling."""
        head, y = design.head, table.targets[table.index]
        weights = table.weights[table.index]
        share = min(weight * len(y) / min(self.n_seen, _HORIZON), 1)
        classes = np.arange(max(design.n_outputs, 2))
        values = 1.0 * (y if y.ndim == 2 else y[:, None] == classes)
        if head.levels is not None:
            values = TargetScaling.learn(table, False, head.levels).tame(y)
        self.targets = merged(self.targets, summary_of(values, weights), share)
        mean, size = self.targets[0], scale_of(self.targets)
        if head.classifies:
            counts = (classes, mean) if y.ndim == 1 else (mean[None], np.ones(1))
            self.constant = np.array(head.baseline(counts[0], self.n_seen * counts[1]))
            return old
        gap = head.baseline(y, weights) - self.constant
        self.constant = self.constant + share * gap
        if old.log:
            mean, size = 0 * mean, np.where(mean > 0, mean, 1 / self.n_seen)
        if head.quadratic:
            self.constant = np.log(size) if old.log else mean
        if not design.scale_target or (self.n_fitted and self.n_seen < _FEW_ROWS):
            return old
        known = size > 0 if self.n_fitted else True
        return old._replace(mean=mean, size=np.where(known, size, old.size))

    def _weights(
        self, tuner: Tuner, problem: Problem, earlier: Model | None, young: bool
    ) -> Array:
        """The earlier model's weights on the new scales, or else random ones."""
        network, stack = problem.network, tuner.search
        if not (earlier and earlier.scales):
            alone = getattr(stack, "keeps_one", False) or problem.encoder.passes
            size = 1 if alone else stack.n_members
            size = min(size, _STACK_WEIGHTS // network.n_weights + 1)
            weights = network.glorot_point(tuner.rng, size) * network.coefficient_mask()
            last = network.blocks(weights)[-1]
            last *= 0.1 if isinstance(stack, Stack) else 1
            last[:, -1] = problem.targets.unfold(np.zeros(1), self.constant)[1]
            return network.confined(weights)
        # A weight stays as the search saw it when the guess at its scale grows, or it
        # would grow too. While the stream is young, that holds for every change.
        origin, units = earlier.scales["origin"], earlier.scales["units"]
        mean, size = earlier.scales["targets"]
        if not young:
            origin, own = problem.basis[:2]
            units = np.where((units > own) & (not self.n_fitted), units, own)
        problem = replace(problem, basis=Basis.fixed(origin, units))
        if young or not np.all(size):
            problem.targets = problem.targets._replace(mean=mean, size=size)
        return problem.weights(earlier)[: None if isinstance(stack, Stack) else 1]

    def _judge(
        self,
        problem: Problem,
        table: Table,
        outputs: Array,
        constant: Array,
        unseen: Array,
    ) -> Array:
        """Judge each trust on the `unseen` rows, and give its loss on all of them."""
        sums = problem.targets.unfold(np.zeros(1), constant)[1]
        losses = _losses_between(problem, table, np.c_[sums], outputs, _TRUSTS)
        if unseen.any():
            window = max(2 * _WINDOW * self._n_rows * unseen.mean(), _FEW_ROWS)
            gaps = losses[:, unseen].mean(axis=1) - self.losses
            self.losses = self.losses + min(unseen.sum() / window, 1) * gaps
        return losses.mean(axis=1)

    def _step(
        self,
        tuner: Tuner,
        objective: Objective,
        state: State,
        weight: float,
        callbacks: Callbacks,
    ) -> Array:
        """A stack's passes over a batch, in steps that shorten as the rows add up."""
        stack, start = tuner.search, state.weights
        assert isinstance(stack, Stack) and start is not None
        length = _STEP * (_USUAL_ROWS / max(self._n_rows, _FULL_STEP_ROWS)) ** 0.5
        if self.n_fitted:  # longer steps than its last ones would shake it apart
            growth = (self.n_new / (self._n_relevant + self.n_new)) ** _GROWTH
            length = min(last_share(state.penalties) + growth * length, length)
        # A few rows make only part of a step, or their noise would decide its sign.
        full_rows = min(max(self._n_rows / 8, 12), _FEW_ROWS)
        part = min(objective.n_rows / full_rows, 1)
        xi, momentum = stack.xi * length * part * weight, stack.momentum**part
        # Long steps drive members apart, which would make those weights' steps longer.
        sharing = (1 + stack.sigma_sharing) / 2
        stack = replace(stack, xi=xi, momentum=momentum, sigma_sharing=sharing)
        n_distinct = self.n_fitted + self.n_new
        fading = min(max(self.n_fitted, _FULL_PENALTY_ROWS) / (n_distinct + 1), 1)
        state.penalties = fading * state.penalties.repeat(len(start), axis=0)
        trend = state.memory[0] / weight if state.memory else 0 * start
        state.memory = 0 * start, trend, _FEW_ROWS
        one_pass = tuner.limits._replace(
            max_iter=math.ceil(len(objective.chunks) / _PERIOD)
        )

        def passes() -> Steps:
            while True:
                stack.advance(state, objective, one_pass, ())
                members = np.asarray(state.weights)
                loss = objective.loss_of(members) if callbacks else state.loss
                yield Step(members, loss, None, partial(_ranked, objective, members))

        n_passes = math.ceil(_PASSES * min(objective.n_rows / self._n_rows, 1))
        objective.n_rows = _USUAL_ROWS  # or the stack would plan for so small a fit
        train(state, passes(), _at_most(n_passes, tuner), callbacks=callbacks)
        lead, trend, _ = state.memory
        state.memory = [trend * weight]
        return state.weights + lead

    def _solve(
        self,
        tuner: Tuner,
        plain: Objective,
        state: State,
        weight: float,
        callbacks: Callbacks,
    ) -> Array:
        """Minimise a batch's loss while tied to the last weights, for the rows gone."""
        search, n_rows, network = tuner.search, plain.n_rows, plain.network
        start = np.array(state.weights)[0]
        loss = max(plain.loss_of(start), 1e-8)
        share = min(n_rows / self._n_rows, 1) if self.loss else 1
        self.loss += share * (loss - self.loss)
        tie = _STIFFNESS * (self._n_rows * self.loss) ** 0.5 / (n_rows * weight)
        tie *= self._caution**2
        noise = (2 * self.loss) ** 0.5 if plain.head.quadratic else 1
        n_new = max(self.n_fitted + self.n_new, _FULL_STEP_ROWS)
        alpha, lasso = (noise / n_new * state.penalties[0]).tolist()
        ridge = network.coefficient_mask() * alpha + tie
        penalty = Penalty(network, ridge, lasso, centre=start * (tie / ridge))
        state.penalties = np.full((1, 2), n_rows)  # they are in the penalty
        n_iter = _N_ITER
        if isinstance(search, Colony):
            n_iter = _N_ITER_ACOR if search.optimizer is ACOR else n_iter
            # A colony shrinks on batches that teach nothing, and would be slow to grow.
            spread = _SPREAD * (self.loss / (tie * len(start))) ** 0.5
            if not state.memory or abs(state.memory[0]).mean() < spread / _MOST_SHRUNK:
                size = search.settings["archive_size"]
                offsets = cloud(0 * start, np.array(spread, "f4"), size, state.rng)
                state.memory = offsets, 0 * offsets, spread
        tied = Objective(plain.head, plain.chunks, penalty)
        search.run(state, tied, _at_most(n_iter, tuner), None, callbacks)
        return np.array(state.weights)


def _outputs(objective: Objective, weights: Array) -> Array:
    """A stack's mean output sums, of shape (n_outputs, n_rows)."""
    parts = [objective.output_sums(weights, c).mean(axis=0) for c in objective.chunks]
    return np.hstack(parts, dtype=np.float64)


def _losses_between(
    problem: Problem, table: Table, start: Array, end: Array, shares: Array
) -> Array:
    """The rows' weighted losses at each share of the way between two sets of sums."""
    head, rows = problem.design.head, table.index
    targets = head.encode(problem.targets.scale(table.targets[rows]))
    start, way = start.astype("f4"), (end - start).astype("f4", order="C")
    losses = [head.rows(way * share + start, targets, False) for share in shares]
    return np.array(losses) * (table.weights[rows] / table.weights[rows].mean())


def _ranked(objective: Objective, members: Array) -> tuple[Array, Array]:
    costs = objective.losses(members)
    return members[costs.argsort()], np.sort(costs)


def _at_most(n_iter: int, tuner: Tuner) -> Limits:
    return Limits(min(n_iter, tuner.limits.max_iter), deadline=tuner.limits.deadline)


def _trusted(model: Model, constant: Array, trust: float) -> Model:
    """The model whose output sums are that many times as far from `constant`."""
    *coefs, coef = model.coefs
    *intercepts, intercept = model.intercepts
    intercept = intercept + (1 - trust) * (constant - intercept)
    return model._replace(
        coefs=[*coefs, trust * coef], intercepts=[*intercepts, intercept]
    )


def _moved(values: Array, places: Array, axis: int = 0) -> Array:
    """The entries at `places` along an axis, with zeros for -1."""
    return np.insert(values, values.shape[axis], 0, axis).take(places, axis)
