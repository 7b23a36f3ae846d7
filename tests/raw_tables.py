"""A table with every kind of column, in each form that users hold it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.base import is_classifier

from sklearn_swarm.encoding import as_table, learn_schema, read


def raw_table(n_rows=240, seed=0):
    """The table and a numeric target that depends on most of its columns."""
    rng = np.random.default_rng(seed)

    def holed(values):
        return pd.Series(values).mask(rng.random(n_rows) < 0.15)

    hours = pd.to_timedelta(rng.integers(0, 20_000, n_rows), "h")
    table = pd.DataFrame(
        {
            "count": rng.integers(0, 40, n_rows),
            "income ($)": holed(rng.lognormal(10, 1.5, n_rows)),
            "rooms": holed(rng.integers(1, 9, n_rows)).astype("Int64"),
            "colour": holed(rng.choice(["red", "grün", "blue"], n_rows)),
            "town": holed(rng.choice([f"town {n}" for n in range(14)], n_rows)),
            "grade": pd.Categorical(holed(rng.choice(list("abc"), n_rows))),
            "member": rng.random(n_rows) < 0.5,
            "agreed": holed(rng.random(n_rows) < 0.5).astype("boolean"),
            "when": holed(pd.Timestamp("2021", tz="Europe/Paris") + hours),
            "born": holed(pd.Timestamp("1968-11-05") + hours),
            "wait": holed(pd.to_timedelta(rng.integers(0, 9000, n_rows), "s")),
            "nothing": np.nan,
            "id": [f"id-{seed}-{n}" for n in range(n_rows)],
        }
    )
    y = table["count"] / 10 + table["rooms"].isna() + 2 * (table["colour"] == "red")
    y += table["town"].str.len().fillna(0) / 2 + (table["when"].dt.hour > 11)
    return table, y.to_numpy(float) + rng.normal(0, 0.1, n_rows)


def target_for(model, y):
    """`y`, or three classes of it for a classifier."""
    if not is_classifier(model):
        return y
    return np.array(["low", "mid", "top"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]


def schema_of(X, categorical="from_dtype"):
    table = as_table(X)
    return learn_schema(table, categorical, np.arange(table.shape[0]))


def matrix_of(X, schema=None):
    return np.asarray(read(as_table(X), schema or schema_of(X))[:], float)


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def _objects(table):
    return table.astype(object).where(table.notna(), None)


def _arrow(table):
    return pa.Table.from_pandas(table, preserve_index=False)


FRAMES = {
    "pandas": lambda table: table,
    "object": _objects,
    "nullable": lambda table: table.convert_dtypes(),
    "arrow types": lambda table: _arrow(table).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "pyarrow": _arrow,
}
FORMS = FRAMES | {
    "array": lambda table: table.to_numpy(object),
    "lists": lambda table: _objects(table).to_numpy().tolist(),
}
