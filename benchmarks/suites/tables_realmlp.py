"""RealMLP on the first split of the suite `tables`, whose tables show it.

It takes longer than all the other models together, and needs `--realmlp`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from ..datasets import Dataset, raw_tables, text_columns
from ..measure import Options, Split, raw_split
from ..rivals import realmlp


def run(options: Options) -> Iterator[dict]:
    if not options.realmlp:
        return
    for data in options.some(raw_tables(options.tables, 5000)):
        row = _realmlp(options.realmlp, data, raw_split(data, 0, 8000), 0)
        yield {"data": data.name, "split": 0} | row


def _realmlp(python: str, data: Dataset, split: Split, seed: int) -> dict[str, Any]:
    text = text_columns(split.X)
    predicted, times = realmlp.measure(python, split, text, data.classifies, seed)
    if data.classifies:
        proba = predicted / predicted.sum(axis=1, keepdims=True)  # they were float32
        loss = log_loss(split.y_test, proba, labels=np.unique(split.y))
    else:
        loss = root_mean_squared_error(split.y_test, predicted)
    return {"model": "RealMLP", "error": loss} | times


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {}
