"""Small networks that learn from `X` where a regression ensemble's errors are large."""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ..pool import Data, make_folds
from ..pool._pool import copies_in
from ..selection import take_rows
from ._scg import SCGMLPRegressor

_N_FOLDS = 3
#: Fewer distinct rows cannot show where the noise is. More add little but time.
_LEAST_ROWS, _MOST_ROWS = 200, 10_000
#: The gamma loss needs positive targets, and one huge error should not rule it.
_RATIOS = 0.02, 10.0
#: The share of the ensemble's `max_time` that the networks may take.
_TIME = 0.03
#: Errors' sizes are so noisy that only a small, firmly penalised network learns them.
_NETWORK: dict[str, Any] = {
    "hidden_layer_sizes": 16,
    "loss": "gamma",
    "alpha": 30.0,
    "input_alpha": 12.0,
    "detail": True,
    "max_iter": 40,
    "n_iter_no_change": None,
}


class NoiseLearner(NamedTuple):
    """The rows that an ensemble held out, and the parameters that concern them."""

    data: Data
    max_time: float | None = None
    categorical_features: Any = "from_dtype"

    def cross_fit(self, ratios: Array) -> tuple[list[SCGMLPRegressor], Array]:
        """Learn `ratios`, of shape (n_rows, n_outputs), of errors to their usual size.

        It gives a network for each fold, and each row's log ratio by the one that never
        saw it. There are none for few rows, or for an `X` that networks cannot read.
        """
        # Documents or images, say, or too few groups, are refused at once.
        with suppress(TypeError, ValueError), warnings.catch_warnings():
            # The columns are for the members, which may read such text themselves.
            warnings.filterwarnings(
                "ignore", "Column .* as text|The rows fall", UserWarning
            )
            keys: Any = copies_in(self.data)
            if len(np.unique(keys)) >= _LEAST_ROWS:
                return self._cross_fit(ratios.clip(*_RATIOS), keys)
        return [], np.zeros_like(ratios)

    def _cross_fit(
        self, ratios: Array, keys: Array
    ) -> tuple[list[SCGMLPRegressor], Array]:
        data = self.data._replace(y=ratios, metadata={})
        seconds = self.max_time and self.max_time * _TIME / _N_FOLDS
        networks, logs, rng = [], np.zeros_like(ratios), np.random.default_rng(0)
        given = {"max_time": seconds, "categorical_features": self.categorical_features}
        # A row's copy in another fold would give its error away.
        folds = make_folds(_N_FOLDS, data, rng, lambda _: keys)
        for seed, (train, test) in enumerate(folds):
            rows = data.take(data.sample(train, _MOST_ROWS, rng))
            network = SCGMLPRegressor(**_NETWORK | given, random_state=seed)
            networks.append(network.fit(rows.X, rows.y, rows.weights))
            logs[test] = log_noise([network], take_rows(data.X, test))
        return networks, logs


def log_noise(networks: list[SCGMLPRegressor], X: Any) -> Array:
    """The mean log of the networks' predictions, of shape (n_rows, n_outputs)."""
    logs = np.log([network.predict(X) for network in networks]).mean(axis=0)
    return logs.reshape(len(logs), -1)
