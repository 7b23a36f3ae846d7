"""Rules for parameters, and the errors for a broken one or for too large a size."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._typing import Seed

#: A generous ceiling: an operating system may grant more than it can deliver.
MAX_BYTES = 64 * 2**30


@dataclass(frozen=True)
class Rule:
    """What a parameter may be, in words and as a test. Join rules with ``|``."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def real(low: float = 0, high: float = math.inf, ends: str = "[)") -> Rule:
    """A number in an interval, whose `ends` are written as in mathematics."""

    def accepts(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        number = float(value)
        return (low <= number if ends[0] == "[" else low < number) and (
            number <= high if ends[1] == "]" else number < high
        )

    return Rule(f"a number in {ends[0]}{low}, {high}{ends[1]}", accepts)


def integer(low: int) -> Rule:
    """An integer of at least `low`."""
    return Rule(
        f"an integer in [{low}, inf)",
        lambda value: isinstance(value, Integral) and real(low).accepts(value),
    )


def one_of(*options: str) -> Rule:
    """One of some strings."""
    return Rule(
        " or ".join(map(repr, options)),
        lambda value: isinstance(value, str) and value in options,
    )


def instance(description: str, *types: type) -> Rule:
    """An instance of one of `types`."""
    return Rule(description, lambda value: isinstance(value, types))


NONE = instance("None", type(None))
BOOLEAN = instance("a boolean", bool, np.bool_)
CALLABLE = Rule("a callable", callable)
POSITIVE = real(ends="()")
VERBOSE = integer(0) | BOOLEAN
_NON_ZERO = Rule("a non-zero integer", lambda n: isinstance(n, Integral) and n != 0)
_GENERATOR = instance("a NumPy generator", np.random.RandomState, np.random.Generator)
N_JOBS = _NON_ZERO | NONE
SEED = integer(0) | _GENERATOR | NONE


def check_params(rules: Mapping[str, Rule], values: Mapping[str, Any]) -> None:
    """Raise ValueError for the first of `values` that breaks its rule."""
    for name, rule in rules.items():
        if name in values and not rule.accepts(values[name]):
            raise ValueError(
                f"The {name!r} parameter must be {rule.description}; "
                f"got {values[name]!r}."
            )


def make_rng(random_state: Seed) -> np.random.Generator:
    """A generator of the caller's own. None seeds it from NumPy's global state."""
    check_params({"random_state": SEED}, {"random_state": random_state})
    if random_state is None:  # so that np.random.seed works, as in scikit-learn
        return np.random.default_rng(np.random.randint(2**31 - 1, size=4))  # noqa: NPY002
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**31 - 1, size=4))
    return np.random.default_rng(random_state)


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
