"""The time that h-ACO_R saves in reaching ACO_R's final training error."""

from collections.abc import Iterator

import pandas as pd

from ..datasets import paper_sets
from ..measure import Options, per_set, seconds, splits
from .paper2017 import MODELS, generations_to


def run(options: Options) -> Iterator[dict]:
    for data in options.some(paper_sets()):
        for seed in options.some(range(3)):
            X, y, _, _ = next(splits(data, 10, seed))
            goal = None
            for name, cls in MODELS.items():
                model = cls.as_published(random_state=seed).fit(X, y)
                goal = model.best_loss_ if goal is None else goal
                model.set_params(max_iter=generations_to(goal, model))
                yield {"data": data.name, "model": name, "s": seconds(model.fit, X, y)}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    times = per_set(results, "s")
    saved = 100 * (1 - times["h-ACO_R"] / times["ACO_R"])
    return {"paper-2017-time": times.add_suffix(", s").assign(**{"Saved, %": saved})}
