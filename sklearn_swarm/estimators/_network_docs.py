"""Descriptions shared by the network estimators' docstrings."""

from collections.abc import Callable

from .._utils._docstrings import Documented, fill_doc
from ._inputs import CATEGORICAL_DOC

NETWORK = f"""
hidden_layer_sizes : sequence of int, int or str, default=$hidden_layer_sizes
    The number of units in each hidden layer. ``"auto"`` chooses by the data's
    shape. ``"inputs+outputs"`` is one layer as wide as the other two together.
alpha : float or "auto", default=$alpha
    The L2 penalty: ``alpha / (2 * n_samples)`` times the sum of the squared
    coefficients on the scaled data is added to the loss. ``"auto"`` chooses it by
    short trials on held-out rows, and then trains the best of them on all the rows.
    With a number, nothing is held out.
{CATEGORICAL_DOC}\
activation : str, default=$activation
    The hidden units' function: ``"relu"``, ``"tanh"``, ``"logistic"``, ``"identity"``,
    ``"softsign"`` (``x / (1 + |x|)``, a cheaper tanh) or ``"squareplus"``
    (``(x + sqrt(x**2 + 4)) / 2``, a smooth ReLU).
input_alpha : float or "auto", default=$input_alpha
    A penalty that silences useless columns (a group lasso): ``input_alpha /
    n_samples`` times the sum of the norms of each encoded column's coefficients.
    ``"auto"`` grows with the root of `alpha`, and is 0 unless ``scaling="auto"``.
scaling : {{"auto", "standard", "minmax"}} or None, default=$scaling
    ``"auto"`` is the robust encoding of `TableEncoder`. The others are affine, and are
    folded into `coefs_`. Text and gaps work under each.
detail : bool or "auto", default=$detail
    Under ``scaling="auto"``, add ramps and steps to the numbers, and weigh each column
    by what it says of the target. ``"auto"`` is chosen along with `alpha`. If that is
    a number, it is on from 3,000 rows.
whiten : bool, default=$whiten
    Train on the principal axes of the encoded columns, with their variances evened
    out, which speeds up the search. It is skipped above 512 columns and for large
    sparse input.
"""

CLASSIFIER = """
loss : {"log_loss", "squared_error"}, default=$loss
    ``"squared_error"`` has one logistic output per class, as in the 2017 paper.
class_weight : dict, "balanced" or None, default=$class_weight
    A factor for each label's rows. ``"balanced"`` gives every class the same
    total weight.
"""

REGRESSOR = """
loss : str, default=$loss
    ``"squared_error"`` fits the mean. ``"huber"`` is that up to 0.25 and linear beyond,
    to resist outliers. ``"absolute_error"`` fits the median, and ``"quantile"`` the
    levels in `quantile`. ``"poisson"``, for counts and rates, and ``"gamma"``, for
    amounts above 0, fit the mean through a log link.
quantile : float or list of float, default=$quantile
    The levels in (0, 1) for ``loss="quantile"``. With a list, `predict` gives a column
    for each, and they never cross.
scale_target : bool, default=$scale_target
    Standardise each target for training. Losses and `tol` are then in those units;
    predictions are always in the target's own. Except under the squared error,
    outliers in up to 5% of the rows at either end do not set the scale, and are drawn
    in to 200 times the range of the others.
adaptive_alpha : bool, default=$adaptive_alpha
    Add the penalty to the root of the mean squared error, and measure `tol` there.
    The penalty then weighs more on noisy data and less on clean data. The absolute
    and quantile losses behave so already.
"""

STOPPING = """
max_iter : int, default=$max_iter
    The most iterations (for a colony, generations) on all the rows in one call of
    `fit`. It also bounds each trial.
n_iter_no_change : int or None, default=$n_iter_no_change
    Stop when this many iterations together gain no more than `tol`. None runs to
    `max_iter` or `max_time`, and gives no `ConvergenceWarning` there.
tol : float or "auto", default=$tol
    The least fall in the loss that counts as a gain. ``"auto"`` is 0.001, or up to
    0.004 for a classifier on few rows. The trials of `alpha` then lower it if longer
    training helps on their held-out rows, and keep the final run short if not.
max_time : float or None, default=$max_time
    The most seconds in one call of `fit`. It is checked after each iteration, and
    the trials take up to half.
early_stopping : bool, default=$early_stopping
    Stop by the loss on held-out rows, and keep the weights that did best on them.
validation_fraction : float, default=$validation_fraction
    The share of rows that `early_stopping` holds out if `fit` gets no `X_val`.
warm_start : bool, default=$warm_start
    Go on from the last fit, with a new budget. Columns and classes must be the same,
    and the encoding and `alpha_` are kept.
    `early_stopping` knows the rows already trained on by their places, so keep
    their order and add new rows at the end, or pass `X_val`.
callback : callable or None, default=$callback
    Called after each iteration on all the rows with a read-only state: `n_iter`,
    `best_loss`, and the `archive` and its `costs`, from best to worst. Conjugate
    gradient shows its one vector there. Returning True stops the search.
n_jobs : int or None, default=$n_jobs
    The number of threads that share the rows, from about 4,000 of them. It does not
    change the model.
verbose : int, default=$verbose
    1 shows a progress bar with the best loss. It needs the extra ``progress``.
random_state : int, RandomState, Generator or None, default=$random_state
    An int gives the same model on every call.
"""

ATTRIBUTES = """
coefs_ : list of ndarray of shape (fan_in, fan_out)
    Each layer's coefficients, for the output of `encoder_` and the raw targets.
intercepts_ : list of ndarray of shape (fan_out,)
    Each layer's intercepts.
alpha_ : float
    The penalty that was used.
detail_ : bool
    Whether the encoding has ramps and steps.
activation_ : str
    The hidden units' function.
out_activation_ : str
    The output units' function: ``"identity"``, ``"exp"``, ``"logistic"`` or
    ``"softmax"``.
loss_curve_ : list of float
    The least penalised training loss after each iteration.
validation_loss_curve_ : list of float or None
    The loss of those weights on the held-out rows, with no penalty, if there are any.
best_loss_ : float
    The penalised training loss of the weights kept.
n_iter_ : int
    The number of iterations run, over all warm starts. A batch counts as one.
t_ : int
    The number of rows trained on, times their iterations.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The columns' names, if they were all strings.
"""

CLASSES = """\
classes_ : ndarray of shape (n_classes,)
    The sorted labels.
"""


def describe(classifies: bool, **more: str) -> Callable[[Documented], Documented]:
    """Fill a network estimator's docstring. Apply it above ``@dataclass``."""
    return fill_doc(
        network=NETWORK,
        task=CLASSIFIER if classifies else REGRESSOR,
        stopping=STOPPING,
        attributes=ATTRIBUTES + CLASSES * classifies,
        **more,
    )
