"""Nested values and arrays as JSON, with the bytes of the arrays kept beside it.

A type that JSON lacks becomes an object whose "$" key names it. Only the types listed here are ever
made from a file, so reading one runs nothing that the file chooses.
"""

import datetime as dt
import math
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from .._types import Array

_PLAIN_DTYPE = re.compile(r"[<>|][biufUSmM][1-9]\d*(\[\w+\])?")


class _Form(NamedTuple):
    """How the values of one class are saved."""

    #: The package and the name of the class. It is imported only when a file holds such a value.
    path: str
    #: Returns simpler values that describe a value.
    parts: Callable[[Any], object]
    #: Makes the value again, from its class and its parts.
    build: Callable[[Any, Any], object] = lambda cls, parts: cls(*parts)


def _timestamp_parts(moment: Any) -> list[str | None]:
    # The zone is named where it can be, since an interval's two ends must have the same one.
    return [moment.isoformat(), getattr(moment.tz, "key", getattr(moment.tz, "zone", None))]


def _timestamp(cls: Any, parts: list[str]) -> object:
    text, zone = parts
    return cls(text).tz_convert(ZoneInfo(zone)) if zone else cls(text)


def _from_iso(cls: type[dt.date | dt.time], text: str) -> object:
    return cls.fromisoformat(text)


_FORMS = {
    "float": _Form("builtins.float", repr, lambda cls, text: cls(text)),
    "bytes": _Form("builtins.bytes", bytes.hex, lambda cls, text: cls.fromhex(text)),
    "tuple": _Form("builtins.tuple", list, lambda cls, items: cls(items)),
    "dict": _Form("builtins.dict", lambda x: list(map(list, x.items())), lambda cls, x: cls(x)),
    "datetime": _Form("datetime.datetime", dt.datetime.isoformat, _from_iso),
    "date": _Form("datetime.date", dt.date.isoformat, _from_iso),
    "time": _Form("datetime.time", dt.time.isoformat, _from_iso),
    "timedelta": _Form("datetime.timedelta", lambda x: [x.days, x.seconds, x.microseconds]),
    "datetime64": _Form("numpy.datetime64", np.asarray, lambda cls, array: cls(array[()])),
    "timedelta64": _Form("numpy.timedelta64", np.asarray, lambda cls, array: cls(array[()])),
    "Decimal": _Form("decimal.Decimal", lambda x: [str(x)]),
    "Fraction": _Form("fractions.Fraction", lambda x: [x.numerator, x.denominator]),
    "UUID": _Form("uuid.UUID", lambda x: [x.hex]),
    "Interval": _Form("pandas.Interval", lambda x: [x.left, x.right, x.closed]),
    "Period": _Form(
        "pandas.Period",
        lambda x: [x.ordinal, x.freqstr],
        lambda cls, parts: cls(ordinal=parts[0], freq=parts[1]),
    ),
    "Timestamp": _Form("pandas.Timestamp", _timestamp_parts, _timestamp),
    "Timedelta": _Form("pandas.Timedelta", lambda x: [x.to_timedelta64()]),
}
_TAGS = {form.path: tag for tag, form in _FORMS.items()}


def encode(value: object, arrays: list[Array]) -> object:
    """Return a value as JSON, and append its arrays to a list."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, range):
        return encode(tuple(value), arrays)
    if isinstance(value, dict) and all(type(key) is str and key != "$" for key in value):
        return {key: encode(item, arrays) for key, item in value.items()}
    for cls in type(value).__mro__:
        if tag := _TAGS.get(f"{cls.__module__.partition('.')[0]}.{cls.__name__}"):
            return {"$": tag, "value": encode(_FORMS[tag].parts(value), arrays)}
    if not hasattr(value, "__array__") or isinstance(value, np.generic):
        raise TypeError(f"a {type(value).__name__} cannot be saved")
    array = np.asarray(value)
    dtype = array.dtype.newbyteorder("<") if array.dtype.byteorder != "|" else array.dtype
    if not _PLAIN_DTYPE.fullmatch(dtype.str):
        return {"$": "objects", "value": encode(array.tolist(), arrays)}
    arrays.append(array.astype(dtype, copy=False))
    return {"$": "array", "dtype": dtype.str, "shape": list(array.shape)}


def can_encode(value: object) -> bool:
    """Return whether a value can be saved and made again."""
    arrays: list[Array] = []
    try:
        node = encode(value, arrays)
        Decoder(b"".join(array.tobytes() for array in arrays)).decode(node)
    except (TypeError, ValueError):
        return False
    return True


class Decoder:
    """The inverse of `encode`. Each array takes the next bytes of the data."""

    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def decode(self, node: object) -> Any:
        if isinstance(node, list):
            return list(map(self.decode, node))
        if not isinstance(node, dict):
            return node
        tag = node.get("$")
        if tag is None:
            return {key: self.decode(item) for key, item in node.items()}
        if tag == "array":
            return self._array(node["dtype"], node["shape"])
        value = self.decode(node["value"])
        if tag == "objects":
            # A list is a row of a matrix, but a tuple is one label.
            is_matrix = any(isinstance(item, list) for item in value)
            return np.array(value, object) if is_matrix else np.fromiter(value, object)
        package, name = _FORMS[tag].path.split(".")
        return _FORMS[tag].build(getattr(import_module(package), name), value)

    def _array(self, type_text: str, shape: list[int]) -> Array:
        if not _PLAIN_DTYPE.fullmatch(type_text):
            raise ValueError(f"it holds an array of the unsupported type {type_text[:40]!r}")
        if len(shape) > 3 or not all(type(length) is int and length >= 0 for length in shape):
            raise ValueError("it holds an array with an impossible shape")
        dtype = np.dtype(type_text)
        size = math.prod(shape) * dtype.itemsize
        if size > len(self._rest):
            raise ValueError("it declares an array that is larger than the file")
        block, self._rest = self._rest[:size], self._rest[size:]
        if dtype.kind == "U" and (np.frombuffer(block, dtype.str[0] + "u4") > 0x10FFFF).any():
            raise ValueError("it holds text that is not Unicode")
        return np.frombuffer(block, dtype).reshape(shape).astype(dtype.newbyteorder("="))
