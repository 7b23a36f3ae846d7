"""How much a default fit's score depends on its seed."""

from collections.abc import Iterator

import pandas as pd

import sklearn_swarm as swarm

from ..datasets import classification_sets
from ..measure import Options, by_name, evaluate, seeded, splits
from ..rivals import scikit_learn as rivals


def run(options: Options) -> Iterator[dict]:
    models = {"MLPClassifier": rivals.mlp_classifier()} | by_name(
        swarm.HACORMLPClassifier(),
        swarm.ACORMLPClassifier(),
        swarm.SCGMLPClassifier(),
    )
    sets = classification_sets(options.data, 1000)
    for data in options.some(sorted(sets, key=lambda data: -len(data.y))[:3]):
        split = next(splits(data, 2, 0))
        for seed in options.some(range(10)):
            for name, model in models.items():
                accuracy = evaluate(seeded(model, seed), split, data)["accuracy"]
                yield {"data": data.name, "model": name, "accuracy": 100 * accuracy}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    runs = results.groupby(["data", "model"], sort=False).accuracy
    table = runs.apply(lambda v: f"{v.mean():.1f} ± {v.std():.2f} ({v.min():.1f})")
    table = table.unstack()[results.model.unique()]
    table.loc["*Mean deviation*"] = (
        runs.std().groupby("model").mean().map("{:.2f}".format)
    )
    return {"steadiness": table}
