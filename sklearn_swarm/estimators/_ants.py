"""The networks that ant colonies train."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from .._utils import _defaults
from .._utils._params import BOOLEAN, NONE, POSITIVE, integer, one_of
from .._utils._scoring import SCORING, Scoring
from ..optimize import ACOR, HACOR
from ..optimize._acor import COLONY_DOC, COLONY_RULES
from ..training import Colony
from ._network import BaseMLP
from ._network_classifier import BaseMLPClassifier
from ._network_docs import describe
from ._network_regressor import BaseMLPRegressor

_PUBLISHED = {
    "archive_size": 50,
    "n_ants": 2,
    "q": 0.05,
    "xi": 0.85,
    "hidden_layer_sizes": "inputs+outputs",
    "activation": "logistic",
    "loss": "squared_error",
    "alpha": 0.0,
    "scaling": "minmax",
    "max_iter": 5000,
    "n_iter_no_change": 50,
    "tol": 0.0,
    # Left open by the paper.
    "init": "uniform",
    "init_scale": 1.0,
    # Additions to the paper, turned off.
    "momentum": 0.0,
    "recombination": 0.0,
    "sigma_sharing": 0.0,
    "adapt_step": False,
    "whiten": False,
    "sample_rows": False,
    "input_alpha": 0.0,
    "detail": False,
}

_SEARCH_DOC = (
    COLONY_DOC
    + """\
init : {"cloud", "discriminant", "uniform"}, default=$init
    The first archive: a normal cloud around one Glorot-initialised network, or
    independent uniform weights. The network is shrunk if there are few rows per column.
    ``"discriminant"`` is the cloud, but from ten classes the output layer starts as a
    linear discriminant of the hidden units.
init_scale : float, default=$init_scale
    The cloud's standard deviation or the uniform range's half-width, as a multiple
    of Glorot's limit for each layer.
weight_bound : float or None, default=$weight_bound
    Keep each of a unit's n weights, on the scaled data, within ``weight_bound / n``
    of 0.
sample_rows : bool, default=$sample_rows
    Start a new fit on samples of the rows. ACO_R's change every 20 generations, and
    grow when the loss stalls. With `adapt_step`, h-ACO_R's change every generation:
    its archive holds the latest ants, and its step shrinks on a schedule. The last
    generations use every row, unless h-ACO_R has about 80,000 or more. It applies from
    about 4,000 rows, or 64,000 with `early_stopping`, and more for wide sparse input.
scoring : str, callable or None, default=$scoring
    A scikit-learn scorer to rank the archive by. The colony first trains on `loss`,
    and then on the score, with ACO_R's gradient-free step. The curves and
    `best_loss_` hold the negated score, and `tol` is a share of it. Unequal row weights
    reach the scorer as `sample_weight`.
"""
)

_COMPONENTS_DOC = """
n_components : int, "auto" or None, default="auto"
    Train on this many directions among the scaled columns: some along which the
    targets slope or curve, and the leading principal axes. A warm start also keeps
    those in use. They are folded into `coefs_`. ``"auto"`` is 32 for over 100 columns.
    None trains on every column, as published.
"""

_EVALS_DOC = """
n_evals_ : int
    The number of weight vectors that the colony has evaluated, trials apart.
"""

_DOCS = {"search": _SEARCH_DOC, "components": _COMPONENTS_DOC, "evals": _EVALS_DOC}
_classifier_doc, _regressor_doc = describe(True, **_DOCS), describe(False, **_DOCS)


@dataclass(repr=False, eq=False, kw_only=True)
class _Ants(BaseMLP):
    """The ant-colony half of a network estimator, with h-ACO_R's settings."""

    archive_size: int = 5
    n_ants: int = 1
    q: float = 0.01
    xi: float = 0.7
    momentum: float = 0.9
    recombination: float = 0.0
    sigma_sharing: float = 0.8
    adapt_step: bool = True
    init: str = "cloud"
    init_scale: float = 0.15
    weight_bound: float | None = None
    sample_rows: bool = True
    scoring: Scoring = None
    max_iter: int = 5000

    _iteration: ClassVar[str] = "generation"
    _optimizer: ClassVar[type[ACOR]] = HACOR
    _published: ClassVar[dict[str, Any]] = _PUBLISHED
    _auto_layers: ClassVar[Any] = staticmethod(_defaults.gradient_layers)
    _search_rules: ClassVar[dict] = {
        **COLONY_RULES,
        "init": one_of("cloud", "discriminant", "uniform"),
        "init_scale": POSITIVE,
        "weight_bound": POSITIVE | NONE,
        "sample_rows": BOOLEAN,
        "scoring": SCORING,
        "n_components": one_of("auto") | integer(1) | NONE,
    }

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """Make the estimator with the settings of Zhao et al. (2017).

        Parameters
        ----------
        **overrides
            Parameters to set otherwise.

        Returns
        -------
        estimator : object
            Unfitted, with the settings as ordinary parameters.
        """
        return cls(**(cls._published | overrides))

    def _search(self) -> Colony:
        least = _defaults.EARLY_STOPPING_CHUNKS if self.early_stopping else 0
        return Colony(
            self._optimizer,
            {name: getattr(self, name) for name in COLONY_RULES},
            self.init,
            self.init_scale,
            self.weight_bound,
            least if self.sample_rows else math.inf,
        )


@dataclass(repr=False, eq=False, kw_only=True)
class _GradientFree(_Ants):
    """What differs for plain ACO_R."""

    archive_size: int = 10
    n_ants: int = 24
    xi: float = 0.85
    momentum: float = 0.7
    recombination: float = 1.0
    sigma_sharing: float = 0.9
    max_iter: int = 2000
    n_iter_no_change: int | None = 20
    n_components: int | str | None = "auto"

    _optimizer: ClassVar[type[ACOR]] = ACOR
    _slowness: ClassVar[float] = 4.0
    _auto_layers: ClassVar[Any] = staticmethod(_defaults.gradient_free_layers)
    # Also left open. Unbounded, a few coordinates' spreads grow until no ant succeeds.
    _published: ClassVar[dict[str, Any]] = _PUBLISHED | {
        "weight_bound": 24.0,
        "n_components": None,
    }


@_classifier_doc
@dataclass(repr=False, eq=False, kw_only=True)
class ACORMLPClassifier(_GradientFree, BaseMLPClassifier):
    """A neural network classifier trained by ACO_R, with no gradient.

    Parameters
    ----------
    $network
    $task
    $search
    $components
    $stopping

    Attributes
    ----------
    $attributes
    $evals

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import ACORMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ACORMLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    init: str = "discriminant"


@_classifier_doc
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPClassifier(_Ants, BaseMLPClassifier):
    """A neural network classifier trained by h-ACO_R: the gradient's sign steers.

    Parameters
    ----------
    $network
    $task
    $search
    $stopping

    Attributes
    ----------
    $attributes
    $evals

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import HACORMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> HACORMLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """


@_regressor_doc
@dataclass(repr=False, eq=False, kw_only=True)
class ACORMLPRegressor(_GradientFree, BaseMLPRegressor):
    """A neural network regressor trained by ACO_R, with no gradient.

    Parameters
    ----------
    $network
    $task
    $search
    $components
    $stopping

    Attributes
    ----------
    $attributes
    $evals

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import ACORMLPRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> ACORMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.85
    True
    """


@_regressor_doc
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPRegressor(_Ants, BaseMLPRegressor):
    """A neural network regressor trained by h-ACO_R: the gradient's sign steers.

    Parameters
    ----------
    $network
    $task
    $search
    $stopping

    Attributes
    ----------
    $attributes
    $evals

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import HACORMLPRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> HACORMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """
