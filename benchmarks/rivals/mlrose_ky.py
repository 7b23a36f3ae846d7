"""mlrose-ky's hill climbing."""

import time
from unittest.mock import patch

import numpy as np
from mlrose_ky import NetworkWeights, NeuralNetwork


def seconds_per_evaluation(
    X: np.ndarray, y: np.ndarray, width: int, n_iter: int
) -> float:
    """The time of a fit, over the number of losses that it computed."""
    model = NeuralNetwork(
        [width],
        activation="sigmoid",
        algorithm="random_hill_climb",
        learning_rate=1.0,
        max_iters=n_iter,
        max_attempts=n_iter,
        random_state=1,
    )
    evaluate, calls = NetworkWeights.evaluate, []

    def counted(self: NetworkWeights, state: np.ndarray) -> float:
        calls.append(None)
        return evaluate(self, state)

    with patch.object(NetworkWeights, "evaluate", counted):
        start = time.process_time()
        model.fit(X, np.eye(y.max() + 1)[y])
        return (time.process_time() - start) / len(calls)
