"""The default settings on the 2017 paper's sets, with the paper's ten folds."""

from collections.abc import Iterator

import pandas as pd

from ..datasets import paper_sets
from ..measure import Options, compare, per_set
from .paper2017 import MODELS, PUBLISHED


def run(options: Options) -> Iterator[dict]:
    models = {name: cls() for name, cls in MODELS.items()}
    return compare(lambda *_: models, paper_sets(), options, 10)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    accuracy = 100 * per_set(results, "accuracy").stack()
    table = {
        "Accuracy, paper": accuracy.index.map(lambda key: PUBLISHED[key][2]),
        "Accuracy, defaults": accuracy,
        "Fit, s": per_set(results, "fit").stack(),
    }
    return {"paper-2017-defaults": pd.DataFrame(table, accuracy.index)}
