"""Threads for kernels that release the GIL.

A pool lasts for one call, because a pool that outlives a ``fork`` hangs in the child.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def count_threads(n_jobs: int | None) -> int:
    """Return how many threads ``n_jobs`` asks for; -1 is all cores, -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit):
        cores = min(cores, int(limit))
    return max(cores + 1 + (n_jobs or -1), 1)


def spans(n: int, size: int) -> list[slice]:
    """Return the slices that cover ``range(n)`` in pieces of the given size."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


class Threads:
    """Shares short tasks between the calling thread, which sees Ctrl-C, and some others."""

    def __init__(self, count: int) -> None:
        self.count = count
        #: Set once a task has failed or been interrupted. Long tasks should then give up.
        self.stopped = False
        self._pool: ThreadPoolExecutor | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map(self, work: Callable[[int, T], R], tasks: Iterable[T], most: int = 0) -> list[R]:
        """Return ``work(thread, task)`` for each task, on at most `most` threads if given."""
        tasks = list(tasks)
        count = min(self.count, len(tasks), most or self.count)
        if count <= 1:
            return [work(0, task) for task in tasks]
        results: dict[int, R] = {}
        errors: list[BaseException] = []
        queue = enumerate(tasks)

        def drain(thread: int) -> None:
            try:
                while not self.stopped:
                    with self._lock:
                        taken = next(queue, None)
                    if taken is None:
                        return
                    results[taken[0]] = work(thread, taken[1])
            except BaseException as error:
                errors.append(error)
                self.stopped = True

        self._pool = self._pool or ThreadPoolExecutor(self.count - 1, "fastcart")
        try:
            others = [self._pool.submit(drain, thread) for thread in range(1, count)]
            drain(0)
            wait(others)
        except BaseException:
            self.stopped = True
            raise
        if errors:
            raise errors[0]
        return [results[index] for index in range(len(tasks))]
