"""What every network estimator does around its optimiser."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from .._utils._fitting import all_or_nothing, forget_fit, one_thread
from .._utils._memory import check_memory
from .._utils._params import (
    BOOLEAN,
    NONE,
    SEED,
    VERBOSE,
    Rule,
    check_params,
    integer,
    make_rng,
    one_of,
    real,
)
from .._utils._progress import progress
from .._utils._typing import Array, Matrix, Seed
from .._utils._validation import check_numbers
from ..network import ACTIVATIONS, Loss, Network, Objective, predict_sums
from ..optimize._stopping import STOPPING_RULES, Stopping
from ._problem import Problem
from ._record import Cost, Record, Step
from ._scaling import InputScaling
from ._table import CHUNK_ROWS, Table
from ._targets import TargetScaling

_SIZES = Rule(
    "a sequence of positive integers",
    lambda value: (
        (isinstance(value, list | tuple) or np.ndim(value) == 1)
        and all(map(integer(1).accepts, value))
    ),
)


def earns_depth(n_rows: int, n_outputs: int) -> bool:
    """Whether two narrow hidden layers are likely to beat one wide one."""
    return n_rows >= 10_000 and n_outputs <= 16


@dataclass(repr=False, eq=False)
class BaseMLP(BaseEstimator, ABC):
    """Validates, scales, follows a search and keeps its result.

    An optimiser's subclass supplies `_search` and `_auto_sizes`; a task's subclass
    supplies the targets' encoding and the loss.
    """

    hidden_layer_sizes: Sequence[int] | int | str = "auto"
    _: KW_ONLY
    activation: str = "relu"
    alpha: float = 1.0
    input_alpha: float = 0.0
    scaling: str | None = "standard"
    whiten: bool = True
    max_iter: int = 1000
    n_iter_no_change: int | None = 10
    tol: float | str = "auto"
    max_time: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    warm_start: bool = False
    verbose: int = 0
    random_state: Seed = None

    #: What the progress bar and the warnings call an iteration.
    _iteration: ClassVar[str] = "iteration"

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
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Numeric inputs, on any scale.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, or one or more numeric targets for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            Only the ratios matter: a common factor has no effect, on the penalty
            either. Rows of weight 0 are left out.
        X_val : {array-like, sparse matrix} of shape (n_val, n_features), default=None
            Rows for `validation_loss_curve_`. With `early_stopping` they take the
            place of `validation_fraction`; without it they do not affect the model.
        y_val : array-like of shape (n_val,) or (n_val, n_outputs), default=None
            The targets of `X_val`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_params(self._rules(), vars(self))
        rng = make_rng(self.random_state)
        resume = self.warm_start and hasattr(self, "coefs_")
        if resume:  # or each call would repeat the draws of the first
            rng = np.random.default_rng([int(rng.integers(2**31)), self.n_iter_])
        else:
            forget_fit(self)
            # Kept, so that a warm start never trains on rows that were held out.
            self._order_seed = int(rng.integers(2**31))
        train, held_out = self._tables(X, y, sample_weight, X_val, y_val, resume)
        stopping = Stopping(
            self.max_iter, self.n_iter_no_change, self._tol(train), self.max_time
        )
        with one_thread():
            problem = self._pose(train, resume)
            start = self._last_weights(problem) if resume else None
            record = self._new_record(problem, train, held_out, start)
            self._follow(self._search(problem, train, start, rng), record, stopping)
            self._keep(problem, record)
        self._warn_if_unfinished(stopping)
        self.activation_ = self.activation
        self.out_activation_ = problem.loss.out_activation
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _rules(self) -> dict[str, Rule]:
        return {
            "hidden_layer_sizes": one_of("auto", "inputs+outputs")
            | integer(1)
            | _SIZES,
            "activation": one_of(*ACTIVATIONS),
            "alpha": real(),
            "input_alpha": real(),
            "scaling": one_of("standard", "minmax") | NONE,
            "whiten": BOOLEAN,
            **STOPPING_RULES,
            "tol": STOPPING_RULES["tol"] | one_of("auto"),
            "early_stopping": BOOLEAN,
            "validation_fraction": real(0, 1, "()"),
            "warm_start": BOOLEAN,
            "verbose": VERBOSE,
            "random_state": SEED,
        }

    def _tables(
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, resume: bool
    ) -> tuple[Table, Table | None]:
        """The rows to train on, and those to validate on if there are any."""
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        table, held_out = self._encode(X, y, sample_weight, X_val, y_val, resume)
        table = table.shuffled(self._order_seed)
        if held_out is None and self.early_stopping:
            return self._hold_out(table)
        return table, held_out

    def _hold_out(self, table: Table) -> tuple[Table, Table]:
        """Split the rows, holding out none that an earlier warm start trained on."""
        bits = getattr(self, "_seen_", np.zeros(1, np.uint8))
        seen = np.unpackbits(bits, count=len(table.targets)).astype(bool)
        train, held = table.split(self.validation_fraction, is_classifier(self), seen)
        if self.warm_start:
            seen[train.index] = True
            self._seen_ = np.packbits(seen)
        return train, held

    def _pose(self, train: Table, resume: bool) -> Problem:
        loss, n_outputs, outputs = self._output_layer(train)
        inputs = self._input_scaling(train, outputs, resume)
        hidden: Any = self.hidden_layer_sizes
        if not isinstance(hidden, str):
            hidden = np.ravel(hidden).tolist()
        elif hidden == "inputs+outputs":
            hidden = [self.n_features_in_ + n_outputs]
        elif resume:
            hidden = [len(intercept) for intercept in self.intercepts_[:-1]]
        else:
            hidden = self._auto_sizes(len(train.index), inputs.n_inputs, n_outputs)
        network = Network([inputs.n_inputs, *hidden, n_outputs], self.activation)
        n_values = self._n_vectors() * network.n_weights
        check_memory(
            4 * (n_values + 2 * CHUNK_ROWS * sum(network.sizes[1:])),
            f"Training a network of {network.n_weights:,} weights",
            "Use smaller hidden_layer_sizes, fewer columns or, for an ant colony, "
            "a smaller archive_size and n_ants.",
        )
        return Problem(network, loss, inputs, outputs)

    def _input_scaling(
        self, train: Table, outputs: TargetScaling, resume: bool
    ) -> InputScaling:
        return InputScaling(train, self.scaling, self.whiten)

    def _last_weights(self, problem: Problem) -> Array:
        return problem.weights(self.coefs_, self.intercepts_)

    def _new_record(
        self, problem: Problem, train: Table, held: Table | None, start: Array | None
    ) -> Record:
        incumbent = None
        if start is not None and self.early_stopping:
            incumbent = Step(start, self._cost(problem, train)(start))
        judge = None if held is None else self._judge(problem, held)
        return Record(judge, self.early_stopping, incumbent)

    def _follow(
        self, steps: Iterator[Step], record: Record, stopping: Stopping
    ) -> None:
        """Run a search until it stops."""
        label = type(self).__name__
        with progress(self.verbose, self.max_iter, label, self._iteration) as show:
            for step in steps:
                show(step.loss)
                watched = record.add(step)
                if stopping.update(None if watched is None else self._watched(watched)):
                    break

    def _keep(self, problem: Problem, record: Record) -> None:
        """Store the result, and add its curves to those that it went on from."""
        if not (record.losses and record.kept and np.isfinite(record.kept.loss)):
            raise ValueError(
                "Every loss was NaN or infinite. Leave the scaling of inputs and "
                "targets on, and check that any scorer returns finite numbers."
            )
        self.coefs_, self.intercepts_ = problem.layers(record.kept.weights)
        losses, best_loss = record.losses, record.kept.loss
        before = getattr(self, "loss_curve_", [])
        # For the same weights on the same rows, any rise is float32 rounding.
        if before and np.isclose(losses[0], before[-1], rtol=1e-5, atol=0):
            losses = [min(loss, before[-1]) for loss in losses]
        if before and np.isclose(best_loss, self.best_loss_, rtol=1e-5, atol=0):
            best_loss = min(best_loss, self.best_loss_)
        self.loss_curve_: list[float] = [*before, *losses]
        earlier = getattr(self, "validation_loss_curve_", None) or ()
        held = record.held_losses
        self.validation_loss_curve_ = [*earlier, *held] if held else None
        self.best_loss_: float = best_loss
        self.n_iter_: int = len(self.loss_curve_)

    def _warn_if_unfinished(self, stopping: Stopping) -> None:
        limit = stopping.limit
        if limit and not stopping.converged and self.n_iter_no_change is not None:
            warnings.warn(
                f"{type(self).__name__} reached {limit}={getattr(self, limit)} after "
                f"{stopping.n_iter} {self._iteration}s, before the loss had settled. "
                f"Raise {limit}, or set n_iter_no_change=None for a fixed budget.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _judge(self, problem: Problem, table: Table) -> Cost:
        """A function from weights to their loss on held-out rows."""
        return problem.objective(table).loss_of

    def _cost(self, problem: Problem, train: Table) -> Cost:
        """A function from weights to what the search minimises."""
        return self._objective(problem, train).loss_of

    def _objective(self, problem: Problem, train: Table) -> Objective:
        """The penalised loss on the training rows."""
        return problem.objective(
            train, self.alpha, self.input_alpha, self._penalty_on_root()
        )

    def _tol(self, train: Table) -> float:
        if isinstance(self.tol, str):  # more rows make smaller gains real
            return min(max(4 / len(train.index), 1e-3), 4e-3)
        return self.tol

    def _penalty_on_root(self) -> bool:
        return False

    def _watched(self, loss: float) -> float:
        """A step's figure in the units of `tol`."""
        return self._loss_for_tol(loss)

    def _loss_for_tol(self, loss: float) -> float:
        return (2 * loss) ** 0.5 if self._penalty_on_root() else loss

    def _check_rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self, "coefs_")
        return check_numbers(self, X, reset=False)

    def _outputs(self, rows: Matrix) -> Array:
        """Probabilities or targets, of shape (n_rows, n_columns), for checked rows."""
        layers = list(zip(self.coefs_, self.intercepts_, strict=True))

        def run(chunk: Matrix) -> Array:
            return self._finish(predict_sums(layers, self.activation_, chunk)).T

        if rows.shape[0] <= CHUNK_ROWS:
            return np.ascontiguousarray(run(rows))
        outputs = np.empty((rows.shape[0], run(rows[:1]).shape[1]))
        for part in gen_batches(len(outputs), CHUNK_ROWS):
            outputs[part] = run(rows[part])
        return outputs

    def _finish(self, sums: Array) -> Array:
        """Predictions from the output sums, both of shape (n_columns, n_rows)."""
        return sums

    def _n_vectors(self) -> int:
        """About how many weight vectors the search holds at once."""
        return 16

    @abstractmethod
    def _auto_sizes(self, n_rows: int, n_inputs: int, n_outputs: int) -> Sequence[int]:
        """The hidden layers for ``hidden_layer_sizes="auto"``."""

    @abstractmethod
    def _search(
        self,
        problem: Problem,
        train: Table,
        start: Array | None,
        rng: np.random.Generator,
    ) -> Iterator[Step]:
        """Minimise `_objective`, from `start` if given, yielding at least once."""

    @abstractmethod
    def _encode(
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, resume: bool
    ) -> tuple[Table, Table | None]:
        """Validate the data, and learn what the targets are."""

    @abstractmethod
    def _output_layer(self, train: Table) -> tuple[Loss, int, TargetScaling]:
        """The loss, the number of output units and the targets' scaling."""
