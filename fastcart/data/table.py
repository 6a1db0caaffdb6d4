"""The user's data once it is encoded: columns of floats, with NaN for missing values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from .._types import Floats, Ints
from ..runtime.threads import spans
from .foreign import Foreign
from .schema import Schema

T = TypeVar("T")
#: The size of the batches that `Table.map_batches` makes.
_BATCH_CELLS = 2**22


class Table(ABC):
    """Rows of encoded columns. Methods may be called from several threads at once."""

    schema: Schema
    n_rows: int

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

    @property
    def csc(self) -> Foreign | None:
        """A sparse table as a SciPy array by columns."""
        return None

    @property
    def csr(self) -> Foreign | None:
        """A sparse table as a SciPy array by rows."""
        return None

    def is_view(self, index: int) -> bool:
        """Return whether `column` gives stored values, rather than making a copy at each call."""
        return False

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

    def map_batches(
        self, function: "Callable[[Table], T]", features: Ints, rows: Ints | None = None
    ) -> list[T]:
        """Return a function's result for each batch of the rows, or of some ascending ones.

        The function can read the given features. It runs where the rows are kept, so it must be
        fit to pickle. No batch is empty.
        """
        size = _BATCH_CELLS // len(self.schema) + 1024
        pieces = spans(self.n_rows if rows is None else len(rows), size)
        return [function(self.take(x if rows is None else rows[x], features)) for x in pieces]


class ColumnTable(Table):
    """Columns that were encoded once and are kept in memory."""

    def __init__(self, schema: Schema, n_rows: int, columns: Mapping[int, Floats]) -> None:
        self.schema, self.n_rows, self._columns = schema, n_rows, columns

    def column(self, index: int) -> Floats:
        return self._columns[index]

    def is_view(self, index: int) -> bool:
        return True

    def take(self, rows: Ints | slice, features: Ints) -> "ColumnTable":
        columns = {index: self._columns[index][rows] for index in map(int, features)}
        return ColumnTable(self.schema, _count_rows(rows, self.n_rows), columns)


def stack(
    tables: Sequence[Table], features: Ints, join: Callable[[list[Floats]], Floats]
) -> ColumnTable:
    """Return some features of one or more tables, end to end."""
    columns = {j: join([table.column(j) for table in tables]) for j in map(int, features)}
    return ColumnTable(tables[0].schema, sum(table.n_rows for table in tables), columns)


def _count_rows(rows: Ints | slice, n_rows: int) -> int:
    """Return how many of a table's rows a selection holds."""
    return len(range(n_rows)[rows] if isinstance(rows, slice) else rows)
