"""The user's data once it is encoded: columns of floats, with NaN for missing values."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from .._types import Floats, Ints
from .schema import Schema


class Table(ABC):
    """Rows of encoded columns. Methods may be called from several threads at once."""

    schema: Schema
    n_rows: int
    #: Whether every use of a column reads it from files again.
    lazy: ClassVar[bool] = False

    @abstractmethod
    def column(self, index: int) -> Floats:
        """Return a column as aligned, native float32 or float64 with any stride."""

    @abstractmethod
    def take(self, rows: Ints | slice, features: Ints) -> "Table":
        """Return some rows as a table in memory; only the given columns need be readable."""

    @property
    def matrix(self) -> Floats | None:
        """All columns as one aligned, native float32 or float64 array, if that needs no copy."""
        return None

    def values(self, index: int, rows: Ints) -> Floats:
        """Return some rows of one column."""
        return self.column(index)[rows]

    def cells(self, rows: Ints, features: Ints) -> Floats:
        """Return the value of each row for the feature beside it, visiting each column once."""
        if self.matrix is not None:
            return self.matrix[rows, features]
        values, counts = np.empty(len(rows)), np.bincount(features)
        order = features.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
        ends = np.cumsum(counts)
        for feature in np.flatnonzero(counts).tolist():
            group = order[ends[feature] - counts[feature] : ends[feature]]
            values[group] = self.values(feature, rows[group])
        return values

    def batches(self, features: Ints) -> Iterator["Table"]:
        """Yield the rows in order, as tables whose given columns fit in memory."""
        yield self


class ColumnTable(Table):
    """Columns that were encoded once and are kept in memory."""

    def __init__(self, schema: Schema, n_rows: int, columns: Mapping[int, Floats]) -> None:
        self.schema, self.n_rows, self._columns = schema, n_rows, columns

    def column(self, index: int) -> Floats:
        return self._columns[index]

    def take(self, rows: Ints | slice, features: Ints) -> "ColumnTable":
        columns = {index: self._columns[index][rows] for index in map(int, features)}
        return ColumnTable(self.schema, count_rows(rows, self.n_rows), columns)


def count_rows(rows: Ints | slice, n_rows: int) -> int:
    """Return how many of a table's rows a selection holds."""
    return len(range(n_rows)[rows] if isinstance(rows, slice) else rows)
