"""Where sorted columns are kept: in memory if they fit, and otherwise in mapped files."""

import math
import mmap
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._types import Array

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
        size = 4 * math.prod(shape)
        # The file is private and has no name, so it goes with the array, however the fit ends.
        with tempfile.TemporaryFile(prefix="fastcart-", dir=self.directory) as file:
            try:
                _claim_space(file.fileno(), size)
            except OSError as error:
                message = _no_space(size, self.directory)
                raise OSError(error.errno, f"{error.strerror}. {message}") from None
            pages = mmap.mmap(file.fileno(), size)
        # Every level rewrites the file, at the cost of a fault for each page that was flushed.
        with suppress(AttributeError, OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        return np.ndarray(shape, np.uint32, pages)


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
    if work_dir is not None and not os.path.isdir(work_dir):
        raise NotADirectoryError(f"work_dir {os.fspath(work_dir)!r} is not a directory.")
    n_rows, column_bytes = needs.n_rows, needs.columns
    resident = n_rows * (STATE_BYTES + needs.row_bytes)
    if memory_limit is None and resident + column_bytes + needs.tree < _MODEST_BYTES:
        return Workspace()
    available = free_memory()
    free = min(memory_limit or math.inf, available)
    if resident > free:
        raise MemoryError(
            f"Fitting {n_rows:,} rows needs {_amount(resident)} of memory even with the columns "
            f"on disk, but only {_amount(free)} may be used. Free some, raise memory_limit or use "
            "fewer rows."
        )
    if resident + needs.tree > available:
        raise MemoryError(
            f"Growing so large a tree needs about {_amount(resident + needs.tree)} of memory, but "
            f"only {_amount(available)} is free. Set max_depth, min_samples_leaf or max_leaf_nodes."
        )
    free = min(free, available - needs.tree)
    directory = None
    if resident + column_bytes > free:
        directory = os.fspath(work_dir or tempfile.gettempdir())
        if shutil.disk_usage(directory).free < column_bytes:
            raise OSError(_no_space(column_bytes, directory))
    else:
        free -= column_bytes
    return Workspace(directory, int(min(max(free / (n_rows * SORT_BYTES), 1), 1024)))


def free_memory() -> float:
    """Return the bytes that this process can safely add, by the tightest limit that is known."""
    if sys.platform == "win32":
        return math.inf
    if sys.platform != "linux":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2
    import resource

    used = _kilobytes("/proc/self/status")
    room = [_kilobytes("/proc/meminfo")["MemAvailable"]]
    for limit, name in ((resource.RLIMIT_DATA, "VmData"), (resource.RLIMIT_AS, "VmSize")):
        if (most := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            room.append(most - used[name])
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdecimal():
        room.append(int(text) - used["RssAnon"])
    return 0.9 * max(min(room), 0)


def _kilobytes(path: str) -> dict[str, int]:
    lines = (line.split() for line in Path(path).read_text().splitlines())
    return {words[0].rstrip(":"): 1024 * int(words[1]) for words in lines if words[-1] == "kB"}


def _claim_space(descriptor: int, size: int) -> None:
    """Take the disk blocks now: a write to a mapped page that finds none kills the process."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, size)
    else:
        while size > 0:
            size -= os.write(descriptor, bytes(min(size, 2**24)))


def _no_space(size: int, directory: str) -> str:
    return (
        f"The sorted columns do not fit in memory and need {_amount(size)} of disk, but "
        f"{directory!r} has {_amount(shutil.disk_usage(directory).free)} free. "
        "Free some, or choose another work_dir."
    )


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.2f} MB"
