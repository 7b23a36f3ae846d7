"""From members and data to held-out predictions, and then to the fitted members."""

from ._built_in import built_in_pool, enough_folds
from ._intervals import learn_intervals, predict_bounds, predict_std
from ._members import in_class_columns, member_outputs
from ._own import (
    ESTIMATORS,
    OwnPool,
    is_built_in,
    is_named_list,
    listed,
    own_members,
    prefit_classes,
)
from ._pool import (
    Data,
    Fitted,
    Plan,
    Pool,
    Predictions,
    Reading,
    Task,
    is_prefit,
    make_folds,
)
