"""The networks' encoding of a raw table, as a transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from .._utils._docstrings import fill_doc
from .._utils._fitting import all_or_nothing, one_thread
from .._utils._migrations import SavedEstimator
from .._utils._params import BOOLEAN, check_params, one_of
from .._utils._typing import Array, Matrix
from .._utils._validation import check_labels
from ..encoding import (
    CHUNK_ROWS,
    Encoder,
    Table,
    copy_groups,
    describe,
    folds_of,
    output_names,
)
from ._inputs import (
    CATEGORICAL_DOC,
    CATEGORICAL_FEATURES,
    accept_raw_tables,
    learn_rows,
    read_rows,
    with_columns_of,
)

_RULES = {
    "categorical_features": CATEGORICAL_FEATURES,
    "robust": BOOLEAN,
    "detail": BOOLEAN,
    "target_type": one_of("auto", "classes", "continuous"),
}
#: With ``target_type="auto"``, more distinct numbers than this are not classes.
_MOST_CLASSES = 10


@fill_doc(categorical=CATEGORICAL_DOC)
@dataclass(repr=False, eq=False, kw_only=True)
class TableEncoder(TransformerMixin, SavedEstimator):
    """Turn a raw table into numeric columns that suit a network or a linear model.

    Numbers are clipped and scaled, and skewed ones also give their logarithm. A gap,
    or a sentinel such as -999, becomes the median and a flag. Categories give an
    indicator for each common level and, past eight levels, each level's mean target.
    Phrases and prose give scores of their words. A date gives its trend and its place
    in the calendar. A large sparse matrix is handed on as it is.

    Parameters
    ----------
    $categorical
    robust : bool, default=True
        False leaves numbers as they are, but for their gaps, and turns `detail` off.
    detail : bool, default=True
        Add ramps between quantiles and steps where the target jumps, and make the
        columns that say most of the target the largest.
    target_type : {"auto", "classes", "continuous"}, default="auto"
        ``"auto"`` takes text, and up to ten distinct values, for classes.

    Attributes
    ----------
    columns_ : dict of lists
        For each raw column, how it was read and what it became.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they were all strings.

    Examples
    --------
    >>> from sklearn_swarm import TableEncoder
    >>> X = [[1.0, "red"], [None, "blue"], [3.0, "red"]]
    >>> TableEncoder().fit(X).get_feature_names_out(["size", "colour"]).tolist()
    ['size', 'size_missing', 'colour=blue', 'colour=red']
    """

    categorical_features: Any = "from_dtype"
    robust: bool = True
    detail: bool = True
    target_type: str = "auto"

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the encoding.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Numbers on any scale, text, categories, booleans, dates and gaps.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Without targets there are no mean targets, word scores or steps.

        Returns
        -------
        self : object
            The fitted encoder.
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Matrix:
        """Learn the encoding, and encode `X` with mean targets from other rows only.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Targets, as for `fit`.

        Returns
        -------
        encoded : {ndarray, sparse matrix} of shape (n_samples, n_encoded)
            As in scikit-learn's `TargetEncoder`, this differs from ``transform(X)``.
        """
        return self._encode(self._fit(X, y))

    def transform(self, X: ArrayLike) -> Matrix:
        """Encode new rows.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        encoded : {ndarray, sparse matrix} of shape (n_samples, n_encoded)
            Finite numbers.
        """
        check_is_fitted(self, "_encoding_")
        matrix = read_rows(self, X, self._encoding_["schema"])
        names = getattr(self, "feature_names_in_", None)
        Encoder(self._encoding_).warn_of_lost_columns(matrix, names)
        return self._encode(Table.of(matrix, np.zeros(matrix.shape[0]), None))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the encoded columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input columns' names, if `fit` saw none.

        Returns
        -------
        names : ndarray of str of shape (n_encoded,)
            Each starts with the name of the column that it comes from.
        """
        inputs = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(output_names(Encoder(self._encoding_), inputs), dtype=object)

    @property
    def columns_(self) -> dict[str, list[Any]]:
        """For each raw column, how it was read and what it became."""
        check_is_fitted(self, "_encoding_")
        inputs = OneToOneFeatureMixin.get_feature_names_out(self)
        return describe(Encoder(self._encoding_), inputs)

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())

    @classmethod
    def _of(cls, network: Any, encoder: Encoder) -> Self:
        """The transformer for a fitted network's encoding."""
        wrapper = cls(
            categorical_features=network.categorical_features,
            robust=network.scaling == "auto",
            detail=network.detail_,
            target_type="classes" if hasattr(network, "classes_") else "continuous",
        )
        wrapper._encoding_ = encoder.state
        return with_columns_of(network, wrapper)

    @all_or_nothing
    def _fit(self, X: Any, y: Any) -> Table:
        check_params(_RULES, vars(self))
        targets = None if y is None else self._targets(y)
        n_rows = None if targets is None else len(targets)
        schema, matrix = learn_rows(self, X, None, n_rows)
        known = np.zeros(matrix.shape[0], int) if targets is None else targets
        table = Table.of(matrix, known, None).shuffled(0)
        with one_thread():
            encoder = Encoder.learn(schema, table, bool(self.robust))
            if targets is not None:
                table = encoder.with_folds(table._replace(groups=copy_groups(table)))
                encoder = encoder.taught(table)
            if self.detail:
                encoder = encoder.detailed(table, targets is not None)
        self._encoding_: dict[str, Any] = encoder.state
        return table

    def _targets(self, y: Any) -> Array:
        """Class indices, or else a column for each numeric target."""
        values = y.toarray() if issparse(y) else np.asarray(y)
        if values.size == len(values) and self.target_type != "continuous":
            labels = check_labels(values.ravel())
            classes, places = np.unique(labels, return_inverse=True)
            text = isinstance(classes[0], str)
            if text or self.target_type == "classes" or len(classes) <= _MOST_CLASSES:
                return places
        values = check_array(values, dtype=np.float64, ensure_2d=False, input_name="y")
        return values.reshape(len(values), -1)

    def _encode(self, table: Table) -> Matrix:
        encoder, X, folds = Encoder(self._encoding_), table.X, folds_of(table)
        if encoder.passes and issparse(X):
            return encoder.encode(X, slice(None))
        encoded = np.empty((X.shape[0], len(encoder.owners())))
        for rows in gen_batches(len(encoded), CHUNK_ROWS):
            encoded[rows] = encoder.encode(X, rows, folds[rows])
        return encoded
