"""Small networks that learn from `X` where a regression ensemble's errors are large."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Array
from ..pool import Data, make_folds
from ..selection import take_rows
from ._scg import SCGMLPRegressor

_N_FOLDS = 3
#: Fewer rows cannot show where the noise is, and more would add little but time.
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
    "detail": True,
    "max_iter": 40,
    "n_iter_no_change": None,
}


class NoiseLearner(NamedTuple):
    """The rows that an ensemble held out, and its `max_time`."""

    data: Data
    max_time: float | None = None

    def cross_fit(self, ratios: Array) -> tuple[list[SCGMLPRegressor], Array]:
        """Learn `ratios`, of shape (n_rows, n_outputs), of errors to their usual size.

        It gives a network for each fold, and each row's log ratio by the one that never
        saw it. There are none for few rows, or for an `X` that networks cannot read.
        """
        networks: list[SCGMLPRegressor] = []
        logs = np.zeros_like(ratios)
        if len(ratios) < _LEAST_ROWS:
            return [], logs
        data = self.data._replace(y=ratios.clip(*_RATIOS), metadata={})
        rng = np.random.default_rng(0)
        try:
            for train, test in make_folds(_N_FOLDS, data, rng):
                rows = data.take(data.sample(train, _MOST_ROWS, rng))
                networks.append(self._fit(rows, len(networks)))
                logs[test] = log_noise(networks[-1:], take_rows(data.X, test))
        except (TypeError, ValueError):  # documents or images, say, or too few groups
            return [], logs
        return networks, logs

    def _fit(self, rows: Data, seed: int) -> SCGMLPRegressor:
        seconds = self.max_time and self.max_time * _TIME / _N_FOLDS
        network = SCGMLPRegressor(**_NETWORK, max_time=seconds, random_state=seed)
        with warnings.catch_warnings():
            # The columns are for the members, which may read such text themselves.
            warnings.filterwarnings("ignore", "Column .* as text", UserWarning)
            return network.fit(rows.X, rows.y, rows.weights)


def log_noise(networks: list[SCGMLPRegressor], X: Any) -> Array:
    """The mean log of the networks' predictions, of shape (n_rows, n_outputs)."""
    logs = np.log([network.predict(X) for network in networks]).mean(axis=0)
    return logs.reshape(len(logs), -1)
