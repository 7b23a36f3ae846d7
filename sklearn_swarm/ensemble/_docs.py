"""Descriptions shared by the ensembles' docstrings."""

from .._utils._docstrings import fill_doc
from ..optimize._pso import SWARM_DOC

POOL = """
estimators : None, "mixed", estimator or list of (str, estimator), default=None
    The pool. None is `n_estimators` varied networks. ``"mixed"`` adds two forests,
    boosting, a linear and a kernel model to them. One estimator is cloned
    `n_estimators` times, each with its own seed. In a list, members that have no
    seed are given one.
n_estimators : int, default=$n_estimators
    The number of networks or clones. A list ignores it.
cv : int, splitter, iterable, "auto", "prefit" or None, default=$cv
    Where the predictions to select on come from. With folds they are held-out
    predictions, and the kept members are then fitted on every row. A number gives
    shuffled, stratified folds, and ``"auto"`` is 3 of them, or up to 6 for 250 rows or
    fewer. With ``"prefit"``, the members are already fitted and
    the data only selects. None selects on training error, which can overfit badly.
race : bool, default=$race
    Train the built-in networks in rounds, each open only to the better ones that are
    still improving. False gives them all the same training.
max_members : int or None, default=$max_members
    The most members to keep.
n_jobs : int or None, default=$n_jobs
    The number of joblib workers that train the pool. It does not change the model.
verbose : int, default=$verbose
    1 shows a progress bar over the members. It needs the extra ``progress``.
random_state : int, RandomState, Generator or None, default=$random_state
    An int gives the same model on every call.
"""

SWARM = (
    """
method : {"continuous", "binary"}, default=$method
    Weigh the members (DePSO), or pick some and average them (BiPSO).
scoring : str, callable or None, default=$scoring
    A scikit-learn scorer to maximise. None minimises the mean squared error, which
    takes no longer with more rows.
"""
    + SWARM_DOC.strip()
    .replace("The number of iterations over", "The most iterations of the swarm, over")
    .replace("float or (float, float)", 'float, (float, float) or "auto"')
    .replace(
        "schedule.", 'schedule. ``"auto"`` is 1 for bits and (0.7, 0.4) for weights.'
    )
    + """
n_iter_no_change : int or None, default=$n_iter_no_change
    Stop when this many iterations together gain under 0.01%. The paper has None.
init : {"beam", "random"}, default=$init
    ``"beam"`` starts half of the particles at subsets that a beam search on the
    squared error finds. The paper starts all at random.
min_weight : float, default=$min_weight
    A member under this share of the largest weight is dropped. The paper has 0.
shrinkage : float or "auto", default=$shrinkage
    Add this multiple of the best member's error times the sum of the squared weights
    to the squared error, so that a large pool cannot overfit few rows. ``"auto"`` is
    the number of members beyond 20 per held-out row, up to 1. The paper has 0.
"""
)

ATTRIBUTES = """
weights_ : ndarray of shape (n_members,)
    Each member's weight, in pool order.
support_ : ndarray of bool of shape (n_members,)
    Which members are kept: those whose weight is not 0.
estimators_ : list of estimators
    The kept members, fitted, in pool order. The others are not stored.
members_ : dict of sequences of length n_members
    For ``pandas.DataFrame``: ``"name"``, ``"held_out_error"`` (mean squared),
    ``"held_out_score"`` (by `scoring`, or else the negated error), ``"weight"`` and
    ``"kept"``.
held_out_error_ : float
    The ensemble's mean squared error on the rows that chose it.
loss_curve_ : list of float
    The least cost (the error, with any shrinkage, or the negated score) after each
    step of the selection.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The columns' names, if they were all strings.
"""

describe = fill_doc(pool=POOL, attributes=ATTRIBUTES)
describe_swarm = fill_doc(pool=POOL, swarm=SWARM, attributes=ATTRIBUTES)
