"""Refusing work that cannot fit in memory."""

import numpy as np

#: A generous ceiling: an operating system may grant more than it can deliver.
MAX_BYTES = 64 * 2**30


def check_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Raise ValueError if `n_bytes` is over the ceiling or cannot be reserved."""
    refusal = ValueError(
        f"{what} would need {n_bytes / 2**30:,.1f} GiB of memory, which is more "
        f"than is available or than the limit of {MAX_BYTES // 2**30} GiB. {remedy}"
    )
    if n_bytes > MAX_BYTES:
        raise refusal
    try:
        np.empty(n_bytes, np.uint8)  # reserves addresses and touches no page
    except MemoryError:
        raise refusal from None
