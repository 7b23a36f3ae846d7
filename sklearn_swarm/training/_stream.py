"""Learning from a stream, one batch at a time.

Each batch is a proximal step: the search minimises the batch's loss while tied to the
weights that it set out from. The tie stands in for the rows that are gone. The model
is a running mean of the steps' results, in which the batches' noise cancels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ..encoding import Encoder, Table
from ..network import Objective, Penalty
from ._colony import Colony
from ._model import Model
from ._problem import Design, Problem, Strength
from ._run import Search, State
from ._running_scales import Summary, scales_from_weights, scales_of, summarise

#: The tie is this multiple of the root of the loss, summed over the rows so far.
_STIFFNESS = 0.7
#: The mean of the weights covers about this share of the rows so far.
_WINDOW = 0.2
#: Rows beyond this many no longer slow the learning, so that drift is still followed.
_HORIZON = 100_000
#: The scales follow this many rows, and then stay, so that no outlier upsets them.
_SETTLING_ROWS = 500
#: A new colony's spread and the least of an old one, as shares of the tie's reach.
_NEW_SPREAD, _LEAST_SPREAD = 0.05, 0.002
#: Keeps the tie from vanishing on rows that the network fits exactly.
_LEAST_LOSS = 1e-8


class Batch(NamedTuple):
    """Some rows, their mean weight as the caller gave it, and the penalties."""

    table: Table
    weight: float
    strength: Strength


@dataclass
class Stream:
    """What passes from batch to batch beside the model: plain arrays and numbers."""

    n_seen: int = 0
    #: The search's own, such as the colony's archive.
    memory: Any = None
    #: From the model's weights to those that the last batch left.
    lead: Any = 0.0
    #: Running means: of the loss on rows not yet learnt from, and of the rows' weights.
    loss: float | None = None
    weight: float | None = None
    #: Of the encoded columns and of the targets.
    summaries: list[Summary] | None = None
    #: Whether the scales still follow the summaries. A `fit` settles them at once.
    young: bool = False

    def pose(
        self, design: Design, encoder: Encoder, table: Table, earlier: Model | None
    ) -> tuple[Problem, dict, Array | None]:
        """The problem on a batch, its scales, and the earlier model's weights in it."""
        before = weights = None
        if earlier:
            before = earlier.scales or scales_from_weights(earlier, design, table)
            # If a scale changes, the weights stay as the search saw them: it was the
            # scale that was off.
            old = Problem.for_batch(design, encoder, table, before, earlier)
            weights = old.weights(earlier)
        self.young = not earlier or (self.young and self.n_seen < _SETTLING_ROWS)
        self.summaries = summarise(self.summaries, design, encoder, table)
        settled = None if self.young else before
        scales = scales_of(self.summaries, design, encoder, settled)
        problem = Problem.for_batch(design, encoder, table, scales, earlier)
        return problem, scales, weights

    def learn(
        self,
        problem: Problem,
        batch: Batch,
        search: Search,
        state: State,
        run: Callable[[Objective], Any],
    ) -> Model:
        """Go on from the model's weights in `state`, which `run` advances."""
        n_rows, mean = len(batch.table.index), state.weights
        self.n_seen += n_rows
        share = min(n_rows / min(self.n_seen, _HORIZON), 1.0)
        self.weight = _towards(self.weight, batch.weight, share)
        heft = batch.weight / self.weight
        objective = problem.objective(problem.chunks(batch.table))
        if mean is None:
            mean = problem.network.glorot_point(state.rng)
        state.weights = start = mean + self.lead
        loss = max(objective.loss_of(start), _LEAST_LOSS)
        self.loss = _towards(self.loss, loss, share)
        tie = _STIFFNESS * (min(self.n_seen, _HORIZON) * self.loss) ** 0.5
        tie /= n_rows * heft
        if isinstance(search, Colony):
            # A longer step in every weight would cost more than the whole loss.
            reach = (self.loss / (tie * len(start))) ** 0.5
            state.memory = _archive(search, self.memory, reach, state)
        run(self._tied(problem, objective, batch.strength, start, tie))
        last: Any = state.weights
        model = problem.model(_towards(mean, last, min(heft * share / _WINDOW, 1.0)))
        self.lead, self.memory = last - problem.weights(model), state.memory
        return model

    def _tied(
        self,
        problem: Problem,
        plain: Objective,
        strength: Strength,
        start: Array,
        tie: float,
    ) -> Objective:
        """`plain`, with the tie to `start` and with the penalties."""
        noise = (2 * (self.loss or 0)) ** 0.5 if problem.design.root else 1
        n_rows = max(self.n_seen, _SETTLING_ROWS)  # or the first few would be drowned
        alpha, lasso = (noise * part / n_rows for part in strength)
        ridge = problem.network.coefficient_mask() * alpha + tie
        centre = start * (tie / ridge)  # where the two pulls cancel
        penalty = Penalty(problem.network, ridge, lasso, centre=centre)
        return Objective(problem.network, plain.head, plain.chunks, penalty)


def _towards(mean: Any, value: Any, rate: float) -> Any:
    return value if mean is None else mean + rate * (value - mean)


def _archive(colony: Colony, memory: Any, reach: float, state: State) -> Any:
    """The colony's `memory`, or a new one if it has none or has shrunk to a point.

    It shrinks on batches that have nothing to teach, and would be slow to grow again.
    """
    if memory and abs(memory[0]).mean() > _LEAST_SPREAD * reach:
        return memory
    centre = np.zeros_like(state.weights)
    offsets = colony.cloud(centre, np.array(_NEW_SPREAD * reach, "f4"), state.rng)
    return offsets, np.zeros_like(offsets), _NEW_SPREAD * reach
