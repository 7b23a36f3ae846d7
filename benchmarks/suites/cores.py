"""What a second core saves. It is in wall time, so run it alone on two idle cores."""

import timeit
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ..datasets import generated
from ..measure import Options
from .tables import ours

ROWS = {"h-ACO_R": 100_000, "SCG": 100_000, "Ensemble": 5000}


def run(options: Options) -> Iterator[dict]:
    for name in options.some(filter(options.wants, ROWS)):
        data = generated(100 if options.quick else ROWS[name])
        models = [ours(name, data, 0, options).set_params(n_jobs=n) for n in (1, 2)]
        fits = (partial(model.fit, data.X, data.y) for model in models)
        one, two = (timeit.timeit(fit, number=1) for fit in fits)
        same = np.array_equal(*(model.predict(data.X[:1000]) for model in models))
        yield {
            "data": f"{len(data.y):,} rows",
            "model": name,
            "Fit, s": one,
            "Speed-up, n_jobs=2": one / two,
            "Same model": "yes" if same else "no",
        }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"cores": results.set_index(["data", "model"])}
