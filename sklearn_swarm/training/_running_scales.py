"""Scales for a stream's columns and targets, from the rows that have passed."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils._typing import Array, Matrix
from ..encoding import Encoder, Table, TargetScaling
from ..encoding._numbers import UNDERFLOW
from ._model import Model
from ._problem import Design

#: For each column: the count ``n``, ``mean``, ``deviation``, ``low`` and ``high``.
Summary = dict[str, Any]

#: A scale is at least this share of the range, or a rare word would be the loudest.
_LEAST_SCALE = 0.15


def summarise(
    summaries: list[Summary] | None, design: Design, encoder: Encoder, batch: Table
) -> list[Summary]:
    """The summaries of the encoded columns and of the targets, with a batch added."""
    columns, targets = summaries or ({"n": 0}, {"n": 0})
    tame = TargetScaling.learn(batch, False, design.head.levels).tame
    for part in batch.parts():
        columns = _merged(columns, _summary(encoder.encode(batch.X, part)))
        if design.scale_target:
            targets = _merged(targets, _summary(tame(batch.targets[part])))
    return [columns, targets]


def scales_of(
    summaries: list[Summary], design: Design, encoder: Encoder, settled: dict | None
) -> dict[str, Any]:
    """A model's `scales`. Any `settled` ones stay, unless they are of a constant."""
    origin, units = _column_scales(summaries[0], design, encoder)
    targets = _target_scales(summaries[1], design)
    if settled:
        columns = settled["origin"], settled["units"]
        origin, units = np.where(columns[1] > 0, columns, (origin, units))
        targets = np.where(settled["targets"][1] > 0, settled["targets"], targets)
    return {"origin": origin, "units": units, "targets": list(targets)}


def scales_from_weights(model: Model, design: Design, batch: Table) -> dict[str, Any]:
    """`scales` for a model from 0.2.0, on which its weights are of a usual size."""
    rows = model.encoder.encode(batch.X, next(batch.parts()))
    targets = [np.zeros(1), np.ones(1)]
    if design.scale_target:
        targets = [model.intercepts[-1], np.hypot.reduce(abs(model.coefs[-1]), axis=0)]
    units = np.hypot.reduce(abs(model.coefs[0]), axis=1)
    return {"origin": _summary(rows)["mean"], "units": units, "targets": targets}


def _summary(rows: Matrix) -> Summary:
    n_rows, low, high = rows.shape[0], rows.min(axis=0), rows.max(axis=0)
    mean = np.asarray(rows.mean(axis=0)).ravel()
    if issparse(rows):
        low, high = low.toarray().ravel(), high.toarray().ravel()
        squares = np.asarray(rows.power(2).mean(axis=0)).ravel()
        deviation = np.sqrt(np.maximum(squares - mean**2, 0))
    else:
        width = np.where(high > low, high - low, 1)  # so that squares cannot overflow
        deviation = ((rows - mean) / width).std(axis=0) * width
    return {"n": n_rows, "mean": mean, "deviation": deviation, "low": low, "high": high}


def _merged(old: Summary, new: Summary) -> Summary:
    if not old["n"]:
        return new
    share, gap = new["n"] / (old["n"] + new["n"]), new["mean"] - old["mean"]
    after, before = share**0.5, (1 - share) ** 0.5
    within = np.hypot(before * old["deviation"], after * new["deviation"])
    return {
        "n": old["n"] + new["n"],
        "mean": old["mean"] + share * gap,
        "deviation": np.hypot(within, before * after * gap),
        "low": np.minimum(old["low"], new["low"]),
        "high": np.maximum(old["high"], new["high"]),
    }


def _range(summary: Summary) -> Array:
    """It is 0 for a column that is constant but for rounding."""
    width = summary["high"] - summary["low"]
    return np.where(width > 4 * np.spacing(abs(summary["mean"])) + UNDERFLOW, width, 0)


def _scale(summary: Summary) -> Array:
    width = _range(summary)
    return summary["deviation"].clip(_LEAST_SCALE * width, width)


def _column_scales(
    summary: Summary, design: Design, encoder: Encoder
) -> tuple[Array, Array]:
    origin, scale = summary["mean"], _scale(summary)
    if design.scaling is None:
        return np.zeros_like(origin), np.ones_like(origin)
    if design.scaling == "minmax":
        origin, scale = summary["low"], _range(summary)
    elif encoder.state["robust"]:  # only columns that have grown louder need scaling
        scale = np.maximum(scale, 1)
    return origin, 1 / np.where(scale > 0, scale, np.inf)


def _target_scales(summary: Summary, design: Design) -> Any:
    if not design.scale_target:
        return np.zeros(1), np.ones(1)
    mean = summary["mean"]
    if design.head.link == "exp":
        return np.zeros_like(mean), np.where(mean > 0, mean, 1)
    return mean, _scale(summary)
