"""What each raw column does to a model's predictions. Not a public interface."""

from ._additive import Additive
from ._importances import measured_effects, shares_of, shuffled_shares
from ._shapley import SAMPLE_ROWS, BlackBox, Walks, shapley_values

__all__ = [
    "SAMPLE_ROWS",
    "Additive",
    "BlackBox",
    "Walks",
    "measured_effects",
    "shapley_values",
    "shares_of",
    "shuffled_shares",
]
