"""Each raw column's share: the typical change when its cell comes from another row."""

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
#: Enough rows to tell the shares to within a few hundredths.
_ROWS = 128


def measured_shares(model: Model, table: Table) -> Array:
    """A network's shares on the first rows of a shuffled table.

    To cost little beside training, it makes fewer predictions than there are rows.
    Where those are too few to shuffle each column in turn, slopes stand in.
    """
    X, n_columns = table.X, len(model.encoder.state["schema"])
    if model.encoder.passes and issparse(X):
        return _sloped_shares(Additive.of(model, X, table.index[: 16 * CHUNK_ROWS]))
    n_rows = min(2 * len(table.index) // 3, 2**14) // n_columns
    if n_rows >= _ROWS / 2:
        rows = Additive.of(model, X, table.index[: min(n_rows, CHUNK_ROWS)])
        return _shuffled(rows.predict, rows.inputs, rows.sources, n_columns)
    least = min(max(2**16 // n_columns, 32), _ROWS)
    n_rows = min(max(len(table.index) // 16, least), CHUNK_ROWS)
    return _sloped_shares(Additive.of(model, X, table.index[:n_rows]))


def streamed_shares(model: Model, table: Table, earlier: Array | None) -> Array | None:
    """The `earlier` shares, moved towards a batch's by as much as its rows can say."""
    if (n_rows := len(table.index)) < 2:
        return earlier
    shares = measured_shares(model, table)
    if earlier is None:
        return shares
    return earlier + (shares - earlier) * min(n_rows / _ROWS, 1)


def guessed_shares(model: Model) -> Array:
    """A network's shares on random rows, on the scales that it was trained on."""
    scales, encoder = model.scales or {"origin": 0, "units": 1}, model.encoder
    inputs = _noise(len(model.coefs[0]))
    inputs /= np.where(scales["units"], scales["units"], np.inf)
    if (state := encoder.state)["robust"]:  # flags and indicators were left unscaled
        bits = encoder.linear_columns()[: len(state["flagged"]) + len(state["level"])]
        ones = scales["origin"][bits].clip(0, 1)
        inputs[:, bits] *= 2 * np.sqrt(ones * (1 - ones))
    inputs, model = inputs + scales["origin"], model._replace(line=None)
    return _sloped_shares(Additive(model, inputs, model.coefs[0], encoder.sources()))


def shuffled_shares(
    predict: Callable[[Matrix], Array], encoder: Encoder, table: Table | None
) -> Array:
    """The shares of any function of dense encoded rows."""
    sources, n_columns = encoder.sources(), len(encoder.state["schema"])
    n_rows = min(max(4096 // n_columns, 16), 256)
    inputs = _noise(len(sources))[:n_rows]
    if table:
        inputs = encoder.encode(table.X, table.index[:n_rows])
    return _shuffled(predict, inputs, sources, n_columns)


def _shuffled(
    predict: Callable[[Array], Array], inputs: Array, sources: Array, n_columns: int
) -> Array:
    others, usual, effects = np.roll(inputs, 1, axis=0), predict(inputs), []
    for part in gen_batches(n_columns, 2**20 // (inputs.size + 1) + 1):
        shuffled = sources == np.arange(n_columns)[part, None, None]
        outputs = predict(np.concatenate(np.where(shuffled, others, inputs)))
        changes = (outputs.reshape(-1, *usual.shape) - usual) / _spreads(usual)
        effects.append(np.mean(changes**2, axis=(1, 2)))
    return _shares(np.concatenate(effects))


def _sloped_shares(rows: Additive) -> Array:
    """The shares in the output sums, for the cost of one gradient.

    The slopes are taken at a random point between each row and the one before it, so
    that they see the steps and the interactions that lie between rows.
    """
    model, inputs, weights, sources = rows
    rng, sparse = np.random.default_rng(FIXED_SEED), issparse(inputs)
    sums = (inputs[:_SPARSE_ROWS] if sparse else inputs) @ weights
    sums += rng.random((len(sums), 1)) * (np.roll(sums, 1, axis=0) - sums)
    slopes = weights @ _slopes(rows, sums, rng)
    slopes /= abs(slopes).max(initial=0) or 1  # so that squares cannot overflow
    if sparse:  # a few rows would miss most columns altogether
        squares = np.ravel(inputs.power(2).mean(axis=0))
        variances = (squares - np.ravel(inputs.mean(axis=0)) ** 2).clip(0)
        return _shares(variances * np.mean(slopes**2, axis=1))
    slopes *= (inputs - np.roll(inputs, 1, axis=0)).T
    cells = sources[:, None] * len(sums) + np.arange(len(sums))
    size = len(model.encoder.state["schema"]) * len(sums)
    changes = np.bincount(cells.ravel(), slopes.ravel(), size).reshape(-1, len(sums))
    return _shares(np.mean((changes / (abs(changes).max() or 1)) ** 2, axis=1))


def _slopes(rows: Additive, sums: Array, rng: np.random.Generator) -> Array:
    """The derivatives (n_sums, n_rows) of a random mixture of each row's outputs."""
    model, n_rows = rows.model, len(sums)
    shape = len(model.intercepts[-1]), n_rows
    signs = np.where(rng.random(shape) < 0.5, -1.0, 1.0)
    if model.link == "softmax":  # a shift of every class changes nothing
        signs -= signs.mean(axis=0)
    elif model.link == "identity" and len(signs) > 1:  # whatever each target's units
        signs /= _spreads(rows.output_sums(sums).T)[:, None]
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


def _spreads(outputs: Array) -> Array:
    """A unit for each output, in which one that is constant counts for nothing."""
    spreads = abs(outputs - np.roll(outputs, 1, axis=0)).mean(axis=0)
    return np.where(spreads > 0, spreads, np.inf)


def _noise(n_columns: int) -> Array:
    return np.random.default_rng(FIXED_SEED).normal(0, 0.5, (256, n_columns))


def _shares(effects: Array) -> Array:
    sizes = np.sqrt(effects) + ~effects.any()  # equal, if nothing has any effect
    return sizes / sizes.sum()
