"""The built-in pools: a few varied stacks, and in the mixed pool other models too.

Each member's settings are fixed before any row is held out, so that no held-out target
reaches a prediction. The swarm does the tuning, and only what it keeps trains on.
"""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ..encoding import Encoder, Table, folds_of
from ..network import classification_head, regression_head
from ..training import (
    HANDFUL_ALPHA,
    LEAST_ROWS,
    Design,
    Fold,
    Limits,
    Model,
    Problem,
    Stack,
    State,
    latest_rows,
    wants_detail,
    within_range,
)
from ._members import Member, fit_member, predict_rows
from ._others import other_members, with_constraints
from ._own import OwnPool
from ._pool import Data, Fitted, Plan, Pool, Predictions, Reading


class Kind(NamedTuple):
    """What the networks of one stack share."""

    activation: str
    #: The number of hidden layers. With none, the member is the straight path alone.
    depth: int
    #: Whether it takes ramps and steps, given the rows for them.
    detail: bool


_WIDE, _DEEP, _SMOOTH = (
    Kind("relu", 2, True),
    Kind("relu", 3, True),
    Kind("tanh", 2, False),
)
_LINE = Kind("identity", 0, False)
#: Each member's kind, `alpha` and `input_alpha`. Any first few make a varied pool.
_NETWORKS = [
    (_WIDE, 8, 14),
    (_SMOOTH, 1, 8),
    (_DEEP, 0.5, 10),
    (_LINE, 0, 0),
    (_WIDE, 60, 20),
    (_WIDE, 1, 30),
    (_SMOOTH, 0.05, 3),
    (_DEEP, 20, 20),
    (_SMOOTH, 15, 20),
    (_WIDE, 0.15, 5),
    (_DEEP, 4, 40),
    (_WIDE, 25, 6),
]
#: The kept members are trained again as about this many networks, shared by weight.
_FINAL_NETWORKS = 14
#: Enough held-out rows to weigh a dozen members, and enough of the rarer classes.
_HELD_ROWS, _HELD_MINORITY = 2000, 250
#: Forests and linear models gain little from more rows, and nor does the selection.
_MANY_ROWS = 30_000
_BUMP, _CLEAN, _LONGEST, _HS = 1.0, 0.15, 4, 0.6


class Maker(Protocol):
    """Makes the public estimators that a built-in pool's members end up as."""

    def network(self, settings: dict[str, Any]) -> Any:
        """An unfitted network."""

    def trained(
        self, settings: dict[str, Any], model: Model, state: State, n_rows: int
    ) -> Any:
        """The network that a finished run on `n_rows` stands for."""

    def encoder(self, detail: bool, fitted: Encoder | None = None) -> Any:
        """A `TableEncoder`."""


class Network(NamedTuple):
    """One network of the pool."""

    name: str
    kind: Kind
    penalties: tuple[float, float]
    seed: int


def built_in_pool(
    maker: Maker,
    size: int,
    mixed: bool,
    reading: Reading,
    directions: Array,
    plan: Plan,
) -> Pool:
    """The pool for `plan`. With no rows to hold out, it is of ordinary estimators."""
    handful = reading.table.n_distinct() < LEAST_ROWS
    pool = BuiltInPool(maker, size, mixed and not handful, reading, directions, plan)
    return pool if plan.folds and not handful else OwnPool(pool.as_estimators(handful))


def enough_folds(folds: list[Fold], reading: Reading) -> list[Fold]:
    """The first few folds, since further held-out rows would add little but time."""
    table = reading.table
    if latest := latest_rows(table, reading.schema, 0.25):
        folds = [(np.sort(latest[0]), np.sort(latest[1]))]
    wanted = max(_HELD_ROWS, _HELD_MINORITY * len(table.index) / table.n_minority())
    folds = folds[: math.ceil(wanted / len(folds[0][1]))]
    return [(train, test[:: len(test) // _MANY_ROWS + 1]) for train, test in folds]


class BuiltInPool:
    """Members that share one reading of the table, and each fold's two encodings."""

    def __init__(
        self,
        maker: Maker,
        size: int,
        mixed: bool,
        reading: Reading,
        directions: Array,
        plan: Plan,
    ) -> None:
        data, rng = plan.data, plan.rng
        table = reading.table.shuffled(int(rng.integers(2**31)))
        encoder = Encoder.learn(reading.schema, table, True, directions)
        self._table, self._encoder = encoder.with_folds(table), encoder
        self._maker, self._design = maker, _design(data)
        detail, scale = (
            wants_detail(table, self._design.n_outputs),
            min(8000 / len(table.index), 1),
        )
        self._networks = [
            Network(
                f"{kind.activation}-{kind.depth}-{n}"
                if kind.depth
                else f"straight-{n}",
                kind._replace(detail=kind.detail and detail),
                (alpha * scale, input_alpha * scale),
                int(rng.integers(2**31)),
            )
            for n, (kind, alpha, input_alpha) in enumerate(
                islice(cycle(_NETWORKS), size)
            )
        ]
        #: The length of the final training, as a multiple of a network's usual one.
        self._length = 1.0
        self._others = other_members(data, encoder, rng) if mixed else []
        self.names = [member.name for member in (*self._networks, *self._others)]

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Train each stack and then each other member, within half of the time."""
        rows, values = plan.held_out_rows(), plan.allocate(len(self.names))
        error, reserve, plan = (
            plan.data.error_on(rows),
            plan.seconds_left() / 2,
            plan.part(0.5),
        )
        trained: list[int] = []
        with Parallel(plan.n_jobs, prefer="threads") as parallel:
            tables = [self._table.subset(train) for train, _ in plan.folds]
            views = parallel(delayed(self._view)(table) for table in tables)
            jobs = self._jobs(range(len(self.names)))
            # With a deadline or a progress bar, the jobs take turns.
            step = 1 if plan.done or plan.deadline < math.inf else len(jobs)
            for first in range(0, len(jobs), step):
                if first and plan.seconds_left() <= 0:
                    break
                batch, seconds = (
                    jobs[first : first + step],
                    _seconds_each(plan, len(views) * min(len(jobs) - first, 3)),
                )
                parts = parallel(
                    delayed(self._held_out)(job, view, test, seconds, *plan.data)
                    for job in batch
                    for view, (_, test) in zip(views, plan.folds, strict=True)
                )
                for n, job in enumerate(batch):
                    values[job] = np.hstack(
                        parts[n * len(views) : (n + 1) * len(views)]
                    )
                    trained += job
                    for member in job if plan.done else ():
                        plan.done(error(values[member]))  # type: ignore[misc]
        members = np.sort(trained)
        constant = error(
            np.broadcast_to(values[members].mean(axis=(0, 1)), values[0].shape)
        )
        least = min(error(values[n]) for n in members)
        if least < _CLEAN * constant:  # little noise is left, so a closer fit pays
            self._length = min(
                (_CLEAN * constant / max(least, 1e-300)) ** 0.5, _LONGEST
            )
        values = values if len(members) == len(values) else values[members]
        return Predictions(values, members, rows, reserve if reserve < math.inf else 0)

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """Train each kept network as a stack of its own kind, on every row."""
        view, jobs, total = (
            self._view(self._table),
            self._jobs(chosen),
            sum(chosen.values()),
        )
        seconds = _seconds_each(plan, len(jobs))
        results = Parallel(plan.n_jobs, prefer="threads")(
            delayed(self._final)(
                {n: chosen[n] / total for n in job}, view, seconds, *plan.data
            )
            for job in jobs
        )
        fitted = {n: each for result in results for n, each in result.items()}
        return [Fitted(self._estimator(n, view, fitted[n])) for n in chosen]

    def as_estimators(self, handful: bool) -> list[Member]:
        """The members, unfitted."""
        members = []
        for member in self._networks:
            settings = self._settings(member, len(self._encoder.owners()))
            settings |= {"alpha": HANDFUL_ALPHA, "input_alpha": 0.0} if handful else {}
            members.append(Member(member.name, self._maker.network(settings)))
        for name, model, detail in self._others:
            if (
                not self._encoder.directions().any()
            ):  # a fresh encoder has other columns
                steps = [("encoder", self._maker.encoder(detail)), ("model", model)]
                members.append(Member(name, Pipeline(steps)))
        return members

    def _jobs(self, numbers: Any) -> list[list[int]]:
        """The members that train together: the networks of each kind, or one other."""
        jobs: dict[Kind | int, list[int]] = {}
        for n in numbers:
            jobs.setdefault(
                self._networks[n].kind if n < len(self._networks) else n, []
            ).append(n)
        return [*jobs.values()]

    def _view(self, table: Table) -> tuple[Table, dict[bool, Problem]]:
        """The problems without and with detail, which have seen these targets alone."""
        with one_thread():
            encoder = within_range(self._encoder, table).taught(table)
            plain = Problem.pose(self._design, Stack(), encoder, table).with_line(
                table, 0
            )
            problems = {False: plain, True: plain}
            if any(m.kind.detail for m in self._networks) or self._others:
                fine = Problem.pose(
                    self._design, Stack(), encoder.detailed(table), table
                )
                problems[True] = replace(
                    fine, line=plain.line and plain.line._replace(encoded=np.empty(0))
                )
        return table, problems

    def _stack(
        self,
        members: list[Network],
        problem: Problem,
        table: Table,
        share: float,
        seconds: float,
    ) -> tuple[Problem, State]:
        """Train some networks of one kind, for that `share` of the usual length."""
        kind, search = members[0].kind, Stack(len(members), length=share)
        problem = problem.reshaped(
            self._hidden(kind, problem.basis.n_inputs), kind.activation
        )
        if not kind.depth and problem.line:
            problem = replace(problem, line=problem.line._replace(share=0.99))
        penalties = np.array([member.penalties for member in members], float)
        state = State(
            np.random.default_rng(members[0].seed),
            penalties * (_BUMP if share >= 1 else 1),
        )
        state.baseline = problem.baseline(table)
        limits = Limits(1 if problem.line and not kind.depth else 10**9, 1, -math.inf)
        limits = limits._replace(deadline=time.perf_counter() + seconds)
        search.run(state, problem.objective(table, search.chunk_rows(table)), limits)
        return problem, state

    def _held_out(
        self, job: list[int], view: Any, rows: Array, seconds: float, *arrays: Any
    ) -> Array:
        """The predictions (n_members, n_rows, n_columns) of a job's members."""
        (table, problems), data = view, Data(*arrays)
        with one_thread():
            if job[0] >= len(self._networks):
                encoder, fitted = self._other(job[0], view, data)
                held = data._replace(X=encoder.encode(table.X, rows))
                return predict_rows(
                    self.names[job[0]], fitted, np.arange(len(rows)), held
                )[None]
            members = [self._networks[n] for n in job]
            problem, state = self._stack(
                members, problems[members[0].kind.detail], table, _HS, seconds
            )
            encoded = problem.encoder.encode(table.X, rows)
            models = [problem.model(weights[None]) for weights in state.weights]  # type: ignore[union-attr]
            return np.array([m.outputs(m.sums(table.X, rows, encoded)) for m in models])

    def _final(
        self, weights: dict[int, float], view: Any, seconds: float, *arrays: Any
    ) -> dict[int, Any]:
        """A job's members on every row: a model and its state, or else an estimator."""
        (table, problems), first = view, min(weights)
        with one_thread():
            if first >= len(self._networks):
                return {first: self._other(first, view, Data(*arrays))[1].estimator}
            kind = self._networks[first].kind
            counts = [
                max(round(w * _FINAL_NETWORKS / self._length**0.5), 1)
                if kind.depth
                else 1
                for w in weights.values()
            ]
            owners = np.repeat([*weights], counts)
            members = [self._networks[n] for n in owners]
            problem, state = self._stack(
                members, problems[kind.detail], table, self._length, seconds
            )
        return {
            n: (
                problem.model(state.weights[owners == n]),  # type: ignore[index]
                replace(state, penalties=state.penalties[owners == n]),
            )
            for n in weights
        }

    def _other(self, number: int, view: Any, data: Data) -> tuple[Encoder, Fitted]:
        """One of the mixed pool's other members, fitted on a view's encoded rows."""
        (table, problems), (name, model, detail) = (
            view,
            self._others[number - len(self._networks)],
        )
        encoder, rows = problems[detail].encoder, table.index
        if name != "boosting":
            rows = data.sample(rows, _MANY_ROWS, np.random.default_rng(0))
        X = encoder.encode(table.X, rows, folds_of(table)[rows], np.float32)
        weights = None if data.weights is None else data.weights[rows]
        member = Member(name, with_constraints(clone(model), encoder.directions()))
        return encoder, fit_member(
            member, None, X, data.y[rows], weights, None, {}, data.task
        )

    def _estimator(self, number: int, view: Any, result: Any) -> Any:
        """The public estimator for a result of `_final`."""
        if number >= len(self._networks):
            detail = self._others[number - len(self._networks)].detail
            encoder = self._maker.encoder(detail, view[1][detail].encoder)
            return Pipeline([("encoder", encoder), ("model", result)])
        model, state = result
        settings = self._settings(self._networks[number], len(model.coefs[0]))
        settings["hidden_layer_sizes"] = tuple(
            b.shape[1] for _, b in model.members()[:-1]
        )
        return self._maker.trained(settings, model, state, len(self._table.index))

    def _hidden(self, kind: Kind, n_inputs: int) -> tuple[int, ...]:
        sizes = Stack().hidden_layers(
            len(self._table.index), n_inputs, self._design.n_outputs, False
        )
        return (sizes[0], *[sizes[-1]] * (kind.depth - 1)) if kind.depth else ()

    def _settings(self, member: Network, n_inputs: int) -> dict[str, Any]:
        """The parameters of the estimator that stands for a network."""
        return {
            "hidden_layer_sizes": self._hidden(member.kind, n_inputs),
            "activation": member.kind.activation,
            "detail": member.kind.detail,
            "alpha": member.penalties[0],
            "input_alpha": member.penalties[1],
            "linear_share": 0.0 if member.kind.depth else 0.99,
            "archive_size": 2,
            "random_state": member.seed,
        }


def _design(data: Data) -> Design:
    """What the network estimators' defaults come to for the task."""
    task = data.task
    if task.classes is not None:
        head = classification_head("log_loss", task.n_columns)
        return Design(head, head.n_outputs(task.n_columns))
    head = regression_head(task.loss, task.quantile, task.power)
    return Design(head, head.n_outputs(data.y.size // len(data.y)), scale_target=True)


def _seconds_each(plan: Plan, n_fits: int) -> float:
    """An equal part of the time that is left, for each of some fits."""
    return plan.seconds_left() / math.ceil(n_fits / effective_n_jobs(plan.n_jobs))
