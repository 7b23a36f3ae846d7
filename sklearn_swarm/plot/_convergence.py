"""Training and validation curves."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ._axes import axes_or_new, unwrap


class ConvergenceDisplay:
    """A training curve and, dashed in the same colour, a validation curve.

    Pass one display's `ax_` to the next to compare estimators. It needs the extra
    ``plot``.

    Parameters
    ----------
    loss_curve : sequence of float
        The training loss after each iteration.
    validation_loss_curve : sequence of float, default=None
        The validation loss after each iteration.
    name : str, default=None
        The label in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The training curve.
    validation_line_ : matplotlib Line2D or None
        The validation curve.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(
        self,
        loss_curve: Sequence[float],
        validation_loss_curve: Sequence[float] | None = None,
        *,
        name: str | None = None,
    ) -> None:
        self.loss_curve = loss_curve
        self.validation_loss_curve = validation_loss_curve
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Any = None, **line: Any
    ) -> Self:
        """Draw the curves of a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            One with a `loss_curve_`, or a pipeline or search that ends in one.
        name : str, default=None
            The label in the legend, in place of the class's name.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line : dict
            Passed to matplotlib's `plot`.

        Returns
        -------
        display : ConvergenceDisplay
            The drawn display.
        """
        model = unwrap(estimator, "loss_curve_")
        validation = getattr(model, "validation_loss_curve_", None)
        display = cls(model.loss_curve_, validation, name=name or type(model).__name__)
        return display.plot(ax, **line)

    def plot(self, ax: Any = None, *, name: str | None = None, **line: Any) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        name : str, default=None
            The label in the legend, in place of the display's own.
        **line : dict
            Passed to matplotlib's `plot`.

        Returns
        -------
        self : ConvergenceDisplay
            The drawn display.
        """
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        name = name or self.name
        stem = f"{name}, " if name else ""

        def draw(curve: Sequence[float], part: str) -> Any:
            (drawn,) = ax.plot(np.arange(len(curve)) + 1, curve, **line)
            if "label" not in line or part == "validation":
                drawn.set_label(stem + part)
            return drawn

        self.line_, self.validation_line_ = draw(self.loss_curve, "training"), None
        if self.validation_loss_curve is not None:
            if "c" not in line:
                line["color"] = self.line_.get_color()
            self.validation_line_ = draw(self.validation_loss_curve, "validation")
            self.validation_line_.set_linestyle("--")
        ax.set(xlabel="Iteration", ylabel="Loss")
        ax.legend()
        return self
