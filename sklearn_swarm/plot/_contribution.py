"""The reasons for one prediction, or for many."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from scipy.stats import rankdata

from .._utils._typing import Array
from ..estimators._explain import Explanation, explain
from ._axes import axes_or_new


class ContributionDisplay:
    """A bar for each column's contribution to one row, or a dot for each of all rows.

    It needs the extra ``plot``.

    Parameters
    ----------
    explanation : Explanation
        What `explain` returned.
    row : int, default=None
        The place of the row to draw. None draws them all, coloured by their numbers.
    output : int, default=-1
        The place of the class or the output to draw, if there are several.
    max_columns : int, default=12
        The columns that contribute less than these are drawn as one sum.

    Attributes
    ----------
    bars_ : matplotlib BarContainer or None
        One row's contributions, from the largest down.
    scatter_ : matplotlib PathCollection or None
        All rows' contributions.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(
        self,
        explanation: Explanation,
        row: int | None = None,
        output: int = -1,
        max_columns: int = 12,
    ) -> None:
        self.explanation, self.row = explanation, row
        self.output, self.max_columns = output, max_columns

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        background: ArrayLike,
        *,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Explain some rows, and draw them.

        Parameters
        ----------
        estimator : estimator
            A fitted model.
        X, background : {array-like, data frame, sparse matrix}
            As for `explain`.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **options
            `row`, `output` and `max_columns`.

        Returns
        -------
        display : ContributionDisplay
            The drawn display.
        """
        return cls(explain(estimator, X, background), **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the columns, from the one that contributes most down.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self : ContributionDisplay
            The drawn display.
        """
        reasons = self.explanation
        rows = slice(None) if self.row is None else [self.row]
        values = np.atleast_3d(reasons.values)[rows, :, self.output]
        order = np.argsort(-abs(values).mean(axis=0), kind="stable")
        shown, rest = order[: self.max_columns], order[self.max_columns :]
        cells = reasons.data[rows][:, shown]
        cells = cells.toarray() if issparse(cells) else cells
        names, drawn = [reasons.feature_names[n] for n in shown], values[:, shown]
        if len(values) == 1:
            names = [*map(_label, names, cells[0])]
        if len(rest):
            names.append(f"the other {len(rest)}")
            drawn = np.c_[drawn, values[:, rest].sum(axis=1)]
        self.ax_ = ax = axes_or_new(ax, figsize=(7, 1.4 + 0.3 * len(names)))
        self.figure_, self.bars_, self.scatter_ = ax.figure, None, None
        places = np.arange(len(names))
        if len(values) == 1:
            colours = np.where(drawn[0] > 0, "C3", "C0")
            self.bars_ = ax.barh(places, drawn[0], color=colours)
            power = int(np.log10(abs(drawn).max() or 1) // 1)
            style = f"z,.{max(2 - power, 0)}f" if -6 < power < 12 else ".3g"
            ax.bar_label(self.bars_, fmt=f"{{:+{style}}}".format, padding=3)
            base = np.ravel(reasons.base_values[0])[self.output]
            total = base + values.sum()
            ends = [format(end, style) for end in (base, total)]
            ax.set_title("From {} on average to {} for this row".format(*ends))
            ax.use_sticky_edges = False
            ax.margins(x=0.2)
        else:
            self._dots(drawn, cells)
        ax.axvline(0, color="0.3", linewidth=0.8)
        ax.set_yticks(places, names, parse_math=False)
        label, classes = "the prediction", reasons.output_names
        if classes is not None:
            label = f"the probability of {classes[self.output]}"
        ax.set(xlabel=f"Contribution to {label}", ylim=(len(names) - 0.4, -0.6))
        return self

    def _dots(self, values: Array, cells: Array) -> None:
        ranks = np.full(values.shape, np.nan)
        for n, column in enumerate(cells.T):
            reals = [cell if isinstance(cell, Real) else np.nan for cell in column]
            numbers = np.array(reals, float)
            known = max(np.count_nonzero(numbers == numbers), 1)
            ranks[:, n] = (rankdata(numbers, nan_policy="omit") - 0.5) / known
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, values.shape)
        places = np.arange(values.shape[1]) + jitter
        look = {"cmap": "coolwarm", "vmin": 0, "vmax": 1, "plotnonfinite": True}
        self.scatter_ = self.ax_.scatter(values, places, s=7, c=ranks, **look)
        self.scatter_.set_cmap(self.scatter_.cmap.with_extremes(bad="0.35"))
        label = "Value (dark grey: text or a gap)"
        key = self.figure_.colorbar(self.scatter_, ax=self.ax_, label=label)
        key.set_ticks([0, 1], labels=["low", "high"])


def _label(name: str, cell: object) -> str:
    text = f"{cell:,.7g}" if isinstance(cell, float | np.floating) else str(cell)
    if text in ("nan", "None", "<NA>", "NaT"):
        return f"{name} is missing"
    return f"{name} = {text if len(text) <= 30 else text[:29] + '…'}"
