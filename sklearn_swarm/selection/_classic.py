"""The combiners that Tian et al. (2008) compare with, and greedy selection."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import pinv

from .._utils._typing import Array
from ._problem import HeldOut, Record, SelectionProblem

#: Directions among the members that are this much weaker than the strongest are noise.
_RCOND = 1e-10
_PCR_FOLDS = 5
_GREEDY_STEPS = 100
_POPULATION, _GENERATIONS, _MUTATION_RATE = 50, 100, 0.1


def bem(problem: SelectionProblem) -> Array:
    """The plain mean (Perrone and Cooper, 1993)."""
    n_members = len(problem.held.predictions)
    return np.full(n_members, 1 / n_members)


def gem(problem: SelectionProblem) -> Array:
    """The weights of least error that sum to 1 (Perrone and Cooper, 1993)."""
    held = problem.held
    errors = held.weighted(held.predictions - held.truth)
    mean = errors.mean(axis=0)
    # Solving for a change from the plain mean needs no inverse of the Gram matrix,
    # and shares a weight equally among duplicates.
    change = _least_squares((errors - mean).T, -mean, np.linalg.norm(errors))
    return change - change.mean() + 1 / len(errors)


def lr(problem: SelectionProblem) -> Array:
    """Least squares on the members' outputs, with no constraint and no constant."""
    held = problem.held
    outputs = held.weighted(held.predictions).T
    return _least_squares(outputs, held.weighted(held.truth), np.linalg.norm(outputs))


def pcr(problem: SelectionProblem) -> Array:
    """Least squares on the leading principal components (Merz and Pazzani, 1999)."""
    held = problem.held
    fold = problem.rng.permutation(len(held.y)) % _PCR_FOLDS
    errors = np.zeros(len(held.predictions))
    for number in np.unique(fold) if len(fold) > 1 else ():
        path = _component_path(held.rows(fold != number))
        errors += [*map(held.rows(fold == number).squared_error, path)]
    return _component_path(held)[errors.argmin()]


def gasen(problem: SelectionProblem) -> Array:
    """Evolve weights, and average the members above 1/N (Zhou, Wu and Tang, 2002)."""
    rng, shape = problem.rng, (_POPULATION, len(problem.held.predictions))
    genes = rng.random(shape)
    for generation in range(_GENERATIONS):
        weights = genes / genes.sum(axis=1, keepdims=True)
        errors = problem.cost(weights)
        best = errors.argmin()
        if problem.record.add(errors[best], genes):
            break
        rivals = rng.integers(_POPULATION, size=(2, 2, _POPULATION))
        mother, father = genes[np.where(errors[rivals[0]] < errors[rivals[1]], *rivals)]
        children = mother + rng.random((_POPULATION, 1)) * (father - mother)
        reach = 0.5 * (1 - generation / _GENERATIONS)
        children += rng.normal(0, reach, shape) * (rng.random(shape) < _MUTATION_RATE)
        genes = np.vstack([genes[best], children[1:].clip(1e-9, 1)])
    chosen = weights[best] >= min(1 / shape[1], weights[best].max())
    return chosen / chosen.sum()


def greedy(problem: SelectionProblem) -> Array:
    """Forward selection with replacement, cut at its best (Caruana et al., 2004).

    A member is added only if the ensemble then stays within the limits.
    """
    one_more = np.eye(len(problem.held.predictions))
    counts = np.zeros(len(one_more))
    best, least = one_more[0], np.inf
    for size in range(1, _GREEDY_STEPS + 1):
        grown = counts + one_more
        grown = grown[problem.limits.allow(grown)]
        errors = problem.cost(grown / size)
        counts = grown[errors.argmin()]
        if errors.min() < least:
            best, least = counts / size, errors.min()
        if problem.record.add(least, grown / size):
            break
    return best


COMBINERS: dict[str, Callable[[SelectionProblem], Array]] = {
    combiner.__name__: combiner for combiner in (bem, gem, lr, pcr, gasen, greedy)
}
#: These solve for the squared error, and their weights may be negative.
LEAST_SQUARES = ("gem", "lr", "pcr")


def classic_weights(problem: SelectionProblem, method: str) -> Array:
    """A combiner's weights. Past a limit, it runs again on those it weighed most."""
    weights, alone = COMBINERS[method](problem), problem.cost_of_each()
    if not problem.limits.allow(weights):
        rank = np.lexsort([alone, -abs(weights)]).argsort()
        top = problem.limits.trim(len(rank) - rank[None])[0] > 0
        weights = np.zeros(len(weights))
        weights[top] = COMBINERS[method](_among(problem, top))
    if not weights.any():  # least squares on a target of zeros
        weights[alone.argmin()] = 1
    if method in LEAST_SQUARES:
        problem.record.add(problem.held.squared_error(weights), weights[None])
    elif method == "bem":
        problem.record.add(problem.cost(weights[None])[0], weights[None])
    return weights


def _among(problem: SelectionProblem, members: Array) -> SelectionProblem:
    """The same problem for a mask of the members, with no callback."""
    spread = np.eye(len(members))[members]
    return problem._replace(
        held=problem.held.only(members),
        cost=lambda stack: problem.cost(stack @ spread),
        limits=problem.limits.only(members),
        record=Record(members, deadline=problem.record.deadline),
    )


def _least_squares(columns: Array, target: Array, size: np.floating) -> Array:
    """The shortest solution, ignoring directions that are rounding at this `size`."""
    return pinv(columns, atol=_RCOND * size, rtol=0) @ target


def _component_path(held: HeldOut) -> list[Array]:
    """The members' weights from a regression on 1, 2, ... of their components."""
    means = np.tensordot(held.shares, held.predictions, (0, 1))
    centred = held.weighted(held.predictions - means[:, None])
    axes = np.linalg.eigh(centred @ centred.T)[1][:, ::-1]
    outputs = held.weighted(held.predictions).T
    basis, scores = np.linalg.qr(outputs @ axes)
    target, size = held.weighted(held.truth) @ basis, np.linalg.norm(outputs)
    return [
        axes[:, :k] @ _least_squares(scores[:, :k], target, size)
        for k in range(1, len(axes) + 1)
    ]
