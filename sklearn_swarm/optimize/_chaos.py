"""The logistic map (Tian et al., 2008, eq. 7)."""

import numpy as np

from .._utils._typing import Array


class LogisticMap:
    """Independent orbits of ``c = 4 c (1 - c)``, in float64."""

    def __init__(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> None:
        self._rng = rng
        self._values = rng.random(shape)

    def advance(self) -> Array:
        """The orbits' next values, all in (0, 1]."""
        before = self._values
        after = 4 * before * (1 - before)
        # Rounding can land an orbit on the fixed points 0 and 0.75, or on 1 and so 0.
        stuck = (after == before) | (after == 0)
        if stuck.any():
            after[stuck] = 1 - self._rng.random(np.count_nonzero(stuck))
        self._values = after
        return after
