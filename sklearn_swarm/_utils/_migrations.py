"""The format of saved estimators, and the steps from each older one."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

#: Releases 0.1.0 and 0.2.0 wrote no number.
FORMAT = 3

State = dict[str, Any]


class SavedEstimator(BaseEstimator):
    """An estimator whose saved state carries a format number."""

    def __getstate__(self) -> State:
        return super().__getstate__() | {"_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        saved = state.pop("_format", 2)
        if saved > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {saved} by a later "
                f"release of sklearn-swarm, and this one reads up to {FORMAT}."
            )
        if saved < 3:
            parameters = inspect.signature(type(self)).parameters
            defaults = {name: each.default for name, each in parameters.items()}
            upgrade = _ensemble_to_3 if "estimators" in state else _network_to_3
            state = defaults | upgrade(state, defaults)
        super().__setstate__(state)


def _network_to_3(state: State, defaults: State) -> State:
    if "n_components" in defaults:  # release 0.1.0 trained on every column
        state.setdefault("n_components", None)
    return state


def _ensemble_to_3(state: State, defaults: State) -> State:
    return state
