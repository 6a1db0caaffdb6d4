"""The container of a saved model: a fixed header, JSON, then the bytes of the arrays."""

import datetime as dt
import json
import math
import os
import shutil
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .._types import Array

#: Nested plain values and arrays. What a file holds is of unknown shape until it has been checked.
State: TypeAlias = dict[str, Any]
File: TypeAlias = str | os.PathLike[str]

VERSION = 2
_MAGIC = b"FASTCART"
#: Magic, version, CRC-32 of everything after the header, bytes of JSON, bytes of arrays.
_HEADER = struct.Struct("<8sIIQQ")
_PLAIN_KINDS = "biufUSmM"
_TIMES: dict[str, Any] = {"datetime": dt.datetime, "date": dt.date, "time": dt.time}


def check_version(version: int) -> None:
    """Refuse state that this release cannot read."""
    if not 1 <= version <= VERSION:
        advice = "upgrade fastcart" if version > VERSION else "it is damaged"
        age = "newer" if version > VERSION else "unknown"
        raise ValueError(f"it has the {age} format version {version}, not {VERSION}: {advice}")


def can_write(value: Any) -> bool:
    """Return whether a file can hold a value."""
    try:
        _encode(value, [])
    except TypeError:
        return False
    return True


def write_state(state: State, path: File) -> None:
    """Write nested plain values and arrays to a file."""
    blocks: list[Array] = []
    text = json.dumps(_encode(state, blocks), allow_nan=False, separators=(",", ":")).encode()
    data = b"".join(block.tobytes() for block in blocks)
    header = _HEADER.pack(_MAGIC, VERSION, zlib.crc32(data, zlib.crc32(text)), len(text), len(data))
    _replace_file(Path(path).resolve(), (header, text, data))


def _replace_file(path: Path, parts: Iterable[bytes]) -> None:
    """Write a file beside `path` and rename it, so that nobody ever sees a part of it."""
    if path.exists() and not path.is_file():
        raise OSError(f"Cannot save to {str(path)!r}: it is not a regular file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {str(path)!r}: its directory does not exist.")
    temporary = path.with_name(f".fastcart-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def read_state(path: File) -> State:
    """Return what `write_state` wrote, using memory in proportion to the file's real size."""
    with open(os.fspath(path), "rb") as file:
        header = file.read(_HEADER.size)
        if not _MAGIC.startswith(header[: len(_MAGIC)]):
            raise ValueError("it is not a fastcart model file")
        if len(header) < _HEADER.size:
            raise ValueError("it is truncated")
        _, version, checksum, text_size, data_size = _HEADER.unpack(header)
        check_version(version)
        declared, size = _HEADER.size + text_size + data_size, os.fstat(file.fileno()).st_size
        if size != declared:
            fault = "truncated" if size < declared else "too long"
            raise ValueError(f"it is {fault} or damaged, with {size:,} bytes for {declared:,}")
        text, data = file.read(text_size), file.read(data_size)
    if zlib.crc32(data, zlib.crc32(text)) != checksum:
        raise ValueError("it is damaged, since its checksum does not match")
    return {**_Decoder(data).decode(json.loads(text)), "version": version}


def _encode(value: Any, blocks: list[Array]) -> Any:
    """Return a value as JSON. A type that JSON lacks becomes an object with a "$" tag."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and not math.isfinite(value):
        return {"$": "float", "value": repr(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [_encode(item, blocks) for item in value]
    if isinstance(value, tuple | range):
        return {"$": "tuple", "value": _encode(list(value), blocks)}
    if isinstance(value, dict):
        if all(type(key) is str and key != "$" for key in value):
            return {key: _encode(item, blocks) for key, item in value.items()}
        return {"$": "dict", "value": _encode(list(map(list, value.items())), blocks)}
    for tag, kind in _TIMES.items():
        if isinstance(value, kind):
            return {"$": tag, "value": value.isoformat()}
    if not hasattr(value, "__array__") or isinstance(value, np.generic):
        raise TypeError(f"a {type(value).__name__} cannot be saved")
    array = np.asarray(value)
    if array.dtype.kind not in _PLAIN_KINDS:
        return {"$": "objects", "value": _encode(array.tolist(), blocks)}
    blocks.append(array.astype(array.dtype.newbyteorder("<"), copy=False))
    return {"$": "array", "dtype": blocks[-1].dtype.str, "shape": list(array.shape)}


class _Decoder:
    """The inverse of `_encode`. Each array takes the next bytes of the data."""

    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return list(map(self.decode, node))
        if not isinstance(node, dict):
            return node
        tag = node.get("$")
        if tag is None:
            return {key: self.decode(item) for key, item in node.items()}
        if tag == "array":
            return self._array(np.dtype(str(node["dtype"])), node["shape"])
        value = self.decode(node["value"])
        if tag == "objects":
            return np.array(value, object)
        if tag in _TIMES:
            return _TIMES[tag].fromisoformat(value)
        return {"float": float, "tuple": tuple, "dict": dict}[tag](value)

    def _array(self, dtype: np.dtype[Any], shape: list[int]) -> Array:
        if dtype.kind not in _PLAIN_KINDS or not dtype.itemsize:
            raise ValueError(f"it holds an array of the unsupported type {dtype}")
        if len(shape) > 3 or not all(type(length) is int and length >= 0 for length in shape):
            raise ValueError("it holds an array with an impossible shape")
        size = math.prod(shape) * dtype.itemsize
        if size > len(self._rest):
            raise ValueError("it declares an array that is larger than the file")
        block, self._rest = self._rest[:size], self._rest[size:]
        if (
            dtype.kind == "U"
            and np.frombuffer(block, dtype.str[0] + "u4").max(initial=0) > 0x10FFFF
        ):
            raise ValueError("it holds text that is not Unicode")
        return np.frombuffer(block, dtype).reshape(shape).astype(dtype.newbyteorder("="))
