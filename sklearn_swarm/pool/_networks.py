"""The networks of the built-in pools. Those of one kind train together."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._utils._fitting import one_thread
from .._utils._typing import Array
from ..encoding import Encoder, Table
from ..network import classification_head, regression_head
from ..training import (
    HANDFUL_ALPHA,
    LEAST_ROWS,
    ConjugateGradient,
    Design,
    Limits,
    Line,
    Model,
    Problem,
    Stack,
    State,
    belief,
    wants_detail,
)
from ._members import Member
from ._pool import Data


class Kind(NamedTuple):
    """What the networks of one job share."""

    activation: str
    #: With no hidden layer, the member is the straight path alone.
    hidden: tuple[int, ...]
    #: Whether it takes ramps and steps.
    detail: bool
    #: The iterations of scaled conjugate gradient, or 0 for h-ACO_R's stack.
    n_iter: int = 0


_WIDE, _DEEP = Kind("relu", (32, 16), True), Kind("relu", (32, 24, 16), True)
_PLAIN, _LINE = Kind("tanh", (32, 16), False), Kind("identity", (), False)
#: Each member's kind, `alpha` and `input_alpha`. Any first few make a varied pool.
_NETWORKS = [
    (_WIDE, 8, 14),
    (_PLAIN, 1, 8),
    (_DEEP, 0.5, 10),
    (_LINE, 0, 0),
    (_WIDE, 60, 20),
    (_WIDE, 1, 30),
    (_PLAIN, 0.05, 3),
    (_DEEP, 20, 20),
    (_PLAIN, 15, 20),
    (_WIDE, 0.15, 5),
    (_DEEP, 4, 40),
    (_WIDE, 25, 6),
]
_SMOOTH = Kind("softsign", (24, 12), False, 100)
_EXACT = Kind("relu", (32, 24), True, 50)
#: A small layer, fitted closely, finds a formula.
_FORMULA = Kind("squareplus", (12,), False, 200)
#: On fewer rows the penalties change: labels are soon learnt by heart, so theirs grow.
_FEW_ROWS = 2000
#: The kept members of the stacks are trained again as about this many networks, or
#: as many as have this many weights in their first layers.
_FINAL_WEIGHTS = 500_000
_FINAL_NETWORKS = 14
#: The length of training on a fold, as a share of the usual one.
_FOLD_LENGTH = 0.6


class Maker(Protocol):
    """Makes the public estimators that a built-in pool's members end up as."""

    def network(self, by_ants: bool, settings: dict[str, Any]) -> Any:
        """An unfitted network."""

    def trained(self, network: Any, model: Model, state: State, n_rows: int) -> Any:
        """`network`, as if its own fit on `n_rows` had given this."""

    def encoder(self, detail: bool, fitted: Encoder | None = None) -> Any:
        """A `TableEncoder`."""


class View(NamedTuple):
    """Some rows, and what has been learnt from their targets alone."""

    table: Table
    #: Without and with detail.
    encoders: tuple[Encoder, Encoder]
    #: The straight path of the first of those, for the raw targets.
    line: Line | None


class Job(Protocol):
    """Members that are trained together."""

    names: list[str]
    detail: bool

    def predict(self, view: View, rows: Array, seconds: float) -> Array:
        """Train on `view`, and predict `rows`, as (n_members, n_rows, n_columns)."""

    def finish(
        self, view: View, shares: Array, length: float, seconds: float
    ) -> list[Any]:
        """A fitted estimator for each member that has a share of the ensemble."""

    def unfitted(self) -> list[Member]:
        """The members as ordinary estimators."""


def design_for(data: Data) -> Design:
    """What the network estimators' defaults come to for the task."""
    task = data.task
    if task.classes is not None:
        head = classification_head("log_loss", task.n_columns)
        return Design(head, head.n_outputs(task.n_columns))
    head = regression_head(task.loss, task.quantile, task.power)
    return Design(head, head.n_outputs(data.y.size // len(data.y)), scale_target=True)


def _by_scg(
    n_rows: int, n_inputs: int, classifies: bool
) -> dict[int, tuple[Kind, float, float]]:
    """The members that SCG takes over, by position, where a full gradient is cheap.

    It errs in other ways, and fits a smooth target more closely.
    """
    if not n_inputs < n_rows < 20_000:
        return {}
    if n_rows >= 1500:
        return {10: (_EXACT, 12, 14)}
    smooth = {1: (_SMOOTH, 0.3, 0.5), 6: (_SMOOTH, 0.03, 0.3)}
    return smooth if classifies else smooth | {10: (_FORMULA, 0.01, 1.2)}


def network_jobs(
    maker: Maker,
    size: int,
    design: Design,
    encoder: Encoder,
    table: Table,
    rng: np.random.Generator,
) -> Iterator["Networks"]:
    """So many varied networks, whose sizes and penalties suit the table's shape."""
    n_rows, n_inputs = len(table.index), len(encoder.owners())
    by_scg = _by_scg(n_rows, n_inputs, design.head.classifies)
    networks = (by_scg.get(n, network) for n, network in enumerate(_NETWORKS))
    scale = np.full(2, min(8000 / table.n_effective(), 1.0))
    if design.head.classifies:
        n_labels = min(table.n_distinct(), table.n_effective()) * design.n_outputs
        scale *= np.clip(_FEW_ROWS / n_labels, 1, 10) ** np.array([1, 0.5])
    else:  # on few rows, a strong lasso silences the useful columns too
        scale[1] *= min(n_rows / _FEW_ROWS, 1) ** 0.5
    if handful := table.n_distinct() < LEAST_ROWS:
        # They are to be fitted, but held-out ones would always choose the line.
        networks = ((kind, HANDFUL_ALPHA, 0) for kind, *_ in networks if kind.hidden)
        scale[:] = 1
    kinds: dict[Kind, list[list[float]]] = {}
    for kind, *pair in islice(cycle(networks), size):
        kinds.setdefault(kind, []).append(pair)
    first, last = Stack().hidden_layers(n_rows, n_inputs, design.n_outputs, False)
    detailed = wants_detail(table, design.n_outputs)
    for kind, pairs in kinds.items():
        # The swarm can judge detail on fewer rows than one network's rule allows.
        detail = detailed or (kind == _WIDE and n_rows > 100)
        hidden = [*kind.hidden]
        if hidden:  # wide input allows fewer units, and many outputs need more
            hidden[0] = min(hidden[0], first)
            hidden[-1] = max(hidden[-1], min(design.n_outputs, last))
        own = design._replace(
            hidden=hidden, activation=kind.activation, whiten=bool(kind.n_iter)
        )
        seed = int(rng.integers(2**31))
        detail &= kind.detail
        # Few rows may pick a member that overfits, so each is partly a line.
        share = 0.0 if detail or handful else round(1 - belief(n_rows / 2), 1)
        share = share if hidden else 0.9999
        yield Networks(maker, own, detail, kind.n_iter, scale * pairs, share, seed)


@dataclass
class Networks:
    """The `Job` of networks that differ only in their penalties."""

    maker: Maker
    design: Design
    detail: bool
    n_iter: int
    penalties: Array
    #: The straight path's share of each member's outputs.
    share: float
    seed: int

    def __post_init__(self) -> None:
        layers = "x".join(map(str, self.design.hidden or ()))
        stem = f"{self.design.activation}-{layers}" if layers else "straight"
        self.names = [f"{stem}-{n}" for n in range(len(self.penalties))]

    def predict(self, view: View, rows: Array, seconds: float) -> Array:
        """Each member is one network here."""
        X = view.table.X
        with one_thread():
            problem, states = self._train(view, self.penalties, _FOLD_LENGTH, seconds)
            encoded = problem.encoder.encode(X, rows)
            models = (
                problem.final_model(state.weights, view.table) for state in states
            )
            return np.array([m.outputs(m.sums(X, rows, encoded)) for m in models])

    def finish(
        self, view: View, shares: Array, length: float, seconds: float
    ) -> list[Any]:
        """A stack's member becomes the mean of more networks, the larger its share."""
        counts = np.ceil(shares)
        if self.design.hidden and not self.n_iter:
            size = len(view.encoders[self.detail].owners()) * self.design.hidden[0]
            total = min(_FINAL_NETWORKS / length**0.5, _FINAL_WEIGHTS / (size + 1))
            counts = np.maximum(counts, np.rint(shares * total))
        owners, fitted = np.repeat(np.arange(len(shares)), counts.astype(int)), []
        with one_thread():
            problem, states = self._train(view, self.penalties[owners], length, seconds)
        for member in np.flatnonzero(counts):
            own: list[Any] = [states[n] for n in np.flatnonzero(owners == member)]
            model = problem.final_model(np.vstack([s.weights for s in own]), view.table)
            network = self.unfitted()[member].estimator
            fitted.append(
                self.maker.trained(network, model, own[0], len(view.table.index))
            )
        return fitted

    def unfitted(self) -> list[Member]:
        """The members as ordinary estimators."""
        shared = {
            "hidden_layer_sizes": tuple(self.design.hidden or ()),
            "activation": self.design.activation,
            "detail": self.detail,
            "linear_share": self.share,
            "random_state": self.seed,
        }
        budget = {"init": "chaotic", "max_iter": self.n_iter, "n_iter_no_change": None}
        shared |= budget if self.n_iter else {"archive_size": 2}
        return [
            Member(
                name,
                self.maker.network(
                    not self.n_iter, shared | {"alpha": a, "input_alpha": b}
                ),
            )
            for name, (a, b) in zip(self.names, self.penalties.tolist(), strict=True)
        ]

    def _train(
        self, view: View, penalties: Array, length: float, seconds: float
    ) -> tuple[Problem, list[State]]:
        """The problem on `view`, and a finished state for each row of `penalties`."""
        table, encoder = view.table, view.encoders[self.detail]
        rng = np.random.default_rng([self.seed, len(table.index)])
        limits = Limits(10**9, 1, -np.inf, time.perf_counter() + seconds)
        stack = Stack(len(penalties), length=length)
        search = ConjugateGradient("chaotic", 1.5) if self.n_iter else stack
        problem = Problem.pose(self.design, search, encoder, table)
        problem.line = view.line and view.line._replace(share=self.share)
        if (
            problem.line and self.detail
        ):  # it has no share, and was made for other inputs
            shape = len(encoder.owners()), len(problem.line.intercept)
            problem.line = problem.line._replace(encoded=np.zeros(shape))
        objective = problem.objective(table, search.chunk_rows(table))
        if self.n_iter:
            limits = limits._replace(
                max_iter=round(self.n_iter * length / _FOLD_LENGTH)
            )
            states = [
                State(rng, pair[None], None, problem.baseline(table))
                for pair in penalties
            ]
            for n, state in enumerate(states):
                search.run(state, objective, limits.part(1 / (len(states) - n)))
            return problem, states
        state = State(rng, penalties, None, problem.baseline(table))
        # The network has no say beside the straight path, unless there is none.
        idle = problem.line is not None and not self.design.hidden
        search.run(state, objective, limits._replace(max_iter=1) if idle else limits)
        weights: Any = state.weights
        each = zip(weights[:, None], penalties[:, None], strict=True)
        return problem, [replace(state, weights=w, penalties=p) for w, p in each]
