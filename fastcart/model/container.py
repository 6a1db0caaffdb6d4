"""The container of a saved model: a fixed header, JSON, then the bytes of the arrays."""

import io
import json
import os
import shutil
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, TypeAlias

from .._types import Array
from .codec import Decoder, encode

#: Nested plain values and arrays. What a file holds is of unknown shape until it has been checked.
State: TypeAlias = dict[str, Any]
#: A path, or a binary file that is already open.
File: TypeAlias = str | os.PathLike[str] | IO[bytes]

VERSION = 2
_MAGIC = b"FASTCART"
#: Magic, version, CRC-32 of everything after the header, bytes of JSON, bytes of arrays.
_HEADER = struct.Struct("<8sIIQQ")
#: Files are read in pieces, so that a damaged header cannot ask for more memory than they hold.
_PIECE_BYTES = 2**24


def check_file(file: object) -> None:
    """Refuse anything but a path or an open binary file."""
    is_open = hasattr(file, "read") or hasattr(file, "write")
    if isinstance(file, io.TextIOBase) or not (is_open or isinstance(file, str | os.PathLike)):
        raise TypeError(
            f"Expected a path or a binary file, not a {type(file).__name__}. Open a file with "
            '"rb" or "wb", or wrap bytes in io.BytesIO.'
        )


def check_version(version: int) -> None:
    """Refuse state that this release cannot read."""
    if not 1 <= version <= VERSION:
        advice = "upgrade fastcart" if version > VERSION else "it is damaged"
        age = "newer" if version > VERSION else "unknown"
        raise ValueError(f"it has the {age} format version {version}, not {VERSION}: {advice}")


def write_state(state: State, file: File) -> None:
    """Write nested plain values and arrays to a file."""
    arrays: list[Array] = []
    text = json.dumps(encode(state, arrays), allow_nan=False, separators=(",", ":")).encode()
    data = b"".join(array.tobytes() for array in arrays)
    header = _HEADER.pack(_MAGIC, VERSION, zlib.crc32(data, zlib.crc32(text)), len(text), len(data))
    if isinstance(file, str | os.PathLike):
        _replace_file(Path(file).resolve(), (header, text, data))
    else:
        for part in (header, text, data):
            file.write(part)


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


def read_state(file: File) -> State:
    """Return what `write_state` wrote, with its version. An open file is left just after it."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            state = read_state(opened)
            if opened.read(1):
                raise ValueError("it is too long or damaged, with bytes after the model")
        return state
    header = _read(file, _HEADER.size)
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise ValueError("it is not a fastcart model file")
    if len(header) < _HEADER.size:
        raise ValueError(
            "it is truncated" if header else "it is truncated, or already read to its end"
        )
    _, version, checksum, text_size, data_size = _HEADER.unpack(header)
    check_version(version)
    text, data = _read(file, text_size), _read(file, data_size)
    if missing := text_size + data_size - len(text) - len(data):
        raise ValueError(f"it is truncated or damaged, with {missing:,} bytes too few")
    if zlib.crc32(data, zlib.crc32(text)) != checksum:
        raise ValueError("it is damaged, since its checksum does not match")
    return {**Decoder(data).decode(json.loads(text)), "version": version}


def _read(file: IO[bytes], size: int) -> bytes:
    """Return so many bytes, or all that are left. A stream may give fewer than asked at a time."""
    pieces = []
    while size and (piece := file.read(min(size, _PIECE_BYTES))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
