"""The combiners that Tian et al. (2008) compare with, and greedy selection.

Each maps held-out predictions to one weight per member and a curve of errors.
"""

from collections.abc import Callable

import numpy as np

from .._utils._typing import Array
from ._held_out import HeldOut

Outcome = tuple[Array, list[float]]

#: Directions among the members that are this much weaker than the strongest are noise.
_RCOND = 1e-10
_PCR_FOLDS = 5
_GREEDY_STEPS = 100
_POPULATION, _GENERATIONS, _MUTATION_RATE = 50, 100, 0.1


def bem(held: HeldOut, rng: np.random.Generator) -> Outcome:
    """The plain mean (Perrone and Cooper, 1993)."""
    n_members = len(held.predictions)
    return _direct(held, np.full(n_members, 1 / n_members))


def gem(held: HeldOut, rng: np.random.Generator) -> Outcome:
    """The weights of least error that sum to 1 (Perrone and Cooper, 1993)."""
    errors = held.weighted(held.predictions - held.truth)
    mean = errors.mean(axis=0)
    # Solving for a change from the plain mean needs no inverse of the Gram matrix,
    # and shares a weight equally among duplicates.
    change = _least_squares((errors - mean).T, -mean, np.linalg.norm(errors))
    return _direct(held, change - change.mean() + 1 / len(errors))


def lr(held: HeldOut, rng: np.random.Generator) -> Outcome:
    """Least squares on the members' outputs, with no constraint and no constant."""
    outputs = held.weighted(held.predictions).T
    weights = _least_squares(
        outputs, held.weighted(held.truth), np.linalg.norm(outputs)
    )
    return _direct(held, weights)


def pcr(held: HeldOut, rng: np.random.Generator) -> Outcome:
    """Least squares on the leading principal components (Merz and Pazzani, 1999)."""
    fold = rng.permutation(len(held.truth)) % _PCR_FOLDS
    errors = np.zeros(len(held.predictions))
    for number in np.unique(fold) if len(fold) > 1 else ():
        path = _component_path(held.rows(fold != number))
        errors += [*map(held.rows(fold == number).error_of, path)]
    return _direct(held, _component_path(held)[errors.argmin()])


def gasen(held: HeldOut, rng: np.random.Generator) -> Outcome:
    """Evolve weights, and average the members above 1/N (Zhou, Wu and Tang, 2002)."""
    shape = _POPULATION, len(held.predictions)
    genes, curve = rng.random(shape), []
    for generation in range(_GENERATIONS):
        weights = genes / genes.sum(axis=1, keepdims=True)
        errors = held.errors_of(weights)
        best = errors.argmin()
        curve.append(float(errors[best]))
        rivals = rng.integers(_POPULATION, size=(2, 2, _POPULATION))
        mother, father = genes[np.where(errors[rivals[0]] < errors[rivals[1]], *rivals)]
        children = mother + rng.random((_POPULATION, 1)) * (father - mother)
        reach = 0.5 * (1 - generation / _GENERATIONS)
        children += rng.normal(0, reach, shape) * (rng.random(shape) < _MUTATION_RATE)
        genes = np.vstack([genes[best], children[1:].clip(1e-9, 1)])
    chosen = weights[best] >= min(1 / shape[1], weights[best].max())
    return chosen / chosen.sum(), curve


def greedy(held: HeldOut, rng: np.random.Generator) -> Outcome:
    """Forward selection with replacement, cut at its best (Caruana et al., 2004)."""
    one_more = np.eye(len(held.predictions))
    counts = np.zeros(len(one_more))
    best, curve = counts, [np.inf]
    for size in range(1, _GREEDY_STEPS + 1):
        errors = held.errors_of((counts + one_more) / size)
        counts = counts + one_more[errors.argmin()]
        if errors.min() < curve[-1]:
            best = counts / size
        curve.append(min(curve[-1], float(errors.min())))
    return best, curve[1:]


def _direct(held: HeldOut, weights: Array) -> Outcome:
    return weights, [held.error_of(weights)]


def _least_squares(columns: Array, target: Array, size: np.floating) -> Array:
    """The shortest solution, ignoring directions that are rounding at this `size`."""
    left, values, right = np.linalg.svd(columns, full_matrices=False)
    real = values > _RCOND * size
    return (target @ left[:, real] / values[real]) @ right[real]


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


COMBINERS: dict[str, Callable[[HeldOut, np.random.Generator], Outcome]] = {
    combiner.__name__: combiner for combiner in (bem, gem, lr, pcr, gasen, greedy)
}
