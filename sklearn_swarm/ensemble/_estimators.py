"""The public ensembles."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._utils._params import Rule, one_of
from .._utils._typing import Array
from ..neural_network._scg import SCGMLPClassifier, SCGMLPRegressor
from ._combiners import COMBINERS
from ._docs import describe, describe_swarm
from ._held_out import HeldOut
from ._swarm import BaseSwarmEnsemble
from ._tasks import BaseEnsembleClassifier, BaseEnsembleRegressor

_PUBLISHED_NETWORK = {
    "init": "chaotic",
    # Left open by the paper.
    "hidden_layer_sizes": (5,),
    "activation": "tanh",
    "max_iter": 150,
    "n_iter_no_change": None,
    # Additions to the paper, turned off.
    "alpha": 0.0,
    "whiten": False,
    "curvature": "gradient",
}
_PUBLISHED_SWARM = {
    "n_particles": 30,
    "max_iter": 1000,
    "c1": 2.8,
    "c2": 1.3,
    "inertia": (1.0, 0.4),
    # Additions to the paper, turned off.
    "n_iter_no_change": None,
    "init": "random",
    "min_weight": 0.0,
    "shrinkage": 0.0,
}


class _Published:
    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """Make the estimator with the settings of Tian et al. (2008).

        It trains 20 alike networks and selects on their training error.

        Parameters
        ----------
        **overrides
            Parameters to set otherwise.

        Returns
        -------
        estimator : object
            Unfitted, with the settings as ordinary parameters.
        """
        network: Any = SCGMLPRegressor
        if issubclass(cls, BaseEnsembleClassifier):
            network = SCGMLPClassifier
        settings = {
            "estimators": network(**_PUBLISHED_NETWORK),
            "n_estimators": 20,
            "cv": None,
            **(_PUBLISHED_SWARM if issubclass(cls, BaseSwarmEnsemble) else {}),
        }
        estimator: Any = cls(**settings)
        return estimator.set_params(**overrides)


@describe_swarm
@dataclass(repr=False, eq=False, kw_only=True)
class PSOSelectiveEnsembleRegressor(
    _Published, BaseSwarmEnsemble, BaseEnsembleRegressor
):
    """A pool of regressors, of which a chaotic particle swarm keeps and weighs a few.

    Parameters
    ----------
    $pool
    $swarm

    Attributes
    ----------
    $attributes
    n_iter_ : int
        The number of the swarm's iterations.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import PSOSelectiveEnsembleRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> model = PSOSelectiveEnsembleRegressor(max_members=3, random_state=0).fit(X, y)
    >>> len(model.estimators_) <= 3 and model.score(X, y) > 0.99
    True
    """


@describe_swarm
@dataclass(repr=False, eq=False, kw_only=True)
class PSOSelectiveEnsembleClassifier(
    _Published, BaseSwarmEnsemble, BaseEnsembleClassifier
):
    """A pool of classifiers, of which a chaotic particle swarm keeps and weighs a few.

    It combines probabilities. Their squared error is the Brier score.

    Parameters
    ----------
    $pool
    $swarm

    Attributes
    ----------
    $attributes
    n_iter_ : int
        The number of the swarm's iterations.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import PSOSelectiveEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> PSOSelectiveEnsembleClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class ClassicEnsembleRegressor(_Published, BaseEnsembleRegressor):
    """The swarm ensemble's pool, under the combiners that it is compared with.

    Parameters
    ----------
    $pool
    method : {"bem", "gem", "lr", "pcr", "gasen", "greedy"}, default="bem"
        - ``"bem"``: the plain mean.
        - ``"gem"``: the weights of least error that sum to 1. Some may be negative.
        - ``"lr"``: unconstrained least squares on the members' outputs.
        - ``"pcr"``: least squares on their leading principal components, as many as
          cross-validation chooses.
        - ``"gasen"``: the mean of the members to which a genetic algorithm gives more
          than an equal weight.
        - ``"greedy"``: forward selection with replacement.

        Past `max_members`, the method is run again on the members it weighed most.

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import ClassicEnsembleRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> ClassicEnsembleRegressor(n_estimators=4, random_state=0).fit(X, y).weights_
    array([0.25, 0.25, 0.25, 0.25])
    """

    method: str = "bem"

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {"method": one_of(*COMBINERS)}

    def _combine(self, held: HeldOut, rng: np.random.Generator) -> tuple[Array, list]:
        combine = COMBINERS[self.method]
        weights, curve = combine(held, rng)
        if np.count_nonzero(weights) > (self.max_members or np.inf):
            top = np.lexsort([held.gram.diagonal(), -abs(weights)])[: self.max_members]
            weights = np.zeros(len(weights))
            weights[top], curve = combine(held.only(top), rng)
        if not weights.any():  # least squares on a target of zeros
            weights[held.gram.diagonal().argmin()] = 1
        return weights, curve
