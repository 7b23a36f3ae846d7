"""The data sets: bundled, generated, or read from a folder of CSV files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

_LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8)]
_LINES += [(0, 4, 8), (2, 4, 6)]


class Dataset(NamedTuple):
    """A raw table, and what to predict."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    classifies: bool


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


def classification_sets(folder: Path | None) -> list[Dataset]:
    """Iris and the folder's sets, or with no folder the paper's."""
    return [_bundled("iris", True), *_folder(folder, True)] if folder else paper_sets()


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
