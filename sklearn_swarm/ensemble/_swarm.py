"""Weighing a pool with a chaotic swarm. Equations are those of Tian et al. (2008)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._utils._params import Rule, one_of, real
from .._utils._scoring import SCORING, Scoring, prediction_scorer
from .._utils._typing import Array
from ..optimize import ChaoticBinaryPSO, ChaoticPSO
from ..optimize._pso import SWARM_RULES, Inertia
from ..optimize._stopping import STOPPING_RULES, Stopping, relative
from ._base import BaseEnsemble
from ._held_out import HeldOut
from ._seeds import good_subsets

#: A pool of up to this many members overfits too little to need `shrinkage`.
_SMALL_POOL = 20
#: The least share by which the cost must fall to count as a gain.
_TOL = 1e-4
#: Under a falling inertia, bits lose their velocity and turn random.
_AUTO_INERTIA = {"binary": 1.0, "continuous": (0.7, 0.4)}


@dataclass(repr=False, eq=False, kw_only=True)
class BaseSwarmEnsemble(BaseEnsemble):
    """The particle-swarm half of an ensemble."""

    method: str = "continuous"
    scoring: Scoring = None
    n_particles: int = 100
    max_iter: int = 400
    c1: float = 1.0
    c2: float = 2.0
    inertia: Inertia | str = "auto"
    chaos: float = 0.02
    n_iter_no_change: int | None = 50
    init: str = "beam"
    min_weight: float = 0.005
    shrinkage: float | str = "auto"

    def _rules(self) -> dict[str, Rule]:
        return super()._rules() | {
            **SWARM_RULES,
            "method": one_of("binary", "continuous"),
            "scoring": SCORING,
            "inertia": one_of("auto") | SWARM_RULES["inertia"],
            "init": one_of("beam", "random"),
            "n_iter_no_change": STOPPING_RULES["n_iter_no_change"],
            "min_weight": real(0, 1),
            "shrinkage": one_of("auto") | real(),
        }

    def _combine(self, held: HeldOut, rng: np.random.Generator) -> tuple[Array, list]:
        weights = np.zeros(len(held.predictions))
        ranking = np.argsort(-self._member_scores(held), kind="stable")
        held = held.only(ranking)
        costs, swarm = self._cost_function(held), self._swarm(held, rng)
        curve: list[float] = []
        stopping = Stopping(self.max_iter, self.n_iter_no_change, _TOL)
        while not curve or not stopping.update(relative(curve[-1])):
            swarm.tell(costs(self._weights(swarm.ask())))
            curve.append(swarm.best_cost)
        weights[ranking] = self._weights(swarm.best_x[None])[0]
        self.n_iter_ = len(curve)
        return weights, curve

    def _swarm(self, held: HeldOut, rng: np.random.Generator) -> Any:
        """A swarm with one coordinate per member, from the best member to the worst."""
        settings = {name: getattr(self, name) for name in SWARM_RULES}
        if self.inertia == "auto":
            settings["inertia"] = _AUTO_INERTIA[self.method]
        n_members = len(held.predictions)
        if self.init == "beam":
            n_seeds, cap = (self.n_particles + 1) // 2, self.max_members or n_members
            settings["initial"] = good_subsets(held.gram, n_seeds, cap)
        if self.method == "binary":
            return ChaoticBinaryPSO(n_members, **settings, random_state=rng)
        return ChaoticPSO([(0, 1)] * n_members, **settings, random_state=rng)

    def _weights(self, positions: Array) -> Array:
        """The ensemble that each position stands for (eq. 4, 6)."""
        largest = positions.max(axis=1, keepdims=True)
        kept = positions * (positions >= self.min_weight * largest)
        kept[:, :1] += largest == 0  # an empty choice stands for the best member
        if self.max_members is not None:
            surplus = np.argsort(-kept, axis=1, kind="stable")[:, self.max_members :]
            np.put_along_axis(kept, surplus, 0, axis=1)
        return kept / kept.sum(axis=1, keepdims=True)

    def _cost_function(self, held: HeldOut) -> Callable[[Array], Array]:
        """A function from a stack of weights to their costs."""
        if self.scoring is None:
            penalty = self._shrinkage(held) * held.gram.diagonal().min()
            return lambda stack: (
                held.errors_of(stack) + penalty * np.vecdot(stack, stack)
            )
        score = self._scorer(held)

        @lru_cache(2**14)  # a swarm comes back to the same ensembles again and again
        def cost(key: bytes) -> float:
            return -score(held.combine(np.frombuffer(key)))

        return lambda stack: np.array([cost(weights.tobytes()) for weights in stack])

    def _shrinkage(self, held: HeldOut) -> float:
        if not isinstance(self.shrinkage, str):
            return self.shrinkage
        n_members, n_rows, _ = held.predictions.shape
        return min(max(n_members - _SMALL_POOL, 0) / n_rows, 1)

    def _member_scores(self, held: HeldOut) -> Array:
        if self.scoring is None:
            return super()._member_scores(held)
        return np.array([*map(self._scorer(held), held.predictions)])

    def _scorer(self, held: HeldOut) -> Callable[[Array], float]:
        X, y, weights, _, classes = held.data
        y = y if classes is None else np.searchsorted(classes, y)
        return prediction_scorer(self.scoring, X, y, weights, classes)
