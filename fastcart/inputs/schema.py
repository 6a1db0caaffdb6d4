"""What a model remembers about the columns that it was fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

#: How a column's values become the floats that the engine sees (NaN when missing):
#:
#: ``number``, ``integer``              the value itself
#: ``boolean``, ``category``            the index into ``levels``; split as a subset
#: ``ordered``                          the index into ``levels``; split at a threshold
#: ``date``, ``datetime``               microseconds since 1970-01-01 (UTC if there is a zone)
#: ``time``                             microseconds since midnight
#: ``duration``                         microseconds
Kind = Literal[
    "number", "integer", "boolean", "category", "ordered", "date", "datetime", "time", "duration"
]
Label = str | int | float | bool


@dataclass(frozen=True)
class Feature:
    """One input column."""

    name: str
    kind: Kind = "number"
    levels: tuple[Label, ...] = ()
    time_zone: str | None = None

    @property
    def is_nominal(self) -> bool:
        """Whether splits on this column are subsets of its levels."""
        return self.kind in ("boolean", "category")


@dataclass(frozen=True)
class Schema:
    """The input columns in order. Unnamed ones are called ``x0``, ``x1`` and so on."""

    features: tuple[Feature, ...]
    named: bool

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every column is a number that needs no encoding."""
        return all(feature.kind in ("number", "integer") for feature in self.features)
