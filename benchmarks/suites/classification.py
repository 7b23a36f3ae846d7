"""The classifiers on small sets, against MLPClassifier and the trees."""

from collections.abc import Iterator

import pandas as pd

import sklearn_swarm as swarm

from ..datasets import classification_sets
from ..measure import Options, by_name, compare, geometric_mean, per_set
from ..rivals import scikit_learn as rivals


def run(options: Options) -> Iterator[dict]:
    models = {
        **by_name(
            swarm.HACORMLPClassifier(),
            swarm.SCGMLPClassifier(),
            swarm.ACORMLPClassifier(),
            swarm.PSOSelectiveEnsembleClassifier(**options.pool),
        ),
        "MLPClassifier": rivals.mlp_classifier(),
        "MLPClassifier, L-BFGS": rivals.lbfgs_classifier(),
        **rivals.tree_classifiers(),
    }
    sets = classification_sets(options.data, 2500)
    return compare(lambda *_: models, sets, options, 5, n_repeats=3)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    accuracy, fit = 100 * per_set(results, "accuracy"), per_set(results, "fit")
    gaps = accuracy.sub(accuracy.MLPClassifier, axis=0)
    summary = {
        "Accuracy, %": accuracy.mean().map("{:.2f}".format),
        "Log-loss": per_set(results, "log_loss").mean(),
        "Worst gap to MLPClassifier, points": gaps.min().map("{:.2f}".format),
        "Fit, ms": 1000 * fit.mean(),
        "Speed-up, total": fit.MLPClassifier.sum() / fit.sum(),
        "Speed-up, geometric mean": geometric_mean(fit.rdiv(fit.MLPClassifier, axis=0)),
    }
    return {"small": pd.DataFrame(summary), "small-sets": accuracy}
