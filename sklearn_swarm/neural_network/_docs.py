"""Descriptions shared by the network estimators' docstrings."""

from collections.abc import Callable

from .._utils._docstrings import Documented, fill_doc

NETWORK = """
hidden_layer_sizes : sequence of int, int or str, default=$hidden_layer_sizes
    The number of units in each hidden layer. ``"auto"`` chooses by the data's
    shape. ``"inputs+outputs"`` is one layer as wide as the other two together.
activation : str, default=$activation
    The hidden units' function: ``"relu"``, ``"tanh"``, ``"logistic"``, ``"softsign"``
    (``x / (1 + |x|)``, a cheaper tanh) or ``"squareplus"``
    (``(x + sqrt(x**2 + 4)) / 2``, a smooth ReLU).
alpha : float, default=$alpha
    The L2 penalty: ``alpha / (2 * n_samples)`` times the sum of the squared
    coefficients on the scaled data is added to the loss.
input_alpha : float, default=$input_alpha
    A penalty that silences useless columns (a group lasso): ``input_alpha /
    n_samples`` times the sum of the norms of each column's coefficients.
scaling : {"standard", "minmax"} or None, default=$scaling
    How each column is scaled for training. The scaling is folded into `coefs_`.
whiten : bool, default=$whiten
    Train on the principal axes of the scaled columns, with their variances evened
    out, which speeds up the search. It is skipped above 256 columns and for large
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
loss : {"squared_error", "huber", "absolute_error", "quantile"}, default=$loss
    ``"huber"`` is the squared error up to 0.25 and linear beyond, to resist outliers.
    The last two fit the median and the quantile given by `quantile`.
quantile : float, default=$quantile
    The quantile in (0, 1) for ``loss="quantile"``.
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
    The most iterations (for a colony, generations) in one call of `fit`.
n_iter_no_change : int or None, default=$n_iter_no_change
    Stop when this many iterations together gain no more than `tol`. None runs to
    `max_iter` or `max_time`, and gives no `ConvergenceWarning` there.
tol : float or "auto", default=$tol
    The least fall in the loss that counts as a gain. ``"auto"`` is ``4 / n_samples``,
    kept between 0.001 and 0.004.
max_time : float or None, default=$max_time
    The most seconds in one call of `fit`. It is checked after each iteration.
early_stopping : bool, default=$early_stopping
    Stop by the loss on held-out rows, and keep the weights that did best on them.
validation_fraction : float, default=$validation_fraction
    The share of rows that `early_stopping` holds out if `fit` gets no `X_val`.
warm_start : bool, default=$warm_start
    Go on from the last fit, with a new budget. Columns and classes must be the same.
    `early_stopping` knows the rows already trained on by their places, so add new
    rows at the end, or pass `X_val`.
verbose : int, default=$verbose
    1 shows a progress bar with the best loss. It needs the extra ``progress``.
random_state : int, RandomState, Generator or None, default=$random_state
    An int gives the same model on every call.
"""

ATTRIBUTES = """
coefs_ : list of ndarray of shape (fan_in, fan_out)
    Each layer's coefficients, for raw inputs and targets.
intercepts_ : list of ndarray of shape (fan_out,)
    Each layer's intercepts.
activation_ : str
    The hidden units' function.
out_activation_ : str
    The output units' function: ``"identity"``, ``"logistic"`` or ``"softmax"``.
loss_curve_ : list of float
    The least penalised training loss after each iteration.
validation_loss_curve_ : list of float or None
    The loss of those weights on the held-out rows, with no penalty, if there are any.
best_loss_ : float
    The penalised training loss of the weights kept.
n_iter_ : int
    The number of iterations run, over all warm starts.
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
