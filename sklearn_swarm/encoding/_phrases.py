"""Telling a column of phrases or prose from one of ids or of fixed levels."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from .._utils._typing import Array, Matrix

_WORDS = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])").findall


@dataclass
class Phrases:
    """A column's distinct `values`, and each row's `index` in them, -1 for a gap."""

    values: list[str]
    index: Array
    #: The values' hashed terms, which the encoder works out once.
    terms: dict[bool, Matrix] = field(default_factory=dict)

    @classmethod
    def of(cls, names: list[str | None], index: Array) -> "Phrases":
        """From names that may repeat or be None. Their order leaves no trace."""
        values = sorted({name for name in names if name is not None})
        places: dict[str | None, int] = {name: n for n, name in enumerate(values)}
        return cls(values, np.array([places.get(name, -1) for name in names])[index])


def is_prose(counts: Counter[str]) -> bool:
    """Whether the words of levels with these counts say more than the levels do.

    They do if new values keep coming, or if a few words make up many values.
    """
    sample = [
        level[:300].lower() for level in sorted(counts)[:: len(counts) // 500 + 1]
    ]
    words = [_WORDS(level) for level in sample]
    if 2 * sum(len(word) for each in words for word in each) <= sum(map(len, sample)):
        return False
    uses = Counter(word for each in words for word in set(each))
    # A word that nearly all values share, as in "customer 17", tells none apart.
    telling = [n for n in uses.values() if n < 0.9 * len(sample)]
    n_lone = sum(count == 1 for count in counts.values())
    if n_lone >= max(20, counts.total() / 50):
        return 2 * sum(telling) >= len(sample)
    return len(counts) > 32 and sum(telling) >= max(1.5 * len(sample), 4 * len(telling))
