"""Run benchmark suites, or put their results into the docs."""

import argparse
import importlib
import pkgutil
import time
import warnings
from pathlib import Path

import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from . import suites
from .measure import Options
from .report import RESULTS, markdown, tables_of, update_docs


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    names.sort(key="tables".__eq__)  # last, since its tables need its rivals' results
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("report", help="redo the docs' tables and figures")
    run = commands.add_parser("run", help="measure, and print the tables")
    run.add_argument("suites", nargs="+", choices=[*names, "all"])
    run.add_argument("--quick", action="store_true", help="a trial run, of no value")
    run.add_argument("--data", type=Path, help="a folder of small sets, as CSV files")
    run.add_argument("--tables", type=Path, help="a folder of raw tables, as CSV files")
    run.add_argument("--more-tables", type=Path, help="a folder of four kinds of table")
    run.add_argument("--models", nargs="+", default=(), help="redo only these")
    run.add_argument("--sets", nargs="+", default=(), help="likewise, by name or kind")
    run.add_argument("--out", type=Path, help="where the results go")
    run.add_argument("--metaperceptron", help="a Python that has this rival")
    run.add_argument("--realmlp", help="a Python that has pytabkit")
    arguments = parser.parse_args()
    if arguments.command == "report":
        update_docs()
        return
    options = Options(*(getattr(arguments, name) for name in Options._fields))
    out = arguments.out or (Path("build/quick") if options.quick else RESULTS)
    out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in names if "all" in arguments.suites else arguments.suites:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        path, start = out / f"{name}.csv", time.process_time()
        partly = (options.models or options.sets) and path.exists()
        stored, rows = pd.read_csv(path) if partly else None, []
        with threadpool_limits(1):
            for row in tqdm(suite.run(options), name, unit=" results", mininterval=2):
                rows.append(row)
                _save(pd.DataFrame(rows), stored, path)
        print(f"\n{name} took {time.process_time() - start:.0f} s of CPU time.")
        if rows:  # or else its rival is not installed
            for title, table in tables_of(name, out).items():
                print(f"\n{title}\n\n{markdown(table)}", flush=True)


def _save(new: pd.DataFrame, stored: pd.DataFrame | None, path: Path) -> None:
    """Write the new rows, after the stored ones of other sets and models."""
    keys = [key for key in ("data", "shape", "model", "method") if key in new]
    if stored is not None and keys:
        redone = stored.set_index(keys).index.isin(new.set_index(keys).index)
        new = pd.concat([stored[~redone], new])
    new.to_csv(path, index=False, float_format="%.6g")


if __name__ == "__main__":
    main()
