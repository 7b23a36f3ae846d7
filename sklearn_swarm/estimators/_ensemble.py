"""The public ensembles, and what the regressors among them share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Bunch, Tags, check_array

from .._utils._params import check_params, one_of, real
from .._utils._typing import Array
from .._utils._validation import (
    CLASS_WEIGHT,
    check_labels,
    check_sample_weight,
    class_weights,
    encode_labels,
)
from ..pool import (
    Plan,
    Predictions,
    Task,
    is_prefit,
    learn_intervals,
    predict_bounds,
    predict_std,
    prefit_classes,
)
from ..selection import (
    CLASSIFICATION_LOSSES,
    COMBINERS,
    REGRESSION_LOSSES,
    SWARM_METHODS,
    SwarmSettings,
    check_domain,
)
from ._classifying import ProbabilisticClassifier
from ._ensemble_base import RULES, BaseEnsemble
from ._ensemble_docs import describe_classic, describe_classifier, describe_regressor
from ._mlp import SCGMLPClassifier, SCGMLPRegressor
from ._mlp_tasks import quantiles_score

_REGRESSION_RULES = RULES | {"loss": one_of(*REGRESSION_LOSSES)}
_SWARM_METHOD = {"method": one_of(*SWARM_METHODS)}
#: These losses are defined for positive predictions only.
_POSITIVE = ("poisson", "gamma", "tweedie")


@dataclass(repr=False, eq=False, kw_only=True)
class BaseEnsembleRegressor(RegressorMixin, BaseEnsemble):
    """The regression half of an ensemble."""

    quantile: float | Sequence[float] = 0.5
    power: float = 1.5

    _network: ClassVar = SCGMLPRegressor

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Predict the weighted sum of the kept members' predictions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        return_std : bool, default=False
            Also estimate the standard deviation of each prediction's error.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            One-dimensional if there is one output. A list of quantiles gives a column
            for each, and they never cross.
        std : ndarray of the same shape
            Only with `return_std`. It follows the size of the held-out errors, and is
            scaled so that 1.96 of it covered 95% of the held-out rows. With ``cv=None``
            those are training rows, and it is too small.
        """
        if not return_std:
            return self._shaped(self._valid(self._mean(X)))
        outputs, weights = self._member_outputs(X), self.weights_[self.support_]
        mean = self._valid(np.tensordot(weights, outputs, 1))
        std = predict_std(self._intervals_, X, outputs, weights)
        return self._shaped(mean), self._shaped(std)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> Array:
        """Predict bounds that hold a new target with the given probability.

        They are calibrated on the held-out rows, wider where those had larger errors,
        and lopsided if the errors were. They widen beyond the training range of columns
        that matter, and for new levels. With ``cv=None`` they are too narrow.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        coverage : float, default=0.9
            The share of targets to hold. The rest fall equally on either side. With n
            held-out rows, more than (n - 1) / (n + 1) gives a warning.

        Returns
        -------
        bounds : ndarray of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and the upper bound.
        """
        check_params({"coverage": real(0, 1, "()")}, {"coverage": coverage})
        outputs, weights = self._member_outputs(X), self.weights_[self.support_]
        bounds = predict_bounds(self._intervals_, X, outputs, weights, coverage)
        if self._levels_ is not None:
            return bounds[:, abs(self._levels_ - 0.5).argmin()]
        return self._shaped(bounds)

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Give R2, or for a list of quantiles the mean of their D2 pinball scores.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            1 is perfect, and 0 is as good as the best constant.
        """
        levels = getattr(self, "_levels_", None)
        if levels is None:
            return super().score(X, y, sample_weight)
        return quantiles_score(self.predict(X), y, levels, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in _POSITIVE
        return tags

    def _check_targets(
        self, y: Any, sample_weight: Any
    ) -> tuple[Array, Array | None, Task]:
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        y = y[:, 0] if y.shape[1:] == (1,) else y
        weights = check_sample_weight(sample_weight, len(y))
        counted = y if weights is None else y[weights > 0]
        check_domain(self.loss, self.quantile, counted, self.power)
        n_levels = np.size(self.quantile) if self.loss == "quantile" else 1
        n_columns = n_levels * y.size // len(y)
        return y, weights, Task(n_columns, None, self.loss, self.quantile, self.power)

    def _keep(
        self, chosen: Bunch, held: Predictions, names: list[str], plan: Plan
    ) -> None:
        super()._keep(chosen, held, names, plan)
        several = self.loss == "quantile" and np.ndim(self.quantile)
        self._levels_ = np.array(self.quantile, float) if several else None
        outputs, weights = held.values[chosen.support], chosen.weights[chosen.support]
        self._intervals_ = learn_intervals(
            plan, held.rows, outputs, weights, self.categorical_features
        )

    def _valid(self, mean: Array) -> Array:
        """Quantiles in their levels' order, and rates above 0, whatever members say."""
        if self._levels_ is not None:
            return np.sort(mean)[:, self._levels_.argsort().argsort()]
        if self._loss_ in _POSITIVE:
            return np.maximum(mean, np.finfo(np.float64).tiny)
        return mean

    def _shaped(self, columns: Array) -> Array:
        single = columns.shape[1] == 1 and self._levels_ is None
        return columns[:, 0] if single else columns


@describe_regressor
@dataclass(repr=False, eq=False, kw_only=True)
class PSOSelectiveEnsembleRegressor(SwarmSettings, BaseEnsembleRegressor):
    """A pool of regressors, of which a chaotic particle swarm keeps and weighs a few.

    Parameters
    ----------
    $main
    $task
    $pool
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

    _rules: ClassVar = _REGRESSION_RULES | _SWARM_METHOD


@describe_classifier
@dataclass(repr=False, eq=False, kw_only=True)
class PSOSelectiveEnsembleClassifier(
    SwarmSettings, ProbabilisticClassifier, BaseEnsemble
):
    """A pool of classifiers, of which a chaotic particle swarm keeps and weighs a few.

    It combines probabilities. Their squared error is the Brier score.

    Parameters
    ----------
    $main
    $task
    $pool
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

    def _check_targets(
        self, y: Any, sample_weight: Any
    ) -> tuple[Array, Array | None, Task]:
        y = check_labels(y)
        weights = check_sample_weight(sample_weight, len(y))
        classes, codes = encode_labels(y, weights)
        if self.class_weight is not None:
            totals = np.bincount(codes, weights)
            by_class = class_weights(self.class_weight, classes, totals)
            weights = by_class[codes] * (1 if weights is None else weights)
        if is_prefit(self.cv):
            classes = prefit_classes(self.estimators, classes)
        return y, weights, Task(len(classes), classes, self.loss)


@describe_classic
@dataclass(repr=False, eq=False, kw_only=True)
class ClassicEnsembleRegressor(BaseEnsembleRegressor):
    """The swarm ensemble's pool, under the combiners that it is compared with.

    Parameters
    ----------
    $main
    $task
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

    _rules: ClassVar = _REGRESSION_RULES | {"method": one_of(*COMBINERS)}
