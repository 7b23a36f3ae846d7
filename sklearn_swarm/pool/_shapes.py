"""Every rule of the pools that depends on the data's shape, each with its reason."""

import math
from collections.abc import Sequence

from .._utils._defaults import HANDFUL_ALPHA, LEAST_ROWS_TO_VALIDATE

#: Enough rows to carry a first layer over from one encoding to another.
CARRYING_ROWS = 4000
#: Forests and linear models gain little from more rows, and boosters outdo them there.
SIMPLE_MODEL_ROWS = 30_000
#: The rows that rank the members of a table of moderate size.
_RACE_ROWS = 9000


def n_folds(n_rows: int) -> int:
    """Few rows are cheap to train on, and each one that a fold holds out is missed."""
    return min(max(1000 // n_rows, 3), 6)


def favours_detail(n_rows: int) -> bool:
    """Ramps and steps mostly help from here, and mostly fit noise on fewer rows."""
    return n_rows >= 1500


def is_handful(n_distinct: int) -> bool:
    """So few rows cannot show what is noise, nor steer a race, nor grow a tree."""
    return n_distinct < LEAST_ROWS_TO_VALIDATE


def penalty_unit(n_rows: float, n_distinct: int) -> float:
    """The ridge that suits moderate noise, of which the recipes' are multiples."""
    if is_handful(n_distinct):
        return HANDFUL_ALPHA
    return 20 * (min(n_rows, _RACE_ROWS) / 8000) ** 0.6


def hidden_layers(
    sizes: Sequence[int], n_columns: int, n_outputs: int
) -> tuple[int, ...]:
    """A recipe's layers, for this table.

    Many outputs need more units, and very wide input leaves room for fewer in the first
    layer. On many rows, more iterations are a better use of the time than more units.
    """
    first, *rest = (max(size, min(2 * n_outputs, 64)) for size in sizes)
    return min(first, max(4, 100_000 // n_columns)), *rest


def race_rows(n_rows: int, n_telling: float) -> int:
    """The most rows that a fold trains on. `n_telling` of all the rows carry signal.

    A sample ranks the members well enough, unless a rare class is short of rows.
    """
    for_rare_class = 500 * n_rows / max(n_telling, 1)
    return math.ceil(min(max(_RACE_ROWS, n_rows / 16, for_rare_class), 64_000))


def held_out_rows(n_rows: int, n_telling: float) -> float:
    """Enough rows to weigh a dozen members, so that further folds are not needed."""
    return max(4000, 500 * n_rows / max(n_telling, 1))


def most_final_iterations(n_rows: int, weight: float) -> int:
    """On many rows iterations are dear, so the kept networks share them by weight.

    Up to 100,000 rows their time hardly grows. Past that, the few that are left matter.
    """
    total = 140 * (100_000 / n_rows) ** (0.8 if n_rows < 100_000 else 0.25)
    return math.ceil(max(total * weight, 12))


def n_twins(weight: float, n_rows: int, n_raced: int) -> int:
    """From how many folds a kept network goes on. Their mean has less of their chance.

    That matters for a heavy member, and not when there are many rows.
    """
    return 1 if n_rows > 2 * n_raced else min(max(round(8 * weight), 1), 3)


def final_trees(n_trees: int, n_rows: int, n_raced: int) -> int:
    """With more rows than it was stopped on, a booster overfits later."""
    return math.ceil(n_trees * min(n_rows / n_raced, 9) ** 0.5)


def forest_leaf(n_rows: int) -> int:
    """The fewest rows in a leaf, which bounds the size of a forest."""
    return max(1, min(n_rows, SIMPLE_MODEL_ROWS) // 3000)


def booster_leaf(n_rows: int) -> int:
    """The fewest rows in a leaf. The usual 20 would leave a small table few splits."""
    return min(max(n_rows // 100, 2), 20)
