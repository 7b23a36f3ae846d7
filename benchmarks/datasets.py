"""The data sets: bundled, generated, or read from a folder of CSV files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

_LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8)]
_LINES += [(0, 4, 8), (2, 4, 6)]

#: The folders of `--more-tables`. The tables of `--tables` are of the kind "basic".
KINDS = "plain", "timed", "text", "large"


class Dataset(NamedTuple):
    """A raw table, and what to predict."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    classifies: bool
    kind: str = "basic"


def encoder() -> ColumnTransformer:
    """Fills in missing numbers, and one-hot encodes everything else."""
    numbers = make_column_selector(dtype_include="number")
    return ColumnTransformer(
        [("numbers", SimpleImputer(strategy="median"), numbers)],
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )


def tic_tac_toe() -> tuple[np.ndarray, np.ndarray]:
    """All 958 final boards with x moving first, and whether x has won."""

    def wins(board: str, mark: str) -> bool:
        return any(board[a] == board[b] == board[c] == mark for a, b, c in _LINES)

    final, boards = set(), {"b" * 9}
    for mark in "xoxoxoxox":
        boards = {
            board[:n] + mark + board[n + 1 :]
            for board in boards - final
            for n in range(9)
            if board[n] == "b"
        }
        final |= {board for board in boards if wins(board, mark) or "b" not in board}
    ordered = sorted(final)
    return np.array([*map(list, ordered)]), np.array([wins(b, "x") for b in ordered])


def paper_sets() -> list[Dataset]:
    """The 2017 paper's sets, with every category one-hot."""
    zoo = _read(Path(__file__).parent / "data" / "zoo.csv", True)
    boards, won = tic_tac_toe()
    return [
        zoo._replace(X=pd.get_dummies(zoo.X.astype(str), dtype=float)),
        _bundled("iris", True),
        Dataset(
            "tic_tac_toe", pd.get_dummies(pd.DataFrame(boards), dtype=float), won, True
        ),
    ]


def classification_sets(folder: Path | None, most_rows: int) -> list[Dataset]:
    """The small ones of iris and the folder's sets, or with no folder the paper's."""
    sets = [_bundled("iris", True), *_folder(folder, True)] if folder else paper_sets()
    return [data for data in sets if len(data.y) <= most_rows]


def regression_sets(folder: Path | None) -> list[Dataset]:
    """The folder's sets, or with no folder a smooth generated one."""
    if folder:
        return list(_folder(folder, False))
    X, y = datasets.make_friedman1(300, 5, noise=0.5, random_state=0)
    return [Dataset("friedman1", pd.DataFrame(X), y, False)]


def noisy_sets() -> list[Dataset]:
    """Diabetes, and Friedman #1 with 15 useless columns and Student's t noise."""
    X, y = datasets.make_friedman1(500, 20, random_state=7)
    y += 2 * np.random.default_rng(7).standard_t(2.5, len(y))
    return [
        _bundled("diabetes", False),
        Dataset("heavy_tails", pd.DataFrame(X), y, False),
    ]


def raw_tables(folder: Path | None, n_generated: int) -> list[Dataset]:
    """The folder's tables, or with no folder a generated one with each kind of y."""
    if folder:
        return [*_folder(folder, True), *_folder(folder, False)]
    data = generated(n_generated, n_levels=40)
    rng = np.random.default_rng(1)
    X = data.X.mask(rng.random(data.X.shape) < 0.03)
    labels = np.where(data.y > np.median(data.y), "high", "low")
    return [Dataset("generated_classes", X, labels, True), data._replace(X=X)]


def more_tables(folder: Path) -> Iterator[Dataset]:
    """The files `<kind>/<task>/<name>.csv.gz`, in which only an empty cell is a gap."""
    paths = [path for kind in KINDS for path in sorted(folder.glob(f"{kind}/*/*.gz"))]
    if not paths:
        raise ValueError(f"There is no <kind>/<task>/<name>.csv.gz under {folder}.")
    for path in paths:
        kind, task, name = path.parts[-3:]
        X = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
        y = X.pop("target").to_numpy()
        yield Dataset(name.removesuffix(".csv.gz"), X, y, task != "regression", kind)


def generated(n_rows: int, n_columns: int = 12, n_levels: int = 0) -> Dataset:
    """Skewed columns, steps and interactions, and a text column if it has levels.

    The first eight numeric columns matter. The noise has a deviation of 0.5.
    """
    rng = np.random.default_rng(0)
    z = rng.normal(size=(n_columns, n_rows))
    y = z[0] * z[1] + np.sin(2 * z[2]) + 1.5 * (z[3] > 0.5) + z[4] * (z[5] > 0)
    y += 0.5 * np.floor(z[6]) + 0.5 * abs(z[7]) + rng.normal(0, 0.5, n_rows)
    z[::2] = np.exp(z[::2])
    X = pd.DataFrame(z.T).add_prefix("x")
    if n_levels:
        codes = rng.integers(n_levels, size=n_rows)
        X["kind"] = np.char.add("k", codes.astype(str))
        y += rng.normal(0, 0.7, n_levels)[codes]
    return Dataset("generated", X, y, False)


def prose(signal: np.ndarray, n_words: int = 30) -> list[str]:
    """A text per row, from 5,000 made-up words. A fifth of it follows the signal."""
    rng, size = np.random.default_rng(0), (len(signal), n_words)
    letters = rng.choice(list("abcdefghilmnoprstu"), (5000, 8))
    words = np.array(["".join(word[: 3 + n % 6]) for n, word in enumerate(letters)])
    telling = 100 + 20 * signal[:, None] / signal.std() + rng.normal(0, 10, size)
    chosen = np.where(rng.random(size) < 0.2, telling, rng.zipf(1.2, size))
    return [" ".join(row) for row in words[chosen.astype(int) % len(words)]]


def text_columns(X: Any) -> list[str]:
    """The names of a frame's columns that do not hold numbers."""
    return list(X.select_dtypes(exclude=["number", "bool"]))


def _bundled(name: str, classifies: bool) -> Dataset:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return Dataset(name, X, y.to_numpy(), classifies)


def _folder(folder: Path, classifies: bool) -> Iterator[Dataset]:
    """Files under a folder called "regression" are such; all others hold classes."""
    paths = sorted(folder.rglob("*.csv"))
    if not paths:
        raise ValueError(f"There is no CSV file under {folder}.")
    for path in paths:
        if ("regression" not in path.parts) == classifies:
            yield _read(path, classifies)


def _read(path: Path, classifies: bool) -> Dataset:
    table = pd.read_csv(path)
    return Dataset(
        path.stem, table.iloc[:, :-1], table.iloc[:, -1].to_numpy(), classifies
    )
