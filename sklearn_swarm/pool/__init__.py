"""From members and data to held-out predictions, and then to the fitted members."""

from ._data import Data, Task
from ._folds import CV, is_prefit, make_folds
from ._listing import (
    ESTIMATORS,
    is_built_in,
    is_named_list,
    listed,
    own_members,
    prefit_classes,
)
from ._members import member_outputs
from ._own import OwnPool
from ._race import built_in_pool
from ._seam import Fitted, Plan, Pool, Predictions

__all__ = [
    "CV",
    "ESTIMATORS",
    "Data",
    "Fitted",
    "OwnPool",
    "Plan",
    "Pool",
    "Predictions",
    "Task",
    "built_in_pool",
    "is_built_in",
    "is_named_list",
    "is_prefit",
    "listed",
    "make_folds",
    "member_outputs",
    "own_members",
    "prefit_classes",
]
