"""What every network estimator has: the shared parameters, and `fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils._fitting import all_or_nothing, one_thread
from .._utils._migrations import SavedEstimator
from .._utils._params import check_params
from .._utils._typing import Array, Seed
from ..network import Head
from ..training import Design, thread_mapper
from . import _network_steps as steps
from ._inputs import accept_raw_tables, read_rows
from ._network_data import Data, Targets, read_data
from ._network_rules import NETWORK_RULES
from ._network_state import model_of
from ._network_stream import learn_batch
from ._table_encoder import TableEncoder


@dataclass(repr=False, eq=False)
class BaseMLP(SavedEstimator, ABC):
    """A subclass for an optimiser supplies the search, and one for a task the head."""

    hidden_layer_sizes: Sequence[int] | int | str = "auto"
    _: KW_ONLY
    activation: str = "relu"
    alpha: float | str = "auto"
    input_alpha: float | str = "auto"
    categorical_features: Any = "from_dtype"
    scaling: str | None = "auto"
    detail: bool | str = "auto"
    whiten: bool = True
    max_iter: int = 1000
    n_iter_no_change: int | None = 10
    tol: float | str = "auto"
    max_time: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    warm_start: bool = False
    callback: Callable[[Any], Any] | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Seed = None

    #: What the progress bar and the warnings call an iteration.
    _iteration: ClassVar[str] = "iteration"
    #: About how many iterations do the work of one that has the gradient.
    _slowness: ClassVar[float] = 1.0
    #: The rules for the parameters that the search and the task add.
    _search_rules: ClassVar[dict]
    _task_rules: ClassVar[dict]
    #: The hidden layers for ``hidden_layer_sizes="auto"``, from the data's shape.
    _auto_layers: ClassVar[Any]

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            Numbers on any scale, text, categories, booleans, dates and gaps.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, a matrix of zeros and ones for several labels per row, or one
            or more numeric targets for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            Only the ratios matter: a common factor has no effect, on the penalty
            either. Rows of weight 0 are left out.
        X_val : array-like of shape (n_val, n_features), default=None
            Rows for `validation_loss_curve_`. With `early_stopping` they take the
            place of `validation_fraction`; without it they do not affect the model.
        y_val : array-like of shape (n_val,) or (n_val, n_outputs), default=None
            The targets of `X_val`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        call = self._begin(self.warm_start)
        data = self._read(call, X, y, sample_weight, X_val, y_val)
        with one_thread(), thread_mapper(self.n_jobs) as mapper:
            choice = steps.choose(self, call, self._design(data), data, mapper)
            limit = steps.run(self, call, choice, data, mapper)
            steps.keep(self, choice, len(data.train.table.index))
        steps.warn_if_unfinished(self, limit, len(choice.state.losses))
        return self

    @property
    def encoder_(self) -> TableEncoder:
        """The fitted encoding of the columns. `coefs_` acts on its output."""
        check_is_fitted(self, "coefs_")
        return TableEncoder._of(self, model_of(self).encoder)

    @property
    def loss_(self) -> float:
        """The penalised training loss after the last iteration."""
        check_is_fitted(self, "coefs_")
        return float(vars(self)["loss_curve_"][-1])

    @property
    def n_layers_(self) -> int:
        """The number of layers, those of the inputs and the outputs among them."""
        return len(model_of(self).coefs) + 1

    @property
    def n_outputs_(self) -> int:
        """The number of output units."""
        return len(model_of(self).intercepts[-1])

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())

    def _begin(self, resume: bool) -> steps.Call:
        check_params(NETWORK_RULES | self._search_rules | self._task_rules, vars(self))
        return steps.begin(self, resume)

    def _read(
        self,
        call: steps.Call,
        X: Any,
        y: Any,
        weights: Any,
        X_val: Any,
        y_val: Any,
        **batch: Any,
    ) -> Data:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        if y is None:
            raise ValueError(
                "A network requires y to be passed, but the target y is None."
            )
        targets, known = self._targets(
            y, weights, y_val, call.earlier is not None, **batch
        )
        frozen = call.earlier.encoder if call.earlier else None
        return read_data(self, X, targets, known and (X_val, known), frozen)

    @all_or_nothing
    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, **batch: Any) -> Self:
        if self.early_stopping or getattr(self, "scoring", None) is not None:
            raise ValueError(
                "partial_fit takes neither early_stopping=True nor scoring."
            )
        call = self._begin(True)
        data = self._read(call, X, y, sample_weight, None, None, **batch)
        with one_thread():
            learn_batch(self, call, self._design(data), data)
        return self

    def _design(self, data: Data) -> Design:
        head, n_columns = self._head(data.train.table.targets)
        hidden: Any = self.hidden_layer_sizes
        if not isinstance(hidden, str):
            hidden = list(hidden) if hasattr(hidden, "__iter__") else [hidden]
        elif hidden == "inputs+outputs":
            hidden = [len(data.encoder.owners()) + head.n_outputs(n_columns)]
        else:
            hidden = self._auto_layers
        given = {k: v for k, v in vars(self).items() if k in Design._fields}
        root = head.quadratic and getattr(self, "adaptive_alpha", False)
        n_vectors = self._search().n_vectors
        return Design(
            head,
            head.n_outputs(n_columns),
            hidden,
            root=root,
            n_vectors=n_vectors,
            **given,
        )

    def _outputs(self, X: ArrayLike) -> Array:
        """Probabilities or targets, of shape (n_rows, n_columns)."""
        model = model_of(self)
        return model.predict(read_rows(self, X, model.encoder.state["schema"]))

    @abstractmethod
    def _search(self) -> Any:
        """The search that the parameters describe."""

    @abstractmethod
    def _targets(
        self, y: Any, sample_weight: Any, y_val: Any, resume: bool, **batch: Any
    ) -> tuple[Targets, Targets | None]:
        """Check the targets to train and to validate on, and learn what they are."""

    @abstractmethod
    def _head(self, targets: Array) -> tuple[Head, int]:
        """The output head, and the number of classes or of columns in the targets."""
