"""The engine for columns that this process holds: it deals the kernels' work to threads."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from .._kernels.columns.columns import Columns
from .._kernels.columns.partition import Partitioner
from .._kernels.criteria.scanner import Scanner
from .._kernels.records import NODE, SPLIT
from .._kernels.search.divide import Divider
from .._kernels.search.search import Searcher, keep_best
from .._kernels.search.sides import Sides
from .._kernels.search.surrogates import Surrogates
from .._types import Floats, Ints, Records
from ..criteria.base import Criterion, Target
from ..runtime.threads import Threads
from .interface import Frontier, Nodes, SearchRules
from .splits import CategoryList, Splits, join_categories, side_by_side
from .tasks import Planner

#: Roughly the nanoseconds that it takes to give one row its side and its new position.
ROW_EFFORT = 4
#: A scan that starts rough skips cuts by bounds that have rounding errors, so its result can
#: depend on the columns scanned before it. Its tasks are the same for any number of threads.
PLANNED_THREADS = 6

T = TypeVar("T")


class Kernels(NamedTuple):
    """What one thread works with. Each holds scratch space of its own."""

    scanner: Scanner
    partitioner: Partitioner
    searcher: Searcher
    sides: Sides
    divider: Divider


class LocalEngine:
    """An `Engine` over some columns, which it rearranges, like `rows`, as nodes are split.

    `apply` moves only the rows. A node gets its part of a column when that is first read, so
    that the column is still in cache for the scan, and leaves cost nothing.
    """

    def __init__(
        self,
        columns: Columns,
        rows: Ints,
        criterion: Criterion,
        target: Target,
        rules: SearchRules,
        threads: Threads,
    ) -> None:
        n, footprint = len(rows), criterion.footprint(target)
        #: By position: the side that each row takes at this depth.
        self.side = np.zeros(n, np.uint8)
        self._columns, self._rows, self._rules, self._threads = columns, rows, rules, threads
        self._starts_rough = criterion.starts_rough
        row_cells = columns.n_cells / n if footprint.skips_zeros else columns.n_columns
        n_planned = PLANNED_THREADS if criterion.starts_rough else threads.count
        self._searches = Planner(n, row_cells * (1 + footprint.nanoseconds), n_planned)
        self._moves = Planner(n, ROW_EFFORT + 2 * footprint.nanoseconds, threads.count)

        target, swaps = target.take(rows), np.empty(n, np.int32)
        make_scanner = criterion.scanners(target, rows)

        def make_kernels() -> Kernels:
            scanner, partitioner = make_scanner(), Partitioner(columns, swaps)
            scanner.on_pause = threads.check
            return Kernels(
                scanner,
                partitioner,
                Searcher(scanner, partitioner, rules),
                Sides(partitioner, target.weights, self.side),
                Divider(scanner, partitioner, self.side, swaps, rows, *target),
            )

        is_small = self._searches.is_always_one_task and self._moves.is_always_one_task
        self._kernels = [make_kernels() for _ in range(1 if is_small else threads.count)]
        self._root = self._new_nodes(1)
        self._root.records[0] = 0
        self._root.records["size"] = n
        self._kernels[0].scanner.measure(*self._root)
        self._expect(self._root, is_stale=False)

    def root(self) -> Nodes:
        return self._root

    def rows(self) -> Ints:
        return self._rows

    def best_splits(self, frontier: Frontier) -> Splits:
        reached = None
        if self._starts_rough:
            reached = self._search(frontier, None, is_rough=True).records["score"].flatten()
        return self._search(frontier, reached, is_rough=False)

    def best_split_per_column(self, frontier: Frontier) -> Splits:
        def search(thread: int, column: int) -> Splits:
            best = np.empty((len(frontier.nodes), 1), SPLIT)
            searcher = self._kernels[thread].searcher
            listed = searcher.search(frontier, None, False, column, column + 1, best)
            return Splits(best, join_categories([(best, listed)]))

        self._update_columns(frontier.nodes)
        columns = range(self._columns.n_columns)
        return side_by_side(self._threads.map(search, columns, len(self._kernels)))

    def with_surrogates(self, nodes: Records, splits: Splits) -> Splits:
        found = np.empty((len(nodes), self._rules.n_surrogates), SPLIT)

        def find(kernels: Kernels, batch: slice) -> tuple[Records, CategoryList | None]:
            own, part = splits.records[batch, 0], found[batch]
            finder = Surrogates(kernels.sides, self._rules)
            return part, finder.find(nodes[batch], own, *splits.categories, part)

        listed = self._in_batches(find, nodes, self._searches)
        return side_by_side([splits, Splits(found, join_categories(listed))])

    def apply(self, nodes: Records, splits: Splits) -> Nodes:
        self.find_sides(nodes, splits)
        return self.divide(nodes)

    def find_sides(self, nodes: Records, splits: Splits) -> None:
        """The first half of `apply`: set `side` for the rows of the nodes."""

        def mark(kernels: Kernels, batch: slice) -> None:
            kernels.sides.mark(nodes[batch], splits.records[batch], *splits.categories)

        self._in_batches(mark, nodes, self._moves)

    def divide(self, nodes: Records) -> Nodes:
        """The second half of `apply`: move the rows of the nodes as `side` says."""
        children = self._new_nodes(2 * len(nodes))

        def divide(kernels: Kernels, batch: slice) -> None:
            pairs = slice(2 * batch.start, 2 * batch.stop)
            records, observed = children.records[pairs], children.observed[pairs]
            kernels.divider.divide(nodes[batch], pairs.start, records, observed)

        self._in_batches(divide, nodes, self._moves)
        self._expect(children, is_stale=True)
        return children

    def _search(self, frontier: Frontier, reached: Floats | None, is_rough: bool) -> Splits:
        nodes, n_columns = frontier.nodes, self._columns.n_columns
        best = np.empty((len(nodes), 1), SPLIT)
        # A batch that is shared between tasks gets a split from each column, to choose from later.
        tasks = self._searches.tasks(nodes, n_columns)
        shared = {
            batch.start: (batch, np.empty((batch.stop - batch.start, n_columns), SPLIT))
            for batch, group in tasks
            if group.start == 0 and group.stop < n_columns
        }
        for batch, _ in shared.values() if self._columns.is_sparse else ():
            self._update_columns(nodes[batch])  # sparse columns can only be divided together

        def search(thread: int, task: tuple[slice, slice]) -> tuple[Records, CategoryList | None]:
            batch, group = task
            found = shared[batch.start][1] if batch.start in shared else best[batch]
            listed = self._kernels[thread].searcher.search(
                frontier.take(batch) if len(tasks) > 1 else frontier,
                None if reached is None else reached[batch],
                is_rough,
                group.start,
                group.stop,
                found,
            )
            return found[:, group] if batch.start in shared else found, listed

        categories = join_categories(self._threads.map(search, tasks, len(self._kernels)))
        for batch, found in shared.values():
            self._is_stale[nodes["index"][batch] // 2] = False
            keep_best(nodes[batch], found, best[batch, 0])
        return Splits(best, categories)

    def _update_columns(self, nodes: Records) -> None:
        self._kernels[0].partitioner.update_all(nodes)

    def _new_nodes(self, n: int) -> Nodes:
        return Nodes(np.empty(n, NODE), np.empty((n, self._kernels[0].scanner.n_values)))

    def _expect(self, nodes: Nodes, is_stale: bool) -> None:
        """Move on to a new depth, at which each pair of siblings may still await its columns."""
        self._is_stale = np.full((len(nodes.records) + 1) // 2, is_stale)
        for kernels in self._kernels:
            kernels.partitioner.expect(nodes.records, self._is_stale)

    def _in_batches(
        self, work: Callable[[Kernels, slice], T], nodes: Records, planner: Planner
    ) -> list[T]:
        return self._threads.map(
            lambda thread, task: work(self._kernels[thread], task[0]),
            planner.tasks(nodes),
            len(self._kernels),
        )
