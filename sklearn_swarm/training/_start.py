"""A network's first weights."""

import numpy as np

from .._utils._defaults import MANY_CLASSES, start_scale
from .._utils._typing import Array
from ..network import ACTIVATIONS, Objective
from ._run import State


def first_weights(draw: Array, state: State, objective: Objective) -> Array:
    """Random weights, shrunk to suit the rows and given the state's baseline."""
    network = objective.network
    n_rows = sum(chunk.rows.n_rows for chunk in objective.chunks)
    weights = draw * start_scale(n_rows, network.sizes[0], objective.penalty.lasso)
    network.blocks(weights)[-1][-1] += state.baseline
    return weights


def with_discriminant(weights: Array, objective: Objective) -> Array:
    """`weights`, with a softmax over many classes set by linear discriminant analysis.

    It comes from the last hidden layer's means and covariance, with no gradient.
    """
    network, n_classes = objective.network, objective.network.sizes[-1]
    if (
        objective.head.link != "softmax"
        or n_classes < MANY_CLASSES
        or len(network.sizes) < 3
    ):
        return weights
    weights, width = weights.copy(), network.sizes[-2]
    *hidden, last = network.blocks(weights)
    hidden[-1][-1] += 1  # keeps most units on, so that little of the input is lost
    totals, sums = np.zeros(n_classes), np.zeros((n_classes, width))
    products = np.zeros((width, width))
    for lazy, places, shares in objective.chunks:
        rows = lazy.load()
        buffers = [np.empty((n, rows.n_rows), np.float32) for n in network.sizes[1:-1]]
        units = ACTIVATIONS[network.activation].apply(
            network.output_sums(hidden, rows, buffers)
        )
        labels = places // rows.n_rows  # the head holds places among (class, row)
        totals += np.bincount(labels, shares, n_classes)
        np.add.at(sums, labels, (units * shares).T)
        products += (units * shares).astype(np.float64) @ units.T
    centre = sums.sum(axis=0) / totals.sum()
    means = (sums + centre) / (totals + 1)[:, None]  # a class of few rows says little
    within = (products - sums.T @ (sums / totals.clip(1e-9)[:, None])) / totals.sum()
    ridge = (np.trace(within) / width or 1) * (0.01 + width / totals.sum())
    coef = np.linalg.solve(within + ridge * np.eye(width), (means - centre).T)
    last[:-1], last[-1] = (
        coef,
        np.log(totals + 0.5) - np.vecdot(means + centre, coef.T) / 2,
    )
    return weights
