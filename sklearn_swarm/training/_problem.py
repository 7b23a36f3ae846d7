"""A fit as an optimiser sees it: flat float32 weights on scaled data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._utils import _defaults
from .._utils._memory import check_memory
from .._utils._typing import Array, Matrix
from ..encoding import (
    CHUNK_ROWS,
    Basis,
    Encoder,
    Reader,
    Table,
    TargetScaling,
    folds_of,
    reduced,
)
from ..network import Chunk, Head, LazyRows, Mapper, Network, Objective, Penalty, Rows
from ._model import Model


class Design(NamedTuple):
    """What a network is, before it meets any rows."""

    head: Head
    n_outputs: int
    #: The hidden layers, or a rule from the numbers of rows, inputs and outputs.
    hidden: Sequence[int] | Callable[[int, int, int], Sequence[int]]
    activation: str = "relu"
    scaling: str | None = "auto"
    whiten: bool = True
    n_components: int | str | None = None
    scale_target: bool = False
    #: Whether the penalty joins the root of the loss.
    root: bool = False
    #: About how many weight vectors the search holds at once.
    n_vectors: int = 16

    @property
    def classifies(self) -> bool:
        """Whether the outputs are probabilities."""
        return self.head.link not in ("identity", "exp")


class Strength(NamedTuple):
    """The ridge and the group lasso, before they are divided by the number of rows."""

    alpha: float = 0.0
    input_alpha: float = 0.0


@dataclass
class Problem:
    """Translates between tables and models, and objectives and vectors."""

    design: Design
    encoder: Encoder
    basis: Basis
    targets: TargetScaling
    network: Network
    #: The first layer that training goes on from, if any.
    earlier: Array | None = None
    #: Where the penalty draws the weights, if not to 0.
    anchor: Array | None = None

    @classmethod
    def pose(
        cls,
        design: Design,
        encoder: Encoder,
        table: Table,
        earlier: Model | None = None,
        taught: Table | None = None,
    ) -> "Problem":
        """The problem on `table`. Only the targets of `taught`, if given, are seen."""
        taught, scales = taught or table, (earlier and earlier.scales) or {}
        targets = _target_scaling(design, taught, scales)
        method = (
            "standard"
            if design.scaling == "auto" and encoder.passes
            else design.scaling
        )
        read, first = _reader(encoder, table), earlier.coefs[0] if earlier else None
        size = design.n_components
        if isinstance(size, str):
            size = _defaults.n_components(len(encoder.owners()))
        whiten = design.whiten and not (size and size < len(encoder.owners()))
        basis = Basis.learn(read, table, method, whiten, scales.get("units"))
        if size and size < basis.n_inputs:
            tamed = taught._replace(targets=targets.tame(taught.targets))
            basis = reduced(basis, read, tamed, int(size), design.whiten, first)
        network = _network(design, len(table.index), basis.n_inputs, earlier)
        problem = cls(design, encoder, basis, targets, network, first)
        if earlier and np.delete(earlier.coefs[0], basis.columns, axis=0).any():
            # These rows say nothing of some columns, and a pull towards 0 would erase
            # the units that serve them.
            problem.anchor = problem.weights(earlier)
        return problem

    @classmethod
    def for_batch(
        cls,
        design: Design,
        encoder: Encoder,
        table: Table,
        scales: dict,
        earlier: Model | None,
    ) -> "Problem":
        """The problem on given `scales`, in coordinates that every batch shares."""
        basis = Basis.fixed(scales["origin"], scales["units"])
        head, (mean, size) = design.head, scales["targets"]
        plain = TargetScaling.learn(table, False, head.levels, head.link == "exp")
        targets = plain._replace(mean=mean, size=size)
        n_rows = max(len(table.index), _defaults.STREAM_ROWS)
        network = _network(design, n_rows, basis.n_inputs, earlier)
        return cls(design, encoder, basis, targets, network)

    def widened(self, table: Table, weights: Array) -> tuple["Problem", Array]:
        """The problem once every target of `table` may be seen, and `weights` in it."""
        targets = _target_scaling(self.design, table, {})
        problem = replace(self, encoder=self.encoder.taught(table), targets=targets)
        weights = weights.copy()
        last = self.network.blocks(weights)[-1]
        last[:-1], last[-1] = targets.unfold(*self.targets.fold(last[:-1], last[-1]))
        return problem, weights

    def chunks(self, table: Table, mapper: Mapper = map) -> list[Chunk]:
        """The rows of `table`, ready for an objective."""
        read, parts = _reader(self.encoder, table), list(table.parts())
        room = _defaults.cached_bytes(len(table.targets), table.X.shape[1])
        n_cached = int(room / (4 * len(parts[0]) * (self.basis.n_inputs + 1)))
        if self.encoder.passes and issparse(table.X):
            n_cached = len(parts)

        def chunk(number: int) -> Chunk:
            part = parts[number]
            make = partial(_rows, self.basis, read, part)
            targets = self.design.head.encode(self.targets.scale(table.targets[part]))
            rows = make() if number < n_cached else LazyRows(make, len(part))
            return Chunk(rows, targets, table.weights[part].astype(np.float32))

        return list(mapper(chunk, range(len(parts))))

    def objective(
        self,
        chunks: list[Chunk],
        strength: Strength | None = None,
        mapper: Mapper = map,
    ) -> Objective:
        """The mean loss on `chunks`, plus any penalties over the number of rows."""
        alpha, input_alpha = strength or Strength()
        n_rows = sum(chunk.rows.n_rows for chunk in chunks)
        ridge = self.network.coefficient_mask()
        ridge *= alpha / n_rows
        # Whitening is to speed up the search, not to change the best model.
        self.network.blocks(ridge)[0][:-1] *= self.basis.stretch[:, None] ** 2
        lasso = input_alpha / n_rows if self.anchor is None else 0.0
        penalty = Penalty(self.network, ridge, lasso, self.basis.axes, self.anchor)
        root = strength is not None and self.design.root
        return Objective(self.network, self.design.head, chunks, penalty, root, mapper)

    def baseline(self, table: Table) -> Array | float:
        """Output intercepts to start from, so that no iteration is spent on them."""
        if self.design.scaling != "auto":
            return 0.0
        targets = self.targets.scale(table.targets[table.index])
        return self.design.head.baseline(targets, table.weights[table.index])

    def model(self, weights: Any) -> Model:
        """The model that a vector stands for."""
        blocks = self.network.blocks(weights.astype(np.float64))
        layers = [(block[:-1].copy(), block[-1].copy()) for block in blocks]
        layers[0] = self.basis.fold(*layers[0], self.earlier)
        layers[-1] = self.targets.fold(*layers[-1])
        coefs, intercepts = map(list, zip(*layers, strict=True))
        head = self.design.head
        ranks = head.levels.argsort().argsort() if np.ndim(head.levels) else None
        rest = self.design.activation, head.link, ranks, self._scales()
        return Model(self.encoder, coefs, intercepts, *rest)

    def weights(self, model: Model) -> Array:
        """The inverse of `model`."""
        sizes = tuple(len(intercept) for intercept in model.intercepts)
        if sizes != self.network.sizes[1:] or model.link != self.design.head.link:
            raise ValueError(
                f"warm_start and partial_fit cannot go on from layers of sizes {sizes} "
                f"to {self.network.sizes[1:]}, or to another kind of output. Keep "
                "hidden_layer_sizes, loss and the number of targets as they were."
            )
        layers = list(zip(model.coefs, model.intercepts, strict=True))
        layers[-1] = self.targets.unfold(*layers[-1])
        layers[0] = self.basis.unfold(*layers[0])
        flat = [part.ravel() for layer in layers for part in layer]
        return np.concatenate(flat, dtype=np.float32)

    def _scales(self) -> dict:
        basis, targets = self.basis, self.targets
        return {
            "origin": basis.origin,
            "units": basis.units,
            "targets": list(targets[:2]),
        }


def _reader(encoder: Encoder, table: Table) -> Reader:
    # Numbers that are still raw need float64 until they are centred.
    dtype = np.float32 if encoder.state["robust"] else np.float64
    return partial(_encode, encoder, table.X, folds_of(table), dtype)


def _encode(
    encoder: Encoder, X: Matrix, folds: Array, dtype: type, part: Array
) -> Matrix:
    return encoder.encode(X, part, folds[part], dtype)


def _rows(basis: Basis, read: Reader, part: Array) -> Rows:
    return basis.rows(read(part))


def _target_scaling(design: Design, table: Table, scales: dict) -> TargetScaling:
    head = design.head
    own = TargetScaling.learn(
        table, design.scale_target, head.levels, head.link == "exp"
    )
    mean, size = scales.get("targets", own[:2])
    if size.shape != own.size.shape:
        return own
    known = size > 0
    return own._replace(
        mean=np.where(known, mean, own.mean), size=np.where(known, size, own.size)
    )


def _network(
    design: Design, n_rows: int, n_inputs: int, earlier: Model | None
) -> Network:
    hidden = design.hidden
    if callable(hidden) and earlier:
        hidden = [len(intercept) for intercept in earlier.intercepts[:-1]]
    elif callable(hidden):
        hidden = hidden(n_rows, n_inputs, design.n_outputs)
    network = Network([n_inputs, *hidden, design.n_outputs], design.activation)
    check_memory(
        4
        * (
            design.n_vectors * network.n_weights
            + 2 * CHUNK_ROWS * sum(network.sizes[1:])
        ),
        f"Training a network of {network.n_weights:,} weights",
        "Use smaller hidden_layer_sizes, fewer columns or, for an ant colony, "
        "a smaller archive_size and n_ants.",
    )
    return network
