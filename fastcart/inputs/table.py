"""The user's data once it is encoded: columns of floats, with NaN for missing values."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from .._types import Floats, Ints
from .schema import Schema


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

    def values(self, index: int, rows: Ints) -> Floats:
        """Return some rows of one column."""
        return self.column(index)[rows]

    def batches(self, features: Ints) -> Iterator["Table"]:
        """Yield the rows in order, as tables whose given columns fit in memory."""
        yield self
