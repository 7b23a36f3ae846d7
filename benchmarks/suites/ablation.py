"""What each part of the default colonies contributes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sklearn_swarm import ACORMLPClassifier, HACORMLPClassifier, HACORMLPRegressor

from ..datasets import Dataset, classification_sets
from ..measure import (
    Options,
    Split,
    compare,
    error,
    geometric_mean,
    per_set,
    seconds,
    table_split,
)
from ..rivals import other_steps
from ..rivals.no_colony import EvolutionStrategy

#: h-ACO_R with a parameter changed, and with a change that no parameter allows.
PARAMETERS = {
    "The default": {},
    "archive_size=2": {"archive_size": 2},
    "archive_size=12": {"archive_size": 12},
    "orthogonalize=False": {"orthogonalize": False},
    "momentum=0": {"momentum": 0.0},
    "sigma_sharing=1": {"sigma_sharing": 1.0},
    "linear_share=None": {"linear_share": None},
    "detail=False": {"detail": False},
}
SWAPS = {
    "A fixed spread of penalties, with no ants": {"n_ants": 0},
    "One member, with the middle penalties": {"archive_size": 1},
    "Adam's step": {"step": other_steps.Adam},
    "Muon's step": {"step": other_steps.Muon},
}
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


def run(options: Options) -> Iterator[dict]:
    for data in options.some(options._replace(more_tables=None).raw_tables()):
        cls = HACORMLPClassifier if data.classifies else HACORMLPRegressor
        for seed in options.some(range(2)):
            split = table_split(data, seed)
            models = {k: cls(**v, random_state=seed) for k, v in PARAMETERS.items()}
            for name, changes in SWAPS.items():
                models[name] = other_steps.network(data.classifies, seed, **changes)
            for name, model in models.items():
                row = {
                    "family": "hacor",
                    "data": data.name,
                    "fold": seed,
                    "model": name,
                }
                fit = seconds(model.fit, split.X, split.y)
                yield row | {"fit": fit, "error": error(model, split, data)}
    default = ACORMLPClassifier(**FIXED | ({"max_iter": 30} if options.quick else {}))

    def models(data: Dataset, split: Split, fold: int) -> dict[str, Any]:
        rival = _alike(EvolutionStrategy, default, split)
        return {"Evolution strategy": rival} | _ladder(default)

    sets = classification_sets(options.data, 1000)
    for row in compare(models, sets, options, 3, _look):
        yield row | {"family": "acor"}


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
    steered, plain = (results[results.family == name] for name in ("hacor", "acor"))
    errors, times = (
        steered.pivot_table(column, "data", "model", geometric_mean, sort=False)
        for column in ("error", "fit")
    )
    errors, times = (each.div(each["The default"], axis=0) for each in (errors, times))
    accuracy = 100 * per_set(plain, "accuracy").mean()
    return {
        "ablation-hacor": pd.DataFrame(
            {
                "Error": geometric_mean(errors),
                "Median table": errors.median(),
                "Worst table": errors.max(),
                "Time": geometric_mean(times),
            }
        ),
        "ablation-acor": pd.DataFrame(
            {
                "Accuracy, %": accuracy.map("{:.2f}".format),
                "Log-loss": per_set(plain, "log_loss").mean(),
                "Training loss": per_set(plain, "loss").mean(),
                "Evaluations": geometric_mean(per_set(plain, "evaluations")),
            }
        ),
    }
