"""A resumable run: its state, the searches, and the choice of the penalty.

Not a public interface.
"""

from ._by_score import RankedColony, negated_score
from ._colony import Colony
from ._conjugate import ConjugateGradient
from ._model import Model
from ._problem import Design, Problem, Strength
from ._run import NEVER_FINITE, Limits, Progress, Search, State, Step, Validation, train
from ._stream import Batch, Stream
from ._threads import thread_mapper
from ._trials import Choice, Trials

__all__ = [
    "NEVER_FINITE",
    "Batch",
    "Choice",
    "Colony",
    "ConjugateGradient",
    "Design",
    "Limits",
    "Model",
    "Problem",
    "Progress",
    "RankedColony",
    "Search",
    "State",
    "Step",
    "Stream",
    "Strength",
    "Trials",
    "Validation",
    "negated_score",
    "thread_mapper",
    "train",
]
