"""What runs on a Dask worker: the usual engine, over that worker's shard of the columns."""

import pickle
import weakref

import numpy as np

from .._types import Array, Floats, Ints, Records
from ..data.schema import Schema
from ..data.table import ColumnTable, Table
from ..runtime.threads import Threads
from ..tree.ragged import ranges
from .dataset import LocalDataset
from .interface import Frontier, Job, Nodes, SearchRules
from .splits import Splits

Piece = list[Floats]


def cut_piece(part: Table, columns: range) -> Piece:
    """Return one shard's columns of a partition."""
    return [part.column(index) for index in columns]


def side_bytes(nodes: Records) -> Ints:
    """Return which bytes of the packed sides cover the rows of these nodes."""
    first = nodes["start"] // 8
    return ranges(first, (nodes["start"] + nodes["size"] - 1) // 8 - first + 1)


class ShardActor:
    """One shard, as a Dask actor. Its methods are those of an `Engine`, in a form fit to send."""

    def __init__(self, pieces: list[Piece], columns: range) -> None:
        self._pieces, self._columns = list(pieces), columns

    def call(self, message: bytes) -> bytes:
        """Run a method. An error comes back as a result, to tell it from a lost connection."""
        name, arguments = pickle.loads(message)
        try:
            return pickle.dumps(getattr(self, name)(*arguments), protocol=4)
        except Exception as error:
            return pickle.dumps(error)

    def load(self, schema: Schema, job: Job, n_threads: int) -> None:
        self._threads = Threads(n_threads)
        weakref.finalize(self, self._threads.__exit__)
        columns = dict(
            zip(self._columns, map(np.concatenate, zip(*self._pieces, strict=True)), strict=True)
        )
        self._table = ColumnTable(schema, len(job.target.y), columns)
        self._job = job._replace(features=np.array(self._columns, np.int32))
        self._pieces.clear()

    def prepare(self) -> None:
        self._data = LocalDataset(self._table, self._job, self._threads, lambda _: None)

    def start(self, rules: SearchRules, rows: Array) -> Nodes:
        self.__dict__.pop("_engine", None)  # free the last tree's columns first
        chosen = np.unpackbits(rows, count=self._table.n_rows).view(bool)
        self._engine = self._data.engine(rules, chosen, self._threads)
        self._nodes = self._engine.root()
        return self._nodes

    def rows(self) -> Ints:
        return self._engine.rows()

    def best_splits(self, frontier: Frontier) -> Splits:
        return self._engine.best_splits(frontier)

    def best_split_per_column(self, frontier: Frontier) -> Splits:
        return self._engine.best_split_per_column(frontier)

    def find_sides(self, nodes: Ints, splits: Splits) -> Array:
        """Return the packed sides of the nodes' rows, for splits on this shard's columns."""
        self._engine.side[:] = 0
        self._engine.find_sides(nodes, splits)
        return np.packbits(self._engine.side)[side_bytes(self._nodes.records[nodes])]

    def divide(self, nodes: Ints, sides: Array) -> Nodes | None:
        self._engine.side[:] = np.unpackbits(sides, count=len(self._engine.side))
        self._nodes = self._engine.apply(nodes, None)
        return None if self._columns.start else self._nodes  # every shard finds the same
