"""The number columns of a short frame, read in one piece.

With few rows, the fixed cost of each call on a column outweighs a copy of its values. This way
predicts a row of twenty numbers about four times as fast as reading them through narwhals.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import narwhals as nw
import numpy as np

from .._types import Floats
from .columns import EXACT_INTEGERS, from_array
from .foreign import Foreign
from .schema import Kind

_MOST_ROWS = 2**14
_MOST_CELLS = 2**24


class PlainColumns(NamedTuple):
    """Some of a frame's columns as one array, with the kind of each by its position."""

    kinds: dict[int, Kind]
    values: Floats


def read_plain_columns(frame: nw.DataFrame[Foreign], positions: list[int]) -> PlainColumns | None:
    """Return those of the given columns that hold plain numbers, if this is quick and exact."""
    native, library = frame.to_native(), frame.implementation
    if len(native) > _MOST_ROWS or not 0 < len(native) * len(positions) <= _MOST_CELLS:
        return None
    if library.is_pandas():
        # Extension types such as Int64 share their names with NumPy's.
        dtypes = [x if isinstance(x, np.dtype) else None for x in native.dtypes.tolist()]
        types = [dtypes[position] for position in positions]
    elif library.is_polars():
        columns = {position: native.to_series(position) for position in positions}
        types = [column.dtype for column in columns.values()]
    elif library.is_pyarrow():
        columns = {position: native.column(position) for position in positions}
        types = [column.type for column in columns.values()]
    else:
        return None
    kinds = {p: kind for p, kind in zip(positions, map(_kind, types), strict=True) if kind}
    if not kinds:
        return None
    if not library.is_pandas():
        values = np.array([columns[position].to_numpy() for position in kinds]).T
    elif list(kinds) == list(range(len(dtypes))):
        values = native.to_numpy()
    else:
        values = native.take(list(kinds), axis=1).to_numpy()
    floats = from_array("", values).floats()
    if "integer" in kinds.values() and (np.abs(floats) >= EXACT_INTEGERS).any():
        return None
    # A model tree judges rounding noise by a column's type, so float32 must stay float32.
    if floats.dtype != np.float32 and {"float", "float32"} & {str(x).lower() for x in set(types)}:
        return None
    return PlainColumns(kinds, floats)


@lru_cache(maxsize=64)
def _kind(native_type: object) -> Kind | None:
    name = str(native_type).lower()
    if re.fullmatch("float(32|64)?|double", name):
        return "number"
    return "integer" if re.fullmatch("u?int(8|16|32|64)", name) else None
