"""Each method of `minimize`: its defaults, and a new optimiser for each run."""

import difflib
import inspect
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._utils._params import check_params
from .._utils._typing import Array
from ._acor import ACOR, COLONY_RULES, HACOR
from ._problem import Space
from ._pso import SWARM_RULES, ChaoticBinaryPSO, ChaoticPSO

CLASSES: dict[str, Any] = {
    "acor": ACOR,
    "hacor": HACOR,
    "pso": ChaoticPSO,
    "binary_pso": ChaoticBinaryPSO,
}

#: Ours for SciPy's names, where the spelling is no guide.
_SCIPY_NAMES = {
    "seed": ["random_state"],
    "rng": ["random_state"],
    "workers": ["n_jobs"],
    "maxfev": ["max_evals"],
    "maxfun": ["max_evals"],
    "popsize": ["archive_size", "n_particles"],
}
#: Each restart's archive is this much larger, and so is slower and harder to trap.
_GROWTH = 1.3
#: It stops growing at about ten times its first size.
_MOST_GROWTHS = 9
#: Past this many dimensions, an archive that can hold the correlations is too slow.
_MOST_CORRELATED = 100
#: The share of its first strength to which a swarm's kick falls within the budget.
_LAST_KICK = 1e-12
_N_PARTICLES = 30


def default_budget(method: str, space: Space, options: dict[str, Any]) -> int:
    """`max_evals`, for a user who gives no limit. A swarm's is the paper's."""
    if method.endswith("pso"):
        return 1000 * options.get("n_particles", _N_PARTICLES)
    return 5000 * (space.n_dims + 2)


def _affordable_size(space: Space, max_evals: float) -> int:
    """The largest population that has time to converge within the budget."""
    return int(min(5 + max_evals / space.n_dims / 10, 1e9))


def check_options(method: str, options: dict[str, Any], others: Iterable[str]) -> None:
    """Refuse an unknown option, naming the nearest of the method's or the `others`."""
    own = list(inspect.signature(CLASSES[method]).parameters)[1:]
    valid = [*own, *others]
    for name in options:
        if name not in own:
            known = [ours for ours in _SCIPY_NAMES.get(name, []) if ours in valid]
            nearest = known or difflib.get_close_matches(name, valid, 1, 0)
            raise TypeError(
                f"minimize has no option {name!r} for method={method!r}. "
                f"The nearest is {nearest[0]!r}."
            )
    check_params(COLONY_RULES | SWARM_RULES, options)


class Colonies:
    """Makes the colony of each run."""

    #: The evaluations, per member, over which a colony must gain or be restarted.
    patience = 20.0

    def __init__(
        self,
        method: str,
        space: Space,
        options: dict[str, Any],
        max_iter: float,
        max_evals: float,
    ) -> None:
        self._class, self._space, self._options = CLASSES[method], space, options
        self._defaults = _colony_defaults(method, space, max_evals)
        if options.get("initial") is not None:
            self._defaults["archive_size"] = len(options["initial"])

    def make(self, n_restarts: int, rng: np.random.Generator, **start: Any) -> ACOR:
        """A colony, which begins from `initial` if that is given."""
        settings = self._defaults | self._options | start
        size = settings["archive_size"] = self.size(n_restarts)
        settings.setdefault("n_ants", max(size // 3, 1))
        return self._class(self._space.bounds, **settings, random_state=rng)

    def size(self, n_restarts: int = 0) -> int:
        """How many vectors a first population has."""
        first = (self._defaults | self._options)["archive_size"]
        return int(first * _GROWTH ** min(n_restarts, _MOST_GROWTHS))

    @staticmethod
    def costs(colony: ACOR) -> Array:
        """The sorted costs that agree once a run has converged."""
        return colony.archive_costs


def _colony_defaults(method: str, space: Space, max_evals: float) -> dict[str, Any]:
    """Settings chosen on BBOB's instances 1 to 3, and on spheres of more dimensions."""
    n_dims, hacor = space.n_dims, method == "hacor"
    size = min(5 * n_dims + 10, _affordable_size(space, max_evals))
    settings = {"archive_size": size, "q": 0.15, "weighted_mean": True}
    settings["recombination"] = 0.5 if hacor else 0.8
    if n_dims + 2 < size and n_dims <= _MOST_CORRELATED:
        # A wider spread keeps the archive from collapsing early. In many dimensions
        # nearly all ants of a wider spread fail. Half of h-ACO_R's ants use their
        # guide's gradient, so they stay nearer to it.
        xi = 1 + min(0.2, 2 / n_dims) / (2 if hacor else 1)
        # An archive of few members per dimension gives poor correlations.
        correlation = min(0.5 if hacor else 0.9, 0.3 * size / n_dims)
        return settings | {"correlation": correlation, "xi": xi}
    # A spread that is shared must not be too wide for the narrowest coordinate.
    widths = space.width[space.width > 0]
    sharing = widths.min() / widths.mean() / 2 if len(widths) else 0.0
    shared = {"adapt_step": True, "sigma_sharing": sharing, "xi": 1.0}
    if hacor:
        return shared | {"archive_size": min(size, 10), "q": 0.1}
    if size < 30:  # a small budget
        return settings | shared | {"xi": 0.7}
    return shared | {"archive_size": 30, "n_ants": 30, "q": 1.0, "recombination": 1}


class Swarms:
    """Makes the swarm of each run. Its schedules span the whole budget."""

    #: A swarm gains little until its inertia has fallen, so a stall means nothing.
    patience = math.inf

    def __init__(
        self,
        method: str,
        space: Space,
        options: dict[str, Any],
        max_iter: float,
        max_evals: float,
    ) -> None:
        self._class = CLASSES[method]
        self._settings = {
            "n_particles": min(_N_PARTICLES, _affordable_size(space, max_evals))
        } | options
        n_iter = math.ceil(min(max_iter, max_evals / self.size()))
        self._settings["max_iter"] = n_iter
        if method == "pso":
            self._settings["bounds"] = space.bounds
            self._settings.setdefault("chaos_decay", _LAST_KICK ** (1 / n_iter))
        else:
            self._settings["n_dims"] = space.n_dims
            # Under a falling inertia, bits lose their velocity and turn random.
            self._settings.setdefault("inertia", 1.0)

    def make(self, n_restarts: int, rng: np.random.Generator, **start: Any) -> Any:
        """A swarm, which begins from `initial` if that is given."""
        return self._class(**self._settings | start, random_state=rng)

    def size(self, n_restarts: int = 0) -> int:
        """How many vectors a first population has."""
        return self._settings["n_particles"]

    @staticmethod
    def costs(swarm: ChaoticPSO | ChaoticBinaryPSO) -> Array:
        """The better half of the particles' bests, since a few always stray."""
        costs = np.sort(swarm.best_costs)
        return costs[: len(costs) // 2 + 1]
