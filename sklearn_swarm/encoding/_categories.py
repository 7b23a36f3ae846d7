"""Indicators for common levels, and the mean targets of all levels."""

import numpy as np

from .._utils._defaults import MAX_INDICATORS, least_count_for_indicator
from .._utils._typing import Array
from ._copies import fingerprints
from ._table import FIXED_SEED, Table

#: A training row's level is described by the rows of the other folds alone.
N_FOLDS = 5
#: A mean target, in the target's deviations, times this is about as loud as a number.
_LOUDNESS = 2.0


def common_levels(codes: Array, n_codes: int) -> Array:
    """The codes that get an indicator. The last, for any other level, never does."""
    counts = np.bincount(codes, minlength=n_codes)[:-1]
    common = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
    return np.sort(common[counts[common] >= least_count_for_indicator(n_codes)])


def folds_of(table: Table) -> Array:
    """Each row's fold, which adding rows leaves as it is. New rows have `N_FOLDS`."""
    if table.folds is not None:
        return table.folds
    if table.groups is None:
        return np.full(len(table.targets), N_FOLDS, np.int8)
    draws = np.random.default_rng(FIXED_SEED).random(len(table.groups), np.float32)
    return (draws * N_FOLDS).astype(np.int8)[table.groups]


def folds_by_content(table: Table, keys: Array) -> Array:
    """Folds that go by the `keys` of the rows in `table.index`, and not by their order.

    Copies share a fold. Other rows with equal keys are numbered in the order of their
    targets, and each number draws its own fold.
    """
    groups = table.labels_of_copies()
    _, leaders, member = np.unique(groups, return_index=True, return_inverse=True)
    targets = table.targets[table.index[leaders]].reshape(len(leaders), -1)
    order = np.lexsort((*targets.T, keys[leaders]))
    keys = keys[leaders[order]]
    turns = np.arange(len(keys)) - keys.searchsorted(keys)
    draws = fingerprints(np.column_stack([keys >> 32, keys % 2**32, turns]))
    folds = np.full(len(table.targets), N_FOLDS, np.int8)
    folds[table.index] = (draws % N_FOLDS)[order.argsort()][member]
    return folds


def level_means(
    codes: Array, n_codes: int, folds: Array, signals: Array, weights: Array
) -> Array:
    """Each level's shrunk mean of each signal, without each fold and then with all.

    The result has shape (n_signals, N_FOLDS + 1, n_codes), and is 0 for a new level.
    """
    cells = folds.astype(np.intp) * n_codes + codes

    def totals(values: Array) -> Array:
        sums = np.bincount(cells, values, (N_FOLDS + 1) * n_codes).reshape(-1, n_codes)
        return sums.sum(axis=0) - sums * (np.arange(N_FOLDS + 1) < N_FOLDS)[:, None]

    counts, squares = totals(weights), totals(weights**2)[-1]
    means = np.zeros((len(signals), *counts.shape))
    for mean, signal in zip(means, signals, strict=True):
        signal = signal - np.average(signal, weights=weights)
        if deviation := np.average(signal**2, weights=weights) ** 0.5:
            sums = totals(weights * signal / deviation)
            prior = _prior_weight(sums[-1], counts[-1], squares)
            mean[:, :-1] = (_LOUDNESS * sums / (counts + prior))[:, :-1]
    return means.astype(np.float32)


def _prior_weight(sums: Array, counts: Array, squares: Array) -> float:
    """The variance within levels over that between them, from pairs in one level."""
    pairs = float((counts**2 - squares).sum())
    between = float((sums**2 - squares).sum()) / pairs if pairs > 0 else 0.0
    return float(
        np.clip(1 / max(between, 1e-9) - 1, 1, 30) * squares.sum() / counts.sum()
    )
