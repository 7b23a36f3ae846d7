"""An ensemble's members, and which it kept."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._axes import axes_or_new, unwrap

_LOSS_NAMES = {
    "squared_error": "squared error",
    "absolute_error": "absolute error",
    "huber": "Huber loss",
    "quantile": "pinball loss",
    "poisson": "Poisson deviance",
    "gamma": "gamma deviance",
    "tweedie": "Tweedie deviance",
    "log_loss": "log-loss",
}


class EnsembleSelectionDisplay:
    """A bar for each member's held-out error, with the kept ones marked and weighed.

    A line shows the ensemble's own error. It needs the extra ``plot``.

    Parameters
    ----------
    names : sequence of str
        The members' names.
    errors : array-like of shape (n_members,)
        Their held-out errors.
    weights : array-like of shape (n_members,)
        Their weights, which are 0 for those dropped.
    ensemble_error : float
        The ensemble's error on the same rows.
    loss : str, default="squared_error"
        The ensemble's `loss`, of which the errors are means.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        One bar per member, in pool order.
    line_ : matplotlib Line2D
        The ensemble's error.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(
        self,
        names: Sequence[str],
        errors: ArrayLike,
        weights: ArrayLike,
        ensemble_error: float,
        loss: str = "squared_error",
    ) -> None:
        self.names, self.errors, self.weights = names, errors, weights
        self.ensemble_error, self.loss = ensemble_error, loss

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the members of a fitted ensemble.

        Parameters
        ----------
        estimator : estimator
            An ensemble, or a pipeline or search that ends in one.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : EnsembleSelectionDisplay
            The drawn display.
        """
        model = unwrap(estimator, "members_")
        names, errors = model.members_["name"], model.members_["held_out_error"]
        display = cls(names, errors, model.weights_, model.held_out_error_, model.loss)
        return display.plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the members, from the least error down.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self : EnsembleSelectionDisplay
            The drawn display.
        """
        errors, weights = np.asarray(self.errors, float), np.asarray(self.weights)
        self.ax_ = ax = axes_or_new(ax, figsize=(7, 1.4 + 0.25 * len(errors)))
        self.figure_ = ax.figure
        places = errors.argsort(kind="stable").argsort()
        kept, finite = weights != 0, np.isfinite(errors)
        colours = np.where(kept, "C0", "0.8")
        self.bars_ = ax.barh(places, np.where(finite, errors, 0), color=colours)
        notes = [f"weight {weight:.2f}" if weight else "" for weight in weights]
        reasons = np.where(np.isnan(errors), "not trained", "not finite")
        ax.bar_label(self.bars_, np.where(finite, notes, reasons), padding=3)
        self.line_ = ax.axvline(self.ensemble_error, color="C3", linestyle="--")
        ax.set_yticks(places, self.names)
        label = f"Held-out mean {_LOSS_NAMES[self.loss]}"
        ax.set(xlabel=label, ylim=(len(errors) - 0.4, -0.6))
        ax.margins(x=0.2)
        keys = {"ensemble": self.line_}
        for label, group in ("kept", kept), ("dropped", ~kept):
            if group.any():
                keys[label] = self.bars_[group.argmax()]
        above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False}
        ax.legend(keys.values(), keys, ncols=3, **above)
        return self
