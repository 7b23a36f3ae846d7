import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="session")
def one_openmp_thread():
    """Boosting crawls when parallel tests compete for its threads' cores."""
    with threadpool_limits(1, "openmp"):
        yield
