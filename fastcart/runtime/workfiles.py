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
from typing import Self, TypeAlias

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
    """Return a writable array of zeros in a work file of its own."""
    with WorkFile(directory) as file:
        file.reserve(math.prod(shape) * np.dtype(dtype).itemsize)
        return np.ndarray(shape, dtype, file.map())


class WorkFile:
    """A file that grows at its end and is then mapped. What is mapped outlives the ``with`` block.

    Each work file holds a file descriptor until its arrays are gone, so many arrays should share
    one: `append` gives the offset for ``np.ndarray(shape, dtype, file.map(), offset)``.
    """

    def __init__(self, directory: Directory) -> None:
        self.size = 0
        self._directory = work_directory(directory)
        with self._explaining(0):
            self._file = tempfile.TemporaryFile(buffering=0, dir=self._directory)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, values: Array) -> int:
        """Write an array in C order and return its offset. Arrays of one dtype leave no gaps."""
        start = self.size + -self.size % values.dtype.alignment
        rest = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
        with self._explaining(start + values.nbytes):
            self._file.seek(start)
            while rest:
                rest = rest[self._file.write(rest) :]
                self.size = self._file.tell()
        return min(start, self.size)

    def reserve(self, size: int) -> None:
        """Add zeros, and take their disk now: a write to a mapped page without any is fatal."""
        check_disk(size, self._directory)
        end = self.size + size
        if size and hasattr(os, "posix_fallocate"):
            with self._explaining(end):
                os.posix_fallocate(self._file.fileno(), self.size, size)
            self.size = end
        while self.size < end:  # macOS and Windows lack that call.
            self.append(np.zeros(min(end - self.size, 2**24), np.uint8))

    def map(self) -> Array:
        """Return the whole file as a writable array of bytes."""
        if not self.size:
            return np.empty(0, np.uint8)
        with self._explaining(self.size):
            pages = mmap.mmap(self._file.fileno(), self.size)
        # Rewriting the file costs a fault for each page that was flushed, so large pages help.
        with suppress(AttributeError, OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        return np.frombuffer(pages, np.uint8)

    @contextmanager
    def _explaining(self, size: int) -> Iterator[None]:
        """Give an error of the system its cause and its fix, for a file of `size` bytes."""
        try:
            yield
        except OSError as error:
            file = f"a work file of {format_bytes(size)}" if size else "a work file"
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
            message = f"{error.strerror}: cannot keep {file} in {self._directory!r}. {fix}"
            raise OSError(error.errno, message) from None
