"""metaperceptron's genetic algorithm, which is faster than its ACOR.

It needs an older NumPy, so this file is also the script that another Python runs.
"""

import json
import subprocess
import sys
import time

import numpy as np


def seconds_per_evaluation(
    python: str, X: np.ndarray, y: np.ndarray, width: int
) -> float:
    """The time of a fit, over the number of losses that it computed."""
    task = json.dumps([X.tolist(), y.tolist(), width])
    printed = subprocess.check_output([python, "-I", __file__], input=task, text=True)
    return float(printed.split()[-1])


def _main() -> None:
    import torch
    from metaperceptron import MhaMlpClassifier

    torch.set_num_threads(1)
    X, y, width = json.load(sys.stdin)
    calls = []

    class Counted(MhaMlpClassifier):
        def objective_function(self, solution: np.ndarray | None = None) -> object:
            calls.append(None)
            return super().objective_function(solution)

    model = Counted(
        hidden_layers=(width,),
        act_names="Sigmoid",
        dropout_rates=None,
        optim="BaseGA",
        optim_params={"epoch": 40, "pop_size": 50},
        seed=0,
        verbose=False,
    )
    start = time.process_time()
    model.fit(np.array(X), np.array(y))
    print((time.process_time() - start) / len(calls))


if __name__ == "__main__":
    _main()
