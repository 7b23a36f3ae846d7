"""What every network estimator has: the shared parameters, and `fit`."""

import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import count
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, indexable
from sklearn.utils.validation import check_is_fitted

from .._utils._fitting import all_or_nothing, forget_fit, one_thread, progress
from .._utils._migrations import SavedEstimator
from .._utils._params import (
    BOOLEAN,
    CALLABLE,
    N_JOBS,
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
from .._utils._scoring import prediction_scorer, scorer_weights
from .._utils._typing import Array, Seed
from .._utils._validation import check_groups, check_sample_weight
from ..encoding import (
    Encoder,
    Schema,
    Table,
    as_table,
    grouped,
    grown,
    grown_schema,
    stays_sparse,
)
from ..inspection import guessed_shares, measured_shares, streamed_shares
from ..network import ACTIVATIONS, LINKS, Head, Mapper
from ..optimize._base import STOPPING_RULES, relative
from ..selection import take_rows
from ..training import (
    CV,
    Batch,
    Design,
    Fold,
    Limits,
    Line,
    Model,
    OutputLayer,
    Problem,
    Progress,
    Search,
    Splitter,
    State,
    Step,
    Stream,
    Tuned,
    Tuner,
    Validation,
    latest_rows,
    thread_mapper,
    train,
)
from ._inputs import (
    CATEGORICAL_FEATURES,
    MONOTONIC_CST,
    accept_raw_tables,
    check_columns,
    directions_of,
    learn_rows,
    read_rows,
)
from ._table_encoder import TableEncoder

_AUTO = one_of("auto")
_SIZES = Rule(
    "a sequence of positive integers",
    lambda value: (
        (isinstance(value, list | tuple) or np.ndim(value) == 1)
        and all(map(integer(1).accepts, value))
    ),
)

_RULES = {
    "hidden_layer_sizes": one_of("auto", "inputs+outputs") | integer(1) | _SIZES,
    "activation": one_of(*ACTIVATIONS),
    "alpha": real() | _AUTO,
    "input_alpha": real() | _AUTO,
    "categorical_features": CATEGORICAL_FEATURES,
    "scaling": one_of("auto", "standard", "minmax") | NONE,
    "detail": BOOLEAN | _AUTO,
    "linear_share": real(0, 1) | _AUTO | NONE,
    "monotonic_cst": MONOTONIC_CST,
    "cv": CV,
    **STOPPING_RULES,
    "tol": STOPPING_RULES["tol"] | _AUTO,
    "early_stopping": BOOLEAN,
    "validation_fraction": real(0, 1, "()"),
    "warm_start": BOOLEAN,
    "callback": CALLABLE | NONE,
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "random_state": SEED,
}
#: A scorer sees at most this many rows, since each ant predicts them all.
_SCORED_ROWS = 50_000
#: A stream keeps this many of its latest losses, so that its memory does not grow.
_CURVE = 10_000


class Targets(NamedTuple):
    """Checked targets, in the form that `Table` takes."""

    values: Array
    #: The caller's own weights, which are all that a scorer sees.
    sample_weight: Array | None = None
    #: A factor for each class.
    class_weight: Array | None = None

    def weights(self) -> Array | None:
        """Each row's weight in the loss."""
        if self.class_weight is None:
            return self.sample_weight
        own = (
            1
            if self.sample_weight is None
            else self.sample_weight / self.sample_weight.max()
        )
        return check_sample_weight(
            self.class_weight[self.values] * own, len(self.values)
        )

    def mean_weight(self, rows: Array) -> float:
        """The mean weight of some rows, on the caller's own scale."""
        own = 1.0 if self.sample_weight is None else self.sample_weight[rows]
        if self.class_weight is not None:
            own = own * self.class_weight[self.values[rows]]
        return float(np.sum(own / np.size(own)))


class Sample(NamedTuple):
    """A table, and what the caller gave for it."""

    table: Table
    X: Any
    targets: Targets


class Inputs(NamedTuple):
    """The rows to train on, any to validate on, and the encoder so far."""

    train: Sample
    held: Sample | None
    encoder: Encoder
    #: The split that `cv` asks for, unless that is left to the tuner.
    fold: Fold | None = None


class Call(NamedTuple):
    """What one call of `fit` sets out with."""

    rng: np.random.Generator
    #: The model to go on from, if any.
    earlier: Model | None
    deadline: float


@dataclass(repr=False, eq=False)
class BaseMLP(SavedEstimator, ABC):
    """A subclass for an optimiser supplies the search, and one for a task the head."""

    hidden_layer_sizes: Sequence[int] | int | str = "auto"
    _: KW_ONLY
    activation: str = "relu"
    alpha: float | str = "auto"
    input_alpha: float | str = "auto"
    categorical_features: Any = "from_dtype"
    monotonic_cst: Any = None
    cv: Any = "auto"
    scaling: str | None = "auto"
    detail: bool | str = "auto"
    linear_share: float | str | None = "auto"
    max_iter: int = 1000
    n_iter_no_change: int | None = 10
    tol: float | str = "auto"
    max_time: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    warm_start: bool = False
    callback: Callable[[Progress], Any] | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Seed = None

    #: What the progress bar and the warnings call an iteration.
    _iteration: ClassVar[str] = "iteration"
    #: The rules for the parameters that the search and the task add.
    _search_rules: ClassVar[dict[str, Rule]]
    _task_rules: ClassVar[dict[str, Rule]]
    __metadata_request__fit: ClassVar = {"groups": True}

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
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
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as a patient's visits, are held out together. Give
            them when new rows will come from new groups.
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
        targets, known = self._check_targets(y, sample_weight, X_val, y_val, call)
        with one_thread(), thread_mapper(self.n_jobs) as mapper:
            inputs = self._read(call, X, targets, groups, known and (X_val, known))
            problem, state = self._tune(call, inputs, mapper)
            if getattr(self, "scoring", None) is None:
                limit = self._train(call, problem, state, inputs, mapper)
                model = problem.final_model(state.weights, inputs.train.table)
            else:
                model, limit = self._train_by_score(
                    call, problem, state, inputs, mapper
                )
            self._importances_: Array | None = measured_shares(
                model, inputs.train.table
            )
        self._keep(model, state, len(inputs.train.table.index))
        if limit and self.n_iter_no_change is not None:
            warnings.warn(
                f"{type(self).__name__} reached {limit}={getattr(self, limit)} after "
                f"{len(state.losses)} {self._iteration}s, before the loss had settled. "
                f"Raise {limit}, or set n_iter_no_change=None for a fixed budget.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    @property
    def encoder_(self) -> TableEncoder:
        """The fitted encoding of the columns. `coefs_` acts on its output."""
        return TableEncoder._of(self, self._model().encoder)

    @property
    def columns_(self) -> dict[str, list[Any]]:
        """For each raw column, how it was read and what it became."""
        return self.encoder_.columns_

    @property
    def feature_importances_(self) -> Array:
        """Each raw column's share in how much the predictions vary."""
        kept = getattr(self, "_importances_", None)
        return guessed_shares(self._model()) if kept is None else kept.copy()

    @property
    def loss_(self) -> float:
        """The training loss after the last iteration."""
        check_is_fitted(self, "coefs_")
        return float(self.loss_curve_[-1])

    @property
    def n_layers_(self) -> int:
        """The number of layers, those of the inputs and the outputs among them."""
        return len(self._model().coefs) + 1

    @property
    def n_outputs_(self) -> int:
        """The number of output units."""
        return len(self._model().intercepts[-1])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_model_" in state and len(self.coefs_) > 2:
            # Most of an inner layer is the zeros between the networks.
            inner = [blocks.copy() for blocks, _ in self._model().members()[1:-1]]
            state["coefs_"] = [self.coefs_[0], *inner, self.coefs_[-1]]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "coefs_" in state:
            coefs = state["coefs_"]
            self.coefs_ = [block_diag(*c) if c.ndim == 3 else c for c in coefs]

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())

    def _begin(self, resume: bool) -> Call:
        """Start the clock, and forget the last fit unless this is to `resume` it."""
        check_params(_RULES | self._search_rules | self._task_rules, vars(self))
        deadline = time.perf_counter() + (self.max_time or math.inf)
        rng = make_rng(self.random_state)
        if resume and hasattr(self, "coefs_"):
            # With the seed alone, each call would repeat the draws of the first.
            rng = np.random.default_rng([int(rng.integers(2**31)), self.n_iter_])
            return Call(rng, self._model(), deadline)
        forget_fit(self)
        # Kept, so that a warm start never trains on rows that were held out.
        self._order_seed = int(rng.integers(2**31))
        return Call(rng, None, deadline)

    def _check_targets(
        self, y: Any, weights: Any, X_val: Any, y_val: Any, call: Call, **batch: Any
    ) -> tuple[Targets, Targets | None]:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        if y is None:
            raise ValueError(
                "A network requires y to be passed, but the target y is None."
            )
        return self._targets(y, weights, y_val, call.earlier is not None, **batch)

    def _read(
        self,
        call: Call,
        X: Any,
        targets: Targets,
        groups: Any,
        validation: tuple[Any, Targets] | None,
    ) -> Inputs:
        """Read and split the rows. A new fit learns an encoder from no target."""
        weights, n_rows = targets.weights(), len(targets.values)
        if call.earlier:
            schema = call.earlier.encoder.state["schema"]
            matrix = read_rows(self, X, schema, n_rows)
        else:
            schema, matrix = learn_rows(self, X, weights, n_rows)
        directions = directions_of(self, schema, targets.values)
        table = Table.of(matrix, targets.values, weights).shuffled(self._order_seed)
        groups = check_groups(groups, n_rows)
        tunes = isinstance(self.alpha, str) and isinstance(self.cv, str | int)
        table = grouped(table, groups, warn=tunes and not call.earlier)
        rows, held, fold = Sample(table, X, targets), None, None
        splitter = Splitter.of(table, np.random.default_rng(self._order_seed))
        if not isinstance(self.cv, str):
            fold = splitter.folds(self.cv, indexable(X)[0], targets.values, groups)[-1]
        if validation:
            X_val, known = validation
            matrix = read_rows(self, X_val, schema, len(known.values))
            held = Sample(Table.of(matrix, known.values, known.weights()), X_val, known)
        elif self.early_stopping:
            parts = map(table.subset, fold or self._hold_out(splitter, table, schema))
            (rows, held), fold = (rows._replace(table=part) for part in parts), None
        if call.earlier:
            encoder = call.earlier.encoder
            self._check_same_columns(encoder, table, directions)
        else:
            encoder = Encoder.learn(
                schema, rows.table, self.scaling == "auto", directions
            )
        return Inputs(
            rows._replace(table=encoder.with_folds(rows.table)), held, encoder, fold
        )

    def _hold_out(self, splitter: Splitter, table: Table, schema: Schema) -> Fold:
        """The rows of `early_stopping`: none that an earlier warm start trained on."""
        bits = getattr(self, "_seen_", np.zeros(1, np.uint8))
        seen = np.unpackbits(bits, count=len(splitter.y)).astype(bool)
        latest = not seen.any() and latest_rows(table, schema, self.validation_fraction)
        rows, held = latest or splitter.hold_out(self.validation_fraction, seen)
        if not len(held):
            raise ValueError(
                f"Too few rows or groups (n_samples={len(rows)}) to hold any out for "
                "early_stopping. Turn it off, or pass X_val and y_val."
            )
        if self.warm_start:
            seen[rows] = True
            self._seen_ = np.packbits(seen)
        return rows, held

    def _check_same_columns(
        self, encoder: Encoder, table: Table | None, directions: Array
    ) -> None:
        """Refuse new constraints on a kept encoding, and warn if it misfits."""
        kept = encoder.state.get("directions")
        if np.any(directions != (0 if kept is None else kept)):
            raise ValueError("warm_start and partial_fit cannot change monotonic_cst.")
        if table and len(columns := encoder.shifted_columns(table)):
            names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))
            warnings.warn(
                f"The columns {names[columns].tolist()} lie far from where they did in "
                "the first fit, whose encoding is kept. If their units or meaning have "
                "changed, fit a new model.",
                stacklevel=5,
            )

    def _tuner(self, call: Call, inputs: Inputs, mapper: Mapper = map) -> Tuner:
        """The tuner for these parameters, which may take half of the time."""
        table, hidden = inputs.train.table, self.hidden_layer_sizes
        head, n_columns = self._head(table.targets)
        sizes, n_outputs = None, head.n_outputs(n_columns)
        if not isinstance(hidden, str):
            sizes = np.atleast_1d(hidden).astype(int).tolist()
        elif hidden == "inputs+outputs":
            sizes = [len(inputs.encoder.owners()) + n_outputs]
        given = {k: v for k, v in vars(self).items() if k in Design._fields}
        design, limits = (
            Design(head, n_outputs, sizes, **given),
            self._limits(call, table),
        )
        settings = self.alpha, self.input_alpha, self.detail, self.linear_share
        return Tuner(
            design, self._search(), limits.part(0.5), call.rng, *settings, mapper
        )

    def _tune(self, call: Call, inputs: Inputs, mapper: Mapper) -> Tuned:
        """The problem and the first state: from the tuner, or from the last fit."""
        tuner, table = self._tuner(call, inputs, mapper), inputs.train.table
        if call.earlier is None:
            return tuner.tune(inputs.encoder, table, inputs.fold)
        problem, state = tuner.resume(call.earlier, table, self._model_["penalties"])
        state.memory = getattr(self, "_colony_", None)
        # Under a stronger penalty, the training loss is meant to rise.
        state.warm = self.early_stopping or state.penalties[0, 0] <= self.alpha_
        return Tuned(problem, state)

    def _limits(self, call: Call, table: Table, patience: float = 1.0) -> Limits:
        tol = self.tol
        if isinstance(tol, str):
            tol = self._search().tolerance(len(table.index), hasattr(self, "classes_"))
            tol /= patience  # if longer tuning helped, smaller gains are real
        return Limits(self.max_iter, self.n_iter_no_change, tol, call.deadline)

    def _train(
        self, call: Call, problem: Problem, state: State, inputs: Inputs, mapper: Mapper
    ) -> str | None:
        """Train on all the rows, and name the budget that cut it short, if any."""
        search, table, validation = self._search(), inputs.train.table, None
        if inputs.held:
            judge = problem.judge(inputs.held.table, mapper)
            validation = Validation(judge, self.early_stopping)
        objective = problem.objective(table, search.chunk_rows(table), mapper)
        with self._callbacks(state) as callbacks:
            limits = self._limits(call, table, state.patience)
            return search.run(state, objective, limits, validation, callbacks)

    def _train_by_score(
        self, call: Call, problem: Problem, state: State, inputs: Inputs, mapper: Mapper
    ) -> tuple[Model, str | None]:
        """Train on the loss, unless this is a warm start, and then on the score."""
        search, table, params = self._search(), inputs.train.table, vars(self)
        limits = self._limits(call, table)
        if call.earlier is None:
            objective = problem.objective(table, search.chunk_rows(table), mapper)
            search.run(state, objective, limits.part(0.5))
        layer, validation = OutputLayer(problem.model(state.weights), table), None
        cost = layer.cost(*self._scorer(inputs.train))
        if inputs.held:
            judge = layer.cost(*self._scorer(inputs.held))
            validation = Validation(judge, self.early_stopping)
        state.weights, state.loss, state.losses = layer.start, cost(layer.start), []
        limits = limits._replace(tol=1e-3 if isinstance(self.tol, str) else self.tol)
        steps = layer.steps(
            state, cost, params["archive_size"], params["q"], params["xi"]
        )
        with self._callbacks(state) as callbacks:
            limit = train(state, steps, limits, relative, validation, callbacks)
        return layer.model(state.weights), limit

    def _scorer(self, sample: Sample) -> tuple[Callable[[Array], float], Table]:
        """A function that scores predictions for the table that is given with it."""
        scoring, (y, weights, _) = vars(self)["scoring"], sample.targets
        table = sample.table.first(_SCORED_ROWS).in_order()
        rows, weights = table.index, scorer_weights(scoring, weights, metadata={})
        score = prediction_scorer(
            scoring,
            None
            if isinstance(scoring, str)
            else take_rows(indexable(sample.X)[0], rows),
            y[rows, 0] if y.shape[1:] == (1,) else y[rows],
            weights[rows] if weights is not None and np.ptp(weights[rows]) else None,
            getattr(self, "classes_", None),
        )
        return score, table

    @contextmanager
    def _callbacks(self, state: State) -> Iterator[list[Callable[[Step], Any]]]:
        """The progress bar and the user's callback, as `train` calls them."""
        done, label = getattr(self, "n_iter_", 0), type(self).__name__

        def report(step: Step) -> Any:
            if self.callback is not None:
                return self.callback(Progress.of(done + len(state.losses), step))

        with progress(self.verbose, self.max_iter, label, self._iteration) as show:
            yield [lambda step: show(step.loss), report]

    def _keep(self, model: Model, state: State, n_rows: int) -> None:
        """Store a model as plain containers, which every format can save."""
        self.coefs_, self.intercepts_ = model.coefs, model.intercepts
        self.activation_ = model.activation
        self.out_activation_ = LINKS[model.link].activation
        self.alpha_ = float(state.penalties[0, 0])
        self.detail_ = model.encoder.state.get("weights") is not None
        self.linear_share_ = model.line.share if model.line else 0.0
        self._model_: dict[str, Any] = {
            **dict(zip(Model._fields[4:], model[4:], strict=True)),
            "encoding": model.encoder.state,
            "line": model.line and model.line._asdict(),
            "penalties": state.penalties[0].tolist(),
        }
        self._colony_ = state.memory if self.warm_start else None
        self._stream_: dict[str, Any] = {"n_fitted": n_rows}
        self._keep_curves(state)
        self.t_: int = getattr(self, "t_", 0) + n_rows * len(state.losses)

    def _keep_curves(self, state: State) -> None:
        """Add a run's curves to those that it went on from."""
        losses, best_loss, held = state.losses, state.loss, state.held_losses
        before = getattr(self, "loss_curve_", [])
        # For the same weights on the same rows, any rise is float32 rounding.
        if before and losses[0] <= self.best_loss_ + 1e-5 * abs(self.best_loss_):
            losses = [min(loss, before[-1]) for loss in losses]
        if before and np.isclose(best_loss, self.best_loss_, rtol=1e-5, atol=0):
            best_loss = min(best_loss, self.best_loss_)
        earlier = getattr(self, "validation_loss_curve_", None) or ()
        self.loss_curve_: list[float] = [*before, *losses]
        self.best_loss_: float = best_loss
        self.validation_loss_curve_ = [*earlier, *held] if held else None
        self.n_iter_: int = getattr(self, "n_iter_", 0) + len(losses)
        if hasattr(self, "archive_size"):
            self.n_evals_: int = getattr(self, "n_evals_", 0) + state.n_evals

    def _model(self) -> Model:
        """The trained network that `_keep` stored."""
        if "_model_" not in vars(self):
            check_is_fitted(self, "_model_")
        saved = self._model_
        rest = {name: saved[name] for name in Model._fields[4:]}
        rest["line"] = saved["line"] and Line(**saved["line"])
        layers = self.coefs_, self.intercepts_, self.activation_
        return Model(Encoder(saved["encoding"]), *layers, **rest)

    def _outputs(self, X: ArrayLike) -> Array:
        """Probabilities or targets, of shape (n_rows, n_columns)."""
        model = self._model()
        matrix = read_rows(self, X, model.encoder.state["schema"])
        check_columns(self, model.encoder, matrix)
        return model.predict(matrix)

    @all_or_nothing
    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, **more: Any) -> Self:
        if self.early_stopping or getattr(self, "scoring", None) is not None:
            raise ValueError(
                "partial_fit takes neither early_stopping=True nor scoring."
            )
        call, stream = self._begin(True), Stream(**vars(self).get("_stream_", {}))
        targets = self._check_targets(y, sample_weight, None, None, call, **more)[0]
        counter, callback = count(1), self.callback
        report = [lambda s: callback(Progress.of(next(counter), s))] if callback else []
        penalties = self._model_["penalties"] if call.earlier else [2, 2]
        state = State(call.rng, np.array([penalties], float))
        with one_thread():
            batch, encoder, earlier = self._read_batch(call, X, targets, stream)
            inputs = Inputs(Sample(batch.table, X, targets), None, encoder)
            tuner = self._tuner(call, inputs)
            model = stream.learn(tuner, encoder, batch, earlier, state, report)
            self._n_batches_: int = getattr(self, "_n_batches_", 0) + 1
            if self._n_batches_ < 4 or self._n_batches_ % 4 == 0:  # to save time
                shares = getattr(self, "_importances_", None)
                self._importances_ = streamed_shares(model, batch.table, shares)
        self._keep(model, state, len(batch.new))
        self._stream_ = vars(stream)
        self.loss_curve_ = self.loss_curve_[-_CURVE:]
        return self

    def _read_batch(
        self, call: Call, X: Any, targets: Targets, stream: Stream
    ) -> tuple[Batch, Encoder, Model | None]:
        """Read a batch, and grow the encoding and the earlier model to suit it."""
        y, weights, earlier = targets.values, targets.weights(), call.earlier
        if earlier:
            encoder, schema = earlier.encoder, earlier.encoder.state["schema"]
            table = Table.of(read_rows(self, X, schema, len(y)), y, weights)
            self._check_same_columns(encoder, None, directions_of(self, schema, y))
            schema, stream.lone = grown_schema(
                schema, as_table(X), table, self.categorical_features, stream.lone
            )
        else:
            schema, matrix = learn_rows(self, X, weights, len(y))
            table, signs = Table.of(matrix, y, weights), directions_of(self, schema, y)
            if issparse(matrix) and stays_sparse(matrix, 8000):
                encoder = Encoder.passthrough(schema, signs)
            else:
                encoder = Encoder.learn(schema, table, self.scaling == "auto", signs)
        new, held = stream.sort_rows(table)
        if schema != encoder.state["schema"]:
            table = table._replace(X=read_rows(self, X, schema))
            stream.sort_rows(table)  # to know them again by their new codes
        n_classes = len(getattr(self, "classes_", ()))
        encoder, places, table = grown(encoder, schema, table, stream.young, n_classes)
        if earlier:
            earlier = stream.carried(earlier, encoder, places)
        elif self.detail is True and len(table.index) >= 30:
            encoder = encoder.detailed(table)
        batch = Batch(table, targets.mean_weight(table.index), new, held)
        return batch, encoder, earlier

    @abstractmethod
    def _search(self) -> Search:
        """The search that the parameters describe."""

    @abstractmethod
    def _targets(
        self, y: Any, sample_weight: Any, y_val: Any, resume: bool, **batch: Any
    ) -> tuple[Targets, Targets | None]:
        """Check the targets to train and to validate on, and learn what they are."""

    @abstractmethod
    def _head(self, targets: Array) -> tuple[Head, int]:
        """The output head, and the number of classes or of columns in the targets."""
