"""The built-in pools: networks, and in the mixed one other kinds of model too."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.pipeline import Pipeline

from .._utils import _defaults
from ._members import Member
from ._networks import Maker, design_for
from ._others import OtherMember, other_members
from ._own import OwnPool
from ._pool import Fitted, Fold, Plan, Pool, Predictions, Reading
from ._race import FULL_RACE, Race
from ._recipes import NetworkMember, networks
from ._stages import StagedPool
from ._views import Views, is_sparse

#: The share of the mixed pool's time that is the networks'.
_NETWORKS_TIME = 0.6


def built_in_pool(
    maker: Maker, n_networks: int, mixed: bool, race: bool, reading: Reading, plan: Plan
) -> Pool:
    """The pool for `plan`, whose folds are those of `thinned_folds`."""
    data, table = plan.data, reading.table
    members = networks(n_networks, reading, data.task, plan.rng)
    if _defaults.is_handful(table.n_distinct()):
        return OwnPool(_as_estimators(members, [], maker))
    others = other_members(data, is_sparse(table), plan.rng) if mixed else []
    if not plan.folds:
        return OwnPool(_as_estimators(members, others, maker))
    largest = max(
        (member.settings["hidden_layer_sizes"] for member in members), key=sum
    )
    design = design_for(data.task, data.y.size // len(data.y), largest)
    views = Views(reading, design, plan.folds, plan.rng)
    raced = Race(members, views, maker, race)
    return _Mixed(raced, StagedPool(others, views, maker)) if others else raced


def thinned_folds(plan: Plan, reading: Reading, every_fold: bool) -> list[Fold]:
    """Samples of large folds. Unless `every_fold` is wanted, a few may be enough."""
    n_rows, folds = len(reading.table.index), plan.folds
    n_telling = reading.table.n_telling()
    n_trained = _defaults.race_rows(n_rows, n_telling)
    if folds and not every_fold:
        wanted = _defaults.held_out_rows(n_rows, n_telling)
        folds = folds[: math.ceil(wanted / len(folds[0][1]))]
    sample = plan.data.sample
    return [
        (sample(train, n_trained, plan.rng), sample(test, n_trained, plan.rng))
        for train, test in folds
    ]


def _as_estimators(
    members: list[NetworkMember], others: list[OtherMember], maker: Maker
) -> list[Member]:
    """Ordinary estimators, for when there are no rows to race on."""
    pool = [
        Member(name, maker.network(settings | {"max_iter": FULL_RACE * patience}))
        for name, settings, patience in members
    ]
    for other in others:
        steps = [("encoder", maker.encoder(other.detail)), ("model", other.model)]
        pool.append(Member(other.name, Pipeline(steps)))
    return pool


class _Mixed:
    """The networks, followed by the other members."""

    def __init__(self, race: Race, others: StagedPool) -> None:
        self.names = race.names + others.names
        self._race, self._others = race, others

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Race the networks, and then train the others."""
        values = plan.allocate(len(self.names))
        first = self._race.predict_held_out(plan.part(_NETWORKS_TIME))
        deadline = plan.deadline - first.seconds_to_finish
        second = self._others.predict_held_out(replace(plan, deadline=deadline))
        members = np.r_[first.members, len(self._race.names) + second.members]
        values = np.concatenate(
            [first.values, second.values], out=values[: len(members)]
        )
        seconds = first.seconds_to_finish + second.seconds_to_finish
        return Predictions(values, members, first.rows, seconds)

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """Fit the others first: the networks can then use just the time left."""
        first = len(self._race.names)
        others = {n - first: w for n, w in chosen.items() if n >= first}
        rest = self._others.fit_chosen(plan, others)
        raced = {n: w for n, w in chosen.items() if n < first}
        return self._race.fit_chosen(plan, raced) + rest
