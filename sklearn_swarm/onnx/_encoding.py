"""The graph of `Encoder.encode`."""

from typing import Any

import numpy as np

from ..encoding import Encoder
from ._graph import Graph


def encode(g: Graph, encoder: Encoder, matrix: str) -> str:
    """A network's inputs, from the matrix of numbers and codes."""
    if encoder.passes:
        return matrix
    state = encoder.state
    blocks: list[str] = []
    ramps: list[str] = []
    if len(state["numeric"]):
        x = numbers(g, encoder, matrix)
        x = g.clip(x, *state["range"]) if "range" in state else x
        blocks, ramps = _number_blocks(g, state, x)
    if len(state["flagged"]):
        blocks.append(g.cast(g("IsNaN", g.take(matrix, state["flagged"]))))
    if len(state["level"]):
        codes = g.take(matrix, state["level_column"])
        blocks.append(g.cast(g("Equal", codes, state["level"])))
    for column, means in zip(state["mean_column"], state["means"], strict=True):
        codes = g.cast(g.take(matrix, column), np.int64)
        blocks.append(g.cast(g("Gather", means[:, -1].T, codes)))  # from all folds
    # A table of nothing but ids has no block at all.
    encoded = g("Concat", *(blocks + ramps or [g.take(matrix, [])]), axis=1)
    if state["weights"] is None:
        return encoded
    return g("Mul", encoded, state["weights"].astype(np.float64))


def numbers(g: Graph, encoder: Encoder, matrix: str) -> str:
    """The graph of `Encoder.numbers`, for a table that has some."""
    if encoder.passes:
        return matrix
    state = encoder.state
    x = g.take(matrix, state["numeric"])
    gaps = g("IsNaN", x)
    for column, value in zip(*encoder.sentinels(), strict=True):
        marks = np.where(state["numeric"] == column, value, np.nan)
        gaps = g("Or", gaps, g("Equal", x, marks))
    return g("Where", gaps, state["numbers"]["median"], x)


def _number_blocks(
    g: Graph, state: dict[str, Any], x: str
) -> tuple[list[str], list[str]]:
    """The blocks of the numbers themselves, and those of their ramps."""
    numbers = state["numbers"]
    blocks = [_scaled(g, numbers, x) if state["robust"] else x]
    if state["robust"] and len(numbers["skewed"]):
        blocks.append(_logarithms(g, numbers, x))
    detail = state["detail"]
    return blocks, [_ramps(g, detail, x)] if len(detail["column"]) else []


def _scaled(g: Graph, numbers: dict[str, Any], x: str) -> str:
    x = g.clip(x, numbers["low"], numbers["high"])
    return g("Div", g("Sub", x, numbers["median"]), numbers["scale"])


def _logarithms(g: Graph, numbers: dict[str, Any], x: str) -> str:
    x = g("Sub", g.take(x, numbers["skewed"]), numbers["log_origin"])
    x = g("Div", g.clip(x, 0.0, numbers["log_reach"]), numbers["log_unit"])
    return g("Div", g("Log", g("Add", x, 1.0)), numbers["log_scale"])


def _ramps(g: Graph, detail: dict[str, Any], x: str) -> str:
    start, end = detail["start"], detail["end"]
    x = g("Sub", g.clip(g.take(x, detail["column"]), start, end), start)
    return g("Mul", x, detail["height"] / (end - start))
