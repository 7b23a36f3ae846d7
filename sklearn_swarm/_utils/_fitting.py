"""What holds during every fit: all or nothing, one thread, and a progress bar."""

import functools
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

from ._imports import import_extra

Method = TypeVar("Method", bound=Callable[..., Any])
#: Libraries' controllers, each with a number of threads.
Counts = list[tuple[Any, int]]


def all_or_nothing(fit: Method) -> Method:
    """Put the estimator back as it was if `fit` fails or is interrupted.

    The snapshot is shallow, so `fit` must replace attributes, never alter them.
    """

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(self.__dict__)
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)


def forget_fit(estimator: Any) -> None:
    """Remove what an earlier fit learnt, so that none of it outlives the next."""
    for name in list(vars(estimator)):
        if name.endswith("_") and not name.endswith("__"):
            delattr(estimator, name)


@functools.lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """The loaded libraries. Finding them is slow, and only an import adds one."""
    return ThreadpoolController()


def _set_threads(counts: Counts) -> None:
    if counts:
        # threadpoolctl 3.8 lets only one thread set OpenBLAS's limit, until that
        # thread leaves a `with` block. This block limits nothing, and frees it.
        with _controller(len(sys.modules)).select(user_api=[]).limit():
            for library, count in counts:
                library.set_num_threads(count)


class _SharedLimits:
    """The thread limits of all the fits that are running in this process.

    A limit that belongs to one thread is put back when that thread's fit ends. One
    that belongs to the process is put back when the last fit ends.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_fits = 0
        self._times_lowered: Counter[str] = Counter()
        self._owed: Counts = []

    def enter(self) -> Counts:
        """Lower every limit to 1, and return those that were higher."""
        libraries = _controller(len(sys.modules)).lib_controllers
        with self._lock:
            lowered = [(lib, n) for lib in libraries if (n := lib.num_threads) != 1]
            _set_threads([(library, 1) for library, _ in lowered])
            self._times_lowered.update(library.filepath for library, _ in lowered)
            self._n_fits += 1
        return lowered

    def leave(self, lowered: Counts) -> None:
        """Put back what `enter` returned, now or when no fit needs it any more."""
        with self._lock:
            self._n_fits -= 1
            self._owed += [pair for pair in lowered if not self._per_thread(pair[0])]
            _set_threads([pair for pair in lowered if self._per_thread(pair[0])])
            if not self._n_fits:
                _set_threads(self._owed)
                self._owed.clear()
                self._times_lowered.clear()

    def _per_thread(self, library: Any) -> bool:
        # BLAS's limit is mostly the process's, but MKL's can be a thread's. Then a
        # second thread has had to lower it too.
        return library.user_api == "openmp" or self._times_lowered[library.filepath] > 1


_limits = _SharedLimits()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, even while fits overlap in threads.

    Results then do not depend on `n_jobs`, and parallel fits do not fight over cores.
    """
    lowered = _limits.enter()
    try:
        yield
    finally:
        _limits.leave(lowered)


@contextmanager
def progress(
    verbose: int, total: int, label: str, unit: str
) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the best loss after each of `total` steps."""
    if not verbose:
        yield lambda best_loss: None
        return
    tqdm = import_extra("tqdm.auto", "progress").tqdm
    with tqdm(total=total, desc=label, unit=unit) as bar:

        def step(best_loss: float) -> None:
            bar.set_postfix_str(f"best loss {best_loss:.5g}", refresh=False)
            bar.update()

        yield step
        bar.total = bar.n  # stopping before the limit is finishing
