"""The searches, the tuner that runs them, and the models that they give.

Not a public interface.
"""

from ._colony import Colony
from ._evidence import belief
from ._folds import CV, Fold, Splitter, latest_rows
from ._linear import Line, within_range
from ._model import Model
from ._problem import Design, Problem
from ._run import Limits, Progress, State, Step, Validation, train
from ._scg import ConjugateGradient
from ._scoring import OutputLayer
from ._search import Search
from ._stack import Stack
from ._stream import Batch, Stream
from ._threads import thread_mapper
from ._tuning import HANDFUL_ALPHA, LEAST_ROWS, Tuned, Tuner, wants_detail
