"""Lazy scans of files (polars LazyFrames and Arrow datasets), read in batches and never kept."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._types import Floats, Ints
from .columns import Column
from .encoding import (
    Unseen,
    check_distinct,
    describe_column,
    encode,
    may_be_rounded,
    unite_schemas,
)
from .frames import FrameSource, as_frame, check_names
from .schema import Schema
from .source import Source
from .table import ColumnTable, Table

_BATCH_CELLS = 2**23
_BATCH_ROWS = 2**20
#: Steps of a polars plan that may give their rows in another order at each run.
_REORDERING = r"(?m)^\s*(AGGREGATE|UNIQUE|SORT|[A-Z ]*JOIN)\b|\.(unique|shuffle|sample\w*)\("


class ScanSource(Source):
    """A table that can be read again and again, with its rows in the same order."""

    names: Sequence[str]

    def __init__(self, empty: Any) -> None:
        #: The columns' types are known from a frame without rows.
        self._empty = FrameSource(empty)
        self.names = list(self._empty.names or ())
        self.n_columns = len(self.names)

    @abstractmethod
    def _stream(self, names: list[str], batch_rows: int) -> Iterator[Any]:
        """Yield some columns as native frames."""

    @abstractmethod
    def _collect(self, names: list[str]) -> Any:
        """Return some columns as one native frame."""

    def batches(self, names: list[str]) -> Iterator[FrameSource]:
        """Yield the rows of some columns in order."""
        for batch in self._stream(names, min(_BATCH_ROWS, _BATCH_CELLS // len(names) + 1)):
            if len(batch):
                yield FrameSource(batch)

    def column(self, position: int, name: str) -> Column:
        return FrameSource(self._collect([self.names[position]])).column(0, name)

    def split_off(self, names: list[str]) -> tuple[Source, Any]:
        rest = copy(self)
        rest.names = [name for name in self.names if name not in names]
        rest.n_columns = len(rest.names)
        rest._empty = self._empty.split_off(names)[0]
        return rest, as_frame(self._collect(names))

    def describe(self, categorical: Collection[int]) -> Schema:
        features = list(self._empty.describe(categorical).features)
        for index, feature in enumerate(features):
            if feature.kind in ("category", "ordered"):
                parts = [Schema((feature,), named=True)]
                for batch in self.batches([feature.name]):
                    part = describe_column(batch.column(0, feature.name), index in categorical)
                    parts.append(Schema((part,), named=True))
                    if len(parts) > 16:
                        parts = [unite_schemas(parts)]
                features[index] = unite_schemas(parts).features[0]
        return Schema(tuple(features), named=True)

    def training_table(self, schema: Schema) -> Table:
        return ScanTable(schema, self, dict(enumerate(self.names)), training=True)

    def matching_table(self, schema: Schema, positions: Mapping[int, int], unseen: Unseen) -> Table:
        names = {index: self.names[position] for index, position in positions.items()}
        labelled = [index for index in names if schema.features[index].has_categories]
        if labelled:
            # The table reads on demand, but the warning is due now.
            places = {index: place for place, index in enumerate(labelled)}
            for batch in self.batches([names[index] for index in labelled]):
                batch.matching_table(schema, places, unseen)
        return ScanTable(schema, self, names)


class PolarsScan(ScanSource):
    """A polars LazyFrame."""

    def __init__(self, frame: Any) -> None:
        import polars as pl

        if re.search(_REORDERING, frame.explain(optimized=False)):
            raise ValueError(
                "X is a lazy query that joins, groups, sorts or samples, so its rows may come in "
                "another order each time that a column is read. Pass X.collect(), or write it with "
                "sink_parquet and scan that file."
            )
        self._frame = frame
        super().__init__(pl.DataFrame(schema=frame.collect_schema()))
        self.n_rows = frame.select(pl.len()).collect(engine="streaming").item()

    def _select(self, names: list[str]) -> Any:
        import polars as pl

        # By position, because polars takes names such as "*" and "^a$" for patterns.
        return self._frame.select(pl.nth([self._position_of[name] for name in names]))

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._frame.collect_schema())}

    def _stream(self, names: list[str], batch_rows: int) -> Iterator[Any]:
        yield from self._select(names).collect_batches(chunk_size=batch_rows)

    def _collect(self, names: list[str]) -> Any:
        return self._select(names).collect(engine="streaming")


class ArrowScan(ScanSource):
    """An Arrow dataset."""

    def __init__(self, dataset: Any) -> None:
        check_names(dataset.schema.names)
        self._dataset = dataset
        super().__init__(dataset.schema.empty_table())
        self.n_rows = dataset.count_rows()

    def _stream(self, names: list[str], batch_rows: int) -> Iterator[Any]:
        import pyarrow as pa

        for batch in self._dataset.to_batches(
            columns=names, batch_size=batch_rows, batch_readahead=1, fragment_readahead=1
        ):
            yield pa.Table.from_batches([batch])

    def _collect(self, names: list[str]) -> Any:
        return self._dataset.to_table(columns=names)


class ScanTable(Table):
    """A scan whose columns are read and encoded anew at each use."""

    lazy = True

    def __init__(
        self, schema: Schema, source: ScanSource, names: Mapping[int, str], training: bool = False
    ) -> None:
        self.schema, self.n_rows = schema, source.n_rows
        self._source, self._names, self._training = source, names, training

    def column(self, index: int) -> Floats:
        feature = self.schema.features[index]
        column: Floats = np.empty(self.n_rows, np.float32)
        rounded = False
        for start, batch in self._numbered([index]):
            part = batch.column(0, feature.name)
            floats = encode(part, feature)
            rounded |= (
                self._training and not feature.has_categories and may_be_rounded(part, floats)
            )
            column = _store(column, slice(start, start + len(floats)), floats)
        if rounded:
            self._check_distinct(index)
        return column

    def values(self, index: int, rows: Ints) -> Floats:
        return self.take(rows, np.array([index])).column(index)

    def take(self, rows: Ints | slice, features: Ints) -> Table:
        rows = np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        order = np.argsort(rows, kind="stable")
        ascending = rows[order]
        columns: dict[int, Floats] = {int(j): np.empty(len(rows), np.float32) for j in features}
        start = 0
        for batch in self.batches(features):
            span = slice(*ascending.searchsorted([start, start + batch.n_rows]))
            for index, column in columns.items():
                found = batch.values(index, ascending[span] - start)
                columns[index] = _store(column, order[span], found)
            start += batch.n_rows
        return ColumnTable(self.schema, len(rows), columns)

    def batches(self, features: Ints) -> Iterator[Table]:
        indices = list(map(int, features))
        if not indices or not self.n_rows:
            yield ColumnTable(self.schema, self.n_rows, dict.fromkeys(indices, np.empty(0)))
            return
        places = {index: place for place, index in enumerate(indices)}
        for _, batch in self._numbered(indices):
            yield batch.matching_table(self.schema, places, Unseen())

    def _numbered(self, indices: list[int]) -> Iterator[tuple[int, FrameSource]]:
        """Yield each batch with its first row."""
        end = 0
        for batch in self._source.batches([self._names[index] for index in indices]):
            end += batch.n_rows
            if end > self.n_rows:
                break
            yield end - batch.n_rows, batch
        if end != self.n_rows:
            raise ValueError("The files behind X changed while they were being read.")

    def _check_distinct(self, index: int) -> None:
        distinct = []
        for _, batch in self._numbered([index]):
            part = batch.column(0, self.schema.features[index].name)
            distinct.append(np.unique(part.values[part.present()]))
        check_distinct(replace(part, values=np.concatenate(distinct), missing=None))


def _store(column: Floats, rows: Ints | slice, values: Floats) -> Floats:
    """Write values into a column, which is widened first if they need that."""
    if values.itemsize > column.itemsize:
        with np.errstate(invalid="ignore"):  # the rows not yet written hold arbitrary bits
            column = column.astype(values.dtype)
    column[rows] = values
    return column
