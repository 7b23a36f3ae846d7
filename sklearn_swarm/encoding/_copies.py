"""Finding the copies of a row, exact or near, which must stay on one side of a split.

Near copies are such as the visits of one patient. They agree closely in most columns,
lie well apart from all other rows, and share their target more than other neighbours
do. A sample shows whether there are any, and only then are all the rows linked.
"""

import warnings

import numpy as np
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist
from sklearn.utils import gen_batches

from .._utils._typing import Array
from ._table import CHUNK_ROWS, FIXED_SEED, Table, dense_rows

#: Fewer groups are the kinds of row that there are, and new rows will be of them too.
_LEAST_GROUPS = 25
#: Rows are compared in this many columns at most, those with the most values.
_MOST_COLUMNS = 20
#: Differences are in units of a column's mean difference between any two rows. Copies
#: differ by less than `_CLOSE`, and all distances below `_SAME` count as equal.
_CLOSE, _SAME = 0.35, 0.02
#: The rows are sorted in new ways until one puts hardly any new copies side by side.
_LEAST_ORDERS, _MOST_ORDERS = 6, 24


@np.errstate(over="ignore", invalid="ignore")  # from cells near the largest float
def copy_groups(table: Table, *, warn: bool = False) -> Array:
    """For each row of `X`, the place of its first copy among the table's sorted rows.

    Where the columns are so coarse that new rows will be copies too, validation
    should reward remembering them, and each row is a group of its own. With `warn`,
    near copies give a warning that suggests `groups`.
    """
    table, rng = table.in_order(), np.random.default_rng(FIXED_SEED)
    keys = np.concatenate([_keys(table, part) for part in table.parts()])
    leaders = _first_places(keys)
    distinct = np.flatnonzero(leaders == np.arange(len(keys)))
    rows = table._replace(index=table.index[distinct])
    # Pairs grow as the square of a sample, so this one holds about 18 pairs of copies
    # for each copy that a row has.
    size = min(len(distinct), int(np.clip(6 * len(distinct) ** 0.5, 256, 2048)))
    sample = rng.choice(rows.index, size, replace=False)
    if _are_coarse(table, sample, len(distinct), len(keys)):
        leaders = np.arange(len(keys))
    elif (near := _near_copies(rows, sample, rng)) is not None:
        leaders = distinct[near][distinct.searchsorted(leaders)]
        if warn:
            warnings.warn(
                "The rows fall into sets of near copies, as repeated measurements do, "
                "so each set is held out whole. Pass `groups` to fit to say which rows "
                "belong together. If new rows will come from the same sets, give each "
                "row a group of its own.",
                UserWarning,
                stacklevel=3,
            )
    groups = np.zeros(len(table.targets), np.intp)
    groups[table.index] = leaders
    return groups


def grouped(table: Table, groups: Array | None, warn: bool) -> Table:
    """`table` with the user's `groups`, or else with its sets of copies."""
    if groups is None:
        return table._replace(groups=copy_groups(table, warn=warn))
    codes = np.unique(groups, return_inverse=True)[1]
    return table._replace(groups=codes, copies=False)


def fingerprints(values: Array) -> Array:
    """A number for each row of `values`, which is the same just for equal rows."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    rng = np.random.default_rng(FIXED_SEED)
    factors = rng.integers(2**63, size=bits.shape[1], dtype="u8")
    bits ^= bits >> np.uint64(31)  # round numbers differ only in their highest bits
    bits *= factors | np.uint64(1)
    bits ^= bits >> np.uint64(29)
    return bits.sum(axis=1)


def row_hashes(table: Table) -> Array:
    """A number for each row of the index, from its values and its targets."""
    X, rows = table.X, table.index
    if issparse(X):
        values = (X @ np.random.default_rng(FIXED_SEED).random(X.shape[1]))[rows]
    else:
        values = X[rows]
    return fingerprints(np.column_stack([values, table.targets[rows]]).astype(float))


def _first_places(labels: Array) -> Array:
    _, first, place = np.unique(labels, return_index=True, return_inverse=True)
    return first[place]


def _values(table: Table, rows: Array) -> Array:
    """Some rows, or a few random mixtures of the columns of a wide sparse matrix."""
    if issparse(table.X) and table.X.shape[1] > 1000:
        mixture = np.random.default_rng(FIXED_SEED).normal(size=(table.X.shape[1], 4))
        return table.X[rows] @ mixture
    return dense_rows(table.X, rows)


def _keys(table: Table, rows: Array) -> Array:
    """What copies share. Rows that differ only in class would teach the wrong one."""
    values, targets = _values(table, rows), table.targets[rows]
    return fingerprints(values if targets.ndim == 1 else np.hstack([values, targets]))


def _are_coarse(table: Table, sample: Array, n_distinct: int, n_rows: int) -> bool:
    """Whether the distinct rows fill a good part of the grid of the columns' values."""
    values = _values(table, sample)
    if len(np.unique(fingerprints(values))) < len(sample):  # the targets are noisy
        values = np.c_[values, table.targets[sample]]
    few = n_distinct < _LEAST_GROUPS and n_rows >= 10 * n_distinct
    filled = float(n_distinct)
    for column in values.T:
        levels, counts = np.unique(column, return_counts=True)
        filled *= float(counts @ counts) / len(column) ** 2
        steps = np.diff(levels[~np.isnan(levels)])
        # Measurements seldom repeat, and their steps are no multiples of the least.
        off_grid = (
            len(steps) > max(10, len(sample) / 2)
            and abs((steps / steps.min() + 0.5) % 1 - 0.5).mean() > 0.05
        )
        if off_grid or (filled < 0.25 and not few):
            return False
    return True


def _near_copies(table: Table, sample: Array, rng: np.random.Generator) -> Array | None:
    """The place of each row's first near copy, or None unless they are plain."""
    n_rows, raw = len(table.index), _values(table, sample)
    # The calendar columns of one date would outvote all the others.
    inputs = np.array(getattr(table.X, "firsts", range(raw.shape[1])))
    varied, centre, scale = _varied_columns(raw[:, inputs])
    columns = inputs[varied]
    if n_rows < 2 * _LEAST_GROUPS or len(columns) < 3:
        return None
    values = _squashed(raw[:, columns], centre, scale)
    ordered = np.sort(np.nan_to_num(values), axis=0)
    # From sorted values, this sum is the mean difference between any two of them.
    unit = 2 * np.linspace(-1, 1, len(sample), dtype=np.float32) @ ordered / len(sample)
    values /= unit
    pairs_per_copy = len(sample) * (len(sample) - 1) / 2 / (n_rows - 1)
    n_least = max(round(0.4 * pairs_per_copy), 8)
    n_most = int(pairs_per_copy * min(200, 2 * n_rows / _LEAST_GROUPS)) + 20
    steady = _steady_columns(values, _closest_pairs(values, n_most), n_least)
    if len(steady) < max(3, len(columns) / 2):
        return None
    pairs = _closest_pairs(values[:, steady], n_most)
    distances = _distances(values[:, steady], pairs).clip(_SAME)
    order = distances.argsort()
    radius, jump = _widest_gap(distances[order], n_least)
    if not radius:
        return None
    values = np.empty((n_rows, len(steady)), np.float32)
    for part in gen_batches(n_rows, CHUNK_ROWS):
        raw = _values(table, table.index[part])[:, columns[steady]]
        values[part] = _squashed(raw, centre[steady], scale[steady]) / unit[steady]
    leaders = _linked(values, radius, rng)
    others = sample[pairs[:, order[distances[order] > radius][:500]]]
    # The less the sets stand apart, the more they must agree in their targets.
    shared = _share_targets(table, leaders, others, most=1 - 1.5 / jump)
    return leaders if shared else None


def _varied_columns(values: Array) -> tuple[Array, Array, Array]:
    """The places, medians and spreads of the columns that have the most values."""
    ordered = np.sort(values, axis=0)
    n_known, n_steps = (~np.isnan(ordered)).sum(0), (ordered[1:] > ordered[:-1]).sum(0)
    usable = np.flatnonzero((2 * n_known > len(values)) & (n_steps > 0))
    columns = usable[np.argsort(-n_steps[usable], kind="stable")[:_MOST_COLUMNS]]
    places = np.outer([0, 0.1, 0.5, 0.9, 1], n_known[columns] - 1).astype(int)
    least, low, median, high, most = ordered[places, columns]
    return columns, median, np.where(high > low, high - low, most - least)


def _squashed(values: Array, centre: Array, scale: Array) -> Array:
    """Between -1 and 1, so that no wild cell or long tail rules a distance."""
    offsets = values - centre
    return (offsets / (scale + abs(offsets))).astype(np.float32)


def _widest_gap(distances: Array, n_least: int) -> tuple[float, float]:
    """Where sorted distances jump, and by what factor. Both are 0 if they do not."""
    ends = np.arange(n_least, len(distances) // 2)
    jumps = distances[ends + ends // 5 + 1] / distances[ends - 1]
    jumps[jumps < 1.4 + 8 / ends] = 0  # among few pairs, chance too leaves wide gaps
    last, jump = distances[ends[jumps.argmax()] - 1], jumps.max()
    return min(last * jump**0.5, _CLOSE), jump


def _closest_pairs(values: Array, n_pairs: int) -> Array:
    """The places of the pairs of rows that differ least, of shape (2, n_pairs)."""
    distances = pdist(np.nan_to_num(values), "cityblock")
    chosen = np.sort(distances.argpartition(n_pairs)[:n_pairs])
    starts = np.r_[0, np.arange(len(values) - 1, 0, -1).cumsum()]
    first = starts.searchsorted(chosen, "right") - 1
    return np.array([first, chosen - starts[first] + first + 1])


def _distances(values: Array, pairs: Array) -> Array:
    """Each pair's mean difference, over the columns in which neither has a gap."""
    differences = abs(values.take(pairs[0], axis=0) - values.take(pairs[1], axis=0))
    ones = np.ones(values.shape[1], np.float32)
    n_known = (differences == differences) @ ones
    means = np.fmax(differences, 0) @ ones / np.maximum(n_known, 1)
    return np.where(2 * n_known >= len(ones), means, 1)


def _steady_columns(values: Array, pairs: Array, n_pairs: int) -> Array:
    """The columns in which the pairs that agree best in all the others agree too."""
    differences = abs(values[pairs[0]] - values[pairs[1]]).T
    costs = np.sqrt(np.nan_to_num(differences, nan=_CLOSE))
    # The worst of the others is forgiven, as it may be such as a visit's number.
    second, worst = np.sort(costs, axis=0)[-2:]
    others = costs.sum(axis=0) - worst - np.minimum(costs, second)
    others[np.isnan(differences)] = np.inf
    best = np.take_along_axis(differences, others.argpartition(n_pairs)[:, :n_pairs], 1)
    return np.flatnonzero(best.mean(axis=1) < _CLOSE)


def _linked(values: Array, radius: float, rng: np.random.Generator) -> Array:
    """The first of the rows that each is joined to, by steps shorter than `radius`.

    Sorting by random cuts of the columns puts close rows side by side, in linear time.
    """
    n_rows, n_columns = values.shape
    leaders = np.arange(n_rows)
    for turn in range(_MOST_ORDERS):
        # Half of the columns at a time, so that a gap in another one does no harm.
        columns = rng.choice(rng.permutation(n_columns)[: n_columns // 2 + 1], 32)
        cuts = np.nan_to_num(values[rng.integers(n_rows, size=32), columns])
        keys = np.empty(n_rows, ">u4")
        for part in gen_batches(n_rows, 8 * CHUNK_ROWS):
            sides = values[part].take(columns, axis=1) > cuts
            keys[part] = np.packbits(sides).view(">u4")
        order = keys.astype(np.uint32).argsort(kind="stable")
        pairs = np.array([order[:-1], order[1:]])
        pairs = pairs[:, leaders[pairs[0]] != leaders[pairs[1]]]
        parts = np.array_split(pairs, 1 + pairs.shape[1] // (8 * CHUNK_ROWS), axis=1)
        links = np.hstack([p[:, _distances(values, p) < radius] for p in parts])
        if turn >= _LEAST_ORDERS and 1000 * links.shape[1] < n_rows:
            break
        graph = coo_array((np.ones(links.shape[1]), leaders[links]), (n_rows, n_rows))
        leaders = connected_components(graph, directed=False)[1][leaders]
    return _first_places(leaders)


def _share_targets(table: Table, leaders: Array, others: Array, most: float) -> bool:
    """Whether there are many sets, whose targets differ less than in other pairs."""
    targets, sizes = table.targets, np.bincount(leaders)
    copies = np.flatnonzero(leaders != np.arange(len(leaders)))
    n_classes = len(np.unique(targets[table.index])) if targets.ndim == 1 else 1
    if (
        8 * len(copies) < len(leaders)
        or np.count_nonzero(sizes) < max(_LEAST_GROUPS, 4 * n_classes)
        or 5 * sizes.max() > len(leaders)
    ):
        return False
    within, between = (
        targets[a] != targets[b] if targets.ndim == 1 else abs(targets[a] - targets[b])
        for a, b in (table.index[np.array([copies, leaders[copies]])], others)
    )
    return bool(len(between) and (within.mean(0) < most * between.mean(0)).any())
