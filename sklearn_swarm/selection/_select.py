"""Selection among predictions that are already made."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch, check_array, check_consistent_length, column_or_1d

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
from .._utils._scoring import SCORING, Scoring, prediction_scorer, scores_classes
from .._utils._typing import Array, Seed
from .._utils._validation import check_not_mixed, check_sample_weight
from ._classic import COMBINERS, LEAST_SQUARES, classic_weights
from ._losses import (
    CLASSIFICATION_LOSSES,
    LOSSES,
    QUANTILE,
    Loss,
    check_domain,
    loss_cost,
    score_cost,
)
from ._problem import Cost, HeldOut, MemberLimits, Record, SelectionProblem, take_rows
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
        A `scoring` callable needs it to take one column a member as probabilities.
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
    if unknown := sorted(options.keys() - SETTINGS_RULES.keys()):
        raise TypeError(
            f"select_members has no option {unknown[0]!r}. The swarm's options are "
            f"{', '.join(SETTINGS_RULES)}."
        )
    check_method(method, loss, scoring)
    if scoring is not None and loss == "quantile" and np.size(quantile) > 1:
        raise ValueError("scoring takes one quantile, not a list of them.")
    settings = SwarmSettings(method=method, scoring=scoring, **options)
    deadline = time.perf_counter() + (max_time or math.inf)
    held = _held_out(
        predictions, y, sample_weight, classes, loss, quantile, scoring, power
    )
    limits = _limits(len(held.predictions), max_members, costs, max_cost)
    if held.weights is not None and not held.weights.all():
        rows = np.flatnonzero(held.weights)
        held, X = held.rows(rows), None if X is None else take_rows(X, rows)
    measure = LOSSES[loss](held, quantile, power)
    errors = np.array([*map(measure.mean, held.predictions)])
    usable = _finite(errors, names) & (limits.costs <= limits.max_cost)
    if not usable.any():
        raise ValueError(
            f"No member with finite predictions is within max_cost={max_cost}: the "
            f"cheapest costs {limits.costs[np.isfinite(errors)].min()}."
        )
    held = held if usable.all() else held.only(usable)
    cost, score = _objective(held, X, measure, scoring)
    record = Record(usable, callback, deadline)
    # A generator is drawn from directly, so that an ensemble has one stream.
    seed = random_state
    rng = seed if isinstance(seed, np.random.Generator) else make_rng(seed)
    slow = score is not None or (loss != "squared_error" and len(held.y) > _FEW_ROWS)
    problem = SelectionProblem(held, cost, limits.only(usable), record, rng, slow)
    weights, scores = np.zeros(len(usable)), np.where(usable, -errors, np.nan)
    if method in SWARM_METHODS:
        weights[usable] = swarm_weights(problem, settings)
    else:
        weights[usable] = classic_weights(problem, method)
    if not np.isfinite(record.curve[-1]):
        raise ValueError(f"scoring={scoring!r} is not defined for any ensemble tried.")
    if score is not None:
        scores[usable] = [*map(score, held.predictions)]
    return Bunch(
        weights=weights,
        support=weights != 0,
        loss_curve=record.curve,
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


def _held_out(
    predictions: ArrayLike,
    y: Any,
    sample_weight: ArrayLike | None,
    classes: ArrayLike | None,
    loss: str,
    quantile: Any,
    scoring: Scoring,
    power: float,
) -> HeldOut:
    """The predictions by member, with targets or labels that agree with them."""
    made = check_array(
        predictions,
        dtype=(np.float64, np.float32),
        allow_nd=True,
        ensure_all_finite=False,
        input_name="predictions",
    )
    if made.ndim > 3:
        raise ValueError(f"predictions must have 2 or 3 axes; got shape {made.shape}.")
    check_not_mixed(y, "y")
    y = check_array(y, dtype=None, ensure_2d=False, input_name="y")
    check_consistent_length(made, y)
    weights = check_sample_weight(sample_weight, len(y))
    made = np.atleast_3d(made).swapaxes(0, 1)
    labelled = classes is not None or loss == "log_loss" or scores_classes(scoring)
    one_target = y.size == len(y) and loss != "quantile"
    if labelled or isinstance(y.flat[0], str) or (one_target and made.shape[2] > 1):
        return _probabilities(made, column_or_1d(y), weights, classes, loss)
    y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    check_domain(loss, quantile, y if weights is None else y[weights > 0], power)
    n_columns = y.size // len(y) * (np.size(quantile) if loss == "quantile" else 1)
    if made.shape[2] != n_columns:
        raise ValueError(
            f"Each member must predict {n_columns} column(s), one for each output or "
            f"quantile; got {made.shape[2]}."
        )
    return HeldOut(np.ascontiguousarray(made, np.float64), y, weights)


def _probabilities(
    made: Array, y: Array, weights: Array | None, classes: Any, loss: str
) -> HeldOut:
    if loss not in CLASSIFICATION_LOSSES:
        raise ValueError(
            f"loss={loss!r} is for numeric targets. Class probabilities take "
            "'squared_error' or 'log_loss'."
        )
    labels, codes = np.unique(y, return_inverse=True)
    if classes is None and len(labels) == 1:
        raise ValueError("y has one label only, so give all of them in `classes`.")
    classes = labels if classes is None else column_or_1d(classes)
    if made.shape[2] == 1 and len(classes) == 2:
        made = np.concatenate([1 - made, made], axis=2)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if made.shape[2] != len(places) or not set(labels.tolist()) <= places.keys():
        raise ValueError(
            f"predictions has probabilities of {made.shape[2]} class(es), and y has "
            f"{len(labels)} labels. Give each column's label in `classes`."
        )
    for member in made:
        outside = (member < -1e-6) | (member > 1 + 1e-6)
        if np.isfinite(member[outside]).any():
            raise ValueError("Class probabilities must lie between 0 and 1.")
    codes = np.array([places[label] for label in labels.tolist()])[codes]
    return HeldOut(np.ascontiguousarray(made), codes, weights, classes)


def _limits(
    n_members: int, max_members: int | None, costs: Any, max_cost: float | None
) -> MemberLimits:
    """The cap and the budget, of which a missing one binds nothing."""
    if costs is None and max_cost is not None:
        raise ValueError("max_cost needs costs, with one number for each member.")
    costs = np.zeros(n_members) if costs is None else costs
    costs = check_array(costs, dtype=np.float64, ensure_2d=False, input_name="costs")
    if costs.shape != (n_members,) or costs.min() < 0:
        raise ValueError(
            f"costs must hold {n_members} numbers of at least 0, one for each member."
        )
    budget = math.inf if max_cost is None else max_cost
    return MemberLimits(max_members or n_members, costs, budget)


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
    held: HeldOut, X: Any, loss: Loss, scoring: Scoring
) -> tuple[Cost, Callable[[Array], float] | None]:
    """The cost to minimise, and the score of one model if `scoring` is given."""
    if scoring is None:
        return loss_cost(loss, held), None
    try:
        score = prediction_scorer(scoring, X, held.y, held.weights, held.classes)
    except AttributeError as error:
        if held.classes is None:
            error.add_note("To score class probabilities, give their `classes`.")
        raise
    same = _AS_LOSS.get(scoring) if isinstance(scoring, str) else None
    if same is not None and (same == "log_loss") == (held.classes is not None):
        return loss_cost(LOSSES[same](held), held), score
    return score_cost(score, held), score
