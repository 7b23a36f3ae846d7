"""What the classifiers share: labels from probabilities."""

from abc import ABC, abstractmethod

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from .._utils._typing import Array


class ProbabilisticClassifier(ClassifierMixin, ABC):
    """A classifier whose labels always agree with its probabilities."""

    classes_: Array

    def predict(self, X: ArrayLike) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        labels = self.predict_proba(X).argmax(axis=1)
        return self.classes_[labels]

    @abstractmethod
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of `classes_`."""
