"""Groups of different sizes, stored one after another in a flat array."""

import numpy as np

from .._types import Ints


def offsets(counts: Ints) -> Ints:
    """Return where each of some adjacent groups starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Return the concatenation of ``range(start, start + count)`` for each pair."""
    packed = offsets(counts)
    return np.repeat(starts - packed[:-1], counts) + np.arange(packed[-1])
