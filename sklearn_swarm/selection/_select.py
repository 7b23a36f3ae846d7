"""Selection among predictions that are already made."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from .._utils._params import (
    CALLABLE,
    NONE,
    POSITIVE,
    check_params,
    integer,
    make_rng,
    one_of,
    real,
)
from .._utils._scoring import SCORING, Scoring, prediction_scorer
from .._utils._typing import Array, Seed
from ._classic import COMBINERS, LEAST_SQUARES, classic_weights
from ._costs import Cost, loss_cost, score_cost
from ._held_out import HeldOut, take_rows
from ._inputs import check_held_out, check_limits
from ._losses import LOSSES, QUANTILE
from ._search import Record, Search
from ._swarm import SETTINGS_RULES, SWARM_METHODS, SwarmSettings, swarm_weights

SELECTION_RULES = SETTINGS_RULES | {
    "method": one_of(*SWARM_METHODS, *COMBINERS),
    "scoring": SCORING,
    "loss": one_of(*LOSSES),
    "quantile": QUANTILE,
    "power": real(1, 3, "[]"),
    "max_members": integer(1) | NONE,
    "max_cost": real(0, math.inf, "[]") | NONE,
    "max_time": POSITIVE | NONE,
    "callback": CALLABLE | NONE,
}
#: On this many rows, any loss of a whole swarm takes about as long as its step.
_FEW_ROWS = 2000
#: Scorers that are a negated loss, which is computed for a whole swarm at once.
_AS_LOSS = {
    "neg_log_loss": "log_loss",
    "neg_mean_absolute_error": "absolute_error",
    "neg_mean_squared_error": "squared_error",
}


def select_members(
    predictions: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "continuous",
    scoring: Scoring = None,
    sample_weight: ArrayLike | None = None,
    max_members: int | None = None,
    costs: ArrayLike | None = None,
    max_cost: float | None = None,
    random_state: Seed = None,
    loss: str = "squared_error",
    quantile: float | Sequence[float] = 0.5,
    power: float = 1.5,
    classes: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    X: Any = None,
    max_time: float | None = None,
    callback: Callable[..., Any] | None = None,
    **options: Any,
) -> Bunch:
    """Choose and weigh models by predictions that they have already made.

    Parameters
    ----------
    predictions : array-like of shape (n_samples, n_members[, n_columns])
        Predictions for rows that the members were not trained on, laid out as
        `predict_members` returns them. The last axis holds class probabilities,
        several outputs or several quantiles. For two classes, the second one's
        probability alone will do. A member that is not finite is dropped.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Numeric targets or class labels.
    method : str, default="continuous"
        ``"continuous"`` weighs the members with a swarm (DePSO), and ``"binary"``
        averages a subset (BiPSO). ``"bem"``, ``"gem"``, ``"lr"``, ``"pcr"``,
        ``"gasen"`` and ``"greedy"`` are those of `ClassicEnsembleRegressor`.
    scoring : str, callable or None, default=None
        A scikit-learn scorer to maximise in place of minimising `loss`.
    sample_weight : array-like of shape (n_samples,), default=None
        The rows' weights.
    max_members : int or None, default=None
        The most members to keep.
    costs : array-like of shape (n_members,), default=None
        What each member costs to keep, such as its milliseconds per prediction.
    max_cost : float or None, default=None
        The most that the kept members' `costs` may sum to.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every call.
    loss : str, default="squared_error"
        For numbers also ``"absolute_error"``, ``"huber"``, ``"quantile"``,
        ``"poisson"``, ``"gamma"`` or ``"tweedie"``. For probabilities also
        ``"log_loss"``.
    quantile : float or list of float, default=0.5
        The level of ``loss="quantile"``, or the level of each column.
    power : float, default=1.5
        The power of ``loss="tweedie"``, from 1 (Poisson) through 2 (gamma) to 3.
    classes : array-like of shape (n_classes,), default=None
        The label of each column of probabilities. None is the sorted labels of `y`.
    names : sequence of str, default=None
        The members' names, for warnings. None is their numbers.
    X : array-like of shape (n_samples, n_features), default=None
        Only handed to a `scoring` callable.
    max_time : float or None, default=None
        The most seconds to search for. It is checked after each iteration.
    callback : callable or None, default=None
        Called after each iteration with a state that has `n_iter`, `best_loss` and
        `positions`. Returning True stops the search.
    **options
        The swarm's parameters, such as `n_particles` or `max_iter`, as in
        `PSOSelectiveEnsembleRegressor`.

    Returns
    -------
    result : sklearn.utils.Bunch
        `weights` and the mask `support` have an entry per member, as have `errors`
        (each one's mean `loss`) and `scores` (by `scoring`, or the negated error).
        `error` is the ensemble's mean `loss`, and `loss_curve` is the least cost
        after each iteration.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_swarm import select_members
    >>> y = np.arange(5.0)
    >>> predictions = np.c_[y + 1, y - 1, y + 0.5]
    >>> select_members(predictions, y, method="binary", random_state=0).support
    array([ True,  True, False])
    >>> select_members(predictions, y, costs=[2, 2, 3], max_cost=3).weights
    array([0., 0., 1.])
    """
    check_params(SELECTION_RULES, locals() | options)
    check_method(method, loss, scoring)
    settings = SwarmSettings(method=method, scoring=scoring, **options)
    deadline = time.perf_counter() + (max_time or math.inf)
    held = check_held_out(
        predictions, y, sample_weight, classes, loss, quantile, scoring, power
    )
    limits = check_limits(len(held.predictions), max_members, costs, max_cost)
    held, X = _counted(held, X)
    measure = LOSSES[loss](held, quantile, power)
    errors = np.array([*map(measure.mean, held.predictions)])
    usable = _finite(errors, names) & (limits.costs <= limits.max_cost)
    if not usable.any():
        raise ValueError("No member with finite predictions is within max_cost.")
    held = held if usable.all() else held.only(usable)
    cost, score = _objective(held, X, loss, quantile, scoring, power)
    search = Search(
        held,
        cost,
        limits.only(usable),
        Record(usable, callback, deadline),
        _generator(random_state),
        dear=scoring is not None
        or (loss != "squared_error" and len(held.y) > _FEW_ROWS),
    )
    weights, scores = np.zeros(len(usable)), np.full(len(usable), np.nan)
    weights[usable] = _run(search, settings)
    scores[usable] = (
        -errors[usable] if score is None else [*map(score, held.predictions)]
    )
    return Bunch(
        weights=weights,
        support=weights != 0,
        loss_curve=search.record.curve,
        error=measure.mean(held.combine(weights[usable])),
        errors=errors,
        scores=scores,
    )


def check_method(method: str, loss: str, scoring: Scoring) -> None:
    """Refuse a cost that the method cannot minimise."""
    if method in LEAST_SQUARES and (loss != "squared_error" or scoring is not None):
        raise ValueError(
            f"method={method!r} is least squares, so it takes no other loss and no "
            "scoring. Use 'greedy' or a swarm."
        )


def _counted(held: HeldOut, X: Any) -> tuple[HeldOut, Any]:
    """Without the rows of weight 0."""
    if held.weights is None or held.weights.all():
        return held, X
    rows = np.flatnonzero(held.weights)
    return held.rows(rows), None if X is None else take_rows(X, rows)


def _finite(errors: Array, names: Sequence[str] | None) -> Array:
    """Which members have a finite error, with a warning that names the others."""
    labels = np.array(range(len(errors)) if names is None else names, dtype=str)
    if labels.shape != errors.shape:
        raise ValueError(f"names must hold {len(errors)} names, one for each member.")
    finite = np.isfinite(errors)
    if not finite.any():
        raise ValueError("Every member predicted NaN or infinite values.")
    if not finite.all():
        warnings.warn(
            "These members predicted NaN or infinite values, and are dropped: "
            f"{', '.join(labels[~finite])}.",
            stacklevel=3,
        )
    return finite


def _objective(
    held: HeldOut, X: Any, loss: str, quantile: Any, scoring: Scoring, power: float
) -> tuple[Cost, Callable[[Array], float] | None]:
    """The cost to minimise, and the score of one model if `scoring` is given."""
    if scoring is None:
        return loss_cost(LOSSES[loss](held, quantile, power)), None
    if loss == "quantile" and np.size(quantile) > 1:
        raise ValueError("scoring takes one quantile, not a list of them.")
    score = prediction_scorer(scoring, X, held.y, held.weights, held.classes)
    same = _AS_LOSS.get(scoring) if isinstance(scoring, str) else None
    if same is not None and (same == "log_loss") == (held.classes is not None):
        return loss_cost(LOSSES[same](held, quantile)), score
    return score_cost(score, held), score


def _generator(random_state: Seed) -> np.random.Generator:
    """A generator is drawn from directly, so that an ensemble has one stream."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return make_rng(random_state)


def _run(search: Search, settings: SwarmSettings) -> Array:
    if settings.method in SWARM_METHODS:
        weights = swarm_weights(search, settings)
    else:
        weights = classic_weights(search, settings.method)
    if not np.isfinite(search.record.curve[-1]):
        raise ValueError(
            f"scoring={settings.scoring!r} is not defined for any ensemble that was "
            "tried on these rows."
        )
    return weights
