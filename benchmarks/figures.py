"""The figures of the docs."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import make_friedman1

from sklearn_swarm import EnsembleSelectionDisplay, PSOSelectiveEnsembleRegressor

from .suites.tables import OURS, TUNING, at_one_pace, summary


def draw_all(results: dict[str, pd.DataFrame], folder: Path) -> None:
    """Save every figure in `folder`."""
    folder.mkdir(exist_ok=True)
    drawn_from = {
        "paper2017": ("curves-2017", _curves),
        "paper2008": ("sizes-2008", _sizes),
        "tables": ("headline", _headline),
    }
    figures = {"selection": _selection()}
    for suite in drawn_from.keys() & results.keys():
        name, draw = drawn_from[suite]
        figures[name] = draw(results[suite])
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=90, metadata={"Software": None})


def _curves(results: pd.DataFrame) -> Figure:
    figure = Figure((11, 3.4), layout="constrained")
    sets = results.dropna(subset="generation").groupby("data", sort=False)
    for ax, (name, rows) in zip(figure.subplots(1, 3), sets, strict=True):
        for colour, (model, curve) in enumerate(rows.groupby("model", sort=False)):
            for part, style in ("training", "-"), ("validation", "--"):
                label = f"{model}, {part}"
                ax.loglog(
                    curve.generation, curve[part], f"C{colour}{style}", label=label
                )
        ax.set(title=name, xlabel="Generation", ylabel="Mean E", ylim=(1e-3, 0.2))
    figure.axes[0].legend()
    return figure


def _sizes(results: pd.DataFrame) -> Figure:
    figure = Figure((9, 2.6), layout="constrained")
    problems = results[results.method == "BiPSO"].groupby("problem", sort=False)
    axes = figure.subplots(1, 3, sharey=True)
    for ax, (name, rows) in zip(axes, problems, strict=True):
        ax.bar(*zip(*rows.kept.value_counts().items(), strict=True))
        ax.set(title=name, xlabel="Networks kept", xticks=range(0, 21, 4))
    axes[0].set(ylabel="Repeats")
    axes[0].yaxis.get_major_locator().set_params(integer=True)
    return figure


def _headline(results: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 4), layout="constrained")
    ax = figure.subplots()
    ax.axhline(1, color="0.85", zorder=0)
    results = at_one_pace(results)
    results = results[~results.data.isin(TUNING)]
    points = summary(results)[["Fit, s", "Error"]].sort_values("Error")
    for number, (model, point) in enumerate(points.iterrows()):
        ax.plot(*point, "o", color="C0" if model in OURS else "0.5")
        offset = 0, 6 if number % 2 else -13  # so that close neighbours stay readable
        ax.annotate(
            model, tuple(point), offset, textcoords="offset points", ha="center", size=8
        )
    ax.set(xscale="log", xlabel="Time to fit, s", ylabel="Error over CatBoost's")
    title = f"{results.data.nunique()} raw tables that were not tuned on (ours in blue)"
    ax.set_title(title, size=10)
    ax.margins(0.15)
    return figure


def _selection() -> Figure:
    data = make_friedman1(400, noise=1, random_state=0)
    model = PSOSelectiveEnsembleRegressor("mixed", random_state=0).fit(*data)
    ax = Figure((7, 4.8), layout="constrained").subplots()
    return EnsembleSelectionDisplay.from_estimator(model, ax=ax).figure_
