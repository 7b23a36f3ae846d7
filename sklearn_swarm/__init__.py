"""Ant-colony neural networks and particle-swarm ensembles for scikit-learn."""

from . import optimize
from ._utils._imports import publish
from .estimators._ensemble import (
    ClassicEnsembleRegressor,
    PSOSelectiveEnsembleClassifier,
    PSOSelectiveEnsembleRegressor,
)
from .estimators._explain import Explanation, explain
from .estimators._mlp import (
    ACORMLPClassifier,
    ACORMLPRegressor,
    HACORMLPClassifier,
    HACORMLPRegressor,
    SCGMLPClassifier,
    SCGMLPRegressor,
)
from .estimators._table_encoder import TableEncoder
from .plot._contribution import ContributionDisplay
from .plot._convergence import ConvergenceDisplay
from .plot._selection import EnsembleSelectionDisplay
from .selection import select_members

__version__ = "0.4.0"

__all__ = [
    "ACORMLPClassifier",
    "ACORMLPRegressor",
    "ClassicEnsembleRegressor",
    "ContributionDisplay",
    "ConvergenceDisplay",
    "EnsembleSelectionDisplay",
    "Explanation",
    "HACORMLPClassifier",
    "HACORMLPRegressor",
    "PSOSelectiveEnsembleClassifier",
    "PSOSelectiveEnsembleRegressor",
    "SCGMLPClassifier",
    "SCGMLPRegressor",
    "TableEncoder",
    "explain",
    "optimize",
    "select_members",
]

publish(globals())
