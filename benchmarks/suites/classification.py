"""The classifiers against MLPClassifier and the trees."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

import sklearn_swarm as swarm

from ..datasets import Dataset, classification_sets
from ..measure import Options, Split, by_name, compare, geometric_mean, per_set
from ..rivals import scikit_learn as rivals

SMALL = 2500


def run(options: Options) -> Iterator[dict]:
    return compare(_models, classification_sets(options.data), options, 3)


def _models(data: Dataset, split: Split) -> dict[str, Any]:
    models = by_name(swarm.HACORMLPClassifier())
    models["MLPClassifier"] = rivals.mlp_classifier()
    if len(data.y) < SMALL:
        models["MLPClassifier, L-BFGS"] = rivals.lbfgs_classifier()
        models |= by_name(
            swarm.ACORMLPClassifier(), swarm.PSOSelectiveEnsembleClassifier()
        )
    return models | rivals.tree_classifiers()


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    small = results[results.rows < SMALL]
    accuracy, fit = 100 * per_set(small, "accuracy"), per_set(small, "fit")
    gaps = accuracy.sub(accuracy.MLPClassifier, axis=0)
    summary = {
        "Accuracy, %": accuracy.mean().map("{:.2f}".format),
        "Log-loss": per_set(small, "log_loss").mean(),
        "Worst gap to MLPClassifier, points": gaps.min().map("{:.2f}".format),
        "Fit, ms": 1000 * fit.mean(),
        "Speed-up, total": fit.MLPClassifier.sum() / fit.sum(),
        "Speed-up, geometric mean": geometric_mean(fit.rdiv(fit.MLPClassifier, axis=0)),
    }
    large = results[results.rows >= SMALL].groupby(["data", "model"], sort=False)
    return {
        "small": pd.DataFrame(summary),
        "small-sets": accuracy,
        "large": pd.DataFrame(
            {
                "Accuracy, %": (100 * large.accuracy.mean()).map("{:.2f}".format),
                "Log-loss": large.log_loss.mean(),
                "Fit, s": large.fit.mean(),
            }
        ),
    }
