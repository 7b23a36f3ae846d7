"""Good places for some of a swarm's particles to start."""

import numpy as np

from .._utils._typing import Array

#: About how many subsets the search compares.
_EFFORT = 150_000
#: The swarm finds larger subsets by itself.
_LARGEST = 30


def good_subsets(gram: Array, n_subsets: int, max_size: int) -> Array:
    """Rows of bits: subsets whose plain means have a low squared error.

    A beam search grows them a member at a time. It finds the small sets whose errors
    cancel, which a swarm rarely meets: its bits are 1 half of the time.
    """
    one_more, width = np.eye(len(gram)), max(n_subsets, _EFFORT // gram.size)
    beam, found, errors = np.zeros((1, len(gram))), [], []
    for size in range(1, min(max_size, len(gram), _LARGEST) + 1):
        overlap = beam @ gram
        sums = (overlap * beam).sum(axis=1)[:, None] + 2 * overlap + gram.diagonal()
        rows, added = np.nonzero(beam == 0)
        # A subset can be reached from up to `size` others.
        order = sums[rows, added].argsort(kind="stable")[: width * size]
        grown = beam[rows[order]] + one_more[added[order]]
        keys = np.packbits(grown > 0, axis=1)
        first = np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1]
        first = np.sort(first)[:width]
        beam = grown[first]
        found.append(beam)
        errors.append(sums[rows, added][order[first]] / size**2)
    best = np.concatenate(errors).argsort(kind="stable")[:n_subsets]
    return np.concatenate(found)[best]
