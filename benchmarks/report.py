"""From the stored results to the tables and figures of the docs."""

import importlib
import re
from pathlib import Path
from types import ModuleType

import pandas as pd

from .figures import draw_all

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
_SLOT = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(table: pd.DataFrame) -> str:
    """A table, with its index as the first columns and three digits to a number."""

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        if pd.isna(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"

    flat = table.reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)]
    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in rows)


def tables_of(name: str, folder: Path = RESULTS) -> dict[str, pd.DataFrame]:
    """A suite's tables, from its results in a folder."""
    return _suite(name).tables(_read(name, folder))


def update_docs() -> None:
    """Refill each marked table of the README and the docs, and redraw the figures."""
    names = [path.stem for path in RESULTS.glob("*.csv")]
    tables = {key: table for name in names for key, table in tables_of(name).items()}

    def fill(slot: re.Match) -> str:
        if slot[2] not in tables:
            print(f"No stored results fill the table {slot[2]}.")
            return f"{slot[1]}\n{slot[3]}"
        return f"{slot[1]}\n{markdown(tables[slot[2]])}\n{slot[3]}"

    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        text = _SLOT.sub(fill, page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
    draw_all({name: _read(name, RESULTS) for name in names}, ROOT / "docs" / "figures")


def _suite(name: str) -> ModuleType:
    return importlib.import_module(f"benchmarks.suites.{name}")


def _read(name: str, folder: Path) -> pd.DataFrame:
    """A suite's results with its rivals', which are the stored ones unless redone."""
    files = [f"{suite}.csv" for suite in (name, *getattr(_suite(name), "RIVALS", ()))]
    paths = [(folder if (folder / file).exists() else RESULTS) / file for file in files]
    return pd.concat(map(pd.read_csv, paths), ignore_index=True)
