"""What every kind of input provides, so that one piece of code can read them all."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from .._types import Floats
from .columns import Column
from .encoding import Unseen, describe_column, encode, encode_exactly
from .schema import Schema
from .table import ColumnTable, Table


class Source(ABC):
    """The user's ``X``, not yet encoded."""

    #: The column names, or None if columns are known only by position.
    names: Sequence[str] | None = None
    n_rows: int
    n_columns: int

    @abstractmethod
    def column(self, position: int, name: str) -> Column:
        """Decode one column."""

    def split_off(self, names: list[str]) -> tuple["Source", Any]:
        """Return the source without some named columns, and those as a narwhals frame."""
        raise NotImplementedError

    def name(self, position: int) -> str:
        """Return what a model fitted on this source calls a column."""
        return f"x{position}" if self.names is None else self.names[position]

    def describe(self, categorical: Collection[int]) -> Schema:
        """Return the features of all the columns, to be checked by `merge_schemas`."""
        features = (
            describe_column(column, position in categorical)
            for position, column in enumerate(self._columns)
        )
        return Schema(tuple(features), self.names is not None)

    def training_table(self, schema: Schema) -> Table:
        """Return every column, encoded by the source's own schema."""
        columns = map(encode_exactly, self._columns, schema.features)
        return ColumnTable(schema, self.n_rows, dict(enumerate(columns)))

    def matching_table(self, schema: Schema, positions: Mapping[int, int], unseen: Unseen) -> Table:
        """Return some features of a fitted schema, given the position of each in the source."""
        return ColumnTable(schema, self.n_rows, self.encode_columns(schema, positions, unseen))

    def encode_columns(
        self, schema: Schema, positions: Mapping[int, int], unseen: Unseen
    ) -> dict[int, Floats]:
        """Return the columns of `matching_table`."""
        columns = {}
        for index, position in positions.items():
            feature = schema.features[index]
            columns[index] = encode(self.column(position, feature.name), feature, unseen)
        return columns

    @cached_property
    def _columns(self) -> list[Column]:
        return [self.column(position, self.name(position)) for position in range(self.n_columns)]
