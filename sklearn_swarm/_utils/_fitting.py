"""What holds during every fit: all or nothing, and one thread."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

Method = TypeVar("Method", bound=Callable[..., Any])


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


_controller = functools.cache(ThreadpoolController)


def one_thread() -> AbstractContextManager:
    """Limit BLAS and OpenMP to one thread.

    Results then do not depend on `n_jobs`, and parallel fits do not fight over cores.
    """
    return _controller().limit(limits=1)
