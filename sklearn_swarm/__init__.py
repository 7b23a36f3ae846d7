"""Ant-colony neural networks and particle-swarm ensembles for scikit-learn."""

from . import optimize
from ._utils._exports import publish
from .ensemble._estimators import (
    ClassicEnsembleRegressor,
    PSOSelectiveEnsembleClassifier,
    PSOSelectiveEnsembleRegressor,
)
from .neural_network._ants import (
    ACORMLPClassifier,
    ACORMLPRegressor,
    HACORMLPClassifier,
    HACORMLPRegressor,
)
from .neural_network._scg import SCGMLPClassifier, SCGMLPRegressor
from .plot._convergence import ConvergenceDisplay
from .plot._selection import EnsembleSelectionDisplay

__version__ = "0.2.0"

__all__ = [
    "ACORMLPClassifier",
    "ACORMLPRegressor",
    "ClassicEnsembleRegressor",
    "ConvergenceDisplay",
    "EnsembleSelectionDisplay",
    "HACORMLPClassifier",
    "HACORMLPRegressor",
    "PSOSelectiveEnsembleClassifier",
    "PSOSelectiveEnsembleRegressor",
    "SCGMLPClassifier",
    "SCGMLPRegressor",
    "optimize",
]

publish(globals())
