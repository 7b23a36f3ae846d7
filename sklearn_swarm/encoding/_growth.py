"""An encoding that grows with a stream: new levels, columns, gaps and limits."""

from typing import Any
from zlib import crc32

import numpy as np

from .._utils._typing import Array
from ._basis import signals_of
from ._categories import FEW_LEVELS, folds_of
from ._cells import columns_of, distinct, kind_of, values_of
from ._encoder import MANY_SIGNALS, Encoder, EncoderState
from ._levels import codes_of, count_levels, digest, spelling
from ._numbers import MARGIN, learn_numbers
from ._prose import is_prose, more_words
from ._reading import (
    Schema,
    first_columns,
    known_shares,
    layout,
    learn_schema,
    phrases_of,
)
from ._table import Table, dense_rows

#: No indicator is added past this many for a column, or past twice as many in all.
_MOST_LEVELS = 512
#: The number of levels, seen once, that are remembered by their hashes.
_MOST_LONE = 4096


def grown_schema(
    schema: Schema, X: Any, table: Table, categorical: Any, lone: Array
) -> tuple[Schema, Array]:
    """The schema once it has met the raw `X`, which it read as `table`, and `lone`.

    A level is taken up when it comes a second time, since an id says nothing.
    """
    if all(entry["kind"] == "number" for entry in schema):
        return schema, lone
    sources, n_codes = layout(schema)
    firsts = first_columns(sources)
    empty = np.array([entry["kind"] == "empty" for entry in schema])
    others = (dense_rows(table.X, table.index) == n_codes - 1) & (n_codes > 0)
    schema, columns = [*schema], columns_of(X)
    for n in np.flatnonzero(empty | others.any(axis=0)[firsts]):
        entry = schema[n]
        if empty[n]:
            if kind_of(values_of(columns[n], None)[table.index]) != "empty":
                schema[n] = learn_schema(X, categorical, table.index)[n]
            continue
        if "prose" in entry or len(entry["levels"]) >= _MOST_LEVELS:
            continue
        cells, index = distinct(columns[n])
        counts = count_levels(cells, index[table.index], entry["zone"])
        few = len(entry["levels"]) <= FEW_LEVELS
        if few and "aliases" in entry and is_prose(counts):
            levels = {digest(name): code for name, code in entry["levels"].items()}
            if len(levels) == len(entry["levels"]):
                schema[n] = entry | {"levels": levels, "aliases": {}, "prose": True}
                continue
        levels, aliases = dict(entry["levels"]), dict(entry.get("aliases", {}))
        names = np.array(sorted(counts), object)
        names = names[codes_of(names.tolist(), entry) > len(levels)]
        keys = np.array([crc32(ascii((int(n), name)).encode()) for name in names], "u4")
        again = np.isin(keys, lone) | np.array([counts[k] > 1 for k in names], bool)
        for name in names[again][: _MOST_LEVELS - len(levels)]:
            levels[name] = len(levels)
            if (spelt := spelling(name, entry["zone"])) not in levels:
                aliases.setdefault(spelt, levels[name])
        lone = np.r_[lone, keys[~again]][-_MOST_LONE:]
        if again.any():
            known = {"aliases": aliases} if "aliases" in entry else {}
            schema[n] = entry | {"levels": levels} | known
    return schema, lone


def grown(
    encoder: Encoder, schema: Schema, table: Table, young: bool, n_classes: int
) -> tuple[Encoder, Array, Table]:
    """The encoding for `table`, each output's old place or -1, and the rows' folds."""
    if encoder.passes:
        return encoder, np.arange(len(schema)), table
    values, old = dense_rows(table.X, table.index).T, encoder.state
    places = np.arange(len(encoder.owners()))
    state, (sources, n_codes) = dict(old), layout(schema)
    if schema != old["schema"]:
        state, places = _remapped(encoder, schema, values)
    numbers = Encoder(state).numbers(table.X, table.index)
    dates = [schema[n]["kind"] == "date" for n in sources[state["numeric"]]]
    state["numbers"] = limits = _widened(state["numbers"], numbers, dates, young)
    if "range" in state:
        ends = np.array([numbers.min(axis=0), numbers.max(axis=0)])
        ends = np.r_[state["range"], ends.clip(limits["low"], limits["high"])]
        state["range"] = np.array([ends.min(axis=0), ends.max(axis=0)])
    gaps = np.setdiff1d(np.isnan(values).nonzero()[0], state["flagged"])
    owners, levels = state["level_column"], state["level"]
    for n in np.flatnonzero(n_codes):
        counts = np.bincount(values[n].astype(np.intp), minlength=n_codes[n])[:-1]
        counts[levels[owners == n].astype(np.intp)] = 0
        room = min(_MOST_LEVELS - sum(owners == n), 2 * _MOST_LEVELS - len(owners))
        if len(new := np.flatnonzero(counts)[: max(room, 0)]):
            owners, levels = np.r_[owners, np.full(len(new), n)], np.r_[levels, new]
    start = Encoder(state).first_flag
    ends = start + np.cumsum([len(state["flagged"]), len(state["level"])])
    sizes = len(gaps), len(levels) - len(state["level"])
    places = np.insert(places, np.repeat(ends, sizes), -1)
    flagged = np.r_[state["flagged"], gaps]
    state |= {"flagged": flagged, "level_column": owners, "level": levels}
    if state["means"] or phrases_of(table.X):  # a row that taught them may come again
        table = table._replace(groups=np.arange(len(table.targets)))
        table = Encoder(state).with_folds(table)
    if phrases_of(table.X):
        state["words"] = _words(state.get("words", {}), table, n_classes)
        size = len(Encoder(state).owners()) - len(places)
        first_ramp = len(places) - len(state["detail"]["end"])
        places = np.insert(places, [first_ramp] * size, -1)
    if "known" in old:  # what a batch at `predict` is expected to hold
        state["known"] = 0.8 * old["known"] + 0.2 * known_shares(schema, values)
    if old["weights"] is not None:
        state["weights"] = np.append(old["weights"], 1)[places]
    return Encoder(state), places, table


def _words(words: dict[int, Any], table: Table, n_classes: int) -> dict[int, Any]:
    """The word scores of each column of prose, once they have learnt from `table`."""
    rows, y = table.index, table.targets
    # The signals must be those of all the classes, which a batch may lack.
    padded = np.r_[y, n_classes - 1] if y.ndim == 1 else y
    signals = signals_of(table._replace(targets=padded), MANY_SIGNALS)
    batch = rows, folds_of(table)[rows], signals, table.weights[rows]
    texts = phrases_of(table.X).items()
    return words | {n: more_words(words.get(n), text, *batch) for n, text in texts}


def _remapped(
    encoder: Encoder, schema: Schema, values: Array
) -> tuple[EncoderState, Array]:
    """The state under a grown schema. Columns that were empty start afresh."""
    old = encoder.state
    (before, n_before), (sources, n_codes) = layout(old["schema"]), layout(schema)
    pairs = zip(old["schema"], schema, strict=True)
    fresh = np.array([a["kind"] != b["kind"] for a, b in pairs])
    moved = sources.searchsorted(before) + np.arange(len(before))
    moved -= before.searchsorted(before)
    numeric = np.flatnonzero(n_codes == 0)
    new, kept = fresh[sources[numeric]], ~fresh[before[old["numeric"]]]
    renumbered, numbers = numeric.searchsorted(moved[old["numeric"]]), {}
    if fresh.any():
        learnt = learn_numbers(values[numeric])
        for key in "median", "scale", "low", "high", "flat":
            numbers[key] = learnt[key]
            numbers[key][~new] = old["numbers"][key][kept]
    numbers["skewed"] = renumbered[old["numbers"]["skewed"]]
    owners, added = old["level_column"], n_codes[moved] - n_before
    is_gap = old["level"] == n_before[owners] - 2  # its code comes after the levels'
    state = old | {
        "schema": schema,
        "gaps": np.bincount(moved, old.get("gaps"), len(sources)),
        "numeric": numeric,
        "numbers": old["numbers"] | numbers,
        "flagged": moved[old["flagged"][~fresh[before[old["flagged"]]]]],
        "level_column": moved[owners],
        "level": old["level"] + is_gap * added[owners],
        "mean_column": moved[old["mean_column"]],
        "means": [
            np.insert(means, [-2] * added[n], 0, axis=2) if added[n] else means
            for n, means in zip(old["mean_column"], old["means"], strict=True)
        ],
        "words": {int(moved[n]): each for n, each in old.get("words", {}).items()},
        "detail": old["detail"] | {"column": renumbered[old["detail"]["column"]]},
    }
    if fresh.any():
        state.pop("range", None)
    places = np.flatnonzero(~fresh[encoder.sources()])
    return state, np.insert(places, np.cumsum(~new)[new], -1)


def _widened(
    limits: dict[str, Any], numbers: Array, dates: list[bool], young: bool
) -> dict[str, Any]:
    """Limits that hold all but a tenth of the rows at either end, and later dates."""
    low, high, tail = limits["low"], limits["high"], len(numbers) // 10
    ends = np.sort(numbers, axis=0)[[tail, -1 - tail]]
    if not (tail or young):  # so few rows may all be wild
        ends = ends.clip(low - (high - low), high + (high - low))
    margin = MARGIN * (np.maximum(ends[1], high) - np.minimum(ends[0], low))
    high = np.where(dates, np.maximum(high, ends[1] + margin), high)
    return limits | {
        "low": np.where(ends[0] < low, ends[0] - margin, low),
        "high": np.where(ends[1] > high, ends[1] + margin, high),
    }
