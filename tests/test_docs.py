"""The manual's code runs, and so does that of the released manuals."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = {
    page.name: code
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
    if (code := "\n".join(BLOCK.findall(page.read_text(encoding="utf-8"))))
}
PAGES |= {
    f"{program.parent.name}-{program.stem}": program.read_text(encoding="utf-8")
    for program in sorted(ROOT.glob("tests/ecosystem/manual_*/*.txt"))
}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_code_runs_without_warnings(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    command = [sys.executable, "-W", "error::UserWarning", "-c", PAGES[page]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
