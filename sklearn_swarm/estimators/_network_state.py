"""A network estimator's fitted attributes, to and from the training layer's objects."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..encoding import Encoder
from ..network import LINKS
from ..training import NEVER_FINITE, Model, State, Strength


def model_of(estimator: Any) -> Model:
    """The trained network that a fitted estimator holds."""
    if "_model_" not in vars(estimator):
        check_is_fitted(estimator, "_model_")
    saved = estimator._model_
    return Model(
        Encoder(saved["encoding"]),
        estimator.coefs_,
        estimator.intercepts_,
        estimator.activation_,
        saved["link"],
        saved["ranks"],
        saved["scales"],
    )


def keep_model(estimator: Any, model: Model, strength: Strength) -> None:
    """Store a trained network as plain containers, which every format can save."""
    estimator.coefs_, estimator.intercepts_ = model.coefs, model.intercepts
    estimator.activation_ = model.activation
    estimator.out_activation_ = LINKS[model.link].activation
    estimator.alpha_ = float(strength.alpha)
    estimator.detail_ = model.encoder.state.get("weights") is not None
    estimator._model_ = {
        "encoding": model.encoder.state,
        "link": model.link,
        "ranks": model.ranks,
        "scales": model.scales,
    }


def keep_curves(estimator: Any, state: State) -> None:
    """Add a run's curves to those that it went on from."""
    losses, best_loss = state.losses, state.loss
    if not (losses and np.isfinite(best_loss)):
        raise ValueError(NEVER_FINITE)
    before = getattr(estimator, "loss_curve_", [])
    # For the same weights on the same rows, any rise is float32 rounding.
    if before and np.isclose(losses[0], before[-1], rtol=1e-5, atol=0):
        losses = [min(loss, before[-1]) for loss in losses]
    if before and np.isclose(best_loss, estimator.best_loss_, rtol=1e-5, atol=0):
        best_loss = min(best_loss, estimator.best_loss_)
    earlier = getattr(estimator, "validation_loss_curve_", None) or ()
    held = state.held_losses
    estimator.loss_curve_, estimator.best_loss_ = [*before, *losses], best_loss
    estimator.validation_loss_curve_ = [*earlier, *held] if held else None
    estimator.n_iter_ = getattr(estimator, "n_iter_", 0) + len(losses)
    if hasattr(estimator, "archive_size"):
        estimator.n_evals_ = getattr(estimator, "n_evals_", 0) + state.n_evals
