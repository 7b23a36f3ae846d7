import os

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_swarm as swarm
from tests.helpers import data_for, outputs, quick
from tests.raw_tables import raw_table, target_for


class Witness(RegressorMixin, BaseEstimator):
    """Notes where it was fitted, and with how many BLAS threads."""

    def fit(self, X, y):
        blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        self.pid_, self.threads_ = os.getpid(), {pool["num_threads"] for pool in blas}
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_pools_and_searches_run_on_the_workers_and_give_the_local_model(client):
    pool = quick(swarm.PSOSelectiveEnsembleRegressor, n_jobs=2)
    X, y = data_for(type(pool))
    ants = GridSearchCV(
        quick(swarm.HACORMLPRegressor), {"xi": [0.5, 1]}, cv=2, n_jobs=2
    )
    nested = GridSearchCV(pool, {"method": ["binary", "continuous"]}, cv=2, n_jobs=2)
    witnesses = swarm.ClassicEnsembleRegressor(Witness(), n_estimators=4, n_jobs=2)
    for model in pool, ants, nested:
        with joblib.parallel_config("sequential"):
            expected = model.fit(X, y).predict(X)
        with joblib.parallel_config("dask"):
            assert_array_equal(model.fit(X, y).predict(X), expected)
    with joblib.parallel_config("dask"):
        witnesses.fit(X, y)
    workers = set(client.run(os.getpid).values())
    assert {member.pid_ for member in witnesses.estimators_} <= workers


@pytest.mark.parametrize(
    "cls", [swarm.PSOSelectiveEnsembleRegressor, swarm.PSOSelectiveEnsembleClassifier]
)
def test_a_raw_frame_gives_the_local_model(client, cls):
    table, y = raw_table()
    model = quick(cls, estimators="mixed", n_estimators=3, n_jobs=2)
    with joblib.parallel_config("sequential"):
        expected = outputs(model.fit(table, target_for(model, y)), table)
    with joblib.parallel_config("dask"):
        model.fit(table, target_for(model, y))
    assert_array_equal(outputs(model, table), expected)


def test_processes_give_the_local_model():
    table, y = raw_table()
    model = quick(swarm.ClassicEnsembleRegressor, estimators="mixed")
    expected = model.fit(table, y).predict(table)
    with joblib.parallel_config("loky"):
        model.set_params(n_jobs=2).fit(table, y)
    assert_array_equal(model.predict(table), expected)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_members_get_one_blas_thread_and_the_caller_keeps_its_own(backend):
    model = swarm.ClassicEnsembleRegressor(Witness(), n_estimators=4, n_jobs=2)
    with threadpool_limits(2, "blas"), joblib.parallel_config(backend):
        before = Witness().fit(None, None).threads_
        model.fit(*data_for(type(model)))
        assert Witness().fit(None, None).threads_ == before
    assert [member.threads_ for member in model.estimators_] == [{1}] * 4
