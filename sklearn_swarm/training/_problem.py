"""A fit as a search sees it: flat float32 weights on scaled data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._utils._params import check_memory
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
from ._linear import Line, within_range
from ._model import Model, side_by_side
from ._run import Cost
from ._search import Search

#: ``n_components="auto"`` reduces more inputs than this to so many directions.
_MANY_INPUTS, _N_COMPONENTS = 100, 32


class Design(NamedTuple):
    """What a network is, before it meets any rows."""

    head: Head
    n_outputs: int
    #: The hidden layers, or None for those that the search picks by the data's shape.
    hidden: Sequence[int] | None = None
    activation: str = "relu"
    scaling: str | None = "auto"
    whiten: bool = False
    n_components: int | str | None = None
    scale_target: bool = False
    #: Whether the penalty joins the root of a quadratic loss.
    adaptive_alpha: bool = True

    def target_scaling(self, table: Table, scales: dict | None = None) -> TargetScaling:
        """The scaling of `table`'s targets, unless `scales` has one that varies."""
        head = self.head
        own = TargetScaling.learn(
            table, self.scale_target, head.levels, head.link == "exp"
        )
        mean, size = (scales or {}).get("targets", own[:2])
        if size.shape != own.size.shape:
            return own
        known = size > 0
        return own._replace(
            mean=np.where(known, mean, own.mean), size=np.where(known, size, own.size)
        )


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
    #: The straight path, for the raw targets.
    line: Line | None = None

    @classmethod
    def pose(
        cls,
        design: Design,
        search: Search,
        encoder: Encoder,
        table: Table,
        earlier: Model | None = None,
        taught: Table | None = None,
    ) -> "Problem":
        """The problem on `table`. Only the targets of `taught`, if given, are seen."""
        taught, scales = taught or table, (earlier and earlier.scales) or {}
        targets = design.target_scaling(taught, scales)
        sparse = design.scaling == "auto" and encoder.passes
        method = "standard" if sparse else design.scaling
        read, first = _reader(encoder, table), earlier.coefs[0] if earlier else None
        size, directions = design.n_components, encoder.directions()
        if isinstance(size, str):
            size = _N_COMPONENTS if len(directions) > _MANY_INPUTS else None
        # A constraint is on the columns themselves, and not on mixtures of them.
        size = None if directions.any() else size
        whiten = design.whiten and not (
            directions.any() or (size and size < len(directions))
        )
        basis = Basis.learn(read, table, method, whiten, scales.get("units"))
        if size and size < basis.n_inputs:
            tamed = taught._replace(targets=targets.tame(taught.targets))
            basis = reduced(basis, read, tamed, int(size), design.whiten, first)
        network = network_for(design, search, len(table.index), basis, encoder, earlier)
        if earlier is None:
            return cls(design, encoder, basis, targets, network)
        targets = targets._replace(bulk=earlier.bulk)
        line = earlier.line and earlier.line.widened(design.head, targets, table)
        problem = cls(design, encoder, basis, targets, network, first, None, line)
        if np.delete(earlier.coefs[0], basis.columns, axis=0).any():
            # These rows say nothing of some columns, and a pull towards 0 would erase
            # the units that serve them.
            stack = problem.weights(earlier)
            problem.anchor = stack[0] if len(stack) == 1 else stack
        return problem

    def released(self, table: Table) -> "Problem":
        """The problem once every target of `table` may be seen."""
        targets = self.design.target_scaling(table, self.scales())
        encoder = self.encoder.taught(table)
        encoder = within_range(encoder, table) if "range" in encoder.state else encoder
        return replace(self, encoder=encoder, targets=targets)

    def with_line(self, table: Table, share: float) -> "Problem":
        """The problem with a straight path that is fitted on `table`."""
        line = Line.fit(self.encoder, self.design.head, self.targets, table)
        return replace(
            self, line=line and line.unscaled(self.targets)._replace(share=share)
        )

    def objective(
        self, table: Table, size: int = CHUNK_ROWS, mapper: Mapper = map
    ) -> Objective:
        """The mean loss on `table`, which is held in chunks of about `size` rows."""
        design, basis, network = self.design, self.basis, self.network
        read, parts = _reader(self.encoder, table), list(table.parts(size))
        n_cached = cached_bytes(len(table.targets), table.X.shape[1]) / 4
        n_cached /= len(parts[0]) * (basis.n_inputs + 1)
        if self.encoder.passes and issparse(table.X):
            n_cached = len(parts)

        def chunk(number: int) -> Chunk:
            part = parts[number]
            make = partial(_rows, basis, read, part)
            targets = design.head.encode(self.targets.scale(table.targets[part]))
            rows = make() if number < n_cached else LazyRows(make, len(part))
            return Chunk(rows, targets, table.weights[part].astype(np.float32))

        ridge = network.coefficient_mask()
        # Whitening is to speed up the search, not to change the best model.
        network.blocks(ridge)[0][:-1] *= basis.stretch[:, None] ** 2
        axes = None if basis.axes is None else basis.axes.astype(np.float32)
        root = design.adaptive_alpha and design.head.quadratic
        penalty = Penalty(network, ridge, self.anchor is None, axes, self.anchor, root)
        return Objective(
            design.head, [*mapper(chunk, range(len(parts)))], penalty, mapper
        )

    def judge(self, table: Table, mapper: Mapper = map) -> Cost:
        """A function from weights to their model's loss on the new rows `table`."""
        objective, line, targets = (
            self.objective(table, mapper=mapper),
            self.line,
            self.targets,
        )
        if line is None:
            return objective.loss_of
        encoder, X, none = self.encoder, table.X, np.zeros(1)
        paths = [
            line.sums(encoder, X, rows, encoder.encode(X, rows))
            for rows in table.parts()
        ]

        def loss_of(weights: Array) -> float:
            total = 0.0
            for chunk, path in zip(objective.chunks, paths, strict=True):
                sums = objective.output_sums(weights, chunk).mean(axis=0)
                sums = line.rest(targets.fold(none, sums.T)[1].T) + path
                sums = np.ascontiguousarray(targets.unfold(none, sums.T)[1].T)
                total += objective.head.rows(sums, chunk.targets, False) @ chunk.weights
            return float(total / table.weights[table.index].sum())

        return loss_of

    def baseline(self, table: Table) -> Array | float:
        """Output intercepts to start from, so that no iteration is spent on them."""
        if self.design.scaling != "auto":
            return 0.0
        targets = self.targets.scale(table.targets[table.index])
        return self.design.head.baseline(targets, table.weights[table.index])

    def model(self, weights: Any) -> Model:
        """The model that a stack of weights stands for."""
        layers = side_by_side(self.network.blocks(weights.astype(np.float64)))
        layers[0] = self.basis.fold(*layers[0], self.earlier)
        layers[-1] = self.targets.fold(*layers[-1])
        coefs, intercepts = map(list, zip(*layers, strict=True))
        head, n_members = self.design.head, len(weights) if len(layers) > 1 else 1
        ranks = head.levels.argsort().argsort() if np.ndim(head.levels) else None
        rest = head.link, ranks, self.scales(), n_members, self.line, self.targets.bulk
        return Model(self.encoder, coefs, intercepts, self.design.activation, *rest)

    def final_model(self, weights: Any, table: Table) -> Model:
        """The model at the end of training on `table`."""
        model = self.model(weights)
        return model.balanced(table) if self.design.head.keeps_totals else model

    def weights(self, model: Model) -> Array:
        """The inverse of `model`."""
        sizes = tuple(intercept.shape[1] for _, intercept in model.members())
        if sizes != self.network.sizes[1:] or model.link != self.design.head.link:
            raise ValueError(
                f"warm_start and partial_fit cannot go on from layers of sizes {sizes} "
                f"to {self.network.sizes[1:]}, or to another kind of output. Keep "
                "hidden_layer_sizes, loss and the number of targets as they were."
            )
        coefs, intercepts, size = [*model.coefs], [*model.intercepts], model.n_members
        coefs[-1], intercepts[-1] = self.targets.unfold(
            coefs[-1] * size, intercepts[-1]
        )
        coefs[0], intercepts[0] = self.basis.unfold(coefs[0], intercepts[0])
        weights = np.empty((size, self.network.n_weights), np.float32)
        layers = model._replace(coefs=coefs, intercepts=intercepts).members()
        for block, layer in zip(self.network.blocks(weights), layers, strict=True):
            block[:, :-1], block[:, -1] = layer
        return weights

    def scales(self) -> dict[str, Any]:
        """`Model.scales`."""
        basis, targets = self.basis, [*self.targets[:2]]
        return {"origin": basis.origin, "units": basis.units, "targets": targets}


def cached_bytes(n_rows: int, n_columns: int) -> float:
    """The memory for encoded rows. The others are encoded at each use, to the same."""
    return max(2**27, 1.4 * 8 * n_rows * max(n_columns, 30))


def network_for(
    design: Design,
    search: Search,
    n_rows: int,
    basis: Basis,
    encoder: Encoder,
    earlier: Model | None,
) -> Network:
    """The network for some rows, or a refusal with the memory that it would need."""
    hidden, n_inputs = design.hidden, basis.n_inputs
    if hidden is None and earlier:
        hidden = [intercept.shape[1] for _, intercept in earlier.members()[:-1]]
    elif hidden is None:
        hidden = search.hidden_layers(
            n_rows, n_inputs, design.n_outputs, design.head.classifies
        )
    sizes, directions = [n_inputs, *hidden, design.n_outputs], encoder.directions()
    network = Network(sizes, design.activation, directions[basis.columns])
    n_sums = 2 * search.n_members * CHUNK_ROWS * sum(sizes[1:])
    check_memory(
        4 * (search.n_vectors * network.n_weights + n_sums),
        f"Training a network of {network.n_weights:,} weights",
        "Use smaller hidden_layer_sizes, fewer columns or, for an ant colony, "
        "a smaller archive_size and n_ants.",
    )
    return network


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
