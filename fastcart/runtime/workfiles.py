"""Arrays that are kept on disk, in files that are mapped into memory.

A work file is private and has no name, so it goes with its last array, however the process ends.
"""

import errno
import math
import mmap
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .._types import Array
from .machine import format_bytes, process_limit

#: A ``work_dir``. None stands for the system's temporary directory.
Directory: TypeAlias = str | os.PathLike[str] | None


def work_directory(directory: Directory) -> str:
    """Return the path of the directory for work files, which has to exist."""
    path = tempfile.gettempdir() if directory is None else os.fspath(directory)
    if not os.path.isdir(path):
        raise NotADirectoryError(f"work_dir {path!r} is not a directory.")
    return path


def check_disk(size: int, directory: Directory) -> None:
    """Refuse at once if a directory has no room for `size` more bytes."""
    path = work_directory(directory)
    if size > (free := shutil.disk_usage(path).free):
        raise OSError(
            errno.ENOSPC,
            f"The work files need {format_bytes(size)} of disk, but {path!r} has "
            f"{format_bytes(free)} free. Free some, or choose another work_dir.",
        )


def mapped_array(shape: tuple[int, ...], dtype: DTypeLike, directory: Directory) -> Array:
    """Return a writable array of zeros in a work file of its own.

    The file holds a descriptor until the array is gone, so many small arrays should share one.
    """
    path, size = work_directory(directory), math.prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return np.zeros(shape, dtype)
    check_disk(size, path)
    with _explaining(size, path), tempfile.TemporaryFile(dir=path) as file:
        # The disk is taken now, because a write to a mapped page without any is fatal.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:  # macOS and Windows lack that call.
            file.writelines(bytes(min(rest, 2**24)) for rest in range(size, 0, -(2**24)))
            file.flush()
        pages = mmap.mmap(file.fileno(), size)
    # Rewriting the file costs a fault for each page that was flushed, so large pages help.
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, np.frombuffer(pages, np.uint8))


@contextmanager
def _explaining(size: int, path: str) -> Iterator[None]:
    """Give an error of the system its cause and its fix, for a file of `size` bytes."""
    try:
        yield
    except OSError as error:
        file = f"a work file of {format_bytes(size)}"
        if error.errno == errno.ENOMEM and (limit := process_limit("AS")) < math.inf:
            raise MemoryError(
                f"There is no address space left to map {file}: this process may use "
                f"{format_bytes(limit)} in all (RLIMIT_AS), and mapped files count. "
                "Raise that limit (ulimit -v), or use fewer rows or columns."
            ) from None
        if error.errno == errno.EFBIG and (limit := process_limit("FSIZE")) < size:
            fix = (
                f"This process may write files of {format_bytes(limit)} at most "
                "(RLIMIT_FSIZE). Raise that limit (ulimit -f)."
            )
        elif error.errno == errno.EMFILE:
            fix = "Raise the limit on open files (ulimit -n)."
        elif error.errno in (errno.ENOSPC, errno.EDQUOT):
            fix = "Free some disk, or choose another work_dir."
        else:
            fix = "Choose another work_dir."
        message = f"{error.strerror}: cannot keep {file} in {path!r}. {fix}"
        raise OSError(error.errno, message) from None
