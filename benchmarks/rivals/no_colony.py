"""A plain search with no colony, on a network like plain ACO_R's.

It has the same ReLU layer, penalty, whitening, first weights and stopping rule, so
that only the search differs. It shares no code with the package. Like ours, the
search's constants were tuned on the small classification sets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler

#: Each iteration's weights, their loss, and how many vectors it evaluated.
Steps = Iterator[tuple[np.ndarray, float, int]]


class _Problem:
    """The penalised log-loss of a network with one hidden layer."""

    def __init__(self, X: np.ndarray, y: np.ndarray, width: int, alpha: float) -> None:
        self._varies = np.ptp(X, axis=0) > 0
        self._scaler = StandardScaler().fit(X[:, self._varies])
        scaled = self._scaler.transform(X[:, self._varies])
        n_rows, n_inputs = scaled.shape
        variances, axes = np.linalg.eigh(scaled.T @ scaled / n_rows)
        ridge = 0.05 + 25 * n_inputs / n_rows
        stretch = np.sqrt((1 + ridge) / (variances + ridge))
        self._axes = axes * stretch
        self._rows, self._targets = self.whiten(X), np.eye(y.max() + 1)[y]
        n_outputs = y.max() + 1 if y.max() > 1 else 1
        self._shapes = (n_inputs + 1, width), (width + 1, n_outputs)
        self.limits = np.concatenate(
            [np.full(a * b, np.sqrt(6 / (a - 1 + b))) for a, b in self._shapes]
        )
        self._shrink = np.clip(n_rows / (30 * n_inputs + 1), 0.2, 1)
        self._ridge = np.full(len(self.limits), alpha / n_rows)
        first, second = self._layers(self._ridge)
        first[:-1] *= stretch[:, None] ** 2  # whitening must not change the best model
        first[-1] = second[-1] = 0

    def whiten(self, X: np.ndarray) -> np.ndarray:
        return self._scaler.transform(X[:, self._varies]) @ self._axes

    def start(self, rng: np.random.Generator) -> np.ndarray:
        return self._shrink * rng.uniform(-self.limits, self.limits)

    def forward(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The hidden units' outputs, and a logit for each class."""
        first, second = self._layers(weights)
        hidden = np.maximum(rows @ first[:-1] + first[-1], 0)
        sums = hidden @ second[:-1] + second[-1]
        return hidden, sums if sums.shape[1] > 1 else np.hstack([0 * sums, sums])

    def loss(self, weights: np.ndarray) -> float:
        logs = log_softmax(self.forward(weights, self._rows)[1], axis=1)
        return -np.vdot(self._targets, logs) / len(logs) + self._ridge @ weights**2 / 2

    def _layers(self, flat: np.ndarray) -> list[np.ndarray]:
        parts = np.split(flat, [np.prod(self._shapes[0])])
        return [*map(np.reshape, parts, self._shapes)]


@dataclass(repr=False, eq=False, kw_only=True)
class EvolutionStrategy(ClassifierMixin, BaseEstimator):
    """Moves to the weighted mean of the better offspring of a normal cloud.

    The cloud's size follows the length of its recent path (cumulative adaptation).
    The textbook `rate`, which falls with the dimension, is too slow for these runs.
    """

    width: int
    alpha: float
    max_iter: int
    n_iter_no_change: int
    tol: float | str
    random_state: int | None = None
    n_offspring: int = 24
    spread: float = 0.15
    n_parents: int = 12
    rate: float = 0.3

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.problem_ = _Problem(X, codes, self.width, self.alpha)
        tol = np.clip(4 / len(y), 1e-3, 4e-3) if self.tol == "auto" else self.tol
        steps = self._search(self.problem_, np.random.default_rng(self.random_state))
        self.n_evals_, self.best_loss_, mark, marked = 0, np.inf, np.inf, 0
        for n_iter, (weights, loss, n_evals) in enumerate(steps, 1):
            self.n_evals_ += n_evals
            if loss < self.best_loss_:
                self.weights_, self.best_loss_ = weights, loss
            if loss < mark - tol:
                mark, marked = loss, n_iter
            if n_iter == self.max_iter or n_iter - marked >= self.n_iter_no_change:
                break
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        logits = self.problem_.forward(self.weights_, self.problem_.whiten(X))[1]
        return softmax(logits, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _search(self, problem: _Problem, rng: np.random.Generator) -> Steps:
        centre, spread, path = problem.start(rng), self.spread, 0.0
        shares = np.log((self.n_parents + 0.5) / np.arange(1, self.n_parents + 1))
        shares /= shares.sum()
        n_dims, n_effective, rate = len(centre), 1 / (shares @ shares), self.rate
        while True:
            noise = rng.standard_normal((self.n_offspring, n_dims))
            losses = [*map(problem.loss, centre + spread * problem.limits * noise)]
            step = shares @ noise[np.argsort(losses)[: self.n_parents]]
            centre = centre + spread * problem.limits * step
            path = (1 - rate) * path + np.sqrt(rate * (2 - rate) * n_effective) * step
            spread *= np.exp(rate / 2 * (path @ path / n_dims - 1))
            yield centre, problem.loss(centre), self.n_offspring + 1
