"""The thread limits hold during fits, however they overlap, and end with them."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from sklearn_swarm._utils import _fitting
from sklearn_swarm._utils._fitting import one_thread

# It runs in a new process, where no test has set a limit or imported LightGBM.
PROGRAM = """
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threadpoolctl import threadpool_info
from sklearn_swarm._utils._fitting import one_thread

def limits():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}

seen = {"apis": [pool["user_api"] for pool in threadpool_info()], "before": limits()}
second, other = ExitStack(), ThreadPoolExecutor(1)
with one_thread():
    other.submit(second.enter_context, one_thread()).result()
    seen["first"] = limits()
seen["second"] = other.submit(limits).result()
other.submit(second.close).result()
seen["after"] = [limits(), other.submit(limits).result()]

import lightgbm

seen["imported"] = limits()
with one_thread():
    seen["later fit"] = limits()
seen["after later fit"] = limits()
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen():
    env = os.environ | {"OMP_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "2"}
    return json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], env=env))


def test_limits_hold_in_a_fit_that_outlasts_an_earlier_one(seen):
    assert sys.platform == "darwin" or "blas" in seen["apis"]  # Accelerate has no limit
    assert max(seen["before"].values()) > 1
    assert seen["first"] == seen["second"] == dict.fromkeys(seen["before"], 1)


def test_both_threads_get_their_limits_back_after_overlapping_fits(seen):
    assert seen["after"] == [seen["before"]] * 2


def test_a_library_imported_after_a_first_fit_is_limited_and_restored(seen):
    if seen["imported"].keys() == seen["before"].keys():
        pytest.skip("LightGBM shares scikit-learn's OpenMP here.")
    assert seen["later fit"] == dict.fromkeys(seen["imported"], 1)
    assert seen["after later fit"] == seen["imported"]


def test_a_nested_fit_that_fails_leaves_the_limits_as_they_were():
    def limits():
        return {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        with one_thread():
            with pytest.raises(KeyboardInterrupt), one_thread():
                raise KeyboardInterrupt
            assert limits() == {1}
        assert limits() == {2}


class BlasOfEachThread(threading.local):
    """Like MKL, whose limit threadpoolctl 3.8 sets for one thread."""

    user_api, filepath, num_threads = "blas", "mkl", 4

    def set_num_threads(self, count):
        self.num_threads = count


def test_a_blas_whose_limit_is_a_threads_own_is_restored_in_each(monkeypatch):
    blas, second = BlasOfEachThread(), ExitStack()
    found = SimpleNamespace(
        lib_controllers=[blas], select=ThreadpoolController().select
    )
    monkeypatch.setattr(_fitting, "_controller", lambda n_modules: found)
    with ThreadPoolExecutor(1) as other:

        def limits():
            return blas.num_threads, other.submit(lambda: blas.num_threads).result()

        with one_thread():
            other.submit(second.enter_context, one_thread()).result()
        between = limits()
        other.submit(second.close).result()
        assert (between, limits()) == ((4, 1), (4, 4))
