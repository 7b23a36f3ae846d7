"""A scikit-learn scorer as the cost of weight vectors."""

import numpy as np

from .._utils._scoring import Scoring, prediction_scorer
from .._utils._typing import Array
from ..network import probabilities
from ._problem import Problem
from ._record import Cost
from ._table import Table


def negated_score(
    scoring: Scoring, problem: Problem, table: Table, classes: Array | None
) -> Cost:
    """A function from weights to their negated score on `table`."""
    objective = problem.objective(table)
    rows = np.concatenate(list(table.parts()))
    y, weights = table.targets[rows], table.weights[rows]
    score = prediction_scorer(
        scoring,
        None if isinstance(scoring, str) else table.X[rows],
        y[:, 0] if y.shape[1:] == (1,) else y,
        weights if np.ptp(weights) else None,
        classes,
    )

    def cost(vector: Array) -> float:
        sums = objective.output_sums(vector).astype(np.float64)
        if classes is None:
            return -score(problem.outputs.restore(sums.T))
        return -score(probabilities(sums, problem.loss.out_activation).T)

    return cost
