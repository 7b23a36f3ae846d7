"""What the tuner asks of a search, and the answer of those that train one network."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._utils._typing import Array
from ..encoding import CHUNK_ROWS, Table
from ..network import Objective
from ._evidence import rows_worth
from ._run import Limits, State, Step, Steps, Validation, train

#: With fewer distinct rows, held-out ones say nothing, and the network just fits them.
LEAST_ROWS = 10
#: The best penalty of a single network changes little with more rows than this.
_TUNING_ROWS = 3000


class Schedule(NamedTuple):
    """How a search is tuned."""

    #: Each member's first `alpha` and `input_alpha`, of shape (n_members, 2).
    penalties: Array
    #: The iterations of each round.
    rounds: Sequence[int]
    #: Those of further rounds, for as long as the held-out loss falls steeply.
    further: Sequence[int]
    #: The most rows to train on during the rounds.
    n_rows: int
    #: The ants that redraw the penalties after each round.
    n_ants: int = 1
    q: float = 0.3
    xi: float = 0.7


class Search(ABC):
    """A way to train networks."""

    #: About how many weight vectors it holds at once.
    n_vectors = 16

    @property
    def n_members(self) -> int:
        """How many networks a run on all the rows trains."""
        return 1

    def chunk_rows(self, table: Table) -> int:
        """The rows that are worked on at once."""
        return CHUNK_ROWS

    @abstractmethod
    def hidden_layers(
        self, n_rows: int, n_inputs: int, n_outputs: int, classifies: bool
    ) -> list[int]:
        """The layers for ``hidden_layer_sizes="auto"``."""

    @abstractmethod
    def tolerance(self, n_rows: int, classifies: bool) -> float:
        """The gain that ``tol="auto"`` stands for."""

    @abstractmethod
    def schedule(self, table: Table, n_outputs: int, classifies: bool) -> Schedule:
        """The plan for tuning on `table`."""

    @abstractmethod
    def advance(
        self, state: State, objective: Objective, limits: Limits, due: Sequence[int]
    ) -> None:
        """Train for a round. `due` lists the best member, then the redrawn ones."""

    @abstractmethod
    def run(
        self,
        state: State,
        objective: Objective,
        limits: Limits,
        validation: Validation | None = None,
        callbacks: Sequence[Callable[[Step], Any]] = (),
    ) -> str | None:
        """Train to the end, and name the budget that cut the run short, if any."""


class SingleSearch(Search):
    """A search that minimises the penalised loss on all the rows, for one network."""

    #: The iterations of a round.
    _round: ClassVar[int]

    def hidden_layers(
        self, n_rows: int, n_inputs: int, n_outputs: int, classifies: bool
    ) -> list[int]:
        """A second layer learns products and sharp rules, given the rows to do so.

        It would be a bottleneck before many outputs. Wide input allows fewer units.
        """
        affordable = max(16, max(32_000, 8 * n_rows) // (n_inputs + 1))
        if n_rows < 1500 or n_outputs > 16 or affordable < 32:
            return [min(48 if n_outputs <= 16 else 64, affordable)]
        return [32, 24] if n_rows < 300_000 or affordable < 64 else [64, 32]

    def tolerance(self, n_rows: int, classifies: bool) -> float:
        """A few labels are soon learnt. A few numbers are cheap to fit closely."""
        if classifies:
            return min(max(4 / n_rows, 1e-3), 4e-3)
        return min(max(n_rows / 4e6, 5e-4), 1.5e-3)

    def schedule(self, table: Table, n_outputs: int, classifies: bool) -> Schedule:
        """Penalties on either side of the usual one, which grows with the evidence.

        Many classes need large weights.
        """
        n_rows, n_effective = len(table.index), rows_worth(table)
        growth = min(max(n_effective / max(n_outputs / 8, 1) / 400, 1), 25)
        usual = 0.5 / max(n_outputs / 32, 1) if classifies else 1.2
        alpha = usual * growth * n_rows / n_effective * np.array([1, 5, 25, 1 / 5])
        size = math.ceil(max(_TUNING_ROWS, 1000 * n_rows / table.n_minority()))
        lasso = usual_input_alpha(alpha, min(n_rows, size))
        n_iter = self._round * (1 if classifies or n_rows > 1500 else 2)
        return Schedule(np.c_[alpha, lasso], [n_iter] * 4, [n_iter] * 3, size)

    def advance(
        self, state: State, objective: Objective, limits: Limits, due: Sequence[int]
    ) -> None:
        """Only the `due` members train, each from the weights of the best."""

        def trained(member: int, start: Array | None, n_iter: int) -> Any:
            own = State(state.rng, state.penalties[[member]], start, state.baseline)
            self.run(own, objective, limits._replace(max_iter=n_iter))
            return own.weights

        if state.weights is None:
            n_iter = 5 * limits.max_iter // 2  # a random start needs longer
            state.weights = trained(due[0], None, n_iter).repeat(
                len(state.penalties), 0
            )
        start = state.weights[due[:1]]
        for member in due:
            if limits.seconds_left() > 1e-12:
                state.weights[member] = trained(member, start, limits.max_iter)[0]

    def run(
        self,
        state: State,
        objective: Objective,
        limits: Limits,
        validation: Validation | None = None,
        callbacks: Sequence[Callable[[Step], Any]] = (),
    ) -> str | None:
        objective = objective.penalised(*state.penalties[0])
        if state.warm and state.weights is not None and validation:
            state.loss = objective.loss_of(state.weights)
        # The root is the scale on which such an objective adds its penalty.
        units = (lambda loss: (2 * loss) ** 0.5) if objective.penalty.root else float
        steps = self.steps(state, objective)
        return train(state, steps, limits, units, validation, callbacks)

    @abstractmethod
    def steps(self, state: State, objective: Objective) -> Steps:
        """Minimise from where `state` stands, and leave its `memory` on closing."""


def usual_input_alpha(alpha: Any, n_rows: int) -> Any:
    """What noise can gain from a useless column grows with the root of the rows."""
    return np.sqrt(alpha * n_rows / 500)


def first_weights(draw: Array, state: State, objective: Objective) -> Array:
    """Random weights, shrunk to suit the rows and given the state's baseline.

    With few rows per input, training never corrects most of their directions, and
    whatever they start with stays in the model as noise. A strong lasso removes much of
    that itself, and from too small a start it silences useful columns too.
    """
    network, n_rows = objective.network, objective.n_rows
    enough = 2 if objective.penalty.lasso * n_rows >= 3 else 30
    weights = draw * min(max(n_rows / (enough * network.sizes[0] + 1), 0.2), 1.0)
    network.blocks(weights)[-1][..., -1, :] += state.baseline
    return network.confined(weights)
