"""Raw tables, as `read_csv` gives them: error and time beside CatBoost's."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import sklearn_swarm as swarm

from ..datasets import Dataset
from ..measure import Options, geometric_mean, on_table, table_split
from ..rivals import boosters

#: Suites that hold the rivals' rows. `tables` gets them after its own.
RIVALS = "tables_rivals", "tables_realmlp"
#: The defaults were tuned on these.
TUNING = {"adult", "credit_data", "hpc_jobs", "sick", "splice", "ames", "bike_sharing"}
TUNING |= {"california_housing", "pol", "insurance_lapse", "leaf_species"}
TUNING |= {"loan_interest", "electricity_price", "metro_traffic", "train_ridership"}
TUNING |= {"clothing_reviews", "midwest_survey", "motor_claims", "flight_delays"}
#: Each model's class, without its task, and its arguments.
OURS = {
    "h-ACO_R": ("HACORMLP", ()),
    "SCG": ("SCGMLP", ()),
    "ACO_R": ("ACORMLP", ()),
    "Ensemble": ("PSOSelectiveEnsemble", ()),
    "Mixed ensemble": ("PSOSelectiveEnsemble", ("mixed",)),
}
_HEADLINE = ["h-ACO_R", "Ensemble", "Mixed ensemble", "Tuned LightGBM", "LightGBM"]
#: A table is quick if CatBoost fits it in under this many seconds.
_QUICK = 60
#: CatBoost is timed again on these cheap tables, to see how the machine's pace changed.
_PACE = {"credit_data", "magic_telescope", "bike_sharing", "doctor_visits", "pol"}
_AGAIN = "CatBoost again"


def run(options: Options) -> Iterator[dict]:
    for seed, data in options.some(product(range(3), options.raw_tables())):
        split = table_split(data, seed)
        row = {"kind": data.kind, "data": data.name, "split": seed}
        for name in filter(options.wants, _entrants(data, seed)):
            model = ours(name, data, seed, options)
            yield row | {"model": name} | on_table(model, split, data)
        if data.name in _PACE and options.wants(_AGAIN):
            model, filled = boosters.cat_boost(data, split, seed, options.quick)
            yield row | {"model": _AGAIN} | on_table(model, filled, data)


def _entrants(data: Dataset, seed: int) -> list[str]:
    """Only basic tables get three splits, and the slowest models get one."""
    if data.kind != "basic":
        return [] if seed else [name for name in OURS if name != "ACO_R"]
    return ["h-ACO_R", "SCG", "Ensemble"] if seed else [*OURS]


def ours(name: str, data: Dataset, seed: int, options: Options) -> Any:
    """One of `OURS`, for the data's task."""
    stem, args = OURS[name]
    cls = getattr(swarm, stem + ("Classifier" if data.classifies else "Regressor"))
    return cls(*args, random_state=seed, **options.pool if "Ensemble" in stem else {})


def at_one_pace(results: pd.DataFrame) -> pd.DataFrame:
    """The results, with the times of `tables_rivals` scaled to the pace of our run."""
    fit = results.pivot_table("fit", ["data", "split"], "model")
    results = results[results.model != _AGAIN].copy()
    if _AGAIN in fit:
        pace = geometric_mean(fit[_AGAIN] / fit.CatBoost)
        rivals = ~results.model.isin([*OURS, "RealMLP"])
        results.loc[rivals, ["fit", "predict_one", "predict"]] *= pace
    return results


def _per_set(results: pd.DataFrame, column: str) -> pd.DataFrame:
    return results.pivot_table(column, "data", "model", geometric_mean, sort=False)


def _over_catboost(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each table's geometric mean, over the splits that a model was run on."""
    cells = results.pivot_table(column, ["data", "split"], "model", sort=False)
    ratios = cells.div(cells.CatBoost, axis=0)
    return np.exp(np.log(ratios).groupby("data", sort=False).mean())


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Geometric means, mostly over CatBoost's, of the models that met every table."""
    errors = _over_catboost(results, "error").dropna(axis=1)
    speeds, fit = 1 / _over_catboost(results, "fit"), _per_set(results, "fit")
    wins = (errors < 1).sum().map(lambda n: f"{n} of {len(errors)}")
    quick = fit.index[fit.CatBoost < _QUICK]
    table = {"Error": geometric_mean(errors)}
    if "pol" in errors.index:
        table["Without pol"] = geometric_mean(errors.drop("pol"))
    table |= {
        "Worst table": errors.max(),
        "Wins": wins.drop("CatBoost"),
        "Fit, s": geometric_mean(fit),
        "Speed": geometric_mean(speeds),
    }
    if 0 < len(quick) < len(fit):
        table[f"Speed, {len(quick)} quick"] = geometric_mean(speeds.loc[quick])
    return pd.DataFrame(table, errors.columns)


def _headline(untuned: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    few, every = summary(untuned), summary(results)
    table = {
        f"Error, {untuned.data.nunique()} tables not tuned on": few.Error,
        "Worst of them": few["Worst table"],
        "Speed on them": few.Speed,
        f"Error, all {results.data.nunique()}": every.Error,
        "Worst of all": every["Worst table"],
        "Speed on all": every.Speed,
    }
    return pd.DataFrame(table).filter(_HEADLINE, axis=0).rename_axis("Model")


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    results = at_one_pace(results)
    met = [set(results.data[results.model.isin(n)]) for n in (OURS, ["CatBoost"])]
    results = results[results.data.isin(set.intersection(*met))]
    if results.empty:
        return {}
    kinds = results.groupby("data").kind.first()  # RealMLP's rows name none
    made = {"tables": summary(results)}
    for kind, rows in results.groupby(results.data.map(kinds), sort=False):
        made[f"tables-{kind}"] = summary(rows)
    if len(untuned := results[~results.data.isin(TUNING)]):
        made["tables-untuned"] = summary(untuned)
        made["headline"] = _headline(untuned, results)
    # RealMLP's times are for the test rows, however many they are.
    timed = results[(results.kind == "basic") & (results.model != "RealMLP")]
    predict = {
        f"{label}, ms": 1000 * geometric_mean(_per_set(timed, column))
        for label, column in [("One row", "predict_one"), ("10,000 rows", "predict")]
    }
    sets = _over_catboost(results, "error").filter([*OURS, *_HEADLINE[3:], "Ridge"])
    sets["CatBoost's error"] = _per_set(results, "error").CatBoost
    sets["CatBoost's fit, s"] = _per_set(results, "fit").CatBoost
    sets["Tuned on"] = np.where(sets.index.isin(TUNING), "yes", "no")
    sets = sets.set_index(sets.index.map(kinds).rename("kind"), append=True)
    return made | {
        "tables-predict": pd.DataFrame(predict),
        "tables-sets": sets.swaplevel().sort_index(),
    }
