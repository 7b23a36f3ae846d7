"""What `archive_size`, `q` and `xi` buy, each moved alone from its default."""

from collections.abc import Iterator

import pandas as pd

from ..datasets import classification_sets
from ..measure import Options, error, geometric_mean, raw_split, seconds
from .tables import ours

#: Multiples of each parameter's default.
FACTORS = {"archive_size": [1 / 3, 2], "q": [1 / 3, 3], "xi": [1 / 2, 2]}


def run(options: Options) -> Iterator[dict]:
    # Plain ACO_R suits small problems, and takes long on others.
    sets = {
        "h-ACO_R": [data for data in options.raw_tables() if data.kind == "basic"],
        "ACO_R": options.chosen(classification_sets(options.data, 1000)),
    }
    for name in filter(options.wants, sets):
        for data in options.some(sets[name]):
            split = raw_split(data, 0, 4000)
            settings = _settings(ours(name, data, 0, options).get_params())
            for setting in settings[: 2 if options.quick else None]:
                model = ours(name, data, 0, options).set_params(**setting)
                label = "".join(f"{key}={value:.3g}" for key, value in setting.items())
                yield {
                    "data": data.name,
                    "model": name,
                    "setting": label or "default",
                    "fit": seconds(model.fit, split.X, split.y),
                    "error": error(model, split, data),
                }


def _settings(defaults: dict) -> list[dict]:
    moved = [(key, defaults[key] * f) for key in FACTORS for f in FACTORS[key]]
    return [{}] + [
        {key: max(round(value), 2) if key == "archive_size" else value}
        for key, value in moved
    ]


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    measured = results[["error", "fit"]]
    ratios = measured / measured.groupby([results.model, results.data]).transform(
        "first"
    )
    runs = ratios.groupby([results.model, results.setting], sort=False)
    table = {
        "Error": runs.error.agg(geometric_mean),
        "Best table": runs.error.min(),
        "Worst table": runs.error.max(),
        "Time": runs.fit.agg(geometric_mean),
    }
    return {"grid": pd.DataFrame(table).drop(index="default", level="setting")}
