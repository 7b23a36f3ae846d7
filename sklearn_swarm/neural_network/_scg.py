"""The networks that scaled conjugate gradient trains."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._utils._params import POSITIVE, Rule, one_of
from .._utils._typing import Array
from ..network import Network
from ..optimize._chaos import LogisticMap
from ..optimize._scg import scaled_conjugate_gradient
from ._base import BaseMLP, earns_depth
from ._classifier import BaseMLPClassifier
from ._docs import describe
from ._problem import Problem
from ._record import Step
from ._regressor import BaseMLPRegressor
from ._table import Table

#: Steps after which the logistic map's orbits have forgotten their uniform start.
_BURN_IN = 16

_START_DOC = """
init : {"glorot", "chaotic"}, default=$init
    Draw the first weights within Glorot's limits uniformly, or from the logistic map
    as Tian et al. (2008) do. They are shrunk if there are few rows per column.
init_scale : float, default=$init_scale
    A factor on the first layer's initial weights. Above 1 suits wiggly targets.
curvature : {"loss", "gradient"}, default=$curvature
    Measure the curvature along each direction from one more loss, or as Møller does
    from one more gradient, which takes longer.
"""


@dataclass(repr=False, eq=False, kw_only=True)
class _ConjugateGradient(BaseMLP):
    init: str = "glorot"
    init_scale: float = 1.0
    curvature: str = "loss"

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {
            "init": one_of("glorot", "chaotic"),
            "init_scale": POSITIVE,
            "curvature": one_of("loss", "gradient"),
        }

    def _auto_sizes(self, n_rows: int, n_inputs: int, n_outputs: int) -> list[int]:
        if earns_depth(n_rows, n_outputs):
            return [48, 24]
        return [32 if n_rows < 4000 else 64]

    def _search(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
    ) -> Iterator[Step]:
        objective = self._objective(problem, train)
        if start is None:
            scale = problem.start_scale(train, self.input_alpha > 0)
            start = self._start(problem.network, rng) * scale
        probe = objective.loss_of if self.curvature == "loss" else None
        steps = scaled_conjugate_gradient(objective.loss_and_gradient, start, probe)
        return (Step(weights, loss, loss) for weights, loss in steps)

    def _start(self, network: Network, rng: np.random.Generator) -> Array:
        if self.init == "chaotic":
            orbits = LogisticMap(network.n_weights, rng)
            for _ in range(_BURN_IN):
                values = orbits.advance()
            weights = network.glorot_limits() * (2 * values - 1).astype(np.float32)
        else:
            weights = network.glorot_point(rng)
        network.blocks(weights)[0][...] *= self.init_scale
        return weights


@describe(False, start=_START_DOC)
@dataclass(repr=False, eq=False, kw_only=True)
class SCGMLPRegressor(_ConjugateGradient, BaseMLPRegressor):
    """A neural network regressor trained by scaled conjugate gradient (Møller, 1993).

    Parameters
    ----------
    $network
    $task
    $start
    $stopping

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import SCGMLPRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> SCGMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    alpha: float = 5.0
    tol: float | str = 5e-4


@describe(True, start=_START_DOC)
@dataclass(repr=False, eq=False, kw_only=True)
class SCGMLPClassifier(_ConjugateGradient, BaseMLPClassifier):
    """A neural network classifier trained by scaled conjugate gradient (Møller, 1993).

    Parameters
    ----------
    $network
    $task
    $start
    $stopping

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import SCGMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SCGMLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    alpha: float = 2.0
