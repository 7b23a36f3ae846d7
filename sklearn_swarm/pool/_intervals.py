"""How far a regression ensemble's predictions lie from the truth, row by row.

An additive model gives each row a scale, from the prediction, the members' disagreement
and the columns that the size of the held-out errors follows. Those errors over their
scales are the scores of conformal prediction (Lei et al., 2018), whose quantiles are
the bounds. Held-out rows say nothing of rows unlike them, so for those it adds an error
that grows with their distance from the training rows, in the columns that matter.

The state is plain containers, with an entry under ``"outputs"`` for each output.
"""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import chdtri, ndtri

from .._utils._typing import Array
from ..encoding import FIXED_SEED, as_table, dense_rows, layout, read
from ..training import Fold
from ._pool import Data, Plan, Reading, Task, read_quietly

State = dict[str, Any]

#: More rows add little but time. The columns of a wider table are not looked at.
_MOST_ROWS, _MOST_COLUMNS, _MOST_SPARSE_COLUMNS = 8000, 1000, 100
#: The levels of the scores' stored quantiles.
_LEVELS = np.linspace(0, 1, 401)
#: The log of the scale is linear in each number between these quantiles of it.
_KNOTS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
#: It follows at most so many columns, and so many levels of each.
_MOST_TERMS, _MOST_LEVELS = 12, 24
#: A ridge penalty worth this many rows pulls each of its coefficients towards 0.
_PENALTY = 6.0
#: Errors over this many times their scale count as no larger when it is learnt.
_OUTLIER = 10.0
#: Scores are kept apart for so many bands of scales, each of at least so many rows.
_N_BANDS, _BAND_ROWS = 5, 400
#: With fewer of a band's scores beyond a bound, it comes from the scores of all rows.
_LEAST_MISSES = 4


def learn_intervals(
    plan: Plan, rows: Array, outputs: Array, weights: Array, categorical: Any
) -> State:
    """Learn from the kept members' `outputs` for the held-out `rows`."""
    data, reading, rng = plan.data, plan.reading, np.random.default_rng(FIXED_SEED)
    if reading is None and (known := read_quietly(data, categorical)):
        reading = Reading.of(*known, data, warn=False)
    places, shares = _distinct(rows, data, reading, rng)
    mean, disagreement = _summarise(outputs[:, places], weights)
    y = np.broadcast_to(data.y.reshape(len(data.y), -1), (len(data.y), mean.shape[1]))

    state: State = {"schema": None, "networks": [], "outputs": []}
    # The held-out rows may be the latest few, among which a trend hardly shows.
    every = data.sample(data.counted(), _MOST_ROWS, rng)
    firsts, every_shares = _distinct(every, data, reading, rng)
    X, every_bins, n_codes = np.empty((0, len(places))), [], np.empty(0, int)
    widest = _MOST_SPARSE_COLUMNS if issparse(data.X) else _MOST_COLUMNS
    if reading is not None and reading.table.X.shape[1] <= widest:
        n_codes = layout(reading.schema)[1]
        X = dense_rows(reading.table.X, rows[places]).T.copy()
        values = dense_rows(reading.table.X, every)
        every_bins = [*map(_bins, values[firsts].T, n_codes)]
        ranges = _ranges(values, every, n_codes, plan.folds)
        state |= {"schema": reading.schema, "ranges": ranges}
    bins = [*map(_bins, X, n_codes)]
    apart = [a.max() < b.min() or b.max() < a.min() for a, b in plan.folds]
    ahead = bool(apart) and all(apart) and data.task.loss != "quantile"
    for n, target in enumerate(y[every[firsts]].T):
        sources = [mean[:, n], disagreement[:, n], *X]
        errors = y[rows[places], n] - mean[:, n]
        if ahead:  # the level drifted one way that time, and may go the other way next
            errors[::2] -= 2 * np.average(errors, weights=shares)
        fitted = _learn_output(sources, bins, n_codes, errors, shares)
        # A column that acts only together with others moves the spread, not the mean.
        signals = target, abs(target - np.median(target))
        variances = sum(_explained(every_bins, s, every_shares)[0] for s in signals)
        fitted["effects"] = np.sqrt(variances)
        floor = _floor(data.task, y[data.counted(), n].min(), fitted["unit"])
        state["outputs"].append(fitted | floor)
    return state


def predict_std(state: State, X: Any, outputs: Array, weights: Array) -> Array:
    """The standard deviation of each prediction's error, (n_rows, n_outputs)."""
    columns = [
        np.hypot(scale * np.interp(scale, fitted["centres"], fitted["std"][1:]), drift)
        for fitted, _, scale, drift in _each_output(state, X, outputs, weights)
    ]
    return np.transpose(columns)


def predict_bounds(
    state: State, X: Any, outputs: Array, weights: Array, coverage: float
) -> Array:
    """Bounds of shape (n_rows, n_outputs, 2), each missed equally often."""
    n_rows = np.min([fitted["n_rows"] for fitted in state["outputs"]], axis=0)
    # A new error lies outside the range of n others 2 times in n + 1.
    least_miss, miss, stretch = 2 / (n_rows[0] + 1), 1 - coverage, 1.0
    if miss < least_miss * (1 - 1e-9):
        warnings.warn(
            f"{n_rows[0]:.0f} distinct held-out rows support a coverage of at most "
            f"{1 - least_miss:.1%}, and coverage={coverage} needs {2 / miss - 1:.0f}. "
            "These bounds are a guess. Fit on more rows, or ask for less coverage.",
            UserWarning,
            stacklevel=3,
        )
        stretch = np.log(miss) / np.log(min(least_miss, 0.5))  # an exponential tail
    banded = n_rows[1:].min() * miss / 2 >= _LEAST_MISSES
    bands = np.arange(1, len(n_rows)) * banded
    # A new score is one among n + 1, so each level is a little further out.
    uppers = (1 - miss / 2) * (1 + 1 / n_rows[bands])
    bounds = []
    for fitted, mean, scale, drift in _each_output(state, X, outputs, weights):
        ends = [
            np.interp([1 - upper, upper], _LEVELS, scores)
            for upper, scores in zip(uppers, fitted["scores"][bands], strict=True)
        ]
        low, high = (
            mean + scale * np.interp(scale, fitted["centres"], end)
            for end in np.transpose(ends)
        )
        half = (high - low) / 2
        wider = np.hypot(half * max(stretch, 1), ndtri(1 - miss / 2) * drift) - half
        floor = np.where(mean > fitted["floor_above"], fitted["floor"], -np.inf)
        bounds.append(np.maximum([low - wider, high + wider], floor))
    return np.transpose(bounds, (2, 0, 1))


def _distinct(
    rows: Array, data: Data, reading: Reading | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Shuffled places among `rows`, one for each set of copies, and their shares.

    A copy's error would tell nothing new, and would give its original's away.
    """
    labels = reading.table.labels()[rows] if reading and reading.table.copies else rows
    shuffled = rng.permutation(len(rows))
    _, first, copy = np.unique(labels[shuffled], return_index=True, return_inverse=True)
    given = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    shares = np.bincount(copy, given[shuffled] / given.max())
    order = first.argsort()[:_MOST_ROWS]
    places, shares = shuffled[first[order]], shares[order]
    return places, shares * shares.sum() / (shares @ shares)  # Kish's effective rows


def _summarise(outputs: Array, weights: Array) -> tuple[Array, Array]:
    """The members' weighted sum and their deviation, each (n_rows, n_outputs)."""
    shares = abs(weights) / abs(weights).sum()
    squares = (outputs - np.tensordot(shares, outputs, 1)) ** 2
    return np.tensordot(weights, outputs, 1), np.sqrt(np.tensordot(shares, squares, 1))


def _each_output(
    state: State, X: Any, outputs: Array, weights: Array
) -> list[tuple[State, Array, Array, Array]]:
    """Its state, and the rows' predictions, scales and errors from being novel."""
    mean, disagreement = _summarise(outputs, weights)
    columns = novelty = np.empty((0, len(mean)))
    if state["schema"] is not None:
        with warnings.catch_warnings(action="ignore"):  # the members have given them
            columns = dense_rows(read(as_table(X), state["schema"]), slice(None)).T
        novelty = _novelty(state["ranges"], columns)
    noise = [network.predict(X) for network in state["networks"]]  # saved by 0.3.0
    results = []
    for n, fitted in enumerate(state["outputs"]):
        sources = [mean[:, n], disagreement[:, n], *columns]
        if noise:
            sources.append(np.log(noise).mean(axis=0).reshape(mean.shape)[:, n])
        logs = np.full(len(mean), fitted["intercept"])
        for source, knots, heights, at_gap in fitted["terms"]:
            logs += np.nan_to_num(
                np.interp(sources[source], knots, heights), nan=at_gap
            )
        # Far from the data, the members may disagree more than on any row seen.
        excess = np.maximum(disagreement[:, n] - fitted["most_disagreement"], 0)
        scale = np.hypot(fitted["unit"] * np.exp(logs), excess)
        # One deviation out of range, a column's whole effect may be wrong. The worst
        # column counts, since a sum would count a column's twin again.
        drift = (fitted["effects"][:, None] * novelty).max(axis=0, initial=0)
        results.append((fitted, mean[:, n], scale, drift))
    return results


def _floor(task: Task, lowest: float, unit: float) -> State:
    """The least bound, and the prediction above which it holds."""
    if task.loss == "gamma" or (task.loss == "tweedie" and task.power >= 2):
        return {"floor": float(np.finfo(float).tiny), "floor_above": -np.inf}
    # Targets that come close to 0 and never pass it are bounded by it. If they stay
    # far above, a trend may yet cross it, so it holds only for positive predictions.
    firm = task.loss in ("poisson", "tweedie") or 0 <= lowest <= unit
    return {"floor": 0, "floor_above": -np.inf if firm else 0 if lowest > 0 else np.inf}


def _ranges(values: Array, rows: Array, n_codes: Array, folds: list[Fold]) -> State:
    """What the `values` of some `rows` hold in each column, but for wild cells."""
    trained, held = (np.isin(rows, side) for side in (folds or [(rows, rows)])[-1])
    unseen = []
    for column in np.flatnonzero(n_codes).tolist():
        codes = values[:, column].astype(int)
        counts = np.bincount(codes, minlength=n_codes[column])
        counts[-1] //= 10  # the last code is for all rare levels, and for new ones
        # Where held-out rows had new levels too, their errors have allowed for that.
        new = np.isin(codes[held], codes[trained], invert=True)
        unseen.append([column, (counts == 0) * (1 - new.sum() / max(len(new), 1))])
    ordered, n_known = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    wild, columns = n_known // 500, np.arange(len(n_codes))
    return {
        "low": ordered[wild, columns],
        "high": ordered[n_known - 1 - wild, columns],
        "complete": n_known == len(rows),
        "unseen": unseen,
    }


def _novelty(ranges: State, columns: Array) -> Array:
    """The deviations by which each cell is out of range. A new level or gap has 1."""
    low, high = ranges["low"][:, None], ranges["high"][:, None]
    deviation = np.where(high > low, high - low, np.inf) / 4
    novelty = np.fmax(np.maximum(low - columns, columns - high) / deviation, 0)
    novelty[np.isnan(columns) & ranges["complete"][:, None]] = 1
    for column, unseen in ranges["unseen"]:
        novelty[column] = unseen[columns[column].astype(int)]
    return novelty


def _bins(column: Array, n_codes: int) -> Array:
    """A level's code, or which fifth a number is in. Gaps have a bin of their own."""
    if n_codes:
        return column.astype(int)
    some = np.sort(column[:200])
    ranks = some.searchsorted(column, "left") + some.searchsorted(column, "right")
    return np.where(np.isnan(column), 5, 5 * ranks // (2 * len(some) + 1))


def _explained(bins: list[Array], signal: Array, shares: Array) -> tuple[Array, Array]:
    """The variance of `signal` that each column explains, and whether that is sure."""
    n_rows = shares.sum()
    centred = signal - shares @ signal / n_rows
    weighted = shares * centred
    by_chance = weighted @ centred / n_rows**2  # the share of one idle bin
    between, n_free = np.zeros((2, len(bins)))
    for n, column in enumerate(bins):
        totals, sums = np.bincount(column, shares), np.bincount(column, weighted)
        between[n] = np.sum(sums[totals > 0] ** 2 / totals[totals > 0]) / n_rows
        n_free[n] = max(int(np.count_nonzero(totals)) - 1, 1)
    sure = between > by_chance * chdtri(n_free, 0.05 / max(len(bins), 5))
    return np.maximum(between - n_free * by_chance, by_chance), sure


def _learn_output(
    sources: list[Array],
    bins: list[Array],
    n_codes: Array,
    errors: Array,
    shares: Array,
) -> State:
    """The model of one output's scale, and the quantiles of its scores."""
    unit = shares @ abs(errors) / shares.sum()
    errors = errors / (unit or 1)
    terms = [(n, *_basis(sources[n], 0, shares)) for n in (0, 1)]
    coefs, logs, left_out = _gamma_regression(terms, abs(errors), shares)
    for _ in range(2):  # a strong column can hide a weaker one
        ratios = np.minimum(abs(errors) * np.exp(-left_out), _OUTLIER / 2)
        gains, sure = _explained(bins, ratios, shares)
        sure[[source - 2 for source, *_ in terms[2:]]] = False
        best = [n for n in np.argsort(-gains).tolist() if sure[n]][: _MOST_TERMS // 2]
        if not best:
            break
        terms += [(n + 2, *_basis(sources[n + 2], n_codes[n], shares)) for n in best]
        coefs, logs, left_out = _gamma_regression(terms, abs(errors), shares)
    scores, scales = errors * np.exp(-left_out), unit * np.exp(logs)
    # The scores of quiet and of noisy rows may differ in shape. Bands may overlap.
    size = round(np.clip(_BAND_ROWS / shares.sum(), 1 / _N_BANDS, 1) * len(scores))
    starts = np.unique(np.linspace(0, len(scores) - size, _N_BANDS).astype(int))
    order = scales.argsort(kind="stable")
    bands = [order[start : start + size] for start in starts]
    summaries = [_summary(scores[rows], shares[rows]) for rows in (order, *bands)]
    quantiles, std, n_rows = map(np.array, zip(*summaries, strict=True))
    return {
        "unit": float(unit),
        "intercept": float(coefs[0][0]),
        "terms": [
            [source, knots, heights[:-1] @ coef, float(heights[-1] @ coef)]
            for (source, knots, heights, _), coef in zip(terms, coefs[1:], strict=True)
        ],
        "most_disagreement": float(terms[1][1][-1]),
        "centres": np.array([np.median(scales[rows]) for rows in bands]),
        "scores": quantiles,
        "std": std,
        "n_rows": n_rows,
    }


def _basis(values: Array, n_codes: int, shares: Array) -> tuple[Array, Array, Array]:
    """Knots, some functions' heights at those and at a gap, and at each row."""
    if n_codes:
        totals = np.bincount(values.astype(int), shares, n_codes)
        knots = np.arange(n_codes + 1)
        heights = knots[:, None] == np.argsort(-totals)[:_MOST_LEVELS]
        return knots[:-1], heights, heights[values.astype(int)].T
    gaps = np.isnan(values)
    knots = np.unique(np.quantile(values[~gaps], _KNOTS))
    # A ramp between each two knots, so that the penalty is on the rises.
    heights = np.tri(len(knots) + 1, len(knots), -1)
    heights[-1, :-1] = 0.5
    ramps = [np.interp(values, knots, h[:-1]) for h in heights.T]
    return knots, heights, np.where(gaps, heights[-1:].T, ramps)


def _gamma_regression(
    terms: list[tuple[int, Array, Array, Array]], sizes: Array, shares: Array
) -> tuple[list[Array], Array, Array]:
    """Regress the errors' `sizes` on the terms, with a log link, by Fisher scoring.

    It gives the intercept and each term's coefficients, each row's log scale, and that
    without the row itself, so that no score is shrunk by its own error.
    """
    blocks = [np.ones((1, len(sizes))), *(term[-1] for term in terms)]
    features = np.vstack(blocks)
    penalty = np.r_[0, np.full(len(features) - 1, _PENALTY)]
    weighted, coefs = features * shares, np.zeros(len(features))
    inverse = np.linalg.inv(weighted @ features.T + np.diag(penalty))
    for _ in range(15):
        surprise = np.minimum(sizes * np.exp(-coefs @ features), _OUTLIER) - 1
        coefs += 0.7 * inverse @ (weighted @ surprise - penalty * coefs)
    leverage = np.einsum("fr,fr->r", inverse @ features, weighted).clip(0, 0.5)
    logs, cuts = coefs @ features, np.cumsum([*map(len, blocks)])[:-1]
    return np.split(coefs, cuts), logs, logs - surprise * leverage / (1 - leverage)


def _summary(scores: Array, shares: Array) -> tuple[Array, float, float]:
    """The scores' quantiles, the factor from scale to deviation, and their number."""
    options: Any = {"weights": shares, "method": "inverted_cdf"}
    # Where nearly every row is exact, the 95% quantile says nothing of the others.
    std = np.quantile(abs(scores), 0.95, **options) / 1.96
    std = std or np.average(scores**2, weights=shares) ** 0.5
    n_rows = shares.sum() ** 2 / (shares @ shares)
    return np.quantile(scores, _LEVELS, **options), std, n_rows
