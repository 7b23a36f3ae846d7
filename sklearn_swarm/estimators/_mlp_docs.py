"""The network estimators' docstrings, in which a parameter is described once."""

import inspect
import re

from sklearn.base import ClassifierMixin

from .._utils._docstrings import Documented, fill_doc
from ..optimize._acor import COLONY_DOC
from ._inputs import CATEGORICAL_DOC, MONOTONIC_DOC

#: A docstring leads with those of these that its class has.
_FIRST = "archive_size", "q", "xi", "loss", "monotonic_cst", "random_state", "alpha"

_SHARED = f"""
hidden_layer_sizes : sequence of int, int or str, default=$hidden_layer_sizes
    The number of units in each hidden layer. ``"auto"`` chooses by the data's
    shape. ``"inputs+outputs"`` is one layer as wide as the other two together.
alpha : float or "auto", default=$alpha
    The L2 penalty. ``"auto"`` chooses it on held-out rows, and then trains on all the
    rows. With a number, nothing is held out. A search on all the rows adds ``alpha /
    (2 * n_samples)`` times the sum of the squared coefficients to the loss. On
    batches, it is a weight decay that grows with the root of `alpha`.
{MONOTONIC_DOC}{CATEGORICAL_DOC}\
cv : int, splitter, iterable or "auto", default=$cv
    The last split holds out the rows that choose `alpha`, or those of `early_stopping`.
    ``"auto"`` is a fifth, or less of many, and keeps groups and copies together.
activation : str, default=$activation
    The hidden units' function: ``"relu"``, ``"tanh"``, ``"logistic"``, ``"identity"``,
    ``"softsign"`` (``x / (1 + |x|)``, a cheaper tanh) or ``"squareplus"``
    (``(x + sqrt(x**2 + 4)) / 2``, a smooth ReLU).
input_alpha : float or "auto", default=$input_alpha
    A penalty on the norm of each encoded column's coefficients, which silences useless
    columns (a group lasso). ``"auto"`` is chosen with `alpha`, or follows a given
    `alpha`, and is 0 unless ``scaling="auto"``.
linear_share : float, "auto" or None, default=$linear_share
    Under ``scaling="auto"``, the share of the output sums that comes from a linear
    model of the unclipped columns. Its slopes also carry predictions past the range of
    the training rows. ``"auto"`` is chosen with `alpha`, and is None if that is a
    number. None has no linear model.
scaling : {{"auto", "standard", "minmax"}} or None, default=$scaling
    ``"auto"`` is the robust encoding of `TableEncoder`. The others are affine, and are
    folded into `coefs_`. Text and gaps work under each.
detail : bool or "auto", default=$detail
    Under ``scaling="auto"``, add ramps and steps to the numbers, and weigh each column
    by what it says of the target. ``"auto"`` needs several hundred rows.
whiten : bool, default=$whiten
    Train on the principal axes of the encoded columns, with their variances evened
    out, which speeds up the search. It is skipped above 512 columns, for large sparse
    input and under `monotonic_cst`.
class_weight : dict, "balanced" or None, default=$class_weight
    A factor for each label's rows. ``"balanced"`` gives every class the same
    total weight.
quantile : float or list of float, default=$quantile
    The levels in (0, 1) for ``loss="quantile"``. With a list, `predict` gives a column
    for each, and they never cross.
power : float, default=$power
    The power of ``loss="tweedie"``, from 1 to 3, as in `TweedieRegressor`.
scale_target : bool, default=$scale_target
    Standardise each target for training. Losses and `tol` are then in those units;
    predictions are always in the target's own. Under the absolute, quantile and Huber
    losses, far targets in up to 5% of the rows at either end do not set the scale.
adaptive_alpha : bool, default=$adaptive_alpha
    Add the penalty to the root of the mean squared error, and measure `tol` there.
    The penalty then weighs more on noisy data and less on clean data.
weight_bound : float or None, default=$weight_bound
    Keep each of a unit's n weights, on the scaled data, within ``weight_bound / n``
    of 0.
scoring : str, callable or None, default=$scoring
    A scikit-learn scorer. The colony first trains on `loss`, and then ranks changes to
    the output layer by the score on up to 50,000 rows, with ACO_R's gradient-free step.
    The curves and `best_loss_` hold the negated score, and `tol` is a share of it.
    Unequal row weights reach the scorer as `sample_weight`.
n_components : int, "auto" or None, default=$n_components
    Train on this many directions among the scaled columns: some along which the
    targets slope or curve, and the leading principal axes. They are folded into
    `coefs_`. ``"auto"`` is 32 for over 100 columns. None trains on every column, as
    published, and so does a constrained network.
max_iter : int, default=$max_iter
    The most iterations (for a colony, generations) on all the rows in one call of
    `fit`. It also bounds the tuning.
n_iter_no_change : int or None, default=$n_iter_no_change
    Stop when this many iterations together gain no more than `tol`. None runs to
    `max_iter` or `max_time`, and gives no `ConvergenceWarning` there.
tol : float or "auto", default=$tol
    The least fall in the loss that counts as a gain. ``"auto"`` suits the task and the
    number of rows. On batches it means a run of planned length.
max_time : float or None, default=$max_time
    The most seconds in one call of `fit`. It is checked after each iteration, and
    the tuning takes up to half.
early_stopping : bool, default=$early_stopping
    Stop by the loss on held-out rows, and keep the weights that did best on them.
validation_fraction : float, default=$validation_fraction
    The share of rows that `early_stopping` holds out if there is no `X_val` or `cv`.
warm_start : bool, default=$warm_start
    Go on from the last fit, with a new budget. Columns and classes must be the same,
    and the encoding and `alpha_` are kept.
    `early_stopping` knows the rows already trained on by their places, so keep
    their order and add new rows at the end, or pass `X_val`.
callback : callable or None, default=$callback
    Called after each iteration that follows the tuning, with a read-only state:
    `n_iter`, `best_loss`, and the `archive` and its `costs`, from best to worst.
    Conjugate gradient shows its one vector there. Returning True stops the search.
n_jobs : int or None, default=$n_jobs
    The number of threads that share many rows. It does not change the model.
verbose : int, default=$verbose
    1 shows a progress bar with the best loss. It needs the extra ``progress``.
random_state : int, RandomState, Generator or None, default=$random_state
    An int gives the same model on every call.
"""

_CLASSIFIER = """
loss : {"log_loss", "squared_error"}, default=$loss
    ``"squared_error"`` has one logistic output per class, as in the 2017 paper.
"""

_REGRESSOR = """
loss : str, default=$loss
    ``"squared_error"`` fits the mean. ``"huber"`` is that up to 0.25 and linear beyond,
    to resist outliers. ``"absolute_error"`` fits the median, and ``"quantile"`` the
    levels in `quantile`. ``"poisson"``, for counts and rates, ``"gamma"``, for amounts
    above 0, and ``"tweedie"``, for amounts that are often 0, fit the mean through a
    log link.
"""

_SEARCHES = {
    "HACOR": """
archive_size : int, default=$archive_size
    The number of networks that train side by side (the paper's R). Their mean predicts,
    or the best alone if `hidden_layer_sizes` is named. More are steadier and slower.
q : float, default=$q
    How far down the ranking ants look for a guide. Near 0 the best network's penalties
    are used, and higher values blend in those of the others.
xi : float, default=$xi
    The length of the networks' steps, and the spread of the ants' redrawn penalties.
n_ants : int, default=$n_ants
    The most networks whose penalties are redrawn after a round (the paper's m).
batch_size : int, "auto" or None, default=$batch_size
    The rows that each step learns from. None is the paper's colony: an archive of one
    network's weights, which is ranked by its loss on all the rows.
adapt_step : bool, default=$adapt_step
    Let the archive set only the proportions of the step, and not its length. Batches
    need that, so False also gives the paper's colony.
momentum : float, default=$momentum
    The share of the earlier gradients in the one whose sign steers. Without batches,
    the share of its guide's last step that an ant repeats. The paper has 0.
orthogonalize : bool, default=$orthogonalize
    On batches, even out the singular values of each hidden layer's gradient before its
    sign is taken. The paper does not.
sigma_sharing : float, default=$sigma_sharing
    The share of each weight's spread that is the mean spread. The paper has 0.
init_scale : float, default=$init_scale
    The range of the first weights, as a multiple of Glorot's limit for each layer.
""",
    "ACOR": COLONY_DOC
    + """\
init : {"cloud", "discriminant", "uniform"}, default=$init
    The first archive: a normal cloud around one Glorot-initialised network, or
    independent uniform weights. The network is shrunk if there are few rows per column.
    ``"discriminant"`` is the cloud, but from ten classes the output layer starts as a
    linear discriminant of the hidden units.
init_scale : float, default=$init_scale
    The cloud's standard deviation or the uniform range's half-width, as a multiple
    of Glorot's limit for each layer.
""",
    "SCG": """
init : {"glorot", "chaotic"}, default=$init
    Draw the first weights within Glorot's limits uniformly, or from the logistic map
    as Tian et al. (2008) do. They are shrunk if there are few rows per column.
init_scale : float, default=$init_scale
    A factor on the first layer's initial weights. Above 1 suits wiggly targets.
curvature : {"loss", "gradient"}, default=$curvature
    Measure the curvature along each direction from one more loss, or as Møller does
    from one more gradient, which takes longer.
""",
}

_ATTRIBUTES = """
coefs_ : list of ndarray of shape (fan_in, fan_out)
    Each layer's coefficients, for the output of `encoder_` and the raw targets. The
    networks of an archive lie side by side in them.
intercepts_ : list of ndarray of shape (fan_out,)
    Each layer's intercepts.
columns_ : dict of lists
    For ``pandas.DataFrame``: how each raw column was read, and what it became.
feature_importances_ : ndarray of shape (n_features,)
    Each raw column's share in how much the predictions vary. The shares sum to 1.
alpha_ : float
    The penalty that was used.
linear_share_ : float
    The share of the output sums that comes from the linear model, not from `coefs_`.
detail_ : bool
    Whether the encoding has ramps and steps.
activation_ : str
    The hidden units' function.
out_activation_ : str
    The output units' function: ``"identity"``, ``"exp"``, ``"logistic"`` or
    ``"softmax"``.
loss_curve_ : list of float
    The network's least training loss after each iteration that follows the tuning. On
    batches it is a running estimate, and otherwise it includes the penalty.
validation_loss_curve_ : list of float or None
    The model's loss on the held-out rows, with no penalty, if there are any.
best_loss_ : float
    The training loss of the weights kept, on all the rows.
n_iter_ : int
    The number of those iterations, over all warm starts. A `partial_fit` counts as one.
t_ : int
    The number of rows trained on, times their iterations.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The columns' names, if they were all strings.
"""

_CLASSES = """\
classes_ : ndarray of shape (n_classes,)
    The sorted labels.
"""

_EVALS = """\
n_evals_ : int
    The number of weight vectors in the generations that followed the tuning.
"""


def describe(cls: Documented) -> Documented:
    """Fill a network estimator's docstring. Apply it above ``@dataclass``."""
    classifies = isinstance(cls, type) and issubclass(cls, ClassifierMixin)
    text = _SHARED + (_CLASSIFIER if classifies else _REGRESSOR)
    text += _SEARCHES[cls.__name__.partition("MLP")[0]]
    entries = {m[1]: m[0] for m in re.finditer(r"^(\w+) : .*\n(?: .*\n)+", text, re.M)}
    own = inspect.signature(cls).parameters
    names = [name for name in dict.fromkeys([*_FIRST, *entries]) if name in own]
    return fill_doc(
        parameters="".join(entries[name] for name in names),
        attributes=_ATTRIBUTES + _CLASSES * classifies + _EVALS * ("q" in own),
    )(cls)
