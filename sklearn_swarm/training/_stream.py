"""Learning from a stream, one batch at a time.

The search goes on from where the last batch left it, and the model is a running mean
of its results. Rows are held out until they are trained on, so they show how far that
mean can be trusted over a constant.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ..encoding import (
    CHUNK_ROWS,
    Basis,
    Encoder,
    Table,
    TargetScaling,
    dense_rows,
    layout,
    phrases_of,
    row_hashes,
)
from ..network import Head, Objective, Penalty
from ..optimize import ACOR
from ._colony import Colony, cloud
from ._model import Model
from ._problem import Design, Problem, network_for
from ._run import Limits, State, Step, Steps, train
from ._stack import Stack
from ._tuning import Tuner

#: Layers and steps are sized for this many rows.
_USUAL_ROWS = 2000
#: Fewer rows than this give only a guess at a scale, a loss or a gradient's sign.
_FEW_ROWS = 200
#: The running mean covers this share of the rows so far, of which so many count.
_WINDOW, _HORIZON = 0.2, 100_000
#: The factors on the outputs' distance from a constant that held-out rows judge.
_TRUSTS = np.linspace(0, 1, 21, dtype=np.float32).clip(0.01)
#: The bits that remember rows, and one in how many stays held out on later passes.
_N_BITS, _HELD_EVERY = 2**18, 8
#: A stack's step over that of a fit, and its passes over a first batch.
_STEP, _PASSES = 2.2, 4
#: Each call costs time for every weight, so a stack gets members up to about so many.
_STACK_WEIGHTS = 50_000
#: The tie of any other search is this multiple of the root of the summed loss.
_STIFFNESS = 0.7
#: The units of a column that has been constant so far, as in `Basis.fixed`.
_ASLEEP = 1e-150

Callbacks = Sequence[Callable[[Step], Any]]


class Batch(NamedTuple):
    """Some rows, their mean weight as the caller gave it, and `Stream.sort_rows`."""

    table: Table
    weight: float
    new: Array
    held: Array


class _Offset(Head):
    """A head whose targets come with something to add to each row's output sums."""

    def __init__(self, head: Head) -> None:
        self._head, self.link, self.quadratic = head, head.link, head.quadratic

    def rows(self, sums: Array, targets: Any, derivative: bool) -> Array:
        sums += targets[1]
        return self._head.rows(sums, targets[0], derivative)


@dataclass
class Stream:
    """What passes from batch to batch beside the model: plain arrays and numbers."""

    #: The rows that a `fit` saw, those of the stream, and those that were no repeats.
    n_fitted: int = 0
    n_seen: int = 0
    n_new: int = 0
    #: The rows that `columns` stands for.
    n_scaled: int = 0
    #: The kind of search, its own state, and the way from the model to its weights.
    search: str = ""
    memory: Any = None
    lead: Any = 0.0
    #: Running means of the rows' weights and losses, and a `_summary` of the encoded
    #: columns and of the targets.
    weight: float = 0.0
    loss: float = 0.0
    columns: Any = None
    targets: Any = None
    #: The output sums of the best constant, and the held-out loss under each trust.
    constant: Any = 0.0
    losses: Array = field(default_factory=lambda: 0.05 * (1 - _TRUSTS) ** 2)
    #: Each raw column's greatest value. For those that tell the time, sums over the
    #: rows of 1, the time, its square, the output sums and their products with it.
    latest: Any = np.nan
    trends: dict[int, Array] = field(default_factory=dict)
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
    def _n_rows(self) -> int:
        return min(self.n_fitted + self.n_seen, _HORIZON)

    @property
    def _trust(self) -> float:
        return float(_TRUSTS[self.losses.argmin()])

    @property
    def _caution(self) -> float:
        """A factor on too bold a network's penalties. More would kill its units."""
        return 1 / max(self._trust, 0.2)

    def carried(self, model: Model, encoder: Encoder, places: Array) -> Model:
        """`model` at full trust, for an encoder whose outputs had those `places`."""
        model = _trusted(model, self.constant, 1 / self._trust)
        coefs, line, scales = model.coefs, model.line, model.scales or _scales(model)
        if self.columns is None and model.scales:
            self.n_scaled = self.n_fitted
            origin, units = scales["origin"], scales["units"]
            size = 1 / np.where(units > _ASLEEP, units, np.inf)
            self.columns = np.array([origin, size, origin, origin + size])
        if line and "range" in encoder.state:
            shift = encoder.state["range"][0] - model.encoder.state["range"][0]
            line = line._replace(intercept=line.intercept + shift @ line.slopes)
        elif not encoder.passes:
            line = None
        if not np.array_equal(places, old := np.arange(len(coefs[0]))):
            lost = np.setdiff1d(old, places)  # they were constant
            shift = scales["origin"][lost] @ coefs[0][lost]
            model.intercepts[0] = model.intercepts[0] + shift
            self.memory, self.columns = None, _moved(self.columns, places, 1)
            if np.ndim(self.lead):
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
        size = 256 if isinstance(size, str) else size
        objective = whole = problem.objective(table, size)
        unseen = (new | held) & (self.n_seen > len(new))
        loss, outputs = self._judge(problem, whole, mean, constant, unseen)
        kept, offsets = self._redated(problem, table, outputs, tuner.rng)
        if held.any() and not held.all():
            kept = kept._replace(index=table.index[~held])
        if kept is not table:
            objective = problem.objective(kept, size)
        if offsets is not None:
            pairs: Any = zip(objective.chunks, kept.parts(size), strict=True)
            objective.chunks = [
                c._replace(targets=(c.targets, offsets[:, part])) for c, part in pairs
            ]
            objective.head = _Offset(objective.head)
        stacks = isinstance(tuner.search, Stack)
        penalties = state.penalties * self._caution
        for n, given in enumerate([tuner.alpha, tuner.input_alpha]):
            if not isinstance(given, str):
                state.penalties[:, n] = penalties[:, n] = given
        if self.search != (name := type(tuner.search).__name__):
            self.search, self.memory, self.lead = name, None, 0.0
        start, run = mean + self.lead, self._step if stacks else self._solve
        own = State(state.rng, penalties, start, memory=self.memory, loss=loss)
        last = start.copy()
        if problem.targets.size.any():  # a constant target would only kill the units
            last = run(tuner, objective, own, weight, callbacks)
        # A batch says nothing of the levels and words that it lacks.
        blocks = problem.network.blocks
        blocks(last)[0][:, idle] = blocks(start)[0][:, idle]
        model = problem.model(mean + min(weight * share / _WINDOW, 1) * (last - mean))
        if held.any() and not earlier:
            self._judge(problem, whole, last, self.constant, held)
        self.lead, self.memory = last - problem.weights(model), own.memory
        state.loss, state.losses, state.n_evals = loss, [loss], own.n_evals
        line = earlier.line if earlier else None
        line = line and line._replace(share=line.share * (1 - share), span=None)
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
        weak = self.losses.min() > 0.8 * self.losses[0] and not common
        return new, held if weak or not self._n_rows else held & ~new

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
            rows = _summary(encoder.encode(table.X, part), np.ones(len(part)))
            n_rows += len(part)
            summary = _merged(summary, rows, len(part) / n_rows)
        self.n_scaled = min(self.n_scaled + n_rows, _HORIZON)
        self.columns = _merged(self.columns, summary, weight * n_rows / self.n_scaled)
        basis, n_rows = _basis(self.columns, design, encoder), max(n_rows, _USUAL_ROWS)
        network = network_for(design, tuner.search, n_rows, basis, encoder, earlier)
        scaling = TargetScaling(log=design.head.link == "exp")
        if earlier and earlier.scales:
            mean, size = earlier.scales["targets"]
            scaling = TargetScaling(mean, size, scaling.log, earlier.bulk)
            own, before = basis.units, earlier.scales["units"]
            basis = Basis.fixed(basis.origin, np.where(own > _ASLEEP, own, before))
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
        self.targets = _merged(self.targets, _summary(values, weights), share)
        mean, size = self.targets[0], _scale(self.targets)
        if head.classifies:
            counts = (classes, mean) if y.ndim == 1 else (mean[None], np.ones(1))
            self.constant = head.baseline(counts[0], self.n_seen * counts[1])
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

    def _redated(
        self, problem: Problem, table: Table, outputs: Array, rng: np.random.Generator
    ) -> tuple[Table, Array | None]:
        """`table` at other times, if time is moving on, and the trend's way back.

        Within a batch a trend looks like an intercept, so the past would be forgotten.
        The trend is that of the batches' mean `outputs`, which suits any loss.
        """
        state, head, rows = problem.encoder.state, problem.design.head, table.index
        if problem.encoder.passes or phrases_of(table.X):
            return table, None
        # A classifier's sums spread out as it learns, which is no trend.
        spread = 1 + head.classifies * outputs.std(axis=1).mean()
        level = problem.targets.fold(np.zeros(1), outputs.mean(axis=1))[1] / spread
        if head.link == "identity" and head.levels is None:
            level = table.targets[rows].mean(axis=0)  # which does not lag
        X, schema = dense_rows(table.X, slice(None)).copy(), state["schema"]
        kinds = np.array([entry["kind"] for entry in schema])
        firsts = layout(schema)[0].searchsorted(np.arange(len(schema)))
        low, high = (end.reduce(X[rows][:, firsts]) for end in (np.fmin, np.fmax))
        ahead = (low >= self.latest) & (high > self.latest) & (len(rows) >= 10)
        self.latest = np.fmax(self.latest, high)
        clocks = (kinds == "date") & (low == low), (kinds == "number") & ahead
        for n in np.nonzero(clocks)[1].tolist():
            t = X[:, firsts[n]]
            now, within = np.nanmean(t[rows]), np.nanvar(t[rows])
            own = np.broadcast_arrays(1, now, now**2 + within, level, now * level)
            sums = math.exp(-len(rows) / _HORIZON) * self.trends.get(n, 0)
            sums = sums + len(rows) * np.array(own)
            self.trends = self.trends | {n: sums}
            mean, square, middle, product = sums[1:] / sums[0]
            if (variance := (square - mean**2)[0]) > 4 * within + 1e-13 * square[0]:
                # The times so far, if they are evenly spread, and a quarter more.
                times = mean[0] + variance**0.5 * rng.uniform(-1.75, 2.6, len(t))
                shifts = np.nan_to_num(times - t)
                t += shifts
                slopes = problem.targets.unfold(
                    (product - mean * middle) / variance, 0 * level
                )[0]
                return table._replace(X=X), -np.outer(spread * slopes, shifts).astype(
                    "f4"
                )
        return table, None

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
        origin, units, (mean, size) = map(
            earlier.scales.__getitem__, ("origin", "units", "targets")
        )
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
        objective: Objective,
        weights: Array,
        constant: Any,
        unseen: Array,
    ) -> tuple[float, Array]:
        """Judge each trust on `unseen` rows. Give the loss and the output sums."""
        constant = problem.targets.unfold(np.zeros(1), constant)[1]
        constant, parts, outputs = np.c_[np.ravel(constant)].astype("f4"), [], []
        for chunk in objective.chunks:
            outputs.append(objective.output_sums(weights, chunk).mean(axis=0))
            sums = _TRUSTS[:, None, None] * (outputs[-1] - constant) + constant
            parts.append(
                objective.head.rows(sums, chunk.targets, False) * chunk.weights
            )
        losses = np.hstack(parts, dtype=np.float64)
        if unseen.any():
            window = max(2 * _WINDOW * self._n_rows * unseen.mean(), _FEW_ROWS)
            gaps = losses[:, unseen].mean(axis=1) - self.losses
            self.losses = self.losses + min(unseen.sum() / window, 1) * gaps
        return float(losses[-1].mean()), np.hstack(outputs, dtype=np.float64)

    def _step(
        self,
        tuner: Tuner,
        objective: Objective,
        state: State,
        weight: float,
        callbacks: Callbacks,
    ) -> Array:
        """A stack's passes over a batch, in steps that shorten as the rows add up."""
        stack: Any = tuner.search
        start: Any = state.weights
        length = _STEP * (_USUAL_ROWS / max(self._n_rows, 500)) ** 0.5
        # A few rows make only part of a step, or their noise would decide its sign.
        part = min(objective.n_rows / min(max(self._n_rows / 8, 12), _FEW_ROWS), 1)
        xi, momentum = stack.xi * length * part * weight, stack.momentum**part
        stack = replace(stack, xi=xi, momentum=momentum)
        fading = min(max(self.n_fitted, 1000) / (self.n_fitted + self.n_new + 1), 1)
        state.penalties = fading * state.penalties.repeat(len(start), axis=0)
        trend = state.memory[0] / weight if state.memory else 0 * start
        state.memory = 0 * start, trend, _FEW_ROWS
        one_pass = tuner.limits._replace(max_iter=math.ceil(len(objective.chunks) / 4))

        def passes() -> Steps:
            while True:
                stack.advance(state, objective, one_pass, ())
                members: Any = state.weights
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
        self.loss += (
            min(n_rows / self._n_rows, 1) * (loss - self.loss) if self.loss else loss
        )
        tie = _STIFFNESS * (self._n_rows * self.loss) ** 0.5 / (n_rows * weight)
        tie *= self._caution**2
        noise = (2 * self.loss) ** 0.5 if plain.head.quadratic else 1
        n_new = max(self.n_fitted + self.n_new, 500)
        alpha, lasso = (noise / n_new * state.penalties[0]).tolist()
        ridge = network.coefficient_mask() * alpha + tie
        penalty = Penalty(network, ridge, lasso, centre=start * (tie / ridge))
        state.penalties, n_iter = np.full((1, 2), n_rows), 6  # they are in the penalty
        if isinstance(search, Colony):
            n_iter = 40 if search.optimizer is ACOR else n_iter
            # A longer step in every weight would cost more than the whole loss. A
            # colony shrinks on batches that teach nothing, and would be slow to grow.
            spread = 0.05 * (self.loss / (tie * len(start))) ** 0.5
            if not state.memory or abs(state.memory[0]).mean() < spread / 25:
                size = search.settings["archive_size"]
                offsets = cloud(0 * start, np.array(spread, "f4"), size, state.rng)
                state.memory = offsets, 0 * offsets, spread
        tied = Objective(plain.head, plain.chunks, penalty)
        search.run(state, tied, _at_most(n_iter, tuner), None, callbacks)
        return np.array(state.weights)


def _ranked(objective: Objective, members: Array) -> tuple[Array, Array]:
    costs = objective.losses(members)
    return members[costs.argsort()], np.sort(costs)


def _at_most(n_iter: int, tuner: Tuner) -> Limits:
    return Limits(min(n_iter, tuner.limits.max_iter), deadline=tuner.limits.deadline)


def _trusted(model: Model, constant: Any, trust: float) -> Model:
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


def _summary(rows: Matrix, weights: Array) -> Array:
    """Each column's mean, deviation, least and greatest value."""
    shares = weights / weights.sum()
    if issparse(rows):
        mean, (low, high) = shares @ rows, np.zeros((2, rows.shape[1]))
        np.minimum.at(low, rows.indices, rows.data)
        np.maximum.at(high, rows.indices, rows.data)
        return np.array(
            [mean, (shares @ rows.power(2) - mean**2).clip(0) ** 0.5, low, high]
        )
    low, high = rows.min(axis=0), rows.max(axis=0)
    width = np.where(high > low, high - low, 1)  # so that squares cannot overflow
    mean = shares @ (unit := (rows - low) / width)
    deviation = (shares @ (unit - mean) ** 2) ** 0.5
    return np.array([low + mean * width, deviation * width, low, high])


def _merged(old: Array | None, new: Array, share: float) -> Array:
    if old is None or not old.size:
        return new
    share = min(share, 1)
    gap, after, before = new[0] - old[0], share**0.5, (1 - share) ** 0.5
    deviation = np.hypot.reduce([before * old[1], after * new[1], before * after * gap])
    ends = np.minimum(old[2], new[2]), np.maximum(old[3], new[3])
    return np.array([old[0] + share * gap, deviation, *ends])


def _scale(summary: Array) -> Array:
    """The deviation, but enough of the range that a rare word is not the loudest."""
    mean, deviation, low, high = summary
    width = np.where(high - low > 4 * np.spacing(abs(mean)) + 1e-280, high - low, 0)
    return deviation.clip(0.15 * width, width)


def _basis(summary: Array, design: Design, encoder: Encoder) -> Basis:
    origin, scale, width = summary[0], _scale(summary), summary[3] - summary[2]
    if design.scaling is None:
        return Basis.fixed(0 * origin, np.ones_like(origin))
    if design.scaling == "minmax":
        origin, scale = summary[2], width * (scale > 0)
    elif encoder.state["robust"]:  # its scales stand, unless the numbers belie them
        width[len(encoder.state["numeric"]) :] = 1
        scale = np.maximum(scale, np.minimum(width, 1)) * (scale > 0)
    return Basis.fixed(origin, 1 / np.where(scale > 0, scale, np.inf))


def _scales(model: Model) -> dict[str, Any]:
    """`Model.scales` for a model of 0.2.0, on which its weights are of a usual size."""
    (first, *_), last = model.coefs, model.coefs[-1]
    targets = [np.zeros(1), np.ones(1)]
    if model.link == "identity":
        targets = [model.intercepts[-1], np.hypot.reduce(abs(last), axis=0)]
    units = np.hypot.reduce(abs(first), axis=1)
    return {"origin": 0 * units, "units": units, "targets": targets}
