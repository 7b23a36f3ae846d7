"""The format of saved estimators, and the steps from each older one."""

import inspect
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator

#: Releases 0.1.0 and 0.2.0 wrote no number.
FORMAT = 4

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
        if saved < FORMAT:
            parameters = inspect.signature(type(self)).parameters
            defaults = {name: each.default for name, each in parameters.items()}
            if saved < 3:
                upgrade = _ensemble_to_3 if "estimators" in state else _network_to_3
                state = upgrade(state, defaults)
            if "_spread_" in state:
                spread = state.pop("_spread_")
                state["_intervals_"] = _intervals_to_4(spread, state["_loss_"])
            if "activation" in state:
                state = _network_to_4(state, defaults)
            state.pop("race", None)
            state = defaults | state
        super().__setstate__(state)


def _network_to_3(state: State, defaults: State) -> State:
    if "n_components" in defaults:  # release 0.1.0 trained on every column
        state.setdefault("n_components", None)
    if "coefs_" not in state:
        return state
    link = state["out_activation_"]
    if link == "logistic":
        link = "binary" if len(state["intercepts_"][-1]) == 1 else "rescaled"
    # Those networks act on the raw columns, which were all numbers.
    schema = [{"kind": "number"}] * state["n_features_in_"]
    encoding = {"schema": schema, "robust": False}
    state["_model_"] = {
        "encoding": encoding,
        "link": link,
        "ranks": None,
        "scales": None,
    }
    state["alpha_"], state["detail_"] = float(state["alpha"]), False
    return state


def _network_to_4(state: State, defaults: State) -> State:
    if "batch_size" in defaults and not state["adapt_step"]:  # the paper's colony
        state |= {"batch_size": None, "orthogonalize": False}
    if "batch_size" in defaults and state["init"] != "uniform":
        state["init_scale"] = defaults["init_scale"]
    if state["scaling"] != "auto":
        state["linear_share"] = None
    gone = {"sample_rows", "whiten", "init", "recombination", "adaptive_alpha"}
    state = {k: v for k, v in state.items() if k not in gone - defaults.keys()}
    if "_model_" in state:
        penalties = [state["alpha_"], 0.0]
        more = {"n_members": 1, "line": None, "bulk": None, "penalties": penalties}
        state |= {"_model_": state["_model_"] | more, "linear_share_": 0.0}
        # Releases up to 0.2.0 did not count a model's rows.
        state["_stream_"] = {"n_fitted": state.get("_stream_", {}).get("n_seen", 1000)}
    return state


def _ensemble_to_3(state: State, defaults: State) -> State:
    if "n_restarts" in defaults:
        state["n_restarts"] = 0
    if "estimators_" not in state:
        return state
    state["_labels_"] = [None] * len(state["estimators_"])
    state["_schema_"] = None
    if state.pop("_numeric_"):  # a built-in pool, which took only numbers
        state["_schema_"] = [{"kind": "number"}] * state["n_features_in_"]
    state["_loss_"] = "squared_error"
    state.setdefault("n_iter_", len(state["loss_curve_"]))
    if "_noise_" in state:
        # No scores were kept, so intervals take the errors to be normal.
        factor = state.pop("_std_factor_")
        normal = ndtri(np.linspace(0, 1, 401).clip(1e-4, 1 - 1e-4))
        state["_levels_"] = None
        whole = {"std_factor": factor, "scores": np.outer(normal, factor)}
        whole["n_rows"] = np.full_like(factor, np.inf)
        state["_spread_"] = whole | {
            "networks": [],
            "knots": np.zeros((2, 2, len(factor))),
            "coefs": np.zeros((3, len(factor))),
            "unit": np.sqrt(state.pop("_noise_")),
            "bands": [whole | {"scale": factor}],
        }
    return state


def _intervals_to_4(old: State, loss: str) -> State:
    """Ramps become lines between knots, and each output gets a state of its own."""
    parts, outputs = [old, *old["bands"]], []
    n_rows = np.array([part["n_rows"].min() for part in parts])
    for n, knots in enumerate(old["knots"].T):
        rises = old["coefs"][1:, n].reshape(-1, len(knots)).T * (np.diff(knots) > 0)
        heights = np.c_[np.zeros(len(knots)), rises.cumsum(axis=1)]
        output = {
            "unit": float(old["unit"][n]),
            "intercept": float(old["coefs"][0, n]),
            "terms": [[k, knots[k], heights[k], 0.0] for k in range(len(knots))],
            "most_disagreement": float(knots[1, -1]),
            "centres": np.array([band["scale"][n] for band in old["bands"]]),
            "scores": np.array([part["scores"][:, n] for part in parts]),
            "std": np.array([part["std_factor"][n] for part in parts]),
            "n_rows": n_rows,
            "effects": np.empty(0),
            "floor": 0,
            "floor_above": -np.inf if loss in ("poisson", "gamma") else np.inf,
        }
        outputs.append(output)
    return {"schema": None, "networks": old["networks"], "outputs": outputs}
