"""Names for an encoder's output columns."""

from collections.abc import Sequence

from ._cells import CALENDAR
from ._encoder import Encoder


def output_names(encoder: Encoder, inputs: Sequence[str]) -> list[str]:
    """A name for each output, which starts with that of its input column."""
    state = encoder.state
    if encoder.passes:
        return list(inputs)
    stems: list[str] = []
    levels: list[list] = []
    for name, entry in zip(inputs, state["schema"], strict=True):
        stems.append(name)
        levels.append([*entry.get("levels", ()), "missing"])
        for part, size in CALENDAR.items() if entry["kind"] == "date" else ():
            first = int(part != "hour")
            stems.append(f"{name}_{part}")
            levels.append([*range(first, first + size), "missing"])
    pairs = zip(state["level_column"], state["level"], strict=True)
    suffixes = [
        *[""] * len(state["numeric"]),
        *["_log"] * (len(state["numbers"]["skewed"]) * state["robust"]),
        *["_missing"] * len(state["flagged"]),
        *(f"={levels[column][int(code)]}" for column, code in pairs),
        *(f"_target{n}" for means in state["means"] for n in range(len(means))),
        *(
            f"_ramp{n}({start:.4g},{state['detail']['end'][n]:.4g})"
            for n, start in enumerate(state["detail"]["start"])
        ),
    ]
    ends = zip(encoder.owners(), suffixes, strict=True)
    return _distinct([stems[n] + end for n, end in ends])


def _distinct(names: list[str]) -> list[str]:
    """A column or a level may already have the name that is made for another."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return [*taken]
