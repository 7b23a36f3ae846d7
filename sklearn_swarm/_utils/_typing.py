"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A dense array or a SciPy sparse matrix, which has no type stubs.
Matrix: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
