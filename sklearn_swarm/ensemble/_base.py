"""What every ensemble does around its combiner."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, check_array, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils._fitting import all_or_nothing, forget_fit, one_thread
from .._utils._params import (
    BOOLEAN,
    N_JOBS,
    NONE,
    SEED,
    VERBOSE,
    Rule,
    check_params,
    integer,
    make_rng,
    one_of,
)
from .._utils._progress import progress
from .._utils._typing import Array, Seed
from .._utils._validation import check_not_mixed, check_numbers, check_sample_weight
from ..neural_network._base import BaseMLP
from ._data import Data, make_folds
from ._held_out import HeldOut
from ._members import Member, member_outputs
from ._pool import (
    ESTIMATORS,
    check_pool,
    is_built_in,
    is_named_list,
    make_pool,
    prefit_pool,
)
from ._training import Trainer

_CV = (
    integer(2)
    | one_of("auto", "prefit")
    | NONE
    | Rule(
        "a splitter or an iterable of (train, test) indices",
        lambda value: (
            not isinstance(value, str | type)
            and (hasattr(value, "split") or hasattr(value, "__iter__"))
        ),
    )
)


@dataclass(repr=False, eq=False)
class BaseEnsemble(BaseEstimator, ABC):
    """Trains a pool, has a combiner weigh it, and keeps the members that count.

    A combiner's subclass supplies `_combine`; a task's subclass supplies `_check_y`
    and `_learn_targets`.
    """

    estimators: Any = None
    _: KW_ONLY
    n_estimators: int = 12
    cv: Any = "auto"
    race: bool = True
    max_members: int | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Seed = None

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the pool, and choose its members' weights.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Numbers for a built-in pool. Members of your own receive it as it is.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, or one or more numeric targets for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            For the members and the selection. Rows of weight 0 are left out. A common
            factor has no effect, except on members of your own that heed it.
        groups : array-like of shape (n_samples,), default=None
            For the splitter, and for members that take groups. If `cv` is a number,
            no group is on both sides of a fold.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_params(self._rules(), vars(self))
        rng = make_rng(self.random_state)
        forget_fit(self)
        data = self._data(X, y, sample_weight, groups)
        pool = self._pool(data, rng)
        trainer = Trainer(pool, data, self.race, self.n_jobs, lazy=bool(self.verbose))
        with one_thread():
            self._select(pool, self._predictions(pool, data, trainer, rng), rng)
            self.estimators_ = trainer.finish(np.flatnonzero(self.support_))
        return self

    def predict_members(self, X: ArrayLike) -> Array:
        """Predict with each member of `estimators_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Inputs, as for `fit`.

        Returns
        -------
        predictions : ndarray of shape (n_samples, n_kept[, n_columns])
            The last axis holds a classifier's probabilities or several outputs.
        """
        stack = np.stack([outputs for _, outputs in self._each_member(X)], axis=1)
        return stack[..., 0] if stack.shape[2] == 1 else stack

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters. A listed member's are called ``name__parameter``.

        Parameters
        ----------
        deep : bool, default=True
            Include the members and their parameters.

        Returns
        -------
        params : dict
            Names and values.
        """
        params = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            params[name] = member
            params |= {f"{name}__{k}": v for k, v in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A listed member is replaced by giving its name.

        Parameters
        ----------
        **params : dict
            Names from `get_params`, and their new values.

        Returns
        -------
        self : object
            The estimator.
        """
        self.estimators = params.pop("estimators", self.estimators)
        if params.keys() & self._named().keys():
            self.estimators = [(k, params.pop(k, v)) for k, v in self.estimators]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if not is_built_in(self.estimators) and ESTIMATORS.accepts(self.estimators):
            listed = is_named_list(self.estimators)
            members = dict(self.estimators).values() if listed else [self.estimators]
            for name in ("sparse", "allow_nan"):
                takes = all(getattr(get_tags(m).input_tags, name) for m in members)
                setattr(tags.input_tags, name, takes)
        return tags

    def _named(self) -> dict[str, Any]:
        """The listed members whose names can stand as parameters."""
        pairs = self.estimators if is_named_list(self.estimators) else ()
        return {k: v for k, v in pairs if k not in vars(self) and "__" not in k}

    def _rules(self) -> dict[str, Rule]:
        return {
            "estimators": ESTIMATORS,
            "n_estimators": integer(1),
            "cv": _CV,
            "race": BOOLEAN,
            "max_members": integer(1) | NONE,
            "n_jobs": N_JOBS,
            "verbose": VERBOSE,
            "random_state": SEED,
        }

    def _data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
        self._numeric_ = is_built_in(self.estimators)
        X = self._rows(X, reset=True)
        if y is None:
            raise ValueError(
                "An ensemble requires y to be passed, but the target y is None."
            )
        y = self._check_y(y)
        if groups is not None:
            check_not_mixed(groups, "groups")
            groups = check_array(
                groups, dtype=None, ensure_2d=False, input_name="groups"
            )
        X, y, groups = indexable(X, y, groups)
        weights = check_sample_weight(sample_weight, len(y))
        if weights is not None and self._numeric_:
            weights = weights / weights.max()
            weights /= weights[weights > 0].mean()
        return Data(X, y, weights, groups, self._learn_targets(y, weights))

    def _rows(self, X: Any, reset: bool) -> Any:
        if self._numeric_:
            return check_numbers(self, X, reset=reset)
        if getattr(X, "ndim", 2) > 1 and (reset or hasattr(self, "n_features_in_")):
            validate_data(self, X, skip_check_array=True, reset=reset)
        return indexable(X)[0]

    def _pool(self, data: Data, rng: np.random.Generator) -> list[Member]:
        if self.cv == "prefit":
            pool = prefit_pool(self.estimators, data.classes)
        else:
            pool = make_pool(self.estimators, self.n_estimators, data, rng)
        check_pool(pool, is_classifier(self), self.cv not in (None, "prefit"))
        return pool

    def _predictions(
        self, pool: list[Member], data: Data, trainer: Trainer, rng: np.random.Generator
    ) -> HeldOut:
        """The predictions to select on."""
        with progress(self.verbose, len(pool), type(self).__name__, "member") as done:
            if self.cv in (None, "prefit"):
                return trainer.predict_all_rows(self.cv == "prefit", done)
            return trainer.cross_predict(make_folds(self.cv, data, rng), rng, done)

    def _select(
        self, pool: list[Member], held: HeldOut, rng: np.random.Generator
    ) -> None:
        """Weigh the members whose predictions are finite, and record the outcome."""
        names = np.array([member.name for member in pool], dtype=object)
        errors = np.array([held.error(outputs) for outputs in held.predictions])
        usable = np.isfinite(errors)
        if not usable.any():
            raise ValueError("Every member predicted NaN or infinite values.")
        if not usable.all():
            warnings.warn(
                "These members predicted NaN or infinite values, and are dropped: "
                f"{', '.join(names[~usable])}.",
                stacklevel=4,
            )
            held = held.only(usable)
        self.weights_ = np.zeros(len(pool))
        self.weights_[usable], self.loss_curve_ = self._combine(held, rng)
        self.support_ = self.weights_ != 0
        self.held_out_error_ = held.error_of(self.weights_[usable])
        scores = np.full(len(pool), np.nan)
        scores[usable] = self._member_scores(held)
        self.members_ = {
            "name": names.tolist(),
            "held_out_error": errors,
            "held_out_score": scores,
            "weight": self.weights_,
            "kept": self.support_,
        }
        self._calibrate(held, self.weights_[usable])

    def _each_member(self, X: Any) -> Iterator[tuple[float, Array]]:
        """Each kept member's weight and outputs, of shape (n_rows, n_columns)."""
        check_is_fitted(self, "estimators_")
        X, classes = self._rows(X, reset=False), getattr(self, "classes_", None)
        weights = self.weights_[self.support_]
        for weight, model in zip(weights, self.estimators_, strict=True):
            checked = self._numeric_ and isinstance(model, BaseMLP)
            if checked and (classes is None or len(model.classes_) == len(classes)):
                yield weight, model._outputs(X)
            else:
                yield weight, member_outputs(model, X, classes)

    def _mean(self, X: Any) -> Array:
        total: Any = 0.0
        for weight, outputs in self._each_member(X):
            total += weight * outputs
        return total

    def _member_scores(self, held: HeldOut) -> Array:
        return -held.gram.diagonal()

    def _calibrate(self, held: HeldOut, weights: Array) -> None:
        """Learn whatever else `predict` needs from the held-out rows."""

    @abstractmethod
    def _check_y(self, y: Any) -> Array:
        """`y` as an array."""

    @abstractmethod
    def _learn_targets(self, y: Array, weights: Array | None) -> Array | None:
        """The classes, or None for regression."""

    @abstractmethod
    def _combine(self, held: HeldOut, rng: np.random.Generator) -> tuple[Array, list]:
        """A weight for each member, and the search's curve of losses."""
