"""What an encoder made of each column, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._encoder import Encoder
from ._reading import column_names, first_columns, layout


def output_names(encoder: Encoder, inputs: Sequence[str]) -> list[str]:
    """A name for each output, which starts with that of its raw column."""
    return _distinct([name for _, name in _outputs(encoder, inputs)])


def describe(encoder: Encoder, inputs: Sequence[str]) -> dict[str, list[Any]]:
    """The table of `columns_`, with an entry for each raw column."""
    state, schema = encoder.state, encoder.state["schema"]
    sources = layout(schema)[0]
    gaps = state.get("gaps", np.full(len(sources), np.nan))
    parts: list[list[str]] = [[] for _ in schema]
    outputs = _outputs(encoder, inputs)
    for source, (part, _) in zip(encoder.sources(), outputs, strict=True):
        parts[source].append(part)
    marks: list[list[float]] = [[] for _ in schema]
    if not encoder.passes:
        for column, value in zip(*encoder.sentinels(), strict=True):
            marks[sources[column]].append(float(value))
    return {
        "name": [*map(str, inputs)],
        "kind": ["text" if "prose" in entry else entry["kind"] for entry in schema],
        "gaps": gaps[first_columns(sources)].tolist(),
        "levels": [len(entry.get("levels", ())) for entry in schema],
        "sentinels": marks,
        "n_encoded": [*map(len, parts)],
        "encoding": [*map(_summary, parts)],
    }


def _summary(parts: list[str]) -> str:
    counts = {part: parts.count(part) for part in dict.fromkeys(parts)}
    words = (f"{n} {part}s" if n > 1 else part for part, n in counts.items())
    return ", ".join(words) or "nothing"


def _outputs(encoder: Encoder, inputs: Sequence[str]) -> list[tuple[str, str]]:
    """What each output is, and its name."""
    state, schema = encoder.state, encoder.state["schema"]
    if encoder.passes:
        return [("number", name) for name in inputs]
    stems, codes = zip(*column_names(schema, inputs), strict=True)
    sources, n_codes = layout(schema)
    numeric, detail = state["numeric"], state["detail"]
    outputs = [("number", stems[n]) for n in numeric]
    if state["robust"]:
        skewed = numeric[state["numbers"]["skewed"]]
        outputs += [("logarithm", f"{stems[n]}_log") for n in skewed]
    outputs += [("gap flag", f"{stems[n]}_missing") for n in state["flagged"]]
    for n, level in zip(state["level_column"], state["level"], strict=True):
        value = codes[n][int(level)] if n_codes[n] else f"{level:.10g}"
        outputs.append(("indicator", f"{stems[n]}={value}"))
    for place, n in enumerate(state["mean_column"]):
        slopes = state["slopes"][place] if "slopes" in state else []
        n_means = len(state["means"][place]) - len(slopes)
        outputs += _numbered("mean target", stems[n], n_means)
        for _, partner in slopes:
            outputs.append(("slope", f"{stems[n]} slope on {outputs[partner][1]}"))
    for n, words in state.get("words", {}).items():
        outputs += _numbered("word score", stems[n], words["coefs"].shape[2])
    steps = detail.get("is_step", np.zeros(len(detail["column"]), bool))
    pieces = numeric[detail["column"]], detail["start"], detail["end"], steps
    for n, start, end, is_step in zip(*pieces, strict=True):
        is_first = n == sources.searchsorted(sources[n])
        write = _time if is_first and schema[sources[n]]["kind"] == "date" else _number
        if is_step:
            outputs.append(("step", f"{stems[n]} > {write(start, end)}"))
        else:
            near = (end - start) / 40
            a, b = (write(x - near, x + near) for x in (start, end))
            outputs.append(("ramp", f"{stems[n]} from {a} to {b}"))
    return outputs


def _numbered(part: str, stem: str, count: int) -> list[tuple[str, str]]:
    ends = [f" {n + 1}" for n in range(count)] if count > 1 else [""]
    return [(part, f"{stem} {part}{end}") for end in ends]


def _number(low: float, high: float) -> str:
    """The shortest way to write a value from `low` up to, but not including, `high`."""
    values = 0, low / 2 + high / 2, low
    rounded = (float(f"{x:.{n}g}") for n in range(1, 18) for x in values)
    shortest = next((x for x in rounded if low <= x < high), float(low))
    return repr(shortest).removesuffix(".0")


def _time(low: float, high: float) -> str:
    """The moment halfway, without its time of day if the two are a day apart."""
    moment = str(np.datetime64(round((low + high) / 2), "s"))
    return moment if high - low < 86_400 else moment[:10]


def _distinct(names: list[str]) -> list[str]:
    """A column or a level may already have the name that is made for another."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return [*taken]
