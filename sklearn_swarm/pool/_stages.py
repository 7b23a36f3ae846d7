"""Training the mixed pool's other members on the networks' encodings."""

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from .._utils import _defaults
from .._utils._typing import Array, Matrix
from ..encoding import Encoder, Table
from ._members import Member, fit_member, predict_rows
from ._networks import Maker
from ._others import OtherMember
from ._pool import Data, Fitted, Plan, Predictions
from ._views import Views, training_matrix

#: A booster grows on only if its last stage cut its error by this share.
_LEAST_GAIN = 0.01


class _Stage(NamedTuple):
    """A member's size, how it did, and how long it had taken to get there."""

    size: int
    predictions: Array
    error: float
    seconds: float


class StagedPool:
    """Members that grow on all the folds in step, for as long as they get better.

    When time is short, it may train none of them.
    """

    def __init__(self, members: list[OtherMember], views: Views, maker: Maker) -> None:
        self.names = [member.name for member in members]
        self._members, self._views, self._maker = members, views, maker
        self._best: dict[int, _Stage] = {}
        #: The seconds that it would take to refit the members trained so far.
        self._reserve = 0.0

    def predict_held_out(self, plan: Plan) -> Predictions:
        """Train members in pool order, while there is time to fit them all again."""
        values = plan.allocate(len(self.names))
        with Parallel(plan.n_jobs) as parallel:
            for number, member in enumerate(self._members):
                if plan.seconds_left() <= self._reserve:
                    break
                best = self._best[number] = self._grow(member, plan, parallel)
                values[number] = best.predictions
                self._reserve += best.seconds * self._refit_share(member)
                if plan.done:
                    plan.done(best.error)
        members, rows = np.arange(len(self._best)), plan.held_out_rows()
        return Predictions(values[: len(members)], members, rows, self._reserve)

    def fit_chosen(self, plan: Plan, chosen: Mapping[int, float]) -> list[Fitted]:
        """Pipelines of the final encoder and a model fitted on its output."""
        table = self._views.final_table(plan.seconds_left())
        members = [self._members[n] for n in chosen]
        encoders = [self._views.final_encoder(table, m.detail) for m in members]
        fitted = Parallel(plan.n_jobs)(
            delayed(fit_member)(
                Member(member.name, self._sized(n, len(table.index))),
                None,
                *_encoded(plan.data, encoder, _rows_for(member, table, plan.data)),
            )
            for n, member, encoder in zip(chosen, members, encoders, strict=True)
        )
        steps = map(self._maker.fitted_encoder, encoders)
        return [
            Fitted(Pipeline([("encoder", step), ("model", model)]))
            for step, (model, _) in zip(steps, fitted, strict=True)
        ]

    def _grow(self, member: OtherMember, plan: Plan, parallel: Parallel) -> _Stage:
        """The member's best stage."""
        views = self._views.of_folds(member.detail, parallel)
        folds = [
            (
                view.held,
                *_encoded(
                    plan.data, view.problem.encoder, _rows_for(member, table, plan.data)
                ),
            )
            for view, table in zip(views, self._views.tables, strict=True)
        ]
        error_of, start = plan.data.error_on(plan.held_out_rows()), time.perf_counter()
        models, stages = [clone(member.model) for _ in folds], list[_Stage]()
        for size in member.stages:
            if stages and not self._goes_on(member, stages, size, plan):
                break
            more = {member.size: size, "warm_start": True} if member.size else {}
            results = parallel(
                delayed(_fit_and_predict)(
                    Member(member.name, model.set_params(**more)), *fold
                )
                for model, fold in zip(models, folds, strict=True)
            )
            models, parts = map(list, zip(*results, strict=True))
            predictions, seconds = np.concatenate(parts), time.perf_counter() - start
            stages.append(_Stage(size, predictions, error_of(predictions), seconds))
        return (
            min(stages, key=lambda stage: stage.error) if member.boosts else stages[-1]
        )

    def _goes_on(
        self, member: OtherMember, stages: list[_Stage], size: int, plan: Plan
    ) -> bool:
        """Whether to grow to `size`: it is still gaining, and there is time."""
        last, before = stages[-1], stages[-2].error if stages[1:] else math.inf
        foreseen = last.seconds * size / last.size * (1 + self._refit_share(member))
        in_time = foreseen - last.seconds < plan.seconds_left() - self._reserve
        return in_time and last.error < (1 - _LEAST_GAIN) * before

    def _refit_share(self, member: OtherMember) -> float:
        """The time of the final fit, as a share of that on all the folds."""
        n_rows, tables = len(self._views.whole.index), self._views.tables
        n_raced = sum(len(table.index) for table in tables)
        if not member.boosts:
            return min(n_rows, _defaults.SIMPLE_MODEL_ROWS) / n_raced
        longer = _defaults.final_trees(100, n_rows, len(tables[0].index)) / 100
        return longer * n_rows / n_raced

    def _sized(self, number: int, n_rows: int) -> Any:
        member, size = self._members[number], self._best[number].size
        if member.boosts:
            size = _defaults.final_trees(size, n_rows, len(self._views.tables[0].index))
        model = clone(member.model)
        return model.set_params(**{member.size: size}) if member.size else model


def _rows_for(member: OtherMember, table: Table, data: Data) -> Table:
    if member.boosts:
        return table
    rng = np.random.default_rng(0)
    return table._replace(
        index=data.sample(table.index, _defaults.SIMPLE_MODEL_ROWS, rng)
    )


def _encoded(data: Data, encoder: Encoder, table: Table) -> Data:
    """The rows of `table`, as a model behind `encoder` takes them."""
    weights = None if data.weights is None else data.weights[table.index]
    X = training_matrix(encoder, table)
    return Data(X, data.y[table.index], weights, None, {}, data.task)


def _fit_and_predict(member: Member, held: Matrix, *arrays: Any) -> tuple[Any, Array]:
    fitted, rows = fit_member(member, None, *arrays), np.arange(held.shape[0])
    data = Data(*arrays)._replace(X=held)
    return fitted.estimator, predict_rows(member.name, fitted, rows, data)
