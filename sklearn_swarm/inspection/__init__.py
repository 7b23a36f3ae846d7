"""What each raw column does to a model's predictions. Not a public interface."""

from ._additive import Additive
from ._importances import (
    guessed_shares,
    measured_shares,
    shuffled_shares,
    streamed_shares,
)
from ._shapley import SAMPLE_ROWS, BlackBox, Walks, shapley_values
