"""A built-in pool's members as public estimators, and predicting with kept members."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from .._utils._typing import Array, Matrix
from ..encoding import CHUNK_ROWS, Encoder, Schema
from ..pool import Fitted, Task, in_class_columns, member_outputs, predict_encoded
from ..training import Choice
from . import _network_steps as steps
from ._inputs import with_columns_of
from ._network import BaseMLP
from ._network_state import model_of
from ._table_encoder import TableEncoder


class MemberMaker:
    """Makes estimators that read a table as `ensemble` does."""

    def __init__(self, ensemble: Any, task: Task) -> None:
        self._ensemble, self._classes = ensemble, task.classes
        self._reading = {"categorical_features": ensemble.categorical_features}

    def network(self, settings: dict[str, Any]) -> Any:
        """An unfitted network."""
        return self._ensemble._network(**settings, **self._reading)

    def trained_network(
        self, settings: dict[str, Any], choice: Choice, n_rows: int
    ) -> Any:
        """The network that a finished run on `n_rows` stands for."""
        network = self.network(settings)
        steps.begin(network, resume=False)
        steps.keep(network, choice, n_rows)
        if self._classes is not None:
            network.classes_ = self._classes
        return with_columns_of(self._ensemble, network)

    def encoder(self, detail: bool) -> TableEncoder:
        """An unfitted encoder."""
        kind = "classes" if is_classifier(self._ensemble) else "continuous"
        encoder = TableEncoder(detail=detail, target_type=kind, **self._reading)
        return encoder.set_output(transform="default")

    def fitted_encoder(self, encoder: Encoder) -> TableEncoder:
        """The transformer for a fitted encoding."""
        wrapper = self.encoder(encoder.state.get("weights") is not None)
        wrapper._encoding_ = encoder.state
        return with_columns_of(self._ensemble, wrapper)


def built_in_outputs(
    members: list[Fitted], X: Any, matrix: Matrix, schema: Schema, classes: Array | None
) -> Iterator[list[Array]]:
    """For each batch of rows, each member's outputs (n_rows, n_columns).

    `matrix` is `X` as `schema` has read it. It is encoded once for each encoding.
    """
    encodings = [_encoding_of(member.estimator, schema) for member in members]
    # Members that have read the columns in their own way are given them raw.
    whole = {
        n: member_outputs(members[n], X, classes)
        for n, encoding in enumerate(encodings)
        if encoding["schema"] != schema
    }
    for rows in gen_batches(matrix.shape[0], CHUNK_ROWS):
        encoded: dict[int, Matrix] = {}
        outputs = []
        for n, encoding in enumerate(encodings):
            if n not in whole and id(encoding) not in encoded:
                encoded[id(encoding)] = Encoder(encoding).encode(matrix, rows)
            outputs.append(
                whole[n][rows]
                if n in whole
                else _predict(members[n].estimator, encoded[id(encoding)], classes)
            )
        yield outputs


def _encoding_of(member: Any, schema: Schema) -> dict[str, Any]:
    """The state of a member's encoder. Up to 0.2.0, the mixed pool's had none."""
    if isinstance(member, BaseMLP):
        return model_of(member).encoder.state
    return (
        member[0]._encoding_ if _encodes(member) else Encoder.passthrough(schema).state
    )


def _encodes(member: Any) -> bool:
    return isinstance(member, Pipeline) and isinstance(member[0], TableEncoder)


def _predict(member: Any, encoded: Matrix, classes: Array | None) -> Array:
    if not isinstance(member, BaseMLP):
        model = member[-1] if _encodes(member) else member
        return member_outputs(Fitted(model), encoded, classes)
    outputs = predict_encoded(model_of(member), encoded)
    if classes is None:
        return outputs
    return in_class_columns(outputs, vars(member)["classes_"], classes)
