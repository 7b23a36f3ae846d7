"""`explain`: each raw column's part in each prediction."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier

from .._utils._typing import Array, Matrix
from ..encoding import LOST_COLUMNS, Encoder, as_table, read
from ..inspection import SAMPLE_ROWS, Additive, BlackBox, Walks, shapley_values
from ..pool import Fitted, in_class_columns, member_outputs
from ._ensemble import BaseEnsembleRegressor
from ._ensemble_base import BaseEnsemble
from ._ensemble_members import encodes
from ._mlp_base import BaseMLP


@dataclass(eq=False)
class Explanation:
    """What `explain` returns. The fields are named as in ``shap.Explanation``.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_features[, n_outputs])
        Each raw column's contribution. The last axis is for classes or several outputs.
    base_values : ndarray of shape (n_samples[, n_outputs])
        The mean prediction on the background, which is the same for every row.
    data : {ndarray, sparse matrix} of shape (n_samples, n_features)
        The cells of the explained rows.
    feature_names : list of str
        The columns' names, or ``"x0"``, ``"x1"`` and so on.
    output_names : list or None
        A classifier's classes.
    """

    values: Array
    base_values: Array
    data: Matrix
    feature_names: list[str]
    output_names: list[object] | None


def explain(model: BaseEstimator, X: ArrayLike, background: ArrayLike) -> Explanation:
    """Share out each row's prediction among the raw columns.

    The contributions estimate interventional Shapley values: what a column adds, on
    average, by having the row's value in place of a background row's. They are the same
    at every call, whichever other rows are explained.

    Parameters
    ----------
    model : estimator
        A fitted network or ensemble. Any other model, such as a pipeline that ends in
        one, is explained by calling it on mixed rows, which is slower.
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The rows to explain.
    background : {array-like, data frame, sparse matrix} of shape (n_rows, n_features)
        The rows to compare them with, such as the training rows.

    Returns
    -------
    explanation : Explanation
        ``values.sum(axis=1) + base_values`` equals `predict_proba` for a classifier,
        and `predict` for a regressor.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_swarm import HACORMLPRegressor, explain
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> model = HACORMLPRegressor(random_state=0).fit(X, 3 * X[:, 0] - X[:, 1])
    >>> explain(model, [[1, 2]], background=[[0, 0]]).values.round(1)
    array([[ 3., -2.]])
    """
    if not hasattr(model, "predict"):
        raise TypeError(f"explain needs a fitted predictor, but got {model!r}.")
    predict = model.predict_proba if is_classifier(model) else model.predict
    table, predicted = as_table(X), np.asarray(predict(X), np.float64)
    with warnings.catch_warnings():  # the background and mixed rows may be all gaps
        warnings.filterwarnings("ignore", f".*{LOST_COLUMNS}")
        try:
            sample, usual = as_table(background), np.asarray(predict(background))
        except (TypeError, ValueError) as error:
            raise ValueError(f"background must be rows like X's. {error}") from error
        # Evenly spaced predictions make a fairer sample than a random one.
        flat, size = usual.reshape(len(usual), -1), min(len(usual), SAMPLE_ROWS)
        order = flat[:, np.ptp(flat, axis=0).argmax()].argsort(kind="stable")
        sample = sample[order[(2 * np.arange(size) + 1) * len(flat) // (2 * size)]]
        if sparse.issparse(table):
            sample = type(table)(sample)
        elif sparse.issparse(sample):
            sample = sample.toarray()
        along = _walker(Fitted(model), getattr(model, "classes_", None), table, sample)
        values = shapley_values(along, table, sample, flat.shape[1])
    values = values.reshape(*table.shape, *predicted.shape[1:])
    base = np.zeros_like(predicted) + usual.mean(axis=0, dtype=np.float64)
    # What the sample misses of the whole background goes to the columns that count.
    sizes, rest = abs(values), predicted - base - values.sum(axis=1)
    sizes += ~sizes.any(axis=1, keepdims=True)
    values += sizes / sizes.sum(axis=1, keepdims=True) * rest[:, None]
    numbered = [f"x{n}" for n in range(table.shape[1])]
    names = getattr(model, "feature_names_in_", numbered)
    if isinstance(table, nw.DataFrame):
        cells = (cell for row in table.rows() for cell in row)
        names, table = table.columns, np.fromiter(cells, object).reshape(table.shape)
    classes = model.classes_.tolist() if is_classifier(model) else None
    return Explanation(values, base, table, [*map(str, names)], classes)


def _walker(
    fitted: Fitted, classes: Array | None, *tables: Matrix, built_in: bool = False
) -> Callable[[Walks], Array]:
    """The quickest way to a model's predictions on walks among the tables' rows."""
    model, every = fitted.estimator, slice(None)
    if isinstance(model, BaseEnsemble):
        members, ours = map(Fitted, model.estimators_, model._labels_), model._schema_
        walkers = [_walker(m, classes, *tables, built_in=bool(ours)) for m in members]
        return partial(_mean, model, walkers)
    if isinstance(model, BaseMLP):
        network = model._model()
        matrices = [read(table, network.encoder.state["schema"]) for table in tables]
        rows = Additive.stacked(*(Additive.of(network, m, every) for m in matrices))
        if classes is None or len(model.classes_) == len(classes):
            return rows.along
        lookup = in_class_columns(np.eye(len(model.classes_)), model.classes_, classes)
        return lambda walks: rows.along(walks) @ lookup
    sources = np.arange(tables[0].shape[1])
    if built_in and encodes(model):
        encoder = Encoder(model[0]._encoding_)
        schema, sources = encoder.state["schema"], encoder.sources()
        tables = tuple(encoder.encode(read(table, schema), every) for table in tables)
        fitted = fitted._replace(estimator=model[-1])
    predict = partial(member_outputs, fitted, classes=classes)
    return BlackBox(predict, _stacked(*tables), sources).along


def _mean(
    model: BaseEnsemble, members: list[Callable[[Walks], Array]], walks: Walks
) -> Array:
    pairs = zip(model.weights_[model.support_], members, strict=True)
    mean = np.asarray(sum(weight * along(walks) for weight, along in pairs))
    if isinstance(model, BaseEnsembleRegressor):
        return model._valid(mean.reshape(-1, mean.shape[-1])).reshape(mean.shape)
    return mean


def _stacked(table: Matrix, sample: Matrix) -> Matrix:
    if sparse.issparse(table):
        return sparse.vstack([table, sample], "csr")
    if isinstance(table, np.ndarray):
        return np.vstack([table, sample])
    try:
        return nw.concat([table, sample])
    except Exception as error:  # each frame library has its own kinds
        raise ValueError(
            "For this model, X and background must be the same kind of data frame, "
            f"with the same column types. {error}"
        ) from error
