"""Descriptions shared by the ensembles' docstrings."""

from functools import partial

from .._utils._docstrings import fill_doc
from ._inputs import CATEGORICAL_DOC, MONOTONIC_DOC

#: With `loss`, these are the six parameters that most users set.
MAIN = """
estimators : None, "mixed", estimator or list of (str, estimator), default=None
    The pool. None is `n_estimators` varied networks, of which the fourth is a linear
    model. ``"mixed"`` adds a booster, two forests and an additive model, as far as
    they suit the task. One estimator is cloned `n_estimators` times, each with its own
    seed. In a list, members that have no seed are given one, and ``"drop"`` in place
    of an estimator leaves it out.
cv : int, splitter, iterable, "auto", "prefit" or None, default=$cv
    Where the predictions to select on come from. With folds they are held-out
    predictions, and the kept members are then fitted on every row. A number gives
    shuffled, stratified folds that keep groups and copies together, and ``"auto"`` is
    3 of them, or up to 6 for 250 rows or fewer. Under ``"auto"``, a built-in pool uses
    only one or two folds of a large table, and the latest quarter of a table in date
    order. With ``"prefit"``, the members are already fitted and the data only selects.
    None selects on training error, which can overfit badly.
max_members : int or None, default=$max_members
    The most members to keep.
max_time : float or None, default=$max_time
    The seconds that `fit` should take at most. At least one member is trained. Your
    own are never interrupted: one is skipped if trial fits on a few rows show that it
    would overrun.
random_state : int, RandomState, Generator or None, default=$random_state
    An int gives the same model on every call.
"""

POOL = f"""
n_estimators : int, default=$n_estimators
    The number of networks or clones. A list ignores it.
{CATEGORICAL_DOC}\
    Only the built-in pools use it.
{MONOTONIC_DOC}\
    Only the built-in pools take it.
callback : callable or None, default=$callback
    Called after each iteration of the selection with a read-only state that has
    `n_iter`, `best_loss` and `positions`. Returning True stops the selection.
n_jobs : int or None, default=$n_jobs
    The number of joblib workers that train the pool. It does not change the model.
verbose : int, default=$verbose
    1 shows a progress bar over the members. It needs the extra ``progress``.
"""

REGRESSION = """
loss : str, default=$loss
    What the built-in networks and the selection minimise: ``"squared_error"``,
    ``"absolute_error"``, ``"huber"``, ``"quantile"``, ``"poisson"`` (for y >= 0),
    ``"gamma"`` (for y > 0) or ``"tweedie"``. Your own members keep their own losses.
quantile : float or list of float, default=$quantile
    The level of ``loss="quantile"``. With a list, the ensemble predicts a column for
    each level, and so must each of your own members.
power : float, default=$power
    The power of ``loss="tweedie"``, from 1 to 3. Below 2 it takes y >= 0, such as
    amounts with many zeros, and from 2 on it takes y > 0.
"""

CLASSIFICATION = """
loss : {"squared_error", "log_loss"}, default=$loss
    What the selection minimises over the probabilities.
class_weight : dict, "balanced" or None, default=$class_weight
    Multiplies each row's weight, for the members and for `loss`, but not for
    `scoring`. ``"balanced"`` gives every class the same total.
"""

SWARM = """
method : {"continuous", "binary"}, default=$method
    Weigh the members (DePSO), or pick some and average them (BiPSO).
scoring : str, callable or None, default=$scoring
    A scikit-learn scorer for the selection to maximise, in place of minimising `loss`.
n_particles : int, default=$n_particles
    The size of the swarm.
max_iter : int, default=$max_iter
    The most iterations, with those of all restarts. The inertia falls over as many.
c1 : float, default=$c1
    The pull towards a particle's own best position.
c2 : float, default=$c2
    The pull towards the swarm's best position.
inertia : float, (float, float) or "auto", default=$inertia
    The share of its velocity that a particle keeps: a constant, or the ends of a
    linear schedule. ``"auto"`` is 1 for bits and (0.7, 0.4) for weights.
chaos : float, default=$chaos
    The amplitude of the logistic map's kick to each velocity, as a share of the
    greatest velocity. 0 turns it off.
n_iter_no_change : int, "auto" or None, default=$n_iter_no_change
    A swarm has stalled when this many iterations together gain under 0.01%. ``"auto"``
    is the number of members, but from 10 to 50. The paper has None.
n_restarts : int or "auto", default=$n_restarts
    The most times that a stalled swarm is replaced by a fresh one. ``"auto"`` is 0 for
    the weights of up to 20 members under no cap. Otherwise it goes on until five swarms
    agree, but is at most 2 with `scoring` or with another loss than the squared error
    on over 2,000 rows. Unless it is set to 0, the best member alone competes too.
    The paper has 0.
init : {"random", "beam"}, default=$init
    ``"beam"`` starts half of the first swarm at subsets that a beam search on the
    squared error finds. The paper starts all at random.
min_weight : float, default=$min_weight
    A member under this share of the largest weight is dropped. The paper has 0.
shrinkage : float or "auto", default=$shrinkage
    Add this multiple of the best member's loss times the sum of the squared weights
    to `loss`, so that a large pool cannot overfit few rows. ``"auto"`` is the number
    of members beyond 20 per held-out row, up to 1. The paper has 0.
"""

ATTRIBUTES = """
weights_ : ndarray of shape (n_members,)
    Each member's weight, in pool order.
support_ : ndarray of bool of shape (n_members,)
    Which members are kept: those whose weight is not 0.
estimators_ : list of estimators
    The kept members, fitted, in pool order. The others are not stored. A built-in
    h-ACO_R member is the mean of alike networks, the more the greater its weight, so it
    may be wider than its name says. The mixed pool's other members are pipelines after
    a `TableEncoder`.
named_estimators_ : sklearn.utils.Bunch
    Each kept member by its name, and ``"drop"`` under the other names.
members_ : dict of sequences of length n_members
    For ``pandas.DataFrame``: ``"name"``, ``"held_out_error"`` (the mean `loss`),
    ``"held_out_score"`` (by `scoring`, or else the negated error), ``"weight"`` and
    ``"kept"``. The error is NaN for a member that `max_time` left untrained.
held_out_error_ : float
    The ensemble's mean `loss` on the rows that chose it.
loss_curve_ : list of float
    The least cost (the error, with any shrinkage, or the negated score) after each
    step of the selection.
n_iter_ : int
    The number of those steps.
columns_ : dict of lists
    Only for the built-in pools: how each raw column was read, and what it became.
feature_importances_ : ndarray of shape (n_features,)
    Only for the built-in pools: each raw column's share in how much the predictions
    vary. The shares sum to 1.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The columns' names, if they were all strings.
"""

_describe = partial(fill_doc, main=MAIN, pool=POOL, attributes=ATTRIBUTES)
describe_regressor = _describe(task=REGRESSION, swarm=SWARM)
describe_classifier = _describe(task=CLASSIFICATION, swarm=SWARM)
describe_classic = _describe(task=REGRESSION)
