"""What every ensemble does: train a pool, select among it, and keep the chosen."""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, fields, replace
from itertools import compress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch, Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils._fitting import all_or_nothing, forget_fit, one_thread, progress
from .._utils._migrations import SavedEstimator
from .._utils._params import (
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
from .._utils._scoring import scorer_weights
from .._utils._typing import Array, Seed
from .._utils._validation import check_groups, check_sample_weight
from ..encoding import Encoder, counted_rows
from ..pool import (
    ESTIMATORS,
    Data,
    Fitted,
    OwnPool,
    Plan,
    Pool,
    Predictions,
    Reading,
    Task,
    built_in_pool,
    enough_folds,
    is_built_in,
    is_named_list,
    is_prefit,
    listed,
    make_folds,
    member_outputs,
    own_members,
)
from ..selection import (
    SELECTION_RULES,
    SwarmSettings,
    check_method,
    select_members,
    take_rows,
)
from ..training import CV
from ._ensemble_members import (
    MemberMaker,
    built_in_importances,
    built_in_outputs,
    encoder_of,
    encoding_of,
    packed,
    unpacked,
)
from ._inputs import (
    CATEGORICAL_FEATURES,
    MONOTONIC_CST,
    accept_raw_tables,
    check_columns,
    directions_of,
    learn_rows,
    read_rows,
)

RULES = SELECTION_RULES | {
    "estimators": ESTIMATORS,
    "n_estimators": integer(1),
    "categorical_features": CATEGORICAL_FEATURES,
    "monotonic_cst": MONOTONIC_CST,
    "cv": CV | one_of("prefit") | NONE,
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "random_state": SEED,
}
#: The share of `max_time` that the pool leaves for the selection.
_SELECTION_TIME = 0.05
#: The settings of Tian et al. (2008).
_PUBLISHED_NETWORK = {
    "init": "chaotic",
    # Left open by the paper.
    "hidden_layer_sizes": (5,),
    "activation": "tanh",
    "max_iter": 150,
    "n_iter_no_change": None,
    # Additions to the paper, turned off.
    "alpha": 0.0,
    "input_alpha": 0.0,
    "scaling": "standard",
    "detail": False,
    "linear_share": None,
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
    "n_restarts": 0,
    "init": "random",
    "min_weight": 0.0,
    "shrinkage": 0.0,
}


@dataclass(repr=False, eq=False)
class BaseEnsemble(SavedEstimator, ABC):
    """The parameters and the `fit` of every ensemble."""

    estimators: Any = None
    _: KW_ONLY
    n_estimators: int = 12
    categorical_features: Any = "from_dtype"
    monotonic_cst: Any = None
    cv: Any = "auto"
    loss: str = "squared_error"
    max_members: int | None = None
    max_time: float | None = None
    callback: Callable[..., Any] | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Seed = None

    _rules: ClassVar[dict[str, Rule]]
    _network: ClassVar[Any]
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
        swarm = _PUBLISHED_SWARM if issubclass(cls, SwarmSettings) else {}
        network = cls._network(**_PUBLISHED_NETWORK)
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
        deadline = self._check_params()
        data = self._check_data(X, y, sample_weight, groups, params)
        plan = Plan(data, [], make_rng(self.random_state), self.n_jobs, deadline)
        with one_thread():
            pool = self._pool(plan, X)
            held = self._train(pool, plan)
            chosen = self._select(held, pool.names, plan, sample_weight)
            self._keep(chosen, held, pool.names, plan)
            kept = {n: abs(w) for n, w in enumerate(self.weights_) if w}
            fitted = pool.fit_chosen(plan, kept)
            self.estimators_, self._labels_ = map(list, zip(*fitted, strict=True))
            if self._schema_ is not None:
                self._importances_ = built_in_importances(self, plan.reading)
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
        small.monotonic_cst = None  # each member has its own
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
        stack = self._member_outputs(X).swapaxes(0, 1)
        return stack[..., 0] if stack.shape[2] == 1 else stack

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters. A listed member's are called ``name__parameter``."""
        params = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            inner = {} if isinstance(member, str) else member.get_params()
            params |= {name: member} | {f"{name}__{k}": v for k, v in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A listed member is replaced or dropped by its name."""
        self.estimators = params.pop("estimators", self.estimators)
        if params.keys() & self._named().keys():
            self.estimators = [(k, params.pop(k, v)) for k, v in self.estimators]
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the requests of the members, the scorer and the ensemble itself.

        By default, the ensemble requests `sample_weight` and `groups`.
        """
        router = MetadataRouter(type(self).__name__).add_self_request(self)
        for name, member in listed(self.estimators):
            to_fit = MethodMapping().add(caller="fit", callee="fit")
            router.add(method_mapping=to_fit, **{f"member {name}": member})
        if callable(scoring := getattr(self, "scoring", None)):
            to_score = MethodMapping().add(caller="fit", callee="score")
            router.add(method_mapping=to_score, scorer=scoring)
        return router

    @property
    def columns_(self) -> dict[str, list[Any]]:
        """For each raw column, how a built-in pool read it and what it became."""
        check_is_fitted(self, "estimators_")
        if self._schema_ is None:
            raise AttributeError("Only the built-in pools have columns_.")
        encoders = [*map(encoder_of, self.estimators_)]
        return max(encoders, key=lambda e: len(e.get_feature_names_out())).columns_

    @property
    def feature_importances_(self) -> Array:
        """Each raw column's share in how much a built-in pool's predictions vary."""
        check_is_fitted(self, "estimators_")
        if self._schema_ is None:
            raise AttributeError("Only the built-in pools have feature_importances_.")
        kept = getattr(self, "_importances_", None)
        return built_in_importances(self, None) if kept is None else kept.copy()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.get("_schema_") is not None and "estimators_" in state:
            # As plain state, so that skops need not be told to trust their class.
            state["estimators_"] = [*map(packed, state["estimators_"])]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "estimators_" in state:
            self.estimators_ = [*map(unpacked, self.estimators_)]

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

    def _check_params(self) -> float:
        """Check the parameters, forget any earlier fit, and give the deadline."""
        params = vars(self)
        check_params(self._rules, params)
        check_method(params["method"], self.loss, params.get("scoring"))
        forget_fit(self)
        return time.perf_counter() + (self.max_time or math.inf)

    @abstractmethod
    def _check_targets(
        self, y: Any, sample_weight: Any
    ) -> tuple[Array, Array | None, Task]:
        """The targets, the rows' weights, and what each member is to predict."""

    def _check_rows(self, X: Any, reset: bool) -> Any:
        """`X` as the user's own members get it."""
        if getattr(X, "ndim", 2) > 1 and (reset or hasattr(self, "n_features_in_")):
            validate_data(self, X, skip_check_array=True, reset=reset)
        return indexable(X)[0]

    def _check_data(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, metadata: dict[str, Any]
    ) -> Data:
        if not is_built_in(self.estimators):
            X = self._check_rows(X, reset=True)
        if y is None:
            raise ValueError(
                "An ensemble requires y to be passed, but the target y is None."
            )
        y, weights, task = self._check_targets(y, sample_weight)
        groups = check_groups(groups, len(y))
        X, y, groups = indexable(X, y, groups)
        if weights is not None and is_built_in(self.estimators):
            given, weights = weights, np.zeros(len(weights))
            rows = counted_rows(given)
            weights[rows] = given[rows] / given.max()
            weights /= weights[rows].mean()
        unknown = set(metadata)
        if metadata and get_config()["enable_metadata_routing"]:
            unknown -= self.get_metadata_routing().consumes("fit", metadata)
        if unknown:
            raise TypeError(
                f"fit got the unexpected keyword argument(s) {sorted(unknown)}. Under "
                "metadata routing, it takes those that a member or the scorer requests."
            )
        return Data(X, y, weights, groups, metadata, task)

    def _pool(self, plan: Plan, X: Any) -> Pool:
        """The members, and on `plan` the folds to try them on."""
        data, size, prefit = plan.data, self.n_estimators, is_prefit(self.cv)
        if prefit or not is_built_in(self.estimators):
            if self.monotonic_cst is not None:
                raise ValueError(
                    "monotonic_cst is for the built-in pools. Constrain your own "
                    "members themselves."
                )
            classifies = is_classifier(self)
            members = own_members(self.estimators, size, self.cv, classifies, plan.rng)
            plan.folds = make_folds(self.cv, data, plan.rng)
            self._schema_ = None
            return OwnPool(members, prefit)
        self._schema_, matrix = learn_rows(self, X, data.weights, len(data.y))
        ours = data.groups is None and isinstance(self.cv, str | Integral)
        plan.reading = reading = Reading.of(self._schema_, matrix, data, warn=ours)
        directions = directions_of(self, self._schema_, reading.table.targets)
        method = vars(self)["method"]
        if directions.any() and method in ("gem", "lr", "pcr"):
            raise ValueError(
                f"method={method!r} gives negative weights, which break monotonic_cst."
            )
        if isinstance(self.cv, str):
            plan.folds = enough_folds(data, reading, plan.rng)
        else:
            plan.folds = make_folds(self.cv, data, plan.rng, reading.table)
        maker, mixed = MemberMaker(self, data.task), self.estimators == "mixed"
        return built_in_pool(maker, size, mixed, reading, directions, plan)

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
            power=data.task.power,
            classes=data.task.classes,
            names=[names[n] for n in held.members],
            X=take_rows(data.X, held.rows) if callable(scoring) else None,
            callback=self.callback,
            **options,
        )

    def _keep(
        self, chosen: Bunch, held: Predictions, names: list[str], plan: Plan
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
        if plan.data.task.classes is not None:
            self.classes_ = plan.data.task.classes

    def _batches(self, X: Any) -> Iterable[Iterable[Array]]:
        """For each batch of rows, each kept member's outputs (n_rows, n_columns)."""
        check_is_fitted(self, "estimators_")
        members = [*map(Fitted, self.estimators_, self._labels_)]
        schema, classes = self._schema_, getattr(self, "classes_", None)
        if schema is not None:
            matrix = read_rows(self, X, schema)
            check_columns(self, Encoder(encoding_of(members[0][0], schema)), matrix)
            return built_in_outputs(members, X, matrix, schema, classes)
        X = self._check_rows(X, reset=False)
        return [(member_outputs(member, X, classes) for member in members)]

    def _member_outputs(self, X: Any) -> Array:
        """The kept members' outputs, of shape (n_kept, n_rows, n_columns)."""
        return np.concatenate([[*batch] for batch in self._batches(X)], axis=1)

    def _mean(self, X: Any) -> Array:
        """Their weighted sum, with few of them in memory at a time."""
        batches, weights = self._batches(X), self.weights_[self.support_]
        return np.concatenate([sum(map(np.multiply, weights, b)) for b in batches])
