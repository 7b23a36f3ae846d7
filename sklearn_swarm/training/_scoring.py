"""Ranking a colony by a scikit-learn scorer, which has no gradient."""

from collections.abc import Callable

import numpy as np

from .._utils._typing import Array
from ..encoding import Table, folds_of
from ..optimize import ACOR
from ._colony import cloud, generations
from ._model import Model
from ._run import Cost, State, Steps

#: The least archive and number of ants. Without a gradient, most ants fail.
_LEAST_ANTS = 10
#: The first spread of the intercepts, in the scaled targets' units, and that of each
#: coefficient, as a share of their mean size.
_INTERCEPT_SPREAD, _COEF_SPREAD = 1.0, 0.1
#: Scores that differ by less than this share differ only by rounding.
_ROUNDING = 1e-6


class OutputLayer:
    """A model's output layer, as a vector of changes that is 0 for the model itself."""

    def __init__(self, model: Model, table: Table) -> None:
        model = model._replace(line=model.line and model.line._replace(span=None))
        self._model, coef = model, model.coefs[-1]
        self._own = 1 - (model.line.share if model.line else 0)
        self._constrained = model.encoder.directions().any()
        size = 1.0 if model.link == "exp" else (model.scales or {})["targets"][1]
        self._units = np.tile(_COEF_SPREAD * abs(coef).mean(axis=0), (len(coef) + 1, 1))
        self._units[-1] = _INTERCEPT_SPREAD * size / self._own
        inputs = model.last_inputs(model.encoder.encode(table.X, table.index[:2000]))
        self._centre = np.ravel(inputs.mean(axis=1))
        self.start = np.zeros((1, self._units.size), np.float32)

    def cost(self, score: Callable[[Array], float], table: Table) -> Cost:
        """The negated score of the predictions for `table`, in its parts' order."""
        model, folds, sums, inputs = self._model, folds_of(table), [], []
        for rows in table.parts():
            encoded = model.encoder.encode(table.X, rows, folds[rows])
            sums.append(model.sums(table.X, rows, encoded))
            inputs.append(model.last_inputs(encoded).astype(np.float32))

        def cost(vector: Array) -> float:
            change = self._own * self._change(vector)
            coef = change[:-1].T.astype(np.float32)
            moved = np.hstack([s + coef @ x for s, x in zip(sums, inputs, strict=True)])
            return -score(model.outputs(moved + change[-1:].T))

        return cost

    def model(self, vector: Array) -> Model:
        """The model with that change."""
        model, change = self._model, self._change(vector)
        coefs = [*model.coefs[:-1], model.coefs[-1] + change[:-1]]
        intercepts = [*model.intercepts[:-1], model.intercepts[-1] + change[-1]]
        return model._replace(coefs=coefs, intercepts=intercepts)

    def steps(self, state: State, cost: Cost, size: int, q: float, xi: float) -> Steps:
        """Generations of ACO_R as published.

        A score of ranks, such as the AUC, is blind to the intercepts. They would drift
        and spoil the probabilities, so they stay put wherever that scores as well.
        """

        def evaluate(ants: Array) -> tuple[list[float]]:
            state.n_evals += len(ants)
            return ([*map(cost, ants)],)

        size, spread = max(size, _LEAST_ANTS), np.ones_like(self.start[0])
        archive = cloud(self.start[0], spread, size, state.rng)
        settings = {"archive_size": size, "n_ants": _LEAST_ANTS, "q": q, "xi": xi}
        colony = ACOR(None, **settings, initial=archive, random_state=state.rng)  # type: ignore[arg-type]
        found = kept = self.start
        for step in generations(colony, evaluate):
            if step.weights is not found:
                found, kept = step.weights, step.weights.copy()
                kept.reshape(self._units.shape)[-1] = 0
                if not cost(kept) <= step.loss + _ROUNDING * abs(step.loss):
                    kept = found
            yield step._replace(weights=kept)

    def _change(self, vector: Array) -> Array:
        change = vector.reshape(self._units.shape).astype(np.float64)
        change[:-1] = change[:-1].clip(-2, 2)  # a score may be blind to their scale too
        change *= self._units
        coef = self._model.coefs[-1]
        if self._constrained:  # a coefficient may fall to 0, but takes no new sign
            change[:-1] = np.where(coef * (coef + change[:-1]) > 0, change[:-1], -coef)
        change[-1] -= self._centre @ change[:-1]  # only intercepts move the mean
        return change
