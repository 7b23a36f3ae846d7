"""Training one network on a view, and carrying it over to another."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy.linalg import block_diag
from sklearn.linear_model import Ridge

from .._utils._defaults import CARRYING_ROWS
from .._utils._fitting import one_thread
from .._utils._typing import Array, Matrix
from ..encoding import Encoder, Table
from ..network import Network, classification_head, regression_head
from ..training import (
    NEVER_FINITE,
    Choice,
    ConjugateGradient,
    Design,
    Limits,
    Model,
    Problem,
    State,
    Strength,
    train,
)
from ._pool import Task
from ._views import View, training_matrix

Settings = dict[str, Any]


class Maker(Protocol):
    """Makes the public estimators that a built-in pool's members end up as."""

    def network(self, settings: dict[str, Any]) -> Any:
        """An unfitted network."""

    def trained_network(
        self, settings: dict[str, Any], choice: Choice, n_rows: int
    ) -> Any:
        """The network that a finished run on `n_rows` stands for."""

    def encoder(self, detail: bool) -> Any:
        """An unfitted encoder."""

    def fitted_encoder(self, encoder: Encoder) -> Any:
        """The transformer for a fitted encoding."""


def design_for(task: Task, n_targets: int, hidden: Sequence[int]) -> Design:
    """What the network estimators' defaults come to for `task`."""
    if task.classes is not None:
        head = classification_head("log_loss", task.n_columns)
        return Design(head, head.n_outputs(task.n_columns), hidden)
    head = regression_head(task.loss, task.quantile)
    n_outputs = head.n_outputs(n_targets)
    return Design(head, n_outputs, hidden, scale_target=True, root=head.quadratic)


def problem_of(settings: Settings, shared: Problem) -> Problem:
    """A view's problem, with a member's own layers and loss."""
    hidden, activation = settings["hidden_layer_sizes"], settings["activation"]
    design = shared.design._replace(hidden=hidden, activation=activation)
    if "loss" in settings:
        head = regression_head(settings["loss"], settings["quantile"])
        design = design._replace(head=head)
    network = Network([shared.basis.n_inputs, *hidden, design.n_outputs], activation)
    return replace(shared, design=design, network=network)


def strength_of(settings: Settings) -> Strength:
    """A member's penalties."""
    return Strength(settings["alpha"], settings["input_alpha"])


def advance(
    settings: Settings,
    view: View,
    start: Array | int,
    n_iter: int,
    seconds: float = math.inf,
) -> tuple[State, Array | None]:
    """Train from some weights or from a seed, and predict any held-out rows."""
    limits = Limits(n_iter, deadline=time.perf_counter() + seconds)
    problem = problem_of(settings, view.problem)
    weights, stream = (None, start) if isinstance(start, int) else (start, 0)
    rng = np.random.default_rng([settings["random_state"], stream])
    state = State(rng, weights, view.baseline)
    search = ConjugateGradient(settings["init"], settings["init_scale"])
    with one_thread():
        objective = problem.objective(view.chunks, strength_of(settings))
        train(state, search, objective, limits)
        if state.weights is None:
            raise ValueError(NEVER_FINITE)
        if view.held is None:
            return state, None
        return state, predict_encoded(problem.model(state.weights), view.held)


def averaged(
    settings: Settings, shared: Problem, states: list[State]
) -> tuple[Settings, Choice]:
    """One wider network, whose output sums are the mean of those of some alike ones."""
    network, n = problem_of(settings, shared).network, len(states)
    sizes = tuple(n * size for size in settings["hidden_layer_sizes"])
    settings = settings | {"hidden_layer_sizes": sizes}
    weights: list[Any] = [state.weights for state in states]
    first, *middle, last = network.blocks(np.array(weights))
    blocks = [
        np.hstack([*first]),
        *(np.vstack([block_diag(*b[:, :-1]), b[:, -1].ravel()]) for b in middle),
        np.vstack([*last[:, :-1] / n, last[:, -1].mean(axis=0)]),
    ]
    state = replace(states[0], weights=np.concatenate(blocks, axis=None))
    return settings, Choice(problem_of(settings, shared), strength_of(settings), state)


def predict_encoded(model: Model, encoded: Matrix) -> Array:
    """A network's predictions for rows that its encoder has already encoded."""
    plain = Encoder.passthrough(model.encoder.state["schema"])
    return model._replace(encoder=plain).predict(encoded)


def carried_over(
    models: Sequence[Model], encoder: Encoder, table: Table
) -> list[Model]:
    """The same networks, as nearly as they can be had on the output of `encoder`.

    A fold's encoder knows only that fold's ranges and levels, so the final one is
    learnt anew. Each first layer is regressed on it, and training mends the rest.
    """
    if encoder.passes:
        return list(models)
    sample, sums, encoded = table.first(CARRYING_ROWS), [], {}
    for model in models:
        if (key := id(model.encoder)) not in encoded:
            encoded[key] = training_matrix(model.encoder, sample)
        sums.append(encoded[key] @ model.coefs[0] + model.intercepts[0])
    inputs = training_matrix(encoder, sample).astype(np.float64)
    # Where the new columns leave a choice, this ridge takes the smaller weights.
    line = Ridge(len(inputs) / CARRYING_ROWS).fit(inputs, np.hstack(sums))
    cuts = np.cumsum([len(model.intercepts[0]) for model in models])[:-1]
    layers = zip(
        np.split(line.coef_, cuts), np.split(line.intercept_, cuts), strict=True
    )
    return [
        model._replace(
            encoder=encoder,
            coefs=[coef.T, *model.coefs[1:]],
            intercepts=[intercept, *model.intercepts[1:]],
        )
        for model, (coef, intercept) in zip(models, layers, strict=True)
    ]
