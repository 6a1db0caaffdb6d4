"""A table whose encoded partitions stay on a Dask cluster."""

import time
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from .._types import Floats, Ints
from .foreign import Foreign
from .schema import Schema
from .table import Table, stack

if TYPE_CHECKING:
    from distributed import Client, Future

T = TypeVar("T")
#: How often a wait checks that its workers are alive.
POLL_SECONDS = 0.5
#: How long a fit waits for a cluster that has no workers.
PATIENCE_SECONDS = 30.0


class PartitionedTable(Table):
    """Futures of tables, one for each partition. Dask recomputes any that it loses."""

    def __init__(
        self, client: "Client", schema: Schema, parts: "list[Future]", sizes: Ints, started: float
    ) -> None:
        self.client, self.schema, self.parts = client, schema, parts
        #: When loading began, by `time.perf_counter`.
        self.started = started
        #: The first row of each partition, and then the number of rows.
        self.starts = np.append(0, np.cumsum(sizes))
        self.n_rows = int(self.starts[-1])

    def column(self, index: int) -> Floats:
        return self.take(slice(None), np.array([index])).column(index)

    def take(self, rows: Ints | slice, features: Ints) -> Table:
        ascending, order = np.unique(np.arange(self.n_rows)[rows], return_inverse=True)
        parts = self.map_batches(lambda part: part, features, ascending)
        return stack(parts, features, np.concatenate).take(order, features)

    def values(self, index: int, rows: Ints) -> Floats:
        order, values = rows.argsort(), np.empty(len(rows))
        parts = self.map_batches(methodcaller("column", index), np.array([index]), rows[order])
        values[order] = np.concatenate([[], *parts])
        return values

    def map_batches(self, function: Callable[[Table], T], features: Ints, rows: Ints) -> list[T]:
        """Return a function's result on each partition that holds any of some ascending rows.

        The function can read the given features. It runs on the workers, so it must pickle.
        """
        shared, edges, tasks = share(self.client, function), rows.searchsorted(self.starts), []
        for index in np.flatnonzero(np.diff(edges)):
            part, start = self.parts[index], self.starts[index]
            local = (rows[edges[index] : edges[index + 1]] - start).astype(np.int32)
            tasks.append(self.client.submit(_apply, shared, part, local, features, pure=False))
        return results(self.client, tasks)


def _apply(function: Callable[[Table], T], part: Table, rows: Ints, features: Ints) -> T:
    return function(part.take(rows, features))


class _Parcel:
    """Hides a value from Dask, which would otherwise look through it for tasks."""

    def __init__(self, value: object) -> None:
        self.value = value


def share(client: "Client", value: object) -> "Future":
    """Send a value once, as a future that many tasks can use and that Dask can make again."""
    return client.submit(getattr, _Parcel(value), "value", pure=False)


def live_workers(client: "Client") -> dict[str, int]:
    """Return the threads of each worker. Wait a while for a first one, then give up."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (workers := client.nthreads()):
        if time.monotonic() > deadline:
            raise RuntimeError(f"The Dask cluster has had no workers for {PATIENCE_SECONDS:.0f} s.")
        time.sleep(POLL_SECONDS)
    return workers


def results(client: "Client", futures: "list[Future]") -> list[Foreign]:
    """Gather futures, but do not wait for ever on a cluster that has lost all its workers."""
    for future in futures:
        wait_for(future, lambda: live_workers(client))
    return client.gather(futures)


def wait_for(future: "Future", check: Callable[[], object]) -> None:
    """Wait for a task to end, calling `check` now and then so that it can raise."""
    from distributed import wait

    while not future.done():
        try:
            wait([future], POLL_SECONDS)
        except TimeoutError:
            check()
