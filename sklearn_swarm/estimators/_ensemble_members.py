"""A built-in pool's members as public estimators, and predicting with kept members."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from .._utils._typing import Array, Matrix
from ..encoding import CHUNK_ROWS, Encoder, Schema, Table
from ..inspection import guessed_shares, measured_shares, shuffled_shares
from ..pool import Fitted, Reading, Task, in_class_columns, member_outputs
from ..training import Model, State
from ._inputs import with_columns_of
from ._mlp import (
    HACORMLPClassifier,
    HACORMLPRegressor,
    SCGMLPClassifier,
    SCGMLPRegressor,
)
from ._mlp_base import BaseMLP
from ._table_encoder import TableEncoder

_PACKED = {
    cls.__name__: cls
    for cls in (
        HACORMLPClassifier,
        HACORMLPRegressor,
        SCGMLPClassifier,
        SCGMLPRegressor,
    )
}


class MemberMaker:
    """Makes estimators that read a table as `ensemble` does."""

    def __init__(self, ensemble: BaseEstimator, task: Task) -> None:
        self._task, given = task, vars(ensemble)
        self._reading = {k: given[k] for k in ("categorical_features", "monotonic_cst")}
        self._columns = with_columns_of(ensemble, BaseEstimator())

    def network(self, by_ants: bool, settings: dict[str, Any]) -> BaseMLP:
        """An unfitted network."""
        task, settings = self._task, settings | self._reading
        if task.classes is not None:
            return (HACORMLPClassifier if by_ants else SCGMLPClassifier)(**settings)
        settings |= {"loss": task.loss, "quantile": task.quantile, "power": task.power}
        return (HACORMLPRegressor if by_ants else SCGMLPRegressor)(**settings)

    def trained(
        self, network: BaseMLP, model: Model, state: State, n_rows: int
    ) -> BaseMLP:
        """`network`, as if its own fit on `n_rows` had given this."""
        network._begin(resume=False)
        network._keep(model, state, n_rows)
        if self._task.classes is not None:
            network.classes_ = self._task.classes
        return with_columns_of(self._columns, network)

    def encoder(self, detail: bool, fitted: Encoder | None = None) -> TableEncoder:
        """The transformer that goes before a scikit-learn model."""
        encoder = TableEncoder(
            categorical_features=self._reading["categorical_features"],
            detail=detail,
            target_type="continuous" if self._task.classes is None else "classes",
        ).set_output(transform="default")
        if fitted is None:
            return encoder
        encoder._encoding_ = fitted.state
        return with_columns_of(self._columns, encoder)


def packed(member: Any) -> Any:
    """A built-in network as its class's name and its state, or any other as it is."""
    name = type(member).__name__
    return (name, member.__getstate__()) if name in _PACKED else member


def unpacked(member: Any) -> Any:
    """The inverse of `packed`."""
    if not isinstance(member, tuple):
        return member
    network = _PACKED[member[0]]()
    network.__setstate__(member[1])
    return network


def encoder_of(member: Any) -> TableEncoder:
    """The encoder of a built-in pool's member."""
    return member.encoder_ if isinstance(member, BaseMLP) else member[0]


def built_in_outputs(
    members: list[Fitted], X: Any, matrix: Matrix, schema: Schema, classes: Array | None
) -> Iterator[list[Array]]:
    """For each batch of rows, each member's outputs (n_rows, n_columns).

    `matrix` is `X` as `schema` has read it. It is encoded once for each encoding.
    """
    encodings = [encoding_of(member.estimator, schema) for member in members]
    # Members that have read the columns in their own way are given them raw.
    whole = {
        n: member_outputs(members[n], X, classes)
        for n, encoding in enumerate(encodings)
        if encoding["schema"] != schema
    }
    for rows in gen_batches(matrix.shape[0], CHUNK_ROWS):
        encoded: dict[int, Matrix] = {}
        outputs = []
        for n, ((member, _), state) in enumerate(zip(members, encodings, strict=True)):
            if n in whole:
                outputs.append(whole[n][rows])
                continue
            if id(state) not in encoded:
                encoded[id(state)] = Encoder(state).encode(matrix, rows)
            outputs.append(_predict(member, matrix, rows, encoded[id(state)], classes))
        yield outputs


def built_in_importances(ensemble: Any, reading: Reading | None) -> Array:
    """The kept members' shares, by their weights and by how much they vary.

    A model that an older release saved has no `reading`.
    """
    schema, classes = ensemble._schema_, getattr(ensemble, "classes_", None)
    shuffled, shares, spreads = reading and reading.table.shuffled(0), [], []
    for member in ensemble.estimators_:
        encoder = Encoder(encoding_of(member, schema))
        table = shuffled if encoder.state["schema"] == schema else None
        shares.append(_member_shares(member, encoder, table, classes))
        if table:
            rows = table.index[:256]
            encoded = encoder.encode(table.X, rows)
            outputs = _predict(member, table.X, rows, encoded, classes)
            spreads.append(abs(outputs - outputs.mean(axis=0)).mean(axis=0))
    weights = abs(ensemble.weights_[ensemble.support_])
    if len(spreads) == len(shares):
        weights *= (spreads / (np.max(spreads, axis=0) + 1e-300)).sum(axis=1) + 1e-300
    return weights @ shares / weights.sum()


def _member_shares(
    member: Any, encoder: Encoder, table: Table | None, classes: Array | None
) -> Array:
    if isinstance(member, BaseMLP):
        if table and not hasattr(member, "_importances_"):
            member._importances_ = measured_shares(member._model(), table)
        return member.feature_importances_
    fitted = member[-1] if encodes(member) else member
    steps = fitted if isinstance(fitted, Pipeline) else [fitted]
    if not hasattr(steps[-1], "coef_"):
        predict = partial(member_outputs, Fitted(fitted), classes=classes)
        return shuffled_shares(predict, encoder, table)
    # A linear model is a network with no hidden layer.
    coef = np.atleast_2d(steps[-1].coef_ / getattr(steps[0], "scale_", 1)).T
    model = Model(encoder, [coef], [0 * coef[0]], "identity", "identity")
    return measured_shares(model, table) if table else guessed_shares(model)


def encoding_of(member: Any, schema: Schema) -> dict[str, Any]:
    """The state of a member's encoder. Up to 0.2.0, the mixed pool's had none."""
    if isinstance(member, BaseMLP):
        return member._model().encoder.state
    return (
        member[0]._encoding_ if encodes(member) else Encoder.passthrough(schema).state
    )


def encodes(member: Any) -> bool:
    """Whether a model is a pipeline that starts with a `TableEncoder`."""
    return isinstance(member, Pipeline) and isinstance(member[0], TableEncoder)


def _predict(
    member: Any,
    matrix: Matrix,
    rows: Array | slice,
    encoded: Matrix,
    classes: Array | None,
) -> Array:
    if not isinstance(member, BaseMLP):
        model = member[-1] if encodes(member) else member
        return member_outputs(Fitted(model), encoded, classes)
    model = member._model()
    outputs = model.outputs(model.sums(matrix, rows, encoded))
    if classes is None:
        return outputs
    return in_class_columns(outputs, member.classes_, classes)
