"""Every rule that depends on the data's shape, each with its reason."""

import math
from collections.abc import Sequence

import numpy as np

# Encoding

#: Up to this many levels, indicators say all there is. More also get mean targets.
FEW_LEVELS = 8
#: Past this many columns, finding the principal axes costs more than it saves.
MAX_WHITENED_COLUMNS = 512


def whitening_ridge(n_rows: int, n_columns: int) -> float:
    """The share of the mean variance that is added to each, so that noise stays small.

    It is larger when there are few rows per column to estimate the axes from.
    """
    return 0.05 + 10 * n_columns / n_rows


def cached_bytes(n_rows: int, n_columns: int) -> float:
    """The memory for encoded rows. The others are encoded at each use, to the same."""
    return max(2**27, 1.4 * 8 * n_rows * max(n_columns, 30))


# The network


def gradient_layers(n_rows: int, n_inputs: int, n_outputs: int) -> list[int]:
    """Hidden layers for a search that has the gradient.

    A second layer learns products and sharp rules, but needs rows to do so, and would
    be a bottleneck before many outputs. Very wide input leaves room for fewer units.
    """
    affordable = max(16, max(32_000, 8 * n_rows) // (n_inputs + 1))
    widest = 128 if n_outputs <= 200 else 64  # then the last layer takes all the time
    if n_rows < 1500 or n_outputs > 16 or affordable < 32:
        return [min(int(np.clip(8 * round(n_rows**0.5 / 8), 48, widest)), affordable)]
    return [32, 24] if n_rows < 300_000 or affordable < 64 else [64, 32]


def gradient_free_layers(n_rows: int, n_inputs: int, n_outputs: int) -> list[int]:
    """Without a gradient, every weight costs evaluations."""
    if n_rows >= 2000 and n_outputs <= 4:  # depth learns more per weight, given rows
        return [8, 8]
    return [int(np.clip(n_outputs, 12, 32))]


#: From this many classes, blind ants take too long to find the output layer.
MANY_CLASSES = 10


def n_components(n_inputs: int) -> int | None:
    """Without a gradient, many inputs are reduced to a few directions."""
    return 32 if n_inputs > 100 else None


def start_scale(n_rows: int, n_inputs: int, lasso: float) -> float:
    """A factor on random first weights, given the `lasso` per row.

    With few rows per input, training never corrects most of their directions, and
    whatever they start with stays in the model as noise. A strong lasso removes much of
    that itself, and from too small a start it silences useful columns too.
    """
    enough = 2 if lasso * n_rows >= 3 else 30
    return min(max(n_rows / (enough * n_inputs + 1), 0.2), 1.0)


# Training

#: Early stopping may end a fit within one sample, so fewer chunks are not sampled.
EARLY_STOPPING_CHUNKS = 32
#: Samples of one chunk among fewer than this would save too little.
SAMPLED_CHUNKS = 3
#: From here, generations on every row add much time to a sweep, and gain nothing.
SETTLING_CHUNKS = 40
#: A stream's length is unknown, so its network is sized as for this many rows.
STREAM_ROWS = 12_000
#: With fewer distinct rows, held-out ones say nothing, and the network just fits them.
LEAST_ROWS_TO_VALIDATE = 10
#: The penalty for such a handful of rows.
HANDFUL_ALPHA = 0.01


def tolerance(n_rows: int, classifies: bool) -> float:
    """More rows make smaller gains real. Numbers can be fitted more closely."""
    return min(max(4 / n_rows, 1e-3), 4e-3) if classifies else 1e-3


def sweep_chunks(n_chunks: int, tol: float, trained: bool) -> int:
    """How many chunks h-ACO_R's sweep visits. More rows need fewer passes over them."""
    passes = (
        45
        * min((50 / n_chunks) ** 0.4, (n_chunks / 50) ** 0.2)
        * (1e-3 / max(tol, 1e-4)) ** 0.3
    )
    return max(math.ceil(passes * n_chunks), 0 if trained else 200)


def sweep_sample(n_chunks: int) -> int:
    """The least chunks in a generation's sample. Two threads can share two."""
    return 2 if n_chunks >= SETTLING_CHUNKS else 1


def evidence(n_effective: float, n_outputs: int) -> float:
    """The rows' worth that each output learns from. A few outputs share them well."""
    return n_effective / max(n_outputs / 8, 1)


def first_alpha(
    n_rows: int, n_effective: float, n_outputs: int, classifies: bool
) -> float:
    """Where the choice of penalty sets out.

    More evidence brings a larger network with more inputs. Uneven weights leave fewer
    rows' worth, `n_effective`. Each of very many classes needs large weights.
    """
    growth = min(max(evidence(n_effective, n_outputs) / 400, 1), 25)
    start = 0.7 / max(n_outputs / 32, 1) if classifies else 1.7
    return start * growth * n_rows / n_effective


def trial_iterations(n_rows: int, classifies: bool, slowness: float) -> tuple[int, int]:
    """The budgets of a trial from random weights, and of one that goes on from another.

    A few labels are soon learnt. `slowness` is the search's, where h-ACO_R's is 1.
    """
    further = min(max(n_rows / 100, 15), 40) if classifies else 40
    return math.ceil(100 * min(slowness, 1.5)), math.ceil(min(slowness * further, 100))


def auto_input_alpha(n_rows: int, alpha: float) -> float:
    """The group lasso that goes with `alpha`.

    What noise can gain from a useless column grows with the root of the rows.
    """
    return (alpha * n_rows / 500) ** 0.5


def likely_detail(n_rows: float) -> bool:
    """Ramps and steps mostly help from here, and mostly fit noise on fewer rows."""
    return n_rows >= 1000


def detail_without_trials(n_rows: float) -> bool:
    """With no held-out rows to catch its overfitting, detail waits for more rows."""
    return n_rows >= 3000


def may_try_detail(n_rows: float, classifies: bool) -> bool:
    """With fewer rows, the held-out ones cannot tell whether detail helps.

    A label says less than a number does.
    """
    return n_rows >= (1000 if classifies else 200)


def may_try_longer(n_rows: int, classifies: bool, slowness: float) -> bool:
    """With the gradient, a trial on a few labels has settled already."""
    return n_rows >= 1000 or not classifies or slowness > 1


def trial_rows(n_rows: int, n_telling: float) -> int:
    """The rows that a trial trains on. `n_telling` of all the rows carry the signal.

    The best penalty changes little with more, unless a rare class is short of rows.
    """
    return math.ceil(max(8000, 1000 * n_rows / max(n_telling, 1)))


def trial_folds(n_rows: float, n_telling: float, classifies: bool) -> int:
    """A fifth of few rows is a noisy judge, most so of numbers with outliers."""
    return 3 if n_rows < (80 if classifies else 1000) or n_telling < 25 else 1


# The built-in pools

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
