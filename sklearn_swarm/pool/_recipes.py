"""The networks of the built-in pools."""

from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from .._utils import _defaults
from ._pool import Reading, Task


class _Recipe(NamedTuple):
    activation: str
    hidden_layer_sizes: tuple[int, ...]
    detail: bool
    #: The ridge in units of `penalty_unit`, and the group lasso in roots of that unit.
    ridge: float
    lasso: float
    init_scale: float = 1.0
    #: A factor on its iterations. Small networks under the lasso are cheap but slow.
    patience: int = 1
    #: Whether it takes Huber's loss in place of the squared error.
    robust: bool = False


# Light penalties suit clean targets. Heavy ones, the group lasso and Huber's loss suit
# noise, useless columns and outliers. Any first few make a varied pool.
_MANY_ROWS = [
    _Recipe("relu", (32, 24), True, 0.6, 3.5),
    _Recipe("tanh", (24, 12), True, 0.5, 1.4),
    _Recipe("relu", (32, 24), True, 3, 3.5),
    _Recipe("softsign", (32, 24), True, 0.1, 0.4, 1.5),
    _Recipe("relu", (48, 24), False, 0.5, 1, 0.7),
    _Recipe("tanh", (24, 12), True, 2, 3),
    _Recipe("squareplus", (24, 12), True, 0.15, 1.6, 1.5),
    _Recipe("relu", (32, 24), True, 0.25, 1),
    _Recipe("tanh", (24, 12), False, 0.1, 1.4, 0.5),
    _Recipe("relu", (32, 24), True, 1.2, 8),
    _Recipe("tanh", (16,), False, 3, 8, 0.5),
    _Recipe("softsign", (32, 24), True, 1, 1, 1.5),
]
_FEW_NUMBERS = [
    _Recipe("softsign", (32, 32), False, 0.2, 0, 1.5),
    _Recipe("tanh", (24, 12), False, 0.7, 4, 0.5),
    _Recipe("relu", (32, 24), True, 0.2, 1.5),
    _Recipe("squareplus", (12,), False, 0.002, 1.5, 1.5, patience=3),
    _Recipe("relu", (48, 24), False, 0.25, 0.5, 0.7),
    _Recipe("tanh", (24, 12), True, 0.5, 1.4),
    _Recipe("squareplus", (16, 8), False, 0.003, 1.5, 1.5, patience=2),
    _Recipe("tanh", (16,), False, 2, 8, 0.5),
    _Recipe("softsign", (32, 24), False, 0.06, 0, 2),
    _Recipe("softsign", (24, 12), False, 0.3, 2.5, 0.5, robust=True),
    _Recipe("squareplus", (12, 6), False, 0.01, 1.2, 1.5, patience=3),
    _Recipe("softsign", (32, 24), True, 0.03, 0.3, 1.5),
]
_FEW_LABELS = [
    _Recipe("relu", (48,), False, 0.4, 0.3),
    _Recipe("softsign", (24, 12), False, 0.1, 0.3, 2),
    _Recipe("relu", (32, 24), True, 1, 2),
    _Recipe("relu", (48, 24), False, 1.5, 1.2, 0.7),
    _Recipe("squareplus", (12,), False, 0.01, 2, 1.5),
    _Recipe("tanh", (16,), False, 2, 5, 0.5),
    _Recipe("relu", (32,), False, 2, 0),
    _Recipe("relu", (32, 16), False, 0.2, 0.5),
    _Recipe("tanh", (24, 12), True, 0.4, 1.2),
    _Recipe("relu", (32, 16), False, 0.7, 0),
    _Recipe("softsign", (32, 16), False, 0.03, 0, 2),
    _Recipe("relu", (32,), True, 0.15, 0.8),
]


class NetworkMember(NamedTuple):
    """A network estimator's parameters, but for its budget."""

    name: str
    settings: dict[str, Any]
    patience: int


def networks(
    n_members: int, reading: Reading, task: Task, rng: np.random.Generator
) -> list[NetworkMember]:
    """Varied networks, whose sizes and penalties suit the table's shape."""
    table = reading.table
    n_rows, n_distinct = len(table.index), table.n_distinct()
    recipes = _FEW_NUMBERS if task.classes is None else _FEW_LABELS
    recipes = _MANY_ROWS if _defaults.favours_detail(n_distinct) else recipes
    # Copies and uneven weights make the rows seem to say more than they do.
    excess = n_rows / min(n_distinct, table.n_effective())
    unit = _defaults.penalty_unit(n_rows / excess, n_distinct)
    lasso_unit = 0 if _defaults.is_handful(n_distinct) else (unit * excess) ** 0.5
    members = []
    for number, recipe in enumerate(islice(cycle(recipes), n_members)):
        sizes = _defaults.hidden_layers(
            recipe.hidden_layer_sizes, table.X.shape[1], task.n_columns
        )
        settings = {
            "hidden_layer_sizes": sizes,
            "activation": recipe.activation,
            "alpha": recipe.ridge * unit * excess,
            "input_alpha": recipe.lasso * lasso_unit,
            "detail": recipe.detail,
            "init": "chaotic",
            "init_scale": recipe.init_scale,
            "n_iter_no_change": None,
            "random_state": int(rng.integers(2**31)),
        }
        if task.classes is None:
            robust = recipe.robust and task.loss == "squared_error"
            settings["loss"] = "huber" if robust else task.loss
            settings["quantile"] = task.quantile
        name = f"{recipe.activation}-{'x'.join(map(str, sizes))}-{number}"
        members.append(NetworkMember(name, settings, recipe.patience))
    return members
