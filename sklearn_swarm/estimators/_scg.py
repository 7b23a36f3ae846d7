"""The networks that scaled conjugate gradient trains."""

from dataclasses import dataclass
from typing import Any, ClassVar

from .._utils._defaults import gradient_layers
from .._utils._params import POSITIVE, one_of
from ..training import ConjugateGradient
from ._network import BaseMLP
from ._network_classifier import BaseMLPClassifier
from ._network_docs import describe
from ._network_regressor import BaseMLPRegressor

_START_DOC = """
init : {"glorot", "chaotic"}, default=$init
    Draw the first weights within Glorot's limits uniformly, or from the logistic map
    as Tian et al. (2008) do. They are shrunk if there are few rows per column.
init_scale : float, default=$init_scale
    A factor on the first layer's initial weights. Above 1 suits wiggly targets.
curvature : {"loss", "gradient"}, default=$curvature
    Measure the curvature along each direction from one more loss, or as Møller does
    from one more gradient, which takes longer.
"""


@dataclass(repr=False, eq=False, kw_only=True)
class _ConjugateGradient(BaseMLP):
    init: str = "glorot"
    init_scale: float = 1.0
    curvature: str = "loss"

    _slowness: ClassVar[float] = 0.75
    _auto_layers: ClassVar[Any] = staticmethod(gradient_layers)
    _search_rules: ClassVar[dict] = {
        "init": one_of("glorot", "chaotic"),
        "init_scale": POSITIVE,
        "curvature": one_of("loss", "gradient"),
    }

    def _search(self) -> ConjugateGradient:
        return ConjugateGradient(self.init, self.init_scale, self.curvature)


@describe(False, start=_START_DOC)
@dataclass(repr=False, eq=False, kw_only=True)
class SCGMLPRegressor(_ConjugateGradient, BaseMLPRegressor):
    """A neural network regressor trained by scaled conjugate gradient (Møller, 1993).

    Parameters
    ----------
    $network
    $task
    $start
    $stopping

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


@describe(True, start=_START_DOC)
@dataclass(repr=False, eq=False, kw_only=True)
class SCGMLPClassifier(_ConjugateGradient, BaseMLPClassifier):
    """A neural network classifier trained by scaled conjugate gradient (Møller, 1993).

    Parameters
    ----------
    $network
    $task
    $start
    $stopping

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
