"""The engine for the columns that one process holds: it deals the kernels' work to threads."""

from typing import NamedTuple

import numpy as np

from .._kernels.columns import Columns
from .._kernels.criterion import Criterion
from .._kernels.partition import Partitioner
from .._kernels.records import NODE, SPLIT
from .._kernels.search import Searcher, keep_better
from .._kernels.sides import Marker
from .._types import Floats, Ints, Records
from ..criteria.target import Target
from ..growth.rules import Rules
from ..runtime.threads import Threads
from ..tree.ragged import offsets
from . import Division, Frontier, Outcome
from .tasks import is_one_task, plan

#: The effort of giving one row its side and its new position.
ROW_EFFORT = 4


class Kernels(NamedTuple):
    """What one thread works with. Each holds scratch space of its own."""

    criterion: Criterion
    searcher: Searcher
    marker: Marker
    partitioner: Partitioner


class Share:
    """An `Engine` over some adjacent columns of the table, from `first_feature` on."""

    def __init__(
        self,
        columns: Columns,
        rows: Ints,
        target: Target,
        rules: Rules,
        threads: Threads,
        first_feature: int,
    ) -> None:
        n = self._n_rows = len(rows)
        #: By position: the side that each row takes at this level.
        self.side = np.zeros(n, np.uint8)
        self._threads, self._n_columns = threads, columns.n_columns
        self._n_questions = 1 + rules.n_surrogates
        # A model tree's scan is quick only under a good bar, which a rough search first finds.
        self._starts_rough = target.design is not None
        entries, tags, _ = columns.arrays
        self._is_sparse = tags is not None
        cells_per_row = entries.size / n if target.skips_zeros else columns.n_columns
        self._search_effort = cells_per_row * (1 + target.effort)
        self._split_effort = ROW_EFFORT + 2 * target.effort + rules.n_surrogates * cells_per_row

        moved = np.empty(n, np.uint32)
        cache = np.empty(n * target.kernel.row_bytes(target), np.uint8)

        def make_kernels() -> Kernels:
            criterion = target.kernel(target, rows, cache)
            criterion.on_pause = threads.check
            searcher = Searcher(criterion, columns, rules, first_feature)
            partitioner = Partitioner(columns, rows, self.side, moved)
            return Kernels(criterion, searcher, Marker(searcher, self.side), partitioner)

        is_small = is_one_task(n * max(self._search_effort, self._split_effort), threads.count)
        self._kernels = [make_kernels() for _ in range(1 if is_small else threads.count)]
        self.criterion = self._kernels[0].criterion

    def root(self) -> tuple[Records, Floats]:
        root, value = np.zeros(1, NODE), np.empty((1, self.criterion.n_values))
        root["size"] = self._n_rows
        self.criterion.measure(root, value)
        return root, value

    def search(
        self, frontier: Frontier, division: Division | None, n_drawn: int, seed: int
    ) -> Records:
        if division and self._is_sparse:  # a sparse node's columns can only be divided together
            self._partition_sparse(division)
            division = None
        splits = np.zeros(len(frontier.nodes), SPLIT)
        if self._starts_rough:
            self._scan(frontier, division, (n_drawn, seed), splits, is_rough=True)
            division = None
        self._scan(frontier, division, (n_drawn, seed), splits, is_rough=False)
        return splits

    def _scan(
        self,
        frontier: Frontier,
        division: Division | None,
        draw: tuple[int, int],
        best: Records,
        is_rough: bool,
    ) -> None:
        """Each task partitions some columns of some parents, then scans them while in cache."""
        tasks, groups = self._plan_search(frontier.nodes, division)
        splits = [best] + [best.view(np.uint8).copy().view(SPLIT) for _ in groups[1:]]

        def work(thread: int, task: tuple[slice, slice, int]) -> None:
            (pairs, batch, group), kernels = task, self._kernels[thread]
            columns = groups[group]
            if division:
                kernels.partitioner.partition(
                    division.children[pairs], division.is_open[pairs], columns.start, columns.stop
                )
            own_draw = draw[0], draw[1] + batch.start
            kernels.searcher.search(
                frontier.part(batch), splits[group][batch], columns, own_draw, is_rough
            )

        self._threads.map(work, tasks, len(self._kernels))
        for later in splits[1:]:
            keep_better(best, later)

    def split(self, nodes: Records, splits: Records | None, divides: bool = True) -> Outcome:
        """Without `splits`, the sides are already set. Without `divides`, only they are found."""
        n_children = 2 * len(nodes) if divides else 0
        children, values = (
            np.empty(n_children, NODE),
            np.empty((n_children, self.criterion.n_values)),
        )
        questions = np.empty(0, SPLIT) if splits is None else splits[:, None]
        if self._n_questions > 1:
            questions = questions.repeat(self._n_questions, axis=1)

        def work(thread: int, batch: slice) -> Records | None:
            kernels, pairs, listed = self._kernels[thread], _children(batch), None
            if splits is not None:
                listed = kernels.marker.mark(nodes[batch], questions[batch], batch.start)
            if divides:
                kernels.partitioner.renumber(nodes[batch], children[pairs])
                kernels.criterion.measure(children[pairs], values[pairs])
            return listed

        batches = self._batches(nodes["size"], self._split_effort)
        listed = self._threads.map(work, batches, len(self._kernels))
        return Outcome(questions, [part for part in listed if part is not None], children, values)

    def _partition_sparse(self, division: Division) -> None:
        def work(thread: int, parents: slice) -> None:
            pairs = _children(parents)
            partitioner = self._kernels[thread].partitioner
            partitioner.partition(division.children[pairs], division.is_open[pairs], 0, 0)

        batches = self._batches(_parent_sizes(division), self._search_effort)
        self._threads.map(work, batches, len(self._kernels))

    def _plan_search(
        self, nodes: Records, division: Division | None
    ) -> tuple[list[tuple[slice, slice, int]], list[slice]]:
        """Return tasks as (children to partition, open nodes to scan, group), and the groups."""
        if self._is_one_task(nodes["size"], self._search_effort):
            return [(slice(None), slice(0, None), 0)], [slice(0, self._n_columns)]
        sizes = _parent_sizes(division) if division else nodes["size"]
        batches, groups = plan(sizes, self._search_effort, self._n_columns, self._threads.count)
        pairs = list(map(_children, batches))
        if division:
            place = offsets(division.is_open.view(np.uint8))
            batches = [slice(int(place[pair.start]), int(place[pair.stop])) for pair in pairs]
        parts = zip(pairs, batches, strict=True)
        return [(*part, group) for part in parts for group in range(len(groups))], groups

    def _batches(self, sizes: Ints, effort: float) -> list[slice]:
        if self._is_one_task(sizes, effort):
            return [slice(0, len(sizes))]
        return plan(sizes, effort, 1, self._threads.count)[0]

    def _is_one_task(self, sizes: Ints, effort: float) -> bool:
        count = self._threads.count  # the first test spares small tables the sum
        return is_one_task(self._n_rows * effort, count) or is_one_task(sizes.sum() * effort, count)


def _children(parents: slice) -> slice:
    return slice(2 * parents.start, 2 * parents.stop)


def _parent_sizes(division: Division) -> Ints:
    """Return the rows of each pair of children that will be searched."""
    sizes = division.children["size"] * division.is_open
    return sizes[::2] + sizes[1::2]
