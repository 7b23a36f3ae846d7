"""The members of the built-in pools."""

from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ._data import Data
from ._members import Member


class _Recipe(NamedTuple):
    activation: str
    hidden_layer_sizes: tuple[int, ...]
    alpha: float
    input_alpha: float = 0.0
    init_scale: float = 1.0
    loss: str = ""
    head_start: int = 0


# Light penalties suit smooth, clean targets; heavy ones, the group lasso and Huber's
# loss suit noise, useless columns and outliers. Small networks under the lasso give
# the smoothest fits, but start slowly. Any first few make a varied pool.
_REGRESSION = [
    _Recipe("softsign", (32, 32), 0.7, 0, 1.5),
    _Recipe("tanh", (24, 12), 2, 10, 0.5),
    _Recipe("tanh", (24, 12), 2),
    _Recipe("relu", (48, 24), 1, 0, 0.7),
    _Recipe("tanh", (12,), 0.02, 7, head_start=90),
    _Recipe("softsign", (48,), 1, 0, 1.5),
    _Recipe("softsign", (32, 24), 1, 0, 2),
    _Recipe("tanh", (8, 4, 4), 0.3, 4, 0.7, head_start=60),
    _Recipe("softsign", (48, 12), 0.5, 0, 2.5),
    _Recipe("softsign", (24, 12), 1, 5, 0.5, "huber"),
    _Recipe("tanh", (16,), 3, 20),
    _Recipe("squareplus", (12,), 0.01, 3, 1.5, head_start=300),
]
_CLASSIFICATION = [
    _Recipe("relu", (48,), 1),
    _Recipe("softsign", (24, 12), 0.3, 0.5, 2),
    _Recipe("relu", (32, 16), 2),
    _Recipe("relu", (32,), 4),
    _Recipe("relu", (32,), 0.5, 2),
    _Recipe("tanh", (32,), 0.3),
    _Recipe("relu", (48,), 0.2),
    _Recipe("softsign", (32,), 1, 1, 2),
    _Recipe("relu", (32, 16), 0.5, 0.5),
    _Recipe("tanh", (16,), 2, 3),
    _Recipe("softsign", (32, 16), 0.1, 0, 2),
    _Recipe("relu", (48,), 2, 0.3),
]
#: The most weights in a member's first layer, unless that leaves under four units.
_MAX_FIRST_LAYER = 100_000


def networks(network: Any, n_members: int, data: Data) -> list[tuple[Member, int]]:
    """Varied instances of the class `network`, each with its extra first iterations."""
    task = data.task
    recipes = cycle(_REGRESSION if task.classes is None else _CLASSIFICATION)
    widen = 1 if len(data.counted()) < 5000 else 2
    widest = max(4, _MAX_FIRST_LAYER // data.X.shape[1])
    pool = []
    for number, recipe in enumerate(islice(recipes, n_members)):
        sizes = tuple(min(widen * size, widest) for size in recipe.hidden_layer_sizes)
        settings = recipe._replace(hidden_layer_sizes=sizes)._asdict()
        settings["loss"] = recipe.loss or network.loss
        if task.classes is None and task.loss != "squared_error":
            settings |= {"loss": task.loss, "quantile": task.quantile}
        name = f"{recipe.activation}-{'x'.join(map(str, sizes))}-{number}"
        del settings["head_start"]
        member = network(
            **settings, init="chaotic", scaling="standard", n_iter_no_change=None
        )
        pool.append((Member(name, member), recipe.head_start))
    return pool


def other_models(data: Data) -> list[Member]:
    """Trees, a linear model and a kernel model, none of which stores training rows."""
    from sklearn import ensemble  # slow to import, and only this pool needs it

    sparse = issparse(data.X)
    leaf = max(1, len(data.counted()) // 5000)  # bounds the size of the forests
    linear: Any
    task = data.task
    if task.classes is None:
        forest = ensemble.RandomForestRegressor(max_features=0.5, min_samples_leaf=leaf)
        extra = ensemble.ExtraTreesRegressor(min_samples_leaf=leaf)
        boosting = ensemble.HistGradientBoostingRegressor(
            loss="absolute_error" if task.loss == "huber" else task.loss,
            quantile=task.quantile if task.loss == "quantile" else None,
        )
        if data.y.ndim == 2:
            boosting = MultiOutputRegressor(boosting)
        linear = RidgeCV(np.logspace(-3, 3, 7))
    else:
        forest = ensemble.RandomForestClassifier(min_samples_leaf=leaf)
        extra = ensemble.ExtraTreesClassifier(min_samples_leaf=leaf)
        # Its own early stopping cannot split a class of one row.
        boosting = ensemble.HistGradientBoostingClassifier(early_stopping=False)
        linear = LogisticRegression(max_iter=1000)
    scaler = StandardScaler(with_mean=not sparse)
    features = RBFSampler(gamma=0.5 / data.X.shape[1], n_components=200)
    for step in scaler, features:  # a data frame cannot hold sparse columns
        step.set_output(transform="default")
    models = {
        "random_forest": forest,
        "extra_trees": extra,
        "boosting": boosting,
        "linear": make_pipeline(scaler, linear),
        "kernel": make_pipeline(scaler, features, linear),
    }
    if task.loss == "quantile":  # the others predict the mean
        models = {} if np.ndim(task.quantile) else {"boosting": boosting}
    if sparse:  # boosting would need it dense
        models.pop("boosting", None)
    return [Member(name, clone(model)) for name, model in models.items()]
