"""The public ensembles."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._utils._params import one_of
from .._utils._typing import Array
from ..selection import CLASSIFICATION_LOSSES, COMBINERS, SWARM_METHODS, SwarmSettings
from ._classifying import ProbabilisticClassifier
from ._ensemble_base import RULES, BaseEnsemble
from ._ensemble_data import classification_data
from ._ensemble_docs import describe_classic, describe_classifier, describe_regressor
from ._ensemble_regression import REGRESSION_RULES, BaseEnsembleRegressor
from ._labels import CLASS_WEIGHT
from ._scg import SCGMLPClassifier

_SWARM_METHOD = {"method": one_of(*SWARM_METHODS)}


@describe_regressor
@dataclass(repr=False, eq=False, kw_only=True)
class PSOSelectiveEnsembleRegressor(SwarmSettings, BaseEnsembleRegressor):
    """A pool of regressors, of which a chaotic particle swarm keeps and weighs a few.

    Parameters
    ----------
    $pool
    $task
    $swarm

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import PSOSelectiveEnsembleRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> model = PSOSelectiveEnsembleRegressor(max_members=3, random_state=0).fit(X, y)
    >>> len(model.estimators_) <= 3 and model.score(X, y) > 0.99
    True
    """

    _rules: ClassVar = REGRESSION_RULES | _SWARM_METHOD


@describe_classifier
@dataclass(repr=False, eq=False, kw_only=True)
class PSOSelectiveEnsembleClassifier(
    SwarmSettings, ProbabilisticClassifier, BaseEnsemble
):
    """A pool of classifiers, of which a chaotic particle swarm keeps and weighs a few.

    It combines probabilities. Their squared error is the Brier score.

    Parameters
    ----------
    $pool
    $task
    $swarm

    Attributes
    ----------
    $attributes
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

    class_weight: dict[Any, float] | str | None = None

    _rules: ClassVar = (
        RULES
        | _SWARM_METHOD
        | {"loss": one_of(*CLASSIFICATION_LOSSES), "class_weight": CLASS_WEIGHT}
    )
    _network: ClassVar = SCGMLPClassifier
    _check_data: ClassVar = classification_data

    def predict_proba(self, X: ArrayLike) -> Array:
        """Predict the weighted mean of the kept members' probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            Rows sum to 1, and columns follow `classes_`.
        """
        return np.minimum(self._mean(X), 1.0)  # the weights sum to 1 only nearly


@describe_classic
@dataclass(repr=False, eq=False, kw_only=True)
class ClassicEnsembleRegressor(BaseEnsembleRegressor):
    """The swarm ensemble's pool, under the combiners that it is compared with.

    Parameters
    ----------
    $pool
    $task
    method : {"bem", "gem", "lr", "pcr", "gasen", "greedy"}, default="bem"
        - ``"bem"``: the plain mean.
        - ``"gem"``: the weights of least error that sum to 1. Some may be negative.
        - ``"lr"``: unconstrained least squares on the members' outputs.
        - ``"pcr"``: least squares on their leading principal components, as many as
          cross-validation chooses.
        - ``"gasen"``: the mean of the members to which a genetic algorithm gives more
          than an equal weight.
        - ``"greedy"``: forward selection with replacement.

        Greedy selection stays within `max_members`. Past it, another method is run
        again on the members that it weighed most. ``"gem"``, ``"lr"`` and ``"pcr"``
        take only the squared error as `loss`.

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

    _rules: ClassVar = REGRESSION_RULES | {"method": one_of(*COMBINERS)}
