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
from .report import RESULTS, markdown, update_docs


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("report", help="redo the docs' tables and figures")
    run = commands.add_parser("run", help="measure, and print the tables")
    run.add_argument("suites", nargs="+", choices=[*names, "all"])
    run.add_argument("--quick", action="store_true", help="a trial run, of no value")
    run.add_argument("--data", type=Path, help="a folder of small sets, as CSV files")
    run.add_argument("--tables", type=Path, help="a folder of raw tables, as CSV files")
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
        start = time.process_time()
        with threadpool_limits(1):
            rows = list(tqdm(suite.run(options), name, unit=" results", mininterval=2))
        print(f"\n{name} took {time.process_time() - start:.0f} s of CPU time.")
        if not rows:  # its rival is not installed
            continue
        pd.DataFrame(rows).to_csv(out / f"{name}.csv", index=False, float_format="%.6g")
        for title, table in suite.tables(pd.read_csv(out / f"{name}.csv")).items():
            print(f"\n{title}\n\n{markdown(table)}", flush=True)


if __name__ == "__main__":
    main()
