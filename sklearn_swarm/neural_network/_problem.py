"""A fit as an optimiser sees it: flat float32 weights on scaled data."""

from dataclasses import dataclass

import numpy as np

from .._utils._typing import Array
from ..network import Chunk, Loss, Network, Objective, Penalty
from ._scaling import InputScaling
from ._table import Table
from ._targets import TargetScaling


@dataclass
class Problem:
    """Translates between the user's data and layers, and objectives and vectors."""

    network: Network
    loss: Loss
    inputs: InputScaling
    outputs: TargetScaling

    def objective(
        self,
        table: Table,
        alpha: float = 0.0,
        input_alpha: float = 0.0,
        root: bool = False,
    ) -> Objective:
        """The mean loss on `table`, plus the penalties over the number of rows."""
        chunks = [
            Chunk(
                self.inputs.rows(table.X, part),
                self.loss.encode(self.outputs.scale(table.targets[part])),
                table.weights[part].astype(np.float32),
            )
            for part in table.parts()
        ]
        n_rows = len(table.index)
        ridge = self.network.coefficient_mask()
        ridge *= alpha / n_rows
        # Whitening is to speed up the search, not to change the best model.
        self.network.blocks(ridge)[0][:-1] *= self.inputs.stretch[:, None] ** 2
        penalty = Penalty(self.network, ridge, input_alpha / n_rows, self.inputs.axes)
        return Objective(self.network, self.loss, chunks, penalty, root)

    def start_scale(self, table: Table, lasso: bool) -> float:
        """A factor on random first weights.

        With few rows per input, training never corrects most of their directions, and
        whatever they start with stays in the model as noise. A `lasso` removes much of
        that itself, and from too small a start it silences useful columns too.
        """
        enough = (2 if lasso else 30) * self.inputs.n_inputs + 1
        return min(max(len(table.index) / enough, 0.2), 1.0)

    def layers(self, weights: Array) -> tuple[list[Array], list[Array]]:
        """`coefs_` and `intercepts_`, for raw inputs and targets."""
        blocks = self.network.blocks(weights.astype(np.float64))
        layers = [(block[:-1].copy(), block[-1].copy()) for block in blocks]
        layers[0] = self.inputs.fold(*layers[0])
        layers[-1] = self.outputs.fold(*layers[-1])
        return [coef for coef, _ in layers], [intercept for _, intercept in layers]

    def weights(self, coefs: list[Array], intercepts: list[Array]) -> Array:
        """The inverse of `layers`."""
        sizes = tuple(len(intercept) for intercept in intercepts)
        if sizes != self.network.sizes[1:]:
            raise ValueError(
                f"warm_start cannot go on from layers of sizes {sizes} to "
                f"{self.network.sizes[1:]}. Keep hidden_layer_sizes, loss and the "
                "number of targets as they were, or set warm_start=False."
            )
        layers = list(zip(coefs, intercepts, strict=True))
        layers[-1] = self.outputs.unfold(*layers[-1])
        layers[0] = self.inputs.unfold(*layers[0])
        flat = [part.ravel() for layer in layers for part in layer]
        return np.concatenate(flat, dtype=np.float32)
