"""The rows that a network's `fit` is given, as tables to train and validate on."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import indexable

from .._utils._scoring import Scoring, prediction_scorer, scorer_weights
from .._utils._typing import Array
from .._utils._validation import check_sample_weight
from ..encoding import Encoder, Table, copy_groups
from ..selection import take_rows
from ._inputs import learn_rows, read_rows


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


class Rows(NamedTuple):
    """A table, and what the caller gave for it."""

    table: Table
    X: Any
    targets: Targets

    def scorer(
        self, scoring: Scoring, classes: Array | None
    ) -> Callable[[Array], float]:
        """A function that scores predictions in the order of the table's parts."""
        rows = np.concatenate(list(self.table.parts()))
        order = rows.argsort()
        rows, (y, weights, _) = rows[order], self.targets
        weights = scorer_weights(scoring, weights, metadata={})
        score = prediction_scorer(
            scoring,
            None if isinstance(scoring, str) else take_rows(indexable(self.X)[0], rows),
            y[rows, 0] if y.shape[1:] == (1,) else y[rows],
            weights[rows] if weights is not None and np.ptp(weights[rows]) else None,
            classes,
        )
        return lambda predictions: score(predictions[order])


class Data(NamedTuple):
    """The rows to train on, any to validate on, and the encoder so far."""

    train: Rows
    held: Rows | None
    encoder: Encoder


def read_data(
    model: Any,
    X: Any,
    targets: Targets,
    validation: tuple[Any, Targets] | None,
    frozen: Encoder | None,
) -> Data:
    """Read and split the rows. Without a `frozen` encoder, learn one from no target."""
    weights, n_rows = targets.weights(), len(targets.values)
    if frozen:
        schema = frozen.state["schema"]
        matrix = read_rows(model, X, schema, n_rows)
    else:
        schema, matrix = learn_rows(model, X, weights, n_rows)
    table = Table.of(matrix, targets.values, weights).shuffled(model._order_seed)
    train, held = Rows(table._replace(groups=copy_groups(table)), X, targets), None
    if validation:
        X_val, known = validation
        matrix = read_rows(model, X_val, schema, len(known.values))
        held = Rows(Table.of(matrix, known.values, known.weights()), X_val, known)
    elif model.early_stopping:
        train, held = (
            train._replace(table=part) for part in _hold_out(model, train.table)
        )
    if frozen:
        _warn_if_shifted(model, frozen, table)
    encoder = frozen or Encoder.learn(schema, train.table, model.scaling == "auto")
    train = train._replace(table=encoder.with_folds(train.table))
    return Data(train, held, encoder)


def _hold_out(model: Any, table: Table) -> tuple[Table, Table]:
    """Split the rows, holding out none that an earlier warm start trained on."""
    bits = getattr(model, "_seen_", np.zeros(1, np.uint8))
    seen = np.unpackbits(bits, count=len(table.targets)).astype(bool)
    train, held = table.split(model.validation_fraction, seen)
    if not len(held.index):
        raise ValueError(
            f"Too few rows (n_samples={len(table.index)}) to hold any out for "
            "early_stopping. Turn it off, or pass X_val and y_val."
        )
    if model.warm_start:
        seen[train.index] = True
        model._seen_ = np.packbits(seen)
    return train, held


def _warn_if_shifted(model: Any, encoder: Encoder, table: Table) -> None:
    if len(columns := encoder.shifted_columns(table)):
        names = getattr(model, "feature_names_in_", np.arange(model.n_features_in_))
        warnings.warn(
            f"The columns {names[columns].tolist()} lie far from where they did in "
            "the first fit, whose encoding is kept. If their units or meaning have "
            "changed, fit a new model.",
            stacklevel=6,
        )
