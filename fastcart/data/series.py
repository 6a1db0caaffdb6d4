"""Whole columns of the per-row arguments, as NumPy arrays or their library's own series.

narwhals is slow to import, so it is loaded only once a series is met.
"""

import numbers
import sys
from typing import TypeAlias

import numpy as np

from .._types import Array, Ints
from .columns import Column, drop_unused, factorize_present, from_array
from .foreign import Foreign, is_instance

#: A NumPy vector, or a pandas, polars or Arrow series.
Vector: TypeAlias = Foreign


class Columns(list[tuple[str, Vector]]):
    """The columns of one argument, each with its name."""

    def to_numpy(self) -> Array:
        """Return one column as a vector, and several as a matrix."""
        arrays = [np.asarray(values) for _, values in self]
        return np.column_stack(arrays) if arrays[1:] else arrays[0]


def named_columns(data: Foreign) -> Columns:
    """Return the columns of a frame or a series, and none for other data."""
    if data is None or isinstance(data, np.ndarray | list | tuple | numbers.Number):
        return data if isinstance(data, Columns) else Columns()
    if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series"):
        return Columns([("" if data.name is None else str(data.name), data)])
    # Arrow keeps the name of the column that an array was taken from only in a private attribute.
    if is_instance(data, "pyarrow", "Array", "ChunkedArray") and getattr(data, "_name", None):
        return Columns([(data._name, sys.modules["pyarrow"].table({"": data})[0])])
    from narwhals.dependencies import is_into_dataframe, is_into_series

    from .frames import as_frame

    if is_into_dataframe(data):
        return Columns((str(x.name), x.to_native()) for x in as_frame(data).iter_columns())
    return Columns([("", data)] if is_into_series(data) else [])


def joined(parts: list[Vector]) -> Vector:
    """Return the parts of one column, end to end."""
    if len(parts) == 1:
        return parts[0]
    import narwhals as nw

    from .frames import as_series

    frames = [as_series(part).alias("joined").to_frame() for part in parts]
    return nw.concat(frames).get_column("joined").to_native()


def decode(name: str, values: Vector) -> Column:
    """Decode a column as if it were a feature."""
    if isinstance(values, np.ndarray):
        return from_array(name, values)
    from .frames import as_series, from_series

    return from_series(name, as_series(values))


def distinct(name: str, values: Vector) -> tuple[Ints, Array]:
    """Return each row's index (-1 if missing) among the values that occur, in their own type."""
    if isinstance(values, np.ndarray):
        missing, values = np.ma.getmaskarray(values), np.asarray(values)
    else:
        from .frames import as_series, factorize_series, has_labels

        series = as_series(values)
        if has_labels(series):
            codes, labels = factorize_series(name, series)
            codes, used = drop_unused(codes, len(labels))
            return codes, labels[used]
        missing, values = series.is_null().to_numpy(), series.to_numpy()
    if values.dtype.kind in "fmM":
        missing = missing | np.isnan(values)
    return factorize_present(values, ~missing)


def is_categorical(values: Vector) -> bool:
    """Return whether a column has pandas' category type, the only one that can hold fractions."""
    return is_instance(values, "pandas", "Series") and values.dtype == "category"


def is_recoding(first: Vector, second: Vector) -> bool:
    """Return whether two columns differ only by new labels, or by a rising or falling function."""
    if len(first) != len(second):
        return False
    one, other = (np.unique_inverse(decode("", x).values).inverse_indices for x in (first, second))
    image = np.empty(one.max() + 1, np.intp)
    image[one] = other
    if len(image) < 2 or len(image) != other.max() + 1 or (image[one] != other).any():
        return False
    # Any two columns of distinct values pair up one to one, so those must also keep their order.
    return 2 * len(image) <= len(one) or bool((np.abs(np.diff(image)) == 1).all())


def equal(first: Vector, second: Vector) -> bool:
    """Return whether two columns hold the same values, whatever their types."""
    if len(first) != len(second):
        return False
    one, other = decode("", first), decode("", second)
    present = one.present()
    if (present != other.present()).any():
        return False
    ours, theirs = (
        np.array(x.labels, object)[x.values[present]] if x.has_labels else x.values[present]
        for x in (one, other)
    )
    return bool((ours == theirs).all())
