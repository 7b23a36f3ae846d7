"""What the regression ensembles share: losses, quantiles and error bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Bunch, Tags

from .._utils._params import check_params, one_of, real
from .._utils._typing import Array
from ..pool import Data, Predictions
from ..selection import REGRESSION_LOSSES
from ._ensemble_base import RULES, BaseEnsemble
from ._ensemble_data import regression_data
from ._ensemble_noise import NoiseLearner
from ._ensemble_spread import Clues, Spread
from ._network_regressor import quantiles_score
from ._scg import SCGMLPRegressor

REGRESSION_RULES = RULES | {"loss": one_of(*REGRESSION_LOSSES)}
#: These losses are defined for positive predictions only.
_POSITIVE = ("poisson", "gamma")


@dataclass(repr=False, eq=False, kw_only=True)
class BaseEnsembleRegressor(RegressorMixin, BaseEnsemble):
    """The regression half of an ensemble."""

    quantile: float | Sequence[float] = 0.5

    _network: ClassVar = SCGMLPRegressor
    _check_data: ClassVar = regression_data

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
        clues = self._clues(X)
        std = Spread(self._spread_).std(clues)
        return self._shaped(self._valid(clues.mean)), self._shaped(std)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> Array:
        """Predict bounds that hold a new target with the given probability.

        They are calibrated on the held-out rows, wider where those had larger errors,
        and lopsided if the errors were. With ``cv=None`` they are too narrow.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        coverage : float, default=0.9
            The share of targets to hold. The rest fall equally on either side. The
            bounds reach no further than the most extreme held-out errors.

        Returns
        -------
        bounds : ndarray of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and the upper bound.
        """
        check_params({"coverage": real(0, 1, "()")}, {"coverage": coverage})
        clues = self._clues(X)
        bounds = Spread(self._spread_).interval(clues, coverage)
        if self._loss_ in _POSITIVE:
            bounds = np.maximum(bounds, 0)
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

    def _keep(
        self, chosen: Bunch, held: Predictions, names: list[str], data: Data
    ) -> None:
        super()._keep(chosen, held, names, data)
        several = self.loss == "quantile" and np.ndim(self.quantile)
        self._levels_ = np.array(self.quantile, float) if several else None
        data, kept = data.take(held.rows), chosen.support
        clues = Clues.of(data.X, held.values[kept], chosen.weights[kept])
        y = data.y.reshape(len(data.y), -1)
        learner = NoiseLearner(data, self.max_time, self.categorical_features)
        self._spread_ = Spread.fit(clues, y, data.weights, learner).state

    def _clues(self, X: Any) -> Clues:
        weights, outputs = map(np.array, zip(*self._each_member(X), strict=True))
        return Clues.of(X, outputs, weights)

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
