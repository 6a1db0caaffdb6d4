"""Lazy tables (polars LazyFrames and Arrow datasets), which are run once, whole rows at a time.

A query need not give its rows in the same order twice, so no two columns are ever read apart.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._types import Floats
from .arguments import RowArguments
from .columns import Column
from .encoding import (
    check_distinct,
    describe_column,
    encode,
    may_be_rounded,
    merge_schemas,
    unite_features,
)
from .foreign import Foreign
from .frames import FrameBatch, check_polars
from .inputs import Batch, Input, Positions, T
from .names import check_names
from .schema import Feature, Schema
from .store import ColumnStore
from .table import ColumnTable, Table

if TYPE_CHECKING:
    import polars as pl
    from pyarrow.dataset import Dataset

_BATCH_CELLS = 2**22
_BATCH_ROWS = 2**20
#: What a polars plan prints for the steps that may give their rows in another order at each run.
_UNORDERED = (
    r"(?m)^\s*(AGGREGATE|UNIQUE|UNION|SORT BY|[A-Z ]*JOIN)\b(?!.*maintain_order: true)"
    r"|\.(unique|shuffle|sample\w*|(top|bottom)_k\w*|sort_by)\("
)


class Scan(Input):
    """A table that comes as a stream of batches."""

    names: Sequence[str]

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.n_columns = check_names(names), len(names)

    @abstractmethod
    def _stream(self, positions: list[int], batch_rows: int) -> Iterator[Foreign]:
        """Yield some columns as frames of the scan's own library."""

    @abstractmethod
    def _no_rows(self, positions: list[int]) -> Foreign:
        """Return some columns as a frame without rows."""

    def _check_order(self, argument: str) -> None:
        """Refuse an argument that pairs with the rows by position, if they have no fixed order."""

    def map(
        self, work: Callable[[Batch, Positions], T], positions: Positions, arguments: RowArguments
    ) -> list[T]:
        for argument in arguments.values:
            self._check_order(argument)
        # With no column to read, the first one still counts the rows.
        read = sorted({*positions.values(), *map(self.names.index, arguments.columns)})
        read = read or [0][: self.n_columns]
        place_of = {position: place for place, position in enumerate(read)}
        places = {index: place_of[position] for index, position in positions.items()}
        frames = self._stream(read, min(_BATCH_ROWS, _BATCH_CELLS // (len(read) or 1) + 1))
        results = []
        for frame in filter(len, frames):
            results += FrameBatch(frame).map(work, places, arguments)
        return results or [work(FrameBatch(self._no_rows(read)), places)]

    def load(self, arguments: RowArguments, store: ColumnStore) -> None:
        """Keep the decoded batches, since a column's categories are known only after the last."""
        self._store, spool = store, store.fresh()

        def keep(batch: Batch, places: Positions) -> dict[str, Column]:
            columns = (batch.column(place, batch.name(place)) for place in places.values())
            return {column.name: _kept(column, spool) for column in columns}

        kept = {p: p for p, name in enumerate(self.names) if name not in arguments.dropped}
        self._parts = self.map(keep, kept, arguments)
        self._n_rows = arguments.n_rows

    def training_table(self, dropped: Collection[str], categorical: Collection[int]) -> Table:
        names = [name for name in self.names if name not in dropped]
        features = (
            unite_features([describe_column(part[name], j in categorical) for part in self._parts])
            for j, name in enumerate(names)
        )
        schema = merge_schemas([Schema(tuple(features), named=True)])
        columns = dict(enumerate(map(self._encoded, schema.features)))
        return ColumnTable(schema, self._n_rows, columns)

    def _encoded(self, feature: Feature) -> Floats:
        """Return a whole column, and let go of its parts."""
        parts = [part.pop(feature.name) for part in self._parts]
        floats = [encode(part, feature) for part in parts]
        if not feature.has_categories and any(map(may_be_rounded, parts, floats)):
            exact = np.concatenate([np.unique(part.values[part.present()]) for part in parts])
            check_distinct(replace(parts[0], values=exact, missing=None))
        return self._store.joined(floats)


def _kept(column: Column, store: ColumnStore) -> Column:
    """Return a copy of a column, which does not hold on to the rest of its batch."""
    values, missing = column.values, column.missing
    if column.has_labels:
        values = values.astype(np.min_scalar_type(-len(column.labels) - 1))
    missing = store.joined([missing]) if missing is not None and missing.any() else None
    return replace(column, values=store.joined([values]), missing=missing)


class PolarsScan(Scan):
    """A polars LazyFrame."""

    def __init__(self, frame: "pl.LazyFrame") -> None:
        check_polars()
        self._frame, self._schema = frame, frame.collect_schema()
        super().__init__(self._schema.names())

    def _stream(self, positions: list[int], batch_rows: int) -> Iterator[Foreign]:
        import polars as pl

        # By position, because polars takes names such as "*" and "^a$" for patterns.
        query = self._frame.select(pl.nth(positions))
        yield from query.collect_batches(chunk_size=batch_rows)

    def _no_rows(self, positions: list[int]) -> Foreign:
        import polars as pl

        return pl.DataFrame(schema=self._schema).select(pl.nth(positions))

    def _check_order(self, argument: str) -> None:
        if re.search(_UNORDERED, self._frame.explain(optimized=False)):
            raise ValueError(
                "X is a lazy query that joins, groups, sorts or samples, so its rows may come in "
                f"another order than those of {argument}. Make {argument} a column of the query "
                "and pass its name, or take both from one X.collect()."
            )


class ArrowScan(Scan):
    """An Arrow dataset, which gives its files, and the rows of each, in order."""

    def __init__(self, dataset: "Dataset") -> None:
        self._dataset = dataset
        super().__init__(dataset.schema.names)

    def _stream(self, positions: list[int], batch_rows: int) -> Iterator[Foreign]:
        import pyarrow as pa

        names = [self.names[position] for position in positions]
        for batch in self._dataset.to_batches(
            columns=names, batch_size=batch_rows, batch_readahead=1, fragment_readahead=1
        ):
            yield pa.Table.from_batches([batch])

    def _no_rows(self, positions: list[int]) -> Foreign:
        return self._dataset.schema.empty_table().select([self.names[p] for p in positions])
