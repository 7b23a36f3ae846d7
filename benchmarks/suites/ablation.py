"""What the colony and each addition to it contribute, on one network and penalty."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from sklearn_swarm import ACORMLPClassifier, HACORMLPClassifier

from ..datasets import Dataset, classification_sets
from ..measure import Options, Split, compare, geometric_mean, per_set
from ..rivals.no_colony import EvolutionStrategy, SignStep

FIXED = {"alpha": 2.25, "scaling": "standard"}
#: Each row adds these parameters' defaults to the row before it.
ADDITIONS = {
    "a cloud as the first archive": ["init", "init_scale"],
    "a small archive": ["archive_size", "n_ants", "q", "xi", "n_iter_no_change"],
    "adapt_step": ["adapt_step", "weight_bound"],
    "sigma_sharing": ["sigma_sharing"],
    "recombination": ["recombination"],
    "momentum": ["momentum"],
}
FAMILIES = {
    "hacor": (HACORMLPClassifier, "Sign step, no colony", SignStep),
    "acor": (ACORMLPClassifier, "Evolution strategy", EvolutionStrategy),
}


def run(options: Options) -> Iterator[dict]:
    sets = classification_sets(options.data, 1000)
    fixed = FIXED | ({"max_iter": 30} if options.quick else {})
    for family, (cls, name, rival) in FAMILIES.items():
        models = partial(_models, cls(**fixed), name, rival)
        for row in compare(models, sets, options, 3, _look):
            yield row | {"family": family}


def _models(
    default: Any, name: str, rival: type, data: Dataset, split: Split, fold: int
) -> dict[str, Any]:
    return {name: _alike(rival, default, split)} | _ladder(default)


def _alike(rival: type, default: Any, split: Split) -> Any:
    """The rival, with the default's width, penalty and stopping rule."""
    params = default.get_params()
    probe = type(default)(**params | {"max_iter": 1}).fit(split.X, split.y)
    (width,) = map(len, probe.intercepts_[:-1])
    shared = "alpha", "max_iter", "n_iter_no_change", "tol"
    return rival(width=width, **{name: params[name] for name in shared})


def _ladder(default: Any) -> dict[str, Any]:
    """From the published colony on the default's network, to the default."""
    cls, params = type(default), default.get_params()
    paper = cls.as_published().get_params()
    undone = {name: paper[name] for names in ADDITIONS.values() for name in names}
    models = {"Published step": cls(**params | undone)}
    for label, names in ADDITIONS.items():
        undone = {name: undone[name] for name in undone.keys() - names}
        if any(paper[name] != params[name] for name in names):
            label += "" if undone else " (the default)"
            models[f"and {label}"] = cls(**params | undone)
    return models


def _look(model: Any, split: Split) -> dict[str, float]:
    return {"evaluations": model.n_evals_, "loss": model.best_loss_}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        f"ablation-{family}": pd.DataFrame(
            {
                "Accuracy, %": per_set(rows, "accuracy")
                .mean()
                .mul(100)
                .map("{:.2f}".format),
                "Log-loss": per_set(rows, "log_loss").mean(),
                "Training loss": per_set(rows, "loss").mean(),
                "Evaluations": geometric_mean(per_set(rows, "evaluations")),
            }
        )
        for family, rows in results.groupby("family", sort=False)
    }
