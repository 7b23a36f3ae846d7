"""Each raw column's effect: the mean squared change when it comes from another row."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import gen_batches

from .._utils._typing import Array, Matrix
from ..encoding import CHUNK_ROWS, FIXED_SEED, Encoder, Table
from ..network import ACTIVATIONS, forward
from ..training import Model
from ._additive import Additive

#: The rows whose slopes serve for all the rows of a sparse matrix.
_SPARSE_ROWS = 32


def measured_effects(model: Model, table: Table) -> Array:
    """A network's effects on the first rows of a shuffled table."""
    n_rows = len(table.index)
    if not (model.encoder.passes and issparse(table.X)):
        least = min(max(2**16 // table.X.shape[1], 32), 128)
        n_rows = min(max(n_rows // 16, least), CHUNK_ROWS)
    return _network_effects(Additive.of(model, table.X, table.index[:n_rows]))


def shares_of(model: Model, effects: Array | None) -> Array:
    """A network's shares. If no effects were measured, random rows stand in."""
    if effects is None or not effects.any():
        scales, first = model.scales or {"origin": 0, "units": 1}, model.coefs[0]
        units = np.where(scales["units"], scales["units"], np.inf)
        inputs, sources = _noise(len(first)) / units, model.encoder.sources()
        model = model._replace(line=None)
        rows = Additive(model, inputs + scales["origin"], first, sources)
        effects = _network_effects(rows)
    return _shares(effects)


def shuffled_shares(
    predict: Callable[[Matrix], Array], encoder: Encoder, table: Table | None
) -> Array:
    """The shares of any function of dense encoded rows."""
    sources, n_columns = encoder.sources(), len(encoder.state["schema"])
    n_rows = min(max(4096 // n_columns, 16), 256)
    inputs = _noise(len(sources))[:n_rows]
    if table:
        inputs = encoder.encode(table.X, table.index[:n_rows])
    others, usual, effects = np.roll(inputs, 1, axis=0), predict(inputs), []
    for part in gen_batches(n_columns, 2**22 // inputs.size + 1):
        shuffled = sources == np.arange(n_columns)[part, None, None]
        outputs = predict(np.where(shuffled, others, inputs).reshape(-1, len(sources)))
        effects.append(
            np.mean((outputs.reshape(-1, *usual.shape) - usual) ** 2, axis=1)
        )
    return _shares(np.vstack(effects) @ (1 / (usual.var(axis=0) + 1e-100)))


def _network_effects(rows: Additive) -> Array:
    """The effects on the output sums, for the cost of one gradient.

    The slopes are taken at a random point between each row and the one before it, so
    that they see the steps and the interactions that lie between rows.
    """
    _, inputs, weights, sources = rows
    rng, sparse = np.random.default_rng(FIXED_SEED), issparse(inputs)
    sums = (inputs[:_SPARSE_ROWS] if sparse else inputs) @ weights
    sums += rng.random((len(sums), 1)) * (np.roll(sums, 1, axis=0) - sums)
    slopes = weights @ _slopes(rows, sums, rng)
    if sparse:  # a few rows would miss most columns altogether
        squares = np.ravel(inputs.power(2).mean(axis=0))
        variances = (squares - np.ravel(inputs.mean(axis=0)) ** 2).clip(0)
        return 2 * variances * np.mean(slopes**2, axis=1)
    slopes *= (inputs - np.roll(inputs, 1, axis=0)).T
    cells = sources[:, None] * len(sums) + np.arange(len(sums))
    changes = np.bincount(cells.ravel(), slopes.ravel()).reshape(-1, len(sums))
    return np.mean(changes**2, axis=1)


def _slopes(rows: Additive, sums: Array, rng: np.random.Generator) -> Array:
    """The derivatives (n_sums, n_rows) of a random mixture of each row's outputs."""
    model, n_rows = rows.model, len(sums)
    shape = len(model.intercepts[-1]), n_rows
    signs = np.where(rng.random(shape) < 0.5, -1.0, 1.0)
    if model.link == "softmax":  # a shift of every class changes nothing
        signs -= signs.mean(axis=0)
    elif model.link == "identity" and len(signs) > 1:  # whatever each target's units
        signs /= rows.output_sums(sums).std(axis=1, keepdims=True) + 1e-100
    slopes, (first, *layers) = signs, model.members()
    if layers:
        hidden = (sums[:, : first[1].size] + model.intercepts[0]).T
        buffers = [hidden.reshape(model.n_members, -1, n_rows)]
        buffers += [np.empty((*b.shape, n_rows)) for _, b in layers[:-1]]
        activation = ACTIVATIONS[model.activation]
        activation.apply(forward(layers[:-1], model.activation, buffers))
        for (coef, _), outputs in zip(layers[::-1], buffers[::-1], strict=True):
            slopes = coef @ slopes
            slopes *= activation.slope(outputs)
    slopes = slopes.reshape(-1, n_rows)
    if (line := model.line) is None:
        return slopes
    return np.vstack([(1 - line.share) * slopes, line.share * signs, signs])


def _noise(n_columns: int) -> Array:
    return np.random.default_rng(FIXED_SEED).normal(0, 0.5, (256, n_columns))


def _shares(effects: Array) -> Array:
    sizes = np.sqrt(effects) + ~effects.any()  # equal, if nothing has any effect
    return sizes / sizes.sum()
