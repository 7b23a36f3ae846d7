"""Sharing an objective's chunks among threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain

from joblib import cpu_count
from sklearn.utils import gen_even_slices

from .._utils._fitting import one_thread
from ..network import Mapper


@contextmanager
def thread_mapper(n_jobs: int | None) -> Iterator[Mapper]:
    """Yield a `map` that uses `n_jobs` threads, the caller's among them.

    joblib's own dispatch takes longer than a chunk's gradient.
    """
    n_threads = n_jobs or 1
    n_threads = max(cpu_count() + 1 + n_threads, 1) if n_threads < 0 else n_threads
    if n_threads == 1:
        yield map
        return

    def share(function: Callable, items: Sequence) -> list:
        with one_thread():
            return [*map(function, items)]

    def mapper(function: Callable, items: Sequence) -> Iterator:
        own, *others = gen_even_slices(len(items), n_threads)
        futures = [threads.submit(share, function, items[part]) for part in others]
        return chain(map(function, items[own]), *map(_results, futures))

    with ThreadPoolExecutor(n_threads - 1) as threads:
        yield mapper


def _results(future: Future) -> Iterator:
    yield from future.result()
