"""From a matrix of predictions to the members' weights. It knows no network."""

from ._classic import COMBINERS
from ._losses import CLASSIFICATION_LOSSES, LOSSES, REGRESSION_LOSSES, check_domain
from ._problem import HeldOut, take_rows
from ._select import SELECTION_RULES, check_method, select_members
from ._swarm import SWARM_METHODS, SwarmSettings
