"""The optimisers alone. They see only vectors and costs, and always minimise."""

from .._utils._imports import publish
from ._acor import ACOR, HACOR
from ._minimize import minimize
from ._pso import ChaoticBinaryPSO, ChaoticPSO

__all__ = ["ACOR", "HACOR", "ChaoticBinaryPSO", "ChaoticPSO", "minimize"]

publish(globals())
