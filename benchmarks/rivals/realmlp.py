"""pytabkit's RealMLP with its tuned defaults, trained for log-loss.

It needs torch, so this file is also the script that another Python runs.
"""

import io
import json
import subprocess
import sys
import time
from typing import Any

import numpy as np
import pandas as pd


def measure(
    python: str, split: Any, text: list[str], classifies: bool, seed: int
) -> tuple[np.ndarray, dict[str, float]]:
    """The test predictions or probabilities of the sorted labels, and the times."""
    frames = [_filled(X, split.X, text) for X in (split.X, split.X_test)]
    y = np.unique(split.y, return_inverse=True)[1] if classifies else 1.0 * split.y
    tables = [X.to_csv(index=False) for X in frames]
    task = json.dumps([tables, y.tolist(), text, classifies, seed])
    printed = subprocess.check_output([python, "-I", __file__], input=task, text=True)
    predicted, times = json.loads(printed.splitlines()[-1])
    return np.array(predicted), times


def _filled(X: pd.DataFrame, train: pd.DataFrame, text: list[str]) -> pd.DataFrame:
    """It refuses gaps in numbers, so each becomes the median, with an indicator."""
    numbers = train.drop(columns=text).astype(float)
    flags = X[numbers.columns[numbers.isna().any()]].isna().add_suffix("_gap")
    fill = numbers.median().fillna(0).to_dict() | dict.fromkeys(text, "(gap)")
    return X.astype(dict.fromkeys(numbers, float)).fillna(fill).join(1.0 * flags)


def _seconds(function: Any, *args: Any, **kwargs: Any) -> float:
    start = time.process_time()
    function(*args, **kwargs)
    return time.process_time() - start


def _main() -> None:
    import torch
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    torch.set_num_threads(1)
    tables, y, text, classifies, seed = json.load(sys.stdin)
    types = dict.fromkeys(text, object)
    X, X_test = (
        pd.read_csv(io.StringIO(table), dtype=types, keep_default_na=False)
        for table in tables
    )
    params = {"device": "cpu", "n_threads": 1, "random_state": seed}
    if classifies:
        model = RealMLP_TD_Classifier(
            val_metric_name="cross_entropy", use_ls=False, **params
        )
        predict = model.predict_proba
    else:
        model = RealMLP_TD_Regressor(**params)
        predict = model.predict
    times = {"fit": _seconds(model.fit, X, np.array(y), cat_col_names=text)}
    times["predict_one"] = min(_seconds(predict, X_test[:1]) for _ in range(5))
    times["predict"] = min(_seconds(predict, X_test) for _ in range(2))
    print(json.dumps([predict(X_test).tolist(), times]))


if __name__ == "__main__":
    _main()
