"""The public networks: each joins a search to a task."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from .._utils._params import BOOLEAN, NONE, POSITIVE, Rule, integer, one_of
from .._utils._scoring import SCORING, Scoring
from ..optimize import ACOR, HACOR
from ..optimize._acor import COLONY_RULES
from ..training import Colony, ConjugateGradient, Search, Stack
from ._mlp_base import BaseMLP
from ._mlp_docs import describe
from ._mlp_tasks import BaseMLPClassifier, BaseMLPRegressor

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
    "init_scale": 1.0,
    # Additions to the paper, turned off.
    "momentum": 0.0,
    "sigma_sharing": 0.0,
    "adapt_step": False,
    "input_alpha": 0.0,
    "detail": False,
    "linear_share": None,
}


@dataclass(repr=False, eq=False, kw_only=True)
class _Ants(BaseMLP):
    """What both colonies have, with h-ACO_R's defaults."""

    archive_size: int = Stack.archive_size
    n_ants: int = Stack.n_ants
    q: float = Stack.q
    xi: float = Stack.xi
    momentum: float = Stack.momentum
    sigma_sharing: float = Stack.sigma_sharing
    adapt_step: bool = True
    init_scale: float = Stack.init_scale
    weight_bound: float | None = None
    scoring: Scoring = None
    max_iter: int = 5000

    _iteration: ClassVar[str] = "generation"
    _published: ClassVar[dict[str, Any]]
    _search_rules: ClassVar[dict[str, Rule]] = COLONY_RULES | {
        "batch_size": one_of("auto") | integer(1) | NONE,
        "orthogonalize": BOOLEAN,
        "init": one_of("cloud", "discriminant", "uniform"),
        "init_scale": POSITIVE,
        "weight_bound": POSITIVE | NONE,
        "scoring": SCORING,
        "whiten": BOOLEAN,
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

    def _colony(self, optimizer: type[ACOR], init: str) -> Colony:
        settings = {k: v for k, v in vars(self).items() if k in COLONY_RULES}
        return Colony(optimizer, settings, init, self.init_scale, self.weight_bound)


@dataclass(repr=False, eq=False, kw_only=True)
class _HACORMixin(_Ants):
    batch_size: int | str | None = "auto"
    orthogonalize: bool = True

    _published: ClassVar = _PUBLISHED | {"batch_size": None, "orthogonalize": False}

    def _search(self) -> Search:
        if self.batch_size is None or not self.adapt_step:
            return self._colony(HACOR, "uniform")
        given = {
            f.name: vars(self)[f.name] for f in fields(Stack) if f.name in vars(self)
        }
        named = not one_of("auto").accepts(self.hidden_layer_sizes)
        own = not isinstance(self.input_alpha, str)
        return Stack(**given, keeps_one=named, full_lasso=own)


@dataclass(repr=False, eq=False, kw_only=True)
class _ACORMixin(_Ants):
    archive_size: int = 10
    n_ants: int = 24
    q: float = 0.01
    xi: float = 0.85
    momentum: float = 0.7
    recombination: float = 1.0
    sigma_sharing: float = 0.9
    init: str = "cloud"
    init_scale: float = 0.15
    whiten: bool = True
    n_components: int | str | None = "auto"
    max_iter: int = 2000
    n_iter_no_change: int | None = 20

    _published: ClassVar = _PUBLISHED | {
        # Left open. Unbounded, a few coordinates' spreads grow until no ant succeeds.
        "init": "uniform",
        "weight_bound": 24.0,
        # Additions.
        "recombination": 0.0,
        "whiten": False,
        "n_components": None,
    }

    def _search(self) -> Search:
        return self._colony(ACOR, self.init)


@dataclass(repr=False, eq=False, kw_only=True)
class _SCG(BaseMLP):
    init: str = "glorot"
    init_scale: float = 1.0
    curvature: str = "loss"
    whiten: bool = True

    _search_rules: ClassVar[dict[str, Rule]] = {
        "init": one_of("glorot", "chaotic"),
        "init_scale": POSITIVE,
        "curvature": one_of("loss", "gradient"),
        "whiten": BOOLEAN,
    }

    def _search(self) -> Search:
        return ConjugateGradient(self.init, self.init_scale, self.curvature)


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPClassifier(_HACORMixin, BaseMLPClassifier):
    """A neural network classifier trained by h-ACO_R: the gradient's sign steers.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import HACORMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> HACORMLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPRegressor(_HACORMixin, BaseMLPRegressor):
    """A neural network regressor trained by h-ACO_R: the gradient's sign steers.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import HACORMLPRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> HACORMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class ACORMLPClassifier(_ACORMixin, BaseMLPClassifier):
    """A neural network classifier trained by ACO_R, with no gradient.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import ACORMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ACORMLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    init: str = "discriminant"


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class ACORMLPRegressor(_ACORMixin, BaseMLPRegressor):
    """A neural network regressor trained by ACO_R, with no gradient.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import ACORMLPRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> ACORMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.85
    True
    """

    adaptive_alpha: bool = True


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class SCGMLPClassifier(_SCG, BaseMLPClassifier):
    """A neural network classifier trained by scaled conjugate gradient (Møller, 1993).

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_swarm import SCGMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SCGMLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """


@describe
@dataclass(repr=False, eq=False, kw_only=True)
class SCGMLPRegressor(_SCG, BaseMLPRegressor):
    """A neural network regressor trained by scaled conjugate gradient (Møller, 1993).

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_swarm import SCGMLPRegressor
    >>> X, y = make_friedman1(300, 5, random_state=0)
    >>> SCGMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    adaptive_alpha: bool = True
