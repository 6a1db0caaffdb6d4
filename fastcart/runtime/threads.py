"""Threads for kernels that release the GIL.

A pool lasts for one call, because a pool that outlives a ``fork`` hangs in the child.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Self, TypeVar

from .machine import usable_cores

T = TypeVar("T")
R = TypeVar("R")


def count_threads(n_jobs: int | None) -> int:
    """Return how many threads ``n_jobs`` asks for; -1 is all cores, -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = usable_cores()
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit):
        cores = min(cores, int(limit))
    return max(cores + 1 + (n_jobs or -1), 1)


def spans(n: int, size: int) -> list[slice]:
    """Return the slices that cover ``range(n)`` in pieces of the given size."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


class Threads:
    """Shares short tasks between the calling thread, which sees Ctrl-C, and some others.

    The nodes at one depth of a small tree take about a millisecond. A ``ThreadPoolExecutor``, whose
    caller only waits, made fits of 5,000 to 30,000 rows about a tenth slower.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        #: Set once a task has failed or been interrupted. Long tasks should then give up.
        self.stopped = False
        self._others: list[threading.Thread] = []
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopped = True
        for _thread in self._others:
            self._jobs.put(None)
        for thread in self._others:
            thread.join()

    def check(self) -> None:
        """Give up if another task has failed. On the main thread, the call also lets Ctrl-C in."""
        if self.stopped:
            raise InterruptedError

    def map(self, work: Callable[[int, T], R], tasks: Iterable[T], most: int = 0) -> list[R]:
        """Return ``work(thread, task)`` for each task, on at most `most` threads if given."""
        waiting = deque(enumerate(tasks))
        n_tasks = len(waiting)
        count = min(self.count, n_tasks, most or self.count)
        if count <= 1:
            return [work(0, task) for _, task in waiting]
        results: dict[int, R] = {}
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def drain(thread: int) -> None:
            while not self.stopped:
                try:
                    index, task = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = work(thread, task)
                except BaseException as error:
                    outcomes.put(error)
                    self.stopped = True
                else:
                    outcomes.put(None)

        with suppress(RuntimeError):  # A process at its limit of threads works with those it has.
            while len(self._others) < count - 1:
                other = threading.Thread(target=self._serve, name="fastcart", daemon=True)
                other.start()
                self._others.append(other)
        for thread in range(1, min(count, len(self._others) + 1)):
            self._jobs.put(partial(drain, thread))
        drain(0)
        for _ in range(n_tasks):  # A thread that wakes too late for any task is not waited for.
            if (error := outcomes.get()) is not None:
                raise error
        return [results[index] for index in range(n_tasks)]

    def _serve(self) -> None:
        while (job := self._jobs.get()) is not None:
            job()
            del job  # It refers to the arrays of a finished step.
