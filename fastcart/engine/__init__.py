"""The seam between tree growth and the place where the sorted columns are kept.

Growth sees only nodes and splits. The columns may be in memory, in mapped files (both `local`)
or shared out among Dask workers (`cluster`).
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from .._types import Bools, Floats, Ints, Records
from ..data.schema import Schema
from ..data.table import Table
from ..growth.rules import Rules
from ..runtime.threads import Threads
from ..tree.routing import Router


class Frontier(NamedTuple):
    """Nodes at one depth, in the order of their rows."""

    nodes: Records
    #: Under monotonic constraints, how far below and above each node's value its children may be.
    bounds: Floats | None

    def part(self, chosen: Ints | slice) -> "Frontier":
        return Frontier(self.nodes[chosen], None if self.bounds is None else self.bounds[chosen])


class Division(NamedTuple):
    """The children of the last splits. The open ones are the new frontier."""

    children: Records
    is_open: Bools


class Outcome(NamedTuple):
    """What came of splitting some nodes."""

    #: For each node, its split and then any surrogates; and the levels that those list.
    questions: Records
    listed: list[Records]
    #: Two for each node.
    children: Records
    values: Floats


class Engine(Protocol):
    """The sorted columns of the rows of one tree."""

    def root(self) -> tuple[Records, Floats]:
        """Return the root, and its value, as arrays of length one."""

    def search(
        self, frontier: Frontier, division: Division | None, n_drawn: int, seed: int
    ) -> Records:
        """Return each node's best split on `n_drawn` random features.

        The first search after a split gets the `division`, and brings the columns up to date.
        """

    def split(self, nodes: Records, splits: Records) -> Outcome:
        """Send the rows of each node to two children."""


class Dataset(Protocol):
    """A training table whose columns have been sorted."""

    schema: Schema
    #: Whether several trees may grow on it at once.
    is_small: bool

    def engine(self, rules: Rules, rows: Bools | None, threads: Threads) -> Engine:
        """Return an engine for some rows. For None it uses all rows, and uses up the dataset."""

    def cells(self, rows: Ints, features: Ints, threads: Threads) -> Floats:
        """Return the float64 value of each row for the feature beside it."""

    def route(self, router: Router, rows: Ints) -> Iterator[tuple[Table | None, Ints]]:
        """Yield the leaves of some ascending rows in batches, with their table if it is at hand."""
