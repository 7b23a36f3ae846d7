"""What an encoder made of each column, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._encoder import Encoder
from ._reading import column_names, layout


def output_names(encoder: Encoder, inputs: Sequence[str]) -> list[str]:
    """A name for each output, which starts with that of its raw column."""
    return _distinct([name for _, name in _outputs(encoder, inputs)])


def describe(encoder: Encoder, inputs: Sequence[str]) -> dict[str, list[Any]]:
    """The table of `columns_`, with an entry for each raw column."""
    state, schema = encoder.state, encoder.state["schema"]
    sources = layout(schema)[0]
    firsts = sources.searchsorted(np.arange(len(schema)))
    gaps = state.get("gaps", np.full(len(sources), np.nan))
    parts: list[list[str]] = [[] for _ in schema]
    for source, (part, _) in zip(
        encoder.sources(), _outputs(encoder, inputs), strict=True
    ):
        parts[source].append(part)
    marks: list[list[float]] = [[] for _ in schema]
    for column, value in (
        () if encoder.passes else zip(*encoder.sentinels(), strict=True)
    ):
        marks[sources[column]].append(float(value))
    return {
        "name": [*map(str, inputs)],
        "kind": ["text" if "prose" in entry else entry["kind"] for entry in schema],
        "gaps": gaps[firsts].tolist(),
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
        outputs += [
            ("slope", f"{stems[n]} slope on {outputs[x][1]}") for _, x in slopes
        ]
    for n, words in state.get("words", {}).items():
        outputs += _numbered("word score", stems[n], words["coefs"].shape[2])
    for place, n in enumerate(numeric[detail["column"]]):
        start, end = detail["start"][place], detail["end"][place]
        is_trend = schema[sources[n]]["kind"] == "date" and n == sources.searchsorted(
            sources[n]
        )
        if "is_step" in detail and detail["is_step"][place]:
            outputs.append(("step", f"{stems[n]} > {_between(start, end, is_trend)}"))
        else:
            near = (end - start) / 20
            a, b = (
                _between(x, x + near, is_trend)
                for x in (start - near / 2, end - near / 2)
            )
            outputs.append(("ramp", f"{stems[n]} from {a} to {b}"))
    return outputs


def _numbered(part: str, stem: str, count: int) -> list[tuple[str, str]]:
    ends = [f" {n + 1}" for n in range(count)] if count > 1 else [""]
    return [(part, f"{stem} {part}{end}") for end in ends]


def _between(low: float, high: float, is_time: bool) -> str:
    """The shortest way to write a value from `low` up to, but not including, `high`."""
    if is_time:
        return str(
            np.datetime_as_string(
                np.datetime64(round(low), "s"), "D" if high - low > 3600 else "s"
            )
        )
    if low <= 0 < high:
        return "0"
    rounded = (
        float(f"{x:.{digits}g}")
        for digits in range(1, 18)
        for x in (low / 2 + high / 2, low)
    )
    return repr(next((x for x in rounded if low <= x < high), float(low))).removesuffix(
        ".0"
    )


def _distinct(names: list[str]) -> list[str]:
    """A column or a level may already have the name that is made for another."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return [*taken]
