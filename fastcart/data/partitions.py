"""A table whose encoded partitions stay on a Dask cluster."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from .._types import Floats, Ints
from .foreign import Foreign
from .schema import Schema
from .table import ColumnTable, T, Table, stack

#: How often a wait checks that its workers are alive.
POLL_SECONDS = 0.5
#: How long a fit waits for a cluster that has no workers.
PATIENCE_SECONDS = 30.0


class PartitionedTable(Table):
    """Futures of tables, one for each partition. Dask recomputes any that it loses."""

    def __init__(
        self, client: Foreign, schema: Schema, parts: list[Foreign], sizes: Ints, started: float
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
        return self.cells(rows, np.full(len(rows), index, np.int32))

    def cells(self, rows: Ints, features: Ints) -> Floats:
        order, values = rows.argsort(), np.empty(len(rows))
        tasks = [
            self.client.submit(ColumnTable.cells, part, local, features[order[span]], pure=False)
            for part, span, local in self._locate(rows[order])
        ]
        values[order] = np.concatenate([[], *results(self.client, tasks)])
        return values

    def map_batches(
        self, function: Callable[[Table], T], features: Ints, rows: Ints | None = None
    ) -> list[T]:
        shared = share(self.client, function)
        selections = (
            [(self.parts[index], slice(None)) for index in np.flatnonzero(np.diff(self.starts))]
            if rows is None
            else [(part, local) for part, _, local in self._locate(rows)]
        )
        tasks = [
            self.client.submit(_apply, shared, part, local, features, pure=False)
            for part, local in selections
        ]
        return results(self.client, tasks)

    def _locate(self, rows: Ints) -> Iterator[tuple[Foreign, slice, Ints]]:
        """Yield each partition with its span of some ascending rows, and their numbers in it."""
        edges = rows.searchsorted(self.starts)
        for index in np.flatnonzero(np.diff(edges)):
            span = slice(*edges[index : index + 2])
            yield self.parts[index], span, (rows[span] - self.starts[index]).astype(np.int32)


def _apply(function: Callable[[Table], T], part: Table, rows: Ints | slice, features: Ints) -> T:
    return function(part.take(rows, features))


class _Parcel:
    """Hides a value from Dask, which would otherwise look through it for tasks."""

    def __init__(self, value: object) -> None:
        self.value = value


def share(client: Foreign, value: object) -> Foreign:
    """Send a value once, as a future that many tasks can use and that Dask can make again."""
    return client.submit(getattr, _Parcel(value), "value", pure=False)


def live_workers(client: Foreign) -> dict[str, int]:
    """Return the threads of each worker. Wait a while for a first one, then give up."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (workers := client.nthreads()):
        if time.monotonic() > deadline:
            raise RuntimeError(f"The Dask cluster has had no workers for {PATIENCE_SECONDS:.0f} s.")
        time.sleep(POLL_SECONDS)
    return workers


def results(client: Foreign, futures: list[Foreign]) -> list[Foreign]:
    """Gather futures, but do not wait for ever on a cluster that has lost all its workers."""
    for future in futures:
        wait_for(future, lambda: live_workers(client))
    return client.gather(futures)


def wait_for(future: Foreign, check: Callable[[], object]) -> None:
    """Wait for a task to end, calling `check` now and then so that it can raise."""
    from distributed import wait

    while not future.done():
        try:
            wait([future], POLL_SECONDS)
        except TimeoutError:
            check()
