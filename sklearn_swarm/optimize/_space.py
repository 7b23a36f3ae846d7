"""Where `minimize` searches: a box, some of whose coordinates may be whole numbers."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds

from .._utils._typing import Array
from ._base import check_bounds


class Space:
    """Optimisers move real vectors within `low` and `high`; `decode` rounds them."""

    def __init__(
        self, bounds: ArrayLike | Bounds, integrality: ArrayLike | None, bits: bool
    ) -> None:
        if isinstance(bounds, Bounds):
            bounds = np.column_stack([bounds.lb, bounds.ub])
        low, high = self._given = check_bounds(bounds)
        if bits and (low.any() or (high != 1).any()):
            raise ValueError("method='binary_pso' needs bounds of (0, 1) for each bit.")
        self.n_dims, self._bits = len(low), bits
        self.whole = whole = self._check_integrality(True if bits else integrality)
        self._least = np.where(whole, np.ceil(low), low)
        self._most = np.where(whole, np.floor(high), high)
        if (self._least > self._most).any():
            raise ValueError(
                "integrality asks for a whole number where the bounds hold none, at "
                f"index {np.argmax(self._least > self._most)}."
            )
        # The margin gives the first and last whole number as much room as the others.
        self.low, self.high = self._least - whole / 2, self._most + whole / 2
        self.width = self.high - self.low
        #: How many points there are.
        self.size: float = math.inf
        if (whole | (low == high)).all():
            self.size = math.prod(int(count) for count in self.width[whole])

    @property
    def bounds(self) -> Array:
        """The optimisers' bounds, of shape (n_dims, 2)."""
        return np.column_stack([self.low, self.high])

    def decode(self, vectors: Array) -> Array:
        """A copy of `vectors` as the user's function sees them."""
        if self.whole.any():
            vectors = np.where(self.whole, vectors.round() + 0.0, vectors)  # no -0.0
        points = vectors.clip(self._least, self._most)
        return points.astype(bool) if self._bits else points

    def check_x0(self, x0: ArrayLike) -> Array:
        """A first guess, as a vector of the space."""
        x = np.atleast_1d(np.asarray(x0, dtype=np.float64))
        if x.shape != (self.n_dims,):
            raise ValueError(
                f"x0 must have one value per pair of bounds, shape {(self.n_dims,)}; "
                f"got shape {x.shape}."
            )
        if not ((self._given[0] <= x) & (x <= self._given[1])).all():
            raise ValueError(f"x0 must lie within the bounds; got {x}.")
        return self.decode(x).astype(np.float64)

    def _check_integrality(self, integrality: ArrayLike | None) -> Array:
        flags = np.asarray(integrality, dtype=bool)
        if flags.shape not in [(), (1,), (self.n_dims,)]:
            raise ValueError(
                f"integrality must be one flag, or one for each of the {self.n_dims} "
                f"coordinates; got shape {flags.shape}."
            )
        return np.broadcast_to(flags, self.n_dims)
