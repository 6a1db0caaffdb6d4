"""Room for the columns of a lazy input: in memory while they are modest, then in work files."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._types import Array
from ..runtime.machine import free_memory
from ..runtime.workfiles import Directory, mapped_array

#: The columns take at most one part in this many of the memory. A fit needs the rest.
_MEMORY_PARTS = 8
_CACHE_LINE = 64


class ColumnStore:
    """Allocates arrays. The files behind them have no names, and go when the arrays do."""

    def __init__(self, memory_limit: int | None = None, work_dir: Directory = None) -> None:
        self._memory_limit, self._work_dir = memory_limit, work_dir
        self._used = 0
        self._spare: Array = np.empty(0, np.uint8)

    @cached_property
    def _modest(self) -> float:
        return min(self._memory_limit or np.inf, free_memory()) / _MEMORY_PARTS

    def fresh(self) -> "ColumnStore":
        """Return a store with the same limits, which shares no file with this one."""
        return ColumnStore(self._memory_limit, self._work_dir)

    def joined(self, parts: Sequence[Array]) -> Array:
        """Return a copy of some vectors, end to end."""
        dtype = np.result_type(*{part.dtype for part in parts})
        size = sum(map(len, parts)) * dtype.itemsize
        self._used += size
        if self._used <= self._modest or dtype.hasobject:
            return np.concatenate(parts, dtype=dtype)
        if size > len(self._spare):
            # Files grow with the total, so that few are open however many arrays there are.
            count = self._used // 8 // size + 1
            self._spare = mapped_array((count * (size + _CACHE_LINE),), np.uint8, self._work_dir)
        taken, self._spare = self._spare[:size], self._spare[size + -size % _CACHE_LINE :]
        return np.concatenate(parts, out=taken.view(dtype))
