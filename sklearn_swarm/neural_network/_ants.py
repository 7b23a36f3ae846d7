"""The networks that ant colonies train."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .._utils._params import NONE, Rule, integer, one_of
from .._utils._typing import Array
from ..network import Objective
from ..optimize import ACOR, HACOR
from ..optimize._acor import COLONY_DOC
from ._base import earns_depth
from ._classifier import BaseMLPClassifier
from ._colony import BaseColonyMLP
from ._docs import describe
from ._regressor import BaseMLPRegressor
from ._scaling import InputScaling
from ._table import Table
from ._targets import TargetScaling

#: Past this many columns, ``n_components="auto"`` keeps this many directions.
_MANY_COLUMNS, _AUTO_COMPONENTS = 100, 32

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
}

_SEARCH_DOC = (
    COLONY_DOC
    + """\
init : {"cloud", "uniform"}, default=$init
    The first archive: a normal cloud around one Glorot-initialised network, or
    independent uniform weights. The network is shrunk if there are few rows per column.
init_scale : float, default=$init_scale
    The cloud's standard deviation or the uniform range's half-width, as a multiple
    of Glorot's limit for each layer.
weight_bound : float or None, default=$weight_bound
    Keep each of a unit's n weights, on the scaled data, within ``weight_bound / n``
    of 0.
sample_rows : bool, default=$sample_rows
    Start a new fit on samples of the rows, which change every 20 generations and grow
    when the loss stalls. The last generations use every row. It applies from about
    4,000 rows, or 64,000 with `early_stopping`, and more for wide sparse input.
scoring : str, callable or None, default=$scoring
    A scikit-learn scorer to rank the archive by. The colony first trains on `loss`,
    and then on the score, with ACO_R's gradient-free step. The curves and
    `best_loss_` hold the negated score, and `tol` is a share of it. Unequal row or
    class weights reach the scorer as `sample_weight`.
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
    The number of weight vectors that the colony has evaluated.
"""

_DOCS = {"search": _SEARCH_DOC, "components": _COMPONENTS_DOC, "evals": _EVALS_DOC}
_classifier_doc, _regressor_doc = describe(True, **_DOCS), describe(False, **_DOCS)


class _Published:
    _published: ClassVar[dict[str, Any]] = _PUBLISHED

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


@dataclass(repr=False, eq=False, kw_only=True)
class _GradientFree(_Published, BaseColonyMLP):
    archive_size: int = 10
    n_ants: int = 24
    xi: float = 0.85
    momentum: float = 0.7
    recombination: float = 1.0
    sigma_sharing: float = 0.9
    max_iter: int = 2000
    n_components: int | str | None = "auto"

    _optimizer: ClassVar[type[ACOR]] = ACOR
    # Also left open. Unbounded, a few coordinates' spreads grow until no ant succeeds.
    _published: ClassVar[dict[str, Any]] = _PUBLISHED | {
        "weight_bound": 24.0,
        "n_components": None,
    }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1 saved no n_components, and trained on every column.
        super().__setstate__({"n_components": None} | state)

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {"n_components": one_of("auto") | integer(1) | NONE}

    def _input_scaling(
        self, train: Table, outputs: TargetScaling, resume: bool
    ) -> InputScaling:
        inputs = super()._input_scaling(train, outputs, resume)
        size = self.n_components
        if isinstance(size, str):
            size = _AUTO_COMPONENTS if inputs.n_inputs > _MANY_COLUMNS else None
        if size is not None and size < inputs.n_inputs:
            tamed = train._replace(targets=outputs.tame(train.targets))
            inputs.reduce(
                tamed, int(size), self.whiten, self.coefs_[0] if resume else None
            )
        return inputs

    @staticmethod
    def _evaluate(objective: Objective, ants: Array) -> tuple[Any, ...]:
        return (objective.losses(ants),)

    def _auto_sizes(self, n_rows: int, n_inputs: int, n_outputs: int) -> list[int]:
        return [int(np.clip(n_outputs, 12, 32))]  # every weight costs evaluations


@dataclass(repr=False, eq=False, kw_only=True)
class _Steered(_Published, BaseColonyMLP):
    max_iter: int = 5000

    _optimizer: ClassVar[type[ACOR]] = HACOR
    _least_width: ClassVar[int] = 48

    @staticmethod
    def _evaluate(objective: Objective, ants: Array) -> tuple[Any, ...]:
        return tuple(zip(*map(objective.loss_and_gradient, ants), strict=True))

    def _auto_sizes(self, n_rows: int, n_inputs: int, n_outputs: int) -> list[int]:
        affordable = max(16, max(32_000, 8 * n_rows) // (n_inputs + 1))
        if earns_depth(n_rows, n_outputs) and affordable >= 64:
            return [64, 32]
        width = np.clip(8 * round(n_rows**0.5 / 8), self._least_width, 128)
        return [min(int(width), affordable)]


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

    alpha: float = 2.5
    tol: float | str = 1.5e-3
    n_iter_no_change: int | None = 20


@_classifier_doc
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPClassifier(_Steered, BaseMLPClassifier):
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

    alpha: float = 2.25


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

    alpha: float = 4.0
    tol: float | str = 1e-3
    n_iter_no_change: int | None = 20


@_regressor_doc
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPRegressor(_Steered, BaseMLPRegressor):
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

    alpha: float = 6.0
    tol: float | str = 1e-3

    _least_width: ClassVar[int] = 64
