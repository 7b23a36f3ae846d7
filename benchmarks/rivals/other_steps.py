"""Our default network, with one part of the colony taken out or swapped.

All else is the same: the encoding, the layers, the batches, the schedule, the tuning of
the penalties and the mean. Adam's and Muon's lengths of step are the best of four and
of three that were tried on the tuning tables.
"""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_swarm import HACORMLPClassifier, HACORMLPRegressor
from sklearn_swarm.training._stack import Members, Stack


class Adam(Members):
    """Kingma and Ba's step. The weight decay is decoupled, as in AdamW."""

    rate = 5.0

    def __init__(self, stack, state, objective):
        super().__init__(stack, state, objective)
        self._last = self._trend.copy()
        # Like the mean gradient, the mean square lasts from one round to the next.
        self._squares = vars(state).setdefault("squares", np.zeros_like(self._trend))

    def _uphill(self, length):
        momentum = self._stack.momentum
        gradients = self._trend - momentum * self._last
        self._last[:] = self._trend
        self._squares += 0.02 * (gradients**2 - self._squares)
        root = np.sqrt(self._squares / (1 - 0.98 ** (self.n_steps + 1))) + 1e-12
        return self.rate * length * (1 - momentum) * self._trend / root


class Muon(Members):
    """The orthogonalised mean gradient itself (Jordan et al., 2024), not its sign."""

    rate = 0.8

    def _uphill(self, length):
        moves = self._orthogonalised(self._trend)
        for block in self._side_blocks:
            size = np.sqrt(np.mean(block**2, axis=(1, 2), keepdims=True))
            block *= self.rate * length / (size + 1e-20)
        return moves


@dataclass(frozen=True)
class _Swapped(Stack):
    step: type = Members

    def members(self, state, objective):
        return self.step(self, state, objective)

    def schedule(self, *args):
        schedule = super().schedule(*args)
        if self.archive_size > 1:
            return schedule
        # One member has none to be ranked against, so it takes the middle penalties.
        usual = replace(self, archive_size=2).schedule(*args).penalties
        return schedule._replace(penalties=np.sqrt(usual.prod(axis=0, keepdims=True)))


def network(classifies: bool, seed: int, **changes):
    """The default network, with `changes` to its stack that no parameter allows."""

    class Network(HACORMLPClassifier if classifies else HACORMLPRegressor):
        def _search(self):
            return _Swapped(**changes)

    return Network(random_state=seed)
