"""Dask collections, read as row partitions in one graph with the arguments beside them."""

import re
import time
from collections.abc import Callable, Collection
from functools import partial

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from .arguments import Aside, RowArguments
from .encoding import merge_schemas
from .foreign import Foreign, has_default_labels, is_dask
from .inputs import Batch, Input, Positions, T
from .names import check_names
from .partitions import PartitionedTable, live_workers, results, share
from .reading import open_batch
from .schema import Schema
from .store import ColumnStore
from .surprises import Surprises
from .table import ColumnTable, Table

#: Dask's names for the tasks that move rows between partitions, in an order that is not fixed.
_SHUFFLING = re.compile(r"(shuffle|join)-transfer|split-\w*shuffle|diskshuffle|broadcastjoin")


class DaskInput(Input):
    """A Dask DataFrame or array."""

    def __init__(self, X: Foreign) -> None:
        if getattr(X, "ndim", None) != 2:
            raise ValueError("X must be a Dask DataFrame or a two-dimensional Dask array.")
        self._X, self.n_columns = X, X.shape[1]
        if isinstance(X, da.Array):
            return
        if has_default_labels(X.columns):
            self.default_labels = list(map(str, X.columns))
        else:
            self.names = check_names(X.columns)

    def map(
        self, work: Callable[[Batch, Positions], T], positions: Positions, arguments: RowArguments
    ) -> list[T]:
        parts, beside = self._partitions(arguments)
        task = dask.delayed(partial(_work, work, positions, arguments.columns), pure=False)
        outcomes, beside = dask.compute(list(map(task, parts)), beside)
        for _, aside in outcomes:
            arguments.add(aside)
        arguments.values.update({argument: _joined(own) for argument, own in beside.items()})
        return [result for result, _ in outcomes]

    def load(self, arguments: RowArguments, store: ColumnStore) -> None:
        """Start the partitions on the cluster. Only the per-row arguments come to the client."""
        self._client, self._started = _active_client(), time.perf_counter()
        client = self._client
        live_workers(client)
        parts, beside = self._partitions(arguments)
        futures = iter(client.compute([part for own in (parts, *beside.values()) for part in own]))
        self._parts = [next(futures) for _ in parts]
        tasks = client.map(partial(_aside, arguments.columns), self._parts, pure=False)
        asides = results(client, tasks)
        self._sizes = [aside.n_rows for aside in asides]
        for aside in asides:
            arguments.add(aside)
        for argument, own in beside.items():
            arguments.values[argument] = _joined(results(client, [next(futures) for _ in own]))

    def training_table(self, dropped: Collection[str], categorical: Collection[int]) -> Table:
        client, sizes = self._client, self._sizes
        filled = [part for part, size in zip(self._parts, sizes, strict=True) if size]
        tasks = client.map(partial(_describe, dropped, categorical), filled, pure=False)
        schema = merge_schemas(results(client, tasks))
        shared = share(client, schema)
        parts = [
            client.submit(partial(_encode, dropped, size), part, shared, pure=False)
            for part, size in zip(self._parts, sizes, strict=True)
        ]
        return PartitionedTable(client, schema, parts, np.array(sizes), self._started)

    def _partitions(
        self, arguments: RowArguments
    ) -> tuple[list[Delayed], dict[str, list[Delayed]]]:
        """Return the partitions of ``X``, and of each argument that is a Dask collection too."""
        parts, beside = _partitions(self._X), {}
        shuffles = _shuffles(parts) if arguments.values else set()
        for argument, value in arguments.values.items():
            if is_dask(value):
                beside[argument] = _partitions(value)
            if not np.isscalar(value) and _shuffles(beside.get(argument, [])) != shuffles:
                raise ValueError(
                    f"X or {argument} comes from a Dask merge, sort or other shuffle, so their "
                    f"rows may come in different orders. Make {argument} a column of X and pass "
                    "its name, or take both from one table after its persist()."
                )
        return parts, beside


def whole_rows(x: da.Array) -> da.Array:
    """Return a Dask array in chunks that each hold every column."""
    return x.rechunk({1: -1}) if x.ndim > 1 and x.numblocks[1] > 1 else x


def _partitions(x: Foreign) -> list[Delayed]:
    """Return the row partitions of a collection.

    Dask's optimiser partitions a frame by the columns that are read, so two selections from one
    sorted or merged frame would come out in different row orders.
    """
    if isinstance(x, da.Array):
        return list(whole_rows(x).to_delayed().ravel())
    return list(x.to_delayed(optimize_graph=False))


def _shuffles(parts: list[Delayed]) -> set[str]:
    """Return the names of the shuffles that lead to the partitions of one collection."""
    keys = parts[0].__dask_graph__() if parts else ()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return set(filter(_SHUFFLING.search, names))


def _joined(parts: list[Foreign]) -> Foreign:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from dask.dataframe.dispatch import concat

    return concat(parts)


def _active_client() -> Foreign:
    from distributed import get_client

    try:
        return get_client()
    except ValueError:
        raise ValueError(
            "Fitting on Dask input needs an active distributed.Client. Start one, or compute X."
        ) from None


def _work(
    work: Callable[[Batch, Positions], T], positions: Positions, names: list[str], part: object
) -> tuple[T, Aside]:
    batch = open_batch(part)
    return work(batch, positions), batch.aside(names)


def _aside(names: list[str], part: object) -> Aside:
    return open_batch(part).aside(names)


def _describe(dropped: Collection[str], categorical: Collection[int], part: object) -> Schema:
    return open_batch(part).without(dropped).describe(categorical)


def _encode(dropped: Collection[str], n_rows: int, part: object, schema: Schema) -> ColumnTable:
    features = range(len(schema))
    batch = open_batch(part).without(dropped)
    table = batch.matching_table(schema, {index: index for index in features}, Surprises())
    if table.n_rows != n_rows:
        raise ValueError("A partition of X changed when Dask computed it again. Persist X first.")
    return ColumnTable(schema, n_rows, {j: np.ascontiguousarray(table.column(j)) for j in features})
