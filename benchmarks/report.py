"""From the stored results to the tables and figures of the docs."""

import importlib
import re
from pathlib import Path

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


def update_docs() -> None:
    """Refill each marked table of the docs, and redraw the figures."""
    results = {path.stem: pd.read_csv(path) for path in RESULTS.glob("*.csv")}
    results["tables"] = pd.concat([results["tables"], results.pop("tables_realmlp")])
    tables = {}
    for name, frame in results.items():
        tables |= importlib.import_module(f"benchmarks.suites.{name}").tables(frame)
    for page in (ROOT / "docs").glob("*.md"):
        text = page.read_text(encoding="utf-8")
        text = _SLOT.sub(lambda m: f"{m[1]}\n{markdown(tables[m[2]])}\n{m[3]}", text)
        page.write_text(text, encoding="utf-8")
    draw_all(results, ROOT / "docs" / "figures")
