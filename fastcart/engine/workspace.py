"""Where sorted columns are kept: in memory if they fit, and otherwise in mapped files."""

import math
import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._types import Array
from ..runtime.machine import format_bytes, free_memory
from ..runtime.workfiles import check_disk, mapped_array, work_directory

#: Per row: two sort buffers and a column as it is read.
SORT_BYTES = 24
#: Per row, besides the criterion's cache: its number, next position and side, and scratch space.
STATE_BYTES = 24
#: Needs below this are not worth measuring the machine for.
_MODEST_BYTES = 2**27


@dataclass(frozen=True)
class Workspace:
    """Allocates the large arrays of one fit."""

    #: None to use memory.
    directory: str | None = None
    #: How many columns there is memory to sort at once; 0 for any number.
    sorters: int = 0

    def entries(self, *shape: int) -> Array:
        """Return an uninitialised array of entries."""
        if self.directory is None:
            return np.empty(shape, np.uint32)
        return mapped_array(shape, np.uint32, self.directory)


class Needs(NamedTuple):
    """What a fit will use, in bytes."""

    n_rows: int
    #: Per row, for the criterion.
    row_bytes: int
    columns: int
    #: The large tree before pruning, as far as its size can be foreseen.
    tree: int


def plan_workspace(
    needs: Needs, memory_limit: int | None, work_dir: str | os.PathLike[str] | None
) -> Workspace:
    """Choose where the columns go, or refuse a fit that has no room, before any long work."""
    if work_dir is not None:
        work_directory(work_dir)
    n_rows, column_bytes = needs.n_rows, needs.columns
    resident = n_rows * (STATE_BYTES + needs.row_bytes)
    if memory_limit is None and resident + column_bytes + needs.tree < _MODEST_BYTES:
        return Workspace()
    available = free_memory()
    free = min(memory_limit or math.inf, available)
    if resident > free:
        raise MemoryError(
            f"Fitting {n_rows:,} rows needs {format_bytes(resident)} of memory even with the "
            f"columns on disk, but only {format_bytes(free)} may be used. Free some, raise "
            "memory_limit or use fewer rows."
        )
    if resident + needs.tree > available:
        raise MemoryError(
            f"Growing so large a tree needs about {format_bytes(resident + needs.tree)} of "
            f"memory, but only {format_bytes(available)} is free. Set max_depth, min_samples_leaf "
            "or max_leaf_nodes."
        )
    free = min(free, available - needs.tree)
    directory = None
    if resident + column_bytes > free:
        directory = work_directory(work_dir)
        check_disk(column_bytes, directory)
    else:
        free -= column_bytes
    return Workspace(directory, int(min(max(free / (n_rows * SORT_BYTES), 1), 1024)))
