from dataclasses import dataclass
import numpy as np
from ._colony import BaseColonyMLP
from ._classifier import BaseMLPClassifier
from ._regressor import BaseMLPRegressor
from ..optimize import ACOR, HACOR
@dataclass(repr=False, eq=False, kw_only=True)
class _A(BaseColonyMLP):
    _optimizer=ACOR
    @staticmethod
    def _evaluate(objective, ants): return (objective.losses(ants),)
    def _auto_sizes(self,n,i,o): return [8]
@dataclass(repr=False, eq=False, kw_only=True)
class _H(BaseColonyMLP):
    _optimizer=HACOR
    @staticmethod
    def _evaluate(objective, ants): return tuple(zip(*map(objective.loss_and_gradient, ants)))
    def _auto_sizes(self,n,i,o): return [32]
@dataclass(repr=False, eq=False, kw_only=True)
class ACORMLPClassifier(_A,BaseMLPClassifier): pass
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPClassifier(_H,BaseMLPClassifier): pass
@dataclass(repr=False, eq=False, kw_only=True)
class ACORMLPRegressor(_A,BaseMLPRegressor): pass
@dataclass(repr=False, eq=False, kw_only=True)
class HACORMLPRegressor(_H,BaseMLPRegressor): pass
