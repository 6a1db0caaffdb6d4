"""Dask collections as row partitions, for training and for lazy prediction."""

import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._types import Array, Floats, Ints
from ..data import MAX_ROWS, describe, merge_schemas, read_matching
from ..data.schema import Schema
from ..data.table import ColumnTable, Table
from ..fitting.settings import Settings
from ..model.fitted import Model
from ..tree.leaves import ConstantLeaves
from ..tree.nodes import Tree
from ..tree.ragged import offsets
from ..tree.routing import Router

#: How often a wait checks that its workers are alive.
POLL_SECONDS = 0.5
#: How long a fit waits for a cluster that has no workers.
PATIENCE_SECONDS = 30.0


class PartitionedTable:
    """Encoded partitions that stay on the cluster. Dask recomputes any that it loses."""

    lazy = True

    def __init__(
        self, client: Any, schema: Schema, parts: list[Any], sizes: Ints, started: float
    ) -> None:
        self.client, self.schema, self.parts = client, schema, parts
        #: When loading began, by `time.perf_counter`.
        self.started = started
        self._starts = offsets(sizes)
        self.n_rows = int(self._starts[-1])

    def cells(self, rows: Ints, features: Ints) -> Floats:
        """Return the value of each row for the feature beside it."""
        order, values = rows.argsort(), np.empty(len(rows))
        tasks = [
            self.client.submit(ColumnTable.cells, part, local, features[order[span]], pure=False)
            for part, span, local in self._locate(rows[order])
        ]
        values[order] = np.concatenate([[], *results(self.client, tasks)])
        return values

    def leaves(self, tree: Tree, rows: Ints) -> list[Ints]:
        """Return the leaves of some ascending rows, a partition at a time."""
        none = tree.value[:0]
        bare = replace(tree, observed=none, leaves=ConstantLeaves(none), impurity=tree.impurity[:0])
        shared = self.client.submit(_unpack, [bare], pure=False)
        tasks = [
            self.client.submit(_leaves, shared, part, local, pure=False)
            for part, _, local in self._locate(rows)
        ]
        return results(self.client, tasks)

    def _locate(self, rows: Ints) -> Iterator[tuple[Any, slice, Ints]]:
        """Yield each partition with its span of some ascending rows, and their numbers in it."""
        edges = rows.searchsorted(self._starts)
        for index in np.flatnonzero(np.diff(edges)):
            span = slice(*edges[index : index + 2])
            yield self.parts[index], span, (rows[span] - self._starts[index]).astype(np.int32)


def read_training(
    X: Any, y: Any, weights: Any, settings: Settings
) -> tuple[PartitionedTable, Any, Any]:
    """Encode the features on the cluster. Only the target and the weights come to the client."""
    if settings.criterion == "linear":
        raise ValueError("A model tree cannot be fitted on Dask input. Compute X first.")
    if settings.missing == "surrogate":
        raise ValueError(
            "missing='surrogate' needs all columns in one place, so it does not work on Dask "
            "input. Use missing='learn'."
        )
    client, started = _active_client(), time.perf_counter()
    names = [y] if isinstance(y, str) else y if isinstance(y, list) else []
    if names and all(isinstance(name, str) and name in getattr(X, "columns", ()) for name in names):
        X, y = X.drop(columns=y), X[y]
    elif isinstance(y, str):
        raise ValueError(f"X lacks the column {y!r}, named by y.")

    live_workers(client)
    raw, *targets = _compute_aligned(client, _checked(X), y, weights)
    found = client.map(_describe, raw, chosen=settings.categorical_features, pure=False)
    schemas, sizes = zip(*results(client, found), strict=True)
    if not 0 < sum(sizes) <= MAX_ROWS:
        raise ValueError(f"X has {sum(sizes):,} rows, but must have from 1 to {MAX_ROWS:,}.")
    schema = merge_schemas([part for part, size in zip(schemas, sizes, strict=True) if size])
    shared = client.submit(_unpack, [schema], pure=False)
    parts = [
        client.submit(_encode, part, shared, size, pure=False)
        for part, size in zip(raw, sizes, strict=True)
    ]
    y, weights = (
        _joined(results(client, own)) if own else x
        for own, x in zip(targets, (y, weights), strict=True)
    )
    return PartitionedTable(client, schema, parts, np.array(sizes), started), y, weights


def _compute_aligned(client: Any, *collections: Any) -> list[list[Any]]:
    """Start the partitions of each, as one graph. Anything but a Dask collection has none."""
    groups = list(map(_blocks, collections))
    futures = iter(client.compute([part for group in groups for part in group]))
    return [[next(futures) for _ in group] for group in groups]


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from dask.dataframe.dispatch import concat

    return concat(parts)


def map_rows(model: Model, X: Any, output: Callable[[Model, Table, int], Array]) -> Any:
    """Return the model's output for each row, lazily. For a frame it has the frame's index."""
    work = _RowFunction(output, replace(model, sequence=None))
    if not isinstance(_checked(X), da.Array):
        return X.map_partitions(work, meta=work(X._meta), enforce_metadata=False)
    X, sample = _whole_rows(X), work(np.empty((0, X.shape[1])))
    shape = {"drop_axis": 1} if sample.ndim == 1 else {"chunks": (X.chunks[0], sample.shape[1:])}
    return X.map_blocks(work, meta=sample, dtype=sample.dtype, **shape)


class _RowFunction:
    """An output of a model as a function of one partition."""

    def __init__(self, output: Callable[[Model, Table, int], Array], model: Model) -> None:
        self._output, self._model, self._token = output, model, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, part: Any) -> Any:
        values = self._output(self._model, self._model.read(part, allow_empty=True), 1)
        if isinstance(part, np.ndarray):
            return values
        import pandas as pd

        return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=part.index)


def gather(*collections: Any) -> tuple[Any, ...]:
    """Compute those of the arguments that are Dask collections."""
    parts = dask.compute(*map(_blocks, collections))
    return tuple(_joined(own) if own else x for own, x in zip(parts, collections, strict=True))


def live_workers(client: Any) -> dict[str, int]:
    """Return the threads of each worker. Wait a while for a first one, then give up."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (workers := client.nthreads()):
        if time.monotonic() > deadline:
            raise RuntimeError(f"The Dask cluster has had no workers for {PATIENCE_SECONDS:.0f} s.")
        time.sleep(POLL_SECONDS)
    return workers


def results(client: Any, futures: list[Any]) -> list[Any]:
    """Gather futures, but do not wait for ever on a cluster that has lost all its workers."""
    for future in futures:
        wait_for(future, lambda: live_workers(client))
    return client.gather(futures)


def wait_for(future: Any, check: Callable[[], object]) -> None:
    """Wait for a task to end, calling `check` now and then so that it can raise."""
    from distributed import wait

    while not future.done():
        try:
            wait([future], POLL_SECONDS)
        except TimeoutError:
            check()


def _active_client() -> Any:
    from distributed import get_client

    try:
        return get_client()
    except ValueError:
        raise ValueError(
            "Fitting on Dask input needs an active distributed.Client. Start one, or compute X."
        ) from None


def _checked(X: Any) -> Any:
    if getattr(X, "ndim", None) != 2:
        raise ValueError("X must be a Dask DataFrame or a two-dimensional Dask array.")
    return X


def _blocks(x: Any) -> list[Any]:
    """Return the row partitions of a collection.

    Dask's optimiser partitions a frame by the columns that are read, so two selections from one
    sorted or merged frame would come out in different row orders.
    """
    if not dask.is_dask_collection(x):
        return []
    if isinstance(x, da.Array):
        return list(_whole_rows(x).to_delayed().ravel())
    return list(x.to_delayed(optimize_graph=False))


def _whole_rows(x: Any) -> Any:
    """Return a Dask array in chunks that each hold every column."""
    return x.rechunk({1: -1}) if x.ndim > 1 and x.numblocks[1] > 1 else x


def _unpack(box: list[Any]) -> Any:
    return box[0]


def _describe(part: Any, chosen: Any) -> tuple[Schema, int]:
    return describe(part, chosen), part.shape[0]


def _encode(part: Any, schema: Schema, n_rows: int) -> ColumnTable:
    features = range(len(schema))
    table = read_matching(part, schema, np.array(features), allow_empty=True)
    if table.n_rows != n_rows:
        raise ValueError("A partition of X changed when Dask computed it again. Persist X first.")
    return ColumnTable(schema, n_rows, {j: np.ascontiguousarray(table.column(j)) for j in features})


def _leaves(tree: Tree, part: Table, rows: Ints) -> Ints:
    return Router(tree).apply(part.take(rows, tree.used_features))
