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


class Method:
    """Makes each run's optimiser, with defaults that suit the space and the budget."""

    def __init__(
        self,
        name: str,
        space: Space,
        options: dict[str, Any],
        max_iter: int | None,
        max_evals: int | None,
    ) -> None:
        self._class, self.is_swarm = CLASSES[name], name.endswith("pso")
        self._space = space.n_dims if name == "binary_pso" else space.bounds
        self.default_budget = not (max_iter or max_evals)
        self.max_evals = max_evals or math.inf
        if self.default_budget:
            papers = 1000 * options.get("n_particles", _N_PARTICLES)
            self.max_evals = papers if self.is_swarm else 5000 * (space.n_dims + 2)
        # A larger population would not have time to converge.
        most = int(min(5 + self.max_evals / space.n_dims / 10, 1e9))
        given = 0 if options.get("initial") is None else len(options["initial"])
        if self.is_swarm:
            self.size = options.get("n_particles", max(min(_N_PARTICLES, most), given))
            n_iter = math.ceil(min(max_iter or math.inf, self.max_evals / self.size))
            defaults = {"n_particles": self.size, "max_iter": n_iter}
            if name == "pso":
                defaults["chaos_decay"] = _LAST_KICK ** (1 / n_iter)
            else:  # under a falling inertia, bits lose their velocity and turn random
                defaults["inertia"] = 1.0
        else:
            defaults = _colony_defaults(name == "hacor", space, most)
            self.size = options.get("archive_size", given or defaults["archive_size"])
        self._settings = defaults | options

    def make(self, n_restarts: int, rng: np.random.Generator, **start: Any) -> Any:
        """An optimiser, which begins from `initial` if that is given."""
        settings = self._settings | start
        if not self.is_swarm:
            size = int(self.size * _GROWTH ** min(n_restarts, _MOST_GROWTHS))
            settings = {"n_ants": max(size // 3, 1)} | settings | {"archive_size": size}
        return self._class(self._space, **settings, random_state=rng)

    def costs(self, optimizer: Any) -> Array:
        """The sorted costs that agree once a run has converged."""
        if self.is_swarm:  # a few particles always stray
            return np.sort(optimizer.best_costs)[: self.size // 2 + 1]
        return optimizer.archive_costs


def _colony_defaults(hacor: bool, space: Space, most: int) -> dict[str, Any]:
    """Settings chosen on BBOB's instances 1 to 3, and on spheres of more dimensions."""
    n_dims, size = space.n_dims, min(5 * space.n_dims + 10, most)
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
