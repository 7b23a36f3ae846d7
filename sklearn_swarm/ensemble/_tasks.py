"""The regression and classification halves of an ensemble."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d

from .._utils._typing import Array
from .._utils._validation import check_not_mixed, encode_labels
from ..estimators._classifying import ProbabilisticClassifier
from ._base import BaseEnsemble
from ._held_out import HeldOut
from ._pool import is_named_list

#: A normal error lies within `_Z` standard deviations in this share of the cases.
_COVERAGE, _Z = 0.95, 1.96
#: The share of the held-out squared error that is taken to be alike for every row.
_NOISE_SHARE = 0.5


class BaseEnsembleRegressor(RegressorMixin, BaseEnsemble):
    """The regression half of an ensemble."""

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
            One-dimensional if there is one output.
        std : ndarray of the same shape
            Only with `return_std`. It grows where the members disagree, and is scaled
            so that 1.96 of it covered 95% of the held-out rows. With ``cv=None`` those
            are training rows, and it is too small.
        """
        if not return_std:
            return _squeeze(self._mean(X))
        weights, outputs = map(np.array, zip(*self._each_member(X), strict=True))
        mean = np.tensordot(weights, outputs, 1)
        variance = _spread(outputs, weights) + self._noise_
        return _squeeze(mean), _squeeze(self._std_factor_ * np.sqrt(variance))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _check_y(self, y: Any) -> Array:
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        return _squeeze(y.reshape(len(y), -1))

    def _learn_targets(self, y: Array, weights: Array | None) -> None:
        return None

    def _calibrate(self, held: HeldOut, weights: Array) -> None:
        squares = np.square(held.combine(weights) - held.truth)
        self._noise_ = _NOISE_SHARE * held.shares @ squares
        variance = _spread(held.predictions, weights) + self._noise_
        ratios = np.sqrt(squares / np.where(variance > 0, variance, 1))
        bound = np.quantile(
            ratios, _COVERAGE, axis=0, weights=held.shares, method="inverted_cdf"
        )
        # Where nearly every row is exact, the quantile says nothing of the others.
        self._std_factor_ = np.where(bound > 0, bound / _Z, 1)


class BaseEnsembleClassifier(ProbabilisticClassifier, BaseEnsemble):
    """The classification half of an ensemble."""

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

    def _check_y(self, y: Any) -> Array:
        check_not_mixed(y, "y")
        y = column_or_1d(y, warn=True)
        return check_array(y, dtype=None, ensure_2d=False, input_name="y")

    def _learn_targets(self, y: Array, weights: Array | None) -> Array:
        classes = encode_labels(y, weights)[0]
        if self.cv == "prefit" and is_named_list(self.estimators):
            for _, member in self.estimators:  # they may know classes that y lacks
                classes = np.union1d(classes, getattr(member, "classes_", classes))
        self.classes_ = classes
        return classes


def _squeeze(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _spread(outputs: Array, weights: Array) -> Array:
    """The variance among members' outputs, by the size of their weights."""
    shares = abs(weights) / abs(weights).sum()
    return np.tensordot(shares, (outputs - np.tensordot(shares, outputs, 1)) ** 2, 1)
