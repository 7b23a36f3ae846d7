"""What every ensemble does: train a pool, select among it, and keep the chosen."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, fields, replace
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch, Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .._utils._fitting import all_or_nothing, forget_fit, one_thread
from .._utils._migrations import SavedEstimator
from .._utils._params import (
    BOOLEAN,
    N_JOBS,
    SEED,
    VERBOSE,
    Rule,
    check_params,
    integer,
    make_rng,
)
from .._utils._progress import progress
from .._utils._scoring import scorer_weights
from .._utils._typing import Array, Seed
from .._utils._validation import check_sample_weight
from ..pool import (
    CV,
    ESTIMATORS,
    Data,
    OwnPool,
    Plan,
    Pool,
    Predictions,
    Reading,
    built_in_pool,
    is_built_in,
    is_named_list,
    is_prefit,
    listed,
    make_folds,
    own_members,
    thinned_folds,
)
from ..selection import (
    SELECTION_RULES,
    SwarmSettings,
    check_method,
    select_members,
    take_rows,
)
from ._ensemble_data import check_rows, make_router
from ._ensemble_members import MemberMaker, outputs_in_batches
from ._ensemble_published import PUBLISHED_NETWORK, PUBLISHED_SWARM
from ._inputs import CATEGORICAL_FEATURES, accept_raw_tables, learn_rows

RULES = SELECTION_RULES | {
    "estimators": ESTIMATORS,
    "n_estimators": integer(1),
    "categorical_features": CATEGORICAL_FEATURES,
    "cv": CV,
    "race": BOOLEAN,
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "random_state": SEED,
}
#: The share of `max_time` that the pool leaves for the selection.
_SELECTION_TIME = 0.05


@dataclass(repr=False, eq=False)
class BaseEnsemble(SavedEstimator):
    """The parameters and the `fit` of every ensemble.

    A subclass names its parameters' rules, the class of its built-in networks, and
    the function that checks its data.
    """

    estimators: Any = None
    _: KW_ONLY
    n_estimators: int = 12
    categorical_features: Any = "from_dtype"
    cv: Any = "auto"
    loss: str = "squared_error"
    max_members: int | None = None
    max_time: float | None = None
    race: bool = True
    callback: Callable[..., Any] | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Seed = None

    _rules: ClassVar[dict[str, Rule]]
    _network: ClassVar[Any]
    _check_data: ClassVar[Callable[..., Data]]
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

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
        swarm = PUBLISHED_SWARM if issubclass(cls, SwarmSettings) else {}
        network = cls._network(**PUBLISHED_NETWORK)
        estimator = cls(network, n_estimators=20, cv=None)
        return estimator.set_params(**swarm | overrides)

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Train the pool, and choose its members' weights.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            A built-in pool takes numbers on any scale, text, categories, booleans,
            dates and gaps. Members of your own receive it as it is.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, or one or more numeric targets for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            For the members and the selection. Rows of weight 0 are left out. A common
            factor has no effect, except on members of your own that heed it.
        groups : array-like of shape (n_samples,), default=None
            For the splitter, and for members that take groups. If `cv` is a number,
            no group is on both sides of a fold.
        **params : dict
            Under metadata routing, whatever else a member or the scorer requests.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        plan = self._plan(X, y, sample_weight, groups, params)
        with one_thread():
            pool = self._pool(plan, X)
            held = self._train(pool, plan)
            chosen = self._select(held, pool.names, plan, sample_weight)
            self._keep(chosen, held, pool.names, plan.data)
            kept = {n: abs(w) for n, w in enumerate(self.weights_) if w}
            fitted = pool.fit_chosen(plan, kept)
        self.estimators_, self._labels_ = map(list, zip(*fitted, strict=True))
        return self

    @property
    def named_estimators_(self) -> Bunch:
        """Each fitted member by its name, with "drop" for those that are not kept."""
        names = self.members_["name"]
        given = dict(self.estimators) if is_named_list(self.estimators) else {}
        kept = zip(compress(names, self.support_), self.estimators_, strict=True)
        return Bunch(**dict.fromkeys([*given, *names], "drop") | dict(kept))

    def pruned(self) -> Self:
        """Make a fitted copy that holds only the kept members.

        Returns
        -------
        pruned : object
            It predicts the same. Its `estimators` lists the kept members, and its
            fitted attributes have no entry for the others.
        """
        check_is_fitted(self, "estimators_")
        small, kept = copy.copy(self), self.support_
        names = list(compress(self.members_["name"], kept))
        given = dict(self.estimators) if is_named_list(self.estimators) else {}
        small.estimators = [
            (name, given[name] if name in given else clone(model))
            for name, model in zip(names, self.estimators_, strict=True)
        ]
        small.weights_, small.support_ = self.weights_[kept], kept[kept]
        table = {key: np.asarray(column)[kept] for key, column in self.members_.items()}
        small.members_ = table | {"name": names}
        return copy.deepcopy(small)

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
            inner = {} if isinstance(member, str) else member.get_params()
            params |= {name: member} | {f"{name}__{k}": v for k, v in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A listed member is replaced, or set to "drop", by its name.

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

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the requests of the ensemble, its members and its scorer.

        Returns
        -------
        routing : sklearn.utils.metadata_routing.MetadataRouter
            The ensemble itself requests `sample_weight` and `groups` by default.
        """
        return make_router(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if not (members := listed(self.estimators)):
            return accept_raw_tables(tags)
        for name in ("sparse", "allow_nan"):
            takes = all(getattr(get_tags(m).input_tags, name) for _, m in members)
            setattr(tags.input_tags, name, takes)
        return tags

    def _named(self) -> dict[str, Any]:
        """The listed members whose names can stand as parameters."""
        pairs = self.estimators if is_named_list(self.estimators) else ()
        return {k: v for k, v in pairs if k not in vars(self) and "__" not in k}

    def _plan(self, X: Any, *others: Any) -> Plan:
        """Check the parameters and the data, and start the clock."""
        params = vars(self)
        check_params(self._rules, params)
        check_method(params["method"], self.loss, params.get("scoring"))
        deadline = time.perf_counter() + (self.max_time or math.inf)
        forget_fit(self)
        if not is_built_in(self.estimators):
            X = check_rows(self, X, reset=True)
        data = self._check_data(X, *others)
        return Plan(data, [], make_rng(self.random_state), self.n_jobs, deadline)

    def _pool(self, plan: Plan, X: Any) -> Pool:
        """The members, and on `plan` the folds to try them on."""
        data, size, prefit = plan.data, self.n_estimators, is_prefit(self.cv)
        if prefit or not is_built_in(self.estimators):
            task = self.cv, is_classifier(self)
            members = own_members(self.estimators, size, *task, plan.rng)
            plan.folds = make_folds(self.cv, data, plan.rng)
            self._schema_ = None
            return OwnPool(members, prefit)
        self._schema_, matrix = learn_rows(self, X, data.weights, len(data.y))
        reading = Reading.of(self._schema_, matrix, data)
        plan.folds = make_folds(self.cv, data, plan.rng, lambda _: reading.copies())
        plan.folds = thinned_folds(plan, reading, not isinstance(self.cv, str))
        kind = size, self.estimators == "mixed", self.race
        return built_in_pool(MemberMaker(self, data.task), *kind, reading, plan)

    def _train(self, pool: Pool, plan: Plan) -> Predictions:
        """The predictions to select on."""
        errors = []
        deadline = plan.deadline - _SELECTION_TIME * (self.max_time or 0)
        name = type(self).__name__
        with progress(self.verbose, len(pool.names), name, "member") as show:

            def done(error: float) -> None:
                errors.append(error)
                show(min(errors))

            watcher = done if self.verbose else None
            return pool.predict_held_out(replace(plan, deadline=deadline, done=watcher))

    def _select(
        self, held: Predictions, names: list[str], plan: Plan, sample_weight: Any
    ) -> Bunch:
        data, params = plan.data, vars(self)
        options = {
            f.name: params[f.name] for f in fields(SwarmSettings) if f.name in params
        }
        weights, scoring = data.weights, options.get("scoring")
        if scoring is not None:  # class_weight shapes the loss, and not the score
            weights = scorer_weights(scoring, sample_weight, data.metadata)
            weights = check_sample_weight(weights, len(data.y))
        if self.max_time is not None:
            spare = plan.seconds_left() - held.seconds_to_finish
            options["max_time"] = max(spare, _SELECTION_TIME * self.max_time)
        return select_members(
            held.values.swapaxes(0, 1),
            data.y[held.rows],
            sample_weight=None if weights is None else weights[held.rows],
            max_members=self.max_members,
            random_state=plan.rng,
            loss=self.loss,
            quantile=data.task.quantile,
            classes=data.task.classes,
            names=[names[n] for n in held.members],
            X=take_rows(data.X, held.rows) if callable(scoring) else None,
            callback=self.callback,
            **options,
        )

    def _keep(
        self, chosen: Bunch, held: Predictions, names: list[str], data: Data
    ) -> None:
        """Record the selection. Members that there was no time for have no error."""
        columns = np.full((3, len(names)), [[0], [np.nan], [np.nan]])
        columns[:, held.members] = chosen.weights, chosen.errors, chosen.scores
        self.weights_, errors, scores = map(np.copy, columns)
        self.support_ = self.weights_ != 0
        self.held_out_error_, self.loss_curve_ = chosen.error, chosen.loss_curve
        self.n_iter_, self._loss_ = len(chosen.loss_curve), self.loss
        self.members_: dict[str, Any] = {
            "name": list(names),
            "held_out_error": errors,
            "held_out_score": scores,
            "weight": self.weights_,
            "kept": self.support_,
        }
        if data.task.classes is not None:
            self.classes_ = data.task.classes

    def _each_member(self, X: Any) -> Iterator[tuple[float, Array]]:
        """Each kept member's weight and outputs, of shape (n_rows, n_columns)."""
        check_is_fitted(self, "estimators_")
        batches = zip(*outputs_in_batches(self, X), strict=True)
        weights = self.weights_[self.support_]
        return zip(weights, map(np.concatenate, batches), strict=True)

    def _mean(self, X: Any) -> Array:
        check_is_fitted(self, "estimators_")
        weights = self.weights_[self.support_]
        return np.concatenate(
            [sum(map(np.multiply, weights, b)) for b in outputs_in_batches(self, X)]
        )
