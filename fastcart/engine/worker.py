"""What runs on a Dask worker: the usual engine, over that worker's share of the columns."""

import pickle
import weakref
from dataclasses import replace

import numpy as np

from .._types import Array, Floats, Ints, Records
from ..criteria.target import Target
from ..data.schema import Schema
from ..data.table import ColumnTable, Table
from ..fitting.settings import Settings
from ..growth.rules import Rules
from ..runtime.threads import Threads
from ..tree.ragged import ranges
from . import Division, Frontier
from .local import LocalDataset

Piece = list[Floats]


def cut_piece(part: Table, columns: range) -> Piece:
    """Return one share's columns of a partition."""
    return [part.column(index) for index in columns]


def side_bytes(nodes: Records) -> Ints:
    """Return which bytes of the packed sides cover the rows of these nodes."""
    first = nodes["start"] // 8
    return ranges(first, (nodes["start"] + nodes["size"] - 1) // 8 - first + 1)


class _PieceTable(ColumnTable):
    """Pieces of partitions, joined a column at a time."""

    def __init__(self, schema: Schema, pieces: list[Piece]) -> None:
        super().__init__(schema, sum(len(piece[0]) for piece in pieces), {})
        self._pieces = pieces

    def column(self, index: int) -> Floats:
        return np.concatenate([piece[index] for piece in self._pieces])


class ShareActor:
    """One share, as a Dask actor. Its methods are those of an `Engine`, in a form fit to send."""

    def __init__(self, pieces: list[Piece], columns: range) -> None:
        self._pieces, self._columns = list(pieces), columns

    def call(self, message: bytes) -> bytes:
        """Run a method. An error comes back as a result, to tell it from a lost connection."""
        name, arguments = pickle.loads(message)
        try:
            return pickle.dumps(getattr(self, name)(*arguments), protocol=4)
        except Exception as error:
            return pickle.dumps(error)

    def load(self, schema: Schema, target: Target, settings: Settings, copies: bool) -> None:
        own = replace(schema, features=schema.features[self._columns.start : self._columns.stop])
        table = _PieceTable(own, self._pieces)
        self._threads = Threads(settings.n_jobs or 1)
        weakref.finalize(self, self._threads.__exit__)
        self._data = LocalDataset(table, target, settings, copies, self._columns.start)

    def sort(self) -> None:
        self._data.sort(self._threads, lambda _: None)
        self._pieces.clear()

    def start(self, rules: Rules, rows: Array | None, n_rows: int) -> tuple[Records, Floats]:
        self.__dict__.pop("_share", None)  # free the last tree's columns first
        chosen = None if rows is None else np.unpackbits(rows, count=n_rows).view(bool)
        self._share = self._data.engine(rules, chosen, self._threads)
        return self._share.root()

    def search(
        self, frontier: Frontier, division: Division | None, n_drawn: int, seed: int
    ) -> Records:
        return self._share.search(frontier, division, n_drawn, seed)

    def mark(self, nodes: Records, splits: Records) -> tuple[Records, list[Records], Array]:
        """Apply splits that are all on this share's columns, and return their rows' sides too."""
        self._share.side[:] = 0
        questions, listed, _, _ = self._share.split(nodes, splits, divides=False)
        return questions, listed, np.packbits(self._share.side)[side_bytes(nodes)]

    def divide(self, nodes: Records, sides: Array) -> tuple[Records, Floats] | None:
        self._share.side[:] = np.unpackbits(sides, count=len(self._share.side))
        _, _, children, values = self._share.split(nodes, None)
        return None if self._columns.start else (children, values)  # every share finds the same
