"""The engine for the columns that one process holds: it deals the kernels' work to threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._kernels.columns import Columns
from .._kernels.criterion import Criterion
from .._kernels.partition import Partitioner
from .._kernels.records import NODE, SPLIT
from .._kernels.search import Searcher, keep_better
from .._kernels.sides import Marker
from .._types import Bools, Floats, Ints, Records
from ..rules import Rules
from ..target import Target
from ..threads import R, T, Threads, spans
from . import Frontier

#: The size of a task in rough nanoseconds: worth waking a thread for, yet prompt for Ctrl-C.
LEAST_EFFORT = 60_000
MOST_EFFORT = 50_000_000
TASKS_PER_THREAD = 4
#: The effort of giving one row its side, or its new position.
ROW_EFFORT = 3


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
        first_feature: int = 0,
    ) -> None:
        n = len(rows)
        #: By position: the row of the table, and the side that it takes at this level.
        self.rows, self.side = rows, np.zeros(n, np.uint8)
        self._threads, self._n_columns = threads, columns.n_columns
        self._n_questions = 1 + rules.n_surrogates
        self._effort = target.effort
        self._cells_per_row = columns.arrays[0].size / n
        moved, cache = (
            np.empty(n, np.uint32),
            np.empty(n * target.kernel.row_bytes(target), np.uint8),
        )
        self._kernels = []
        for _ in range(
            threads.count if n * self._cells_per_row * self._effort > LEAST_EFFORT else 1
        ):
            criterion = target.kernel(target, rows, cache)
            searcher = Searcher(criterion, columns, rules, first_feature)
            partitioner = Partitioner(columns, rows, self.side, moved)
            self._kernels.append(
                Kernels(criterion, searcher, Marker(searcher, self.side), partitioner)
            )
        self.criterion = self._kernels[0].criterion

    def root(self) -> tuple[Records, Floats]:
        root, value = np.zeros(1, NODE), np.empty((1, self.criterion.n_values))
        root["size"] = len(self.rows)
        self.criterion.measure(root, value)
        return root, value

    def search(self, frontier: Frontier, n_drawn: int, seed: int) -> Records:
        nodes = frontier.nodes
        batches, groups = self._plan(nodes["size"], self._cells_per_row * self._effort, True)
        splits = [np.empty(len(nodes), SPLIT) for _ in groups]

        def work(thread: int, task: tuple[slice, int]) -> None:
            batch, group = task
            self._kernels[thread].searcher.search(
                nodes[batch],
                None if frontier.bounds is None else frontier.bounds[batch],
                splits[group][batch],
                groups[group].start,
                groups[group].stop,
                n_drawn,
                seed + batch.start,
            )

        self._run(work, [(batch, group) for batch in batches for group in range(len(groups))])
        for later in splits[1:]:
            keep_better(splits[0], later)
        return splits[0]

    def mark(self, nodes: Records, splits: Records) -> tuple[Records, list[Records]]:
        questions, effort = splits[:, None], ROW_EFFORT
        if self._n_questions > 1:
            questions = questions.repeat(self._n_questions, axis=1)
            effort *= self._n_columns

        def work(thread: int, batch: slice) -> Records | None:
            return self._kernels[thread].marker.mark(nodes[batch], questions[batch], batch.start)

        listed = self._run(work, self._plan(nodes["size"], effort)[0])
        return questions, [levels for levels in listed if levels is not None]

    def divide(self, nodes: Records) -> tuple[Records, Floats]:
        children = np.empty(2 * len(nodes), NODE)
        values = np.empty((len(children), self.criterion.n_values))

        def work(thread: int, batch: slice) -> None:
            pairs, kernels = slice(2 * batch.start, 2 * batch.stop), self._kernels[thread]
            kernels.partitioner.renumber(nodes[batch], children[pairs])
            kernels.criterion.measure(children[pairs], values[pairs])

        self._run(work, self._plan(nodes["size"], ROW_EFFORT + 2 * self._effort)[0])
        return children, values

    def partition(self, children: Records, is_open: Bools) -> None:
        def work(thread: int, task: tuple[slice, slice]) -> None:
            batch, group = task
            pairs = slice(2 * batch.start, 2 * batch.stop)
            self._kernels[thread].partitioner.partition(
                children[pairs], is_open[pairs], group.start, group.stop
            )

        sizes = children["size"]
        batches, groups = self._plan(sizes[::2] + sizes[1::2], self._cells_per_row, True)
        self._run(work, [(batch, group) for batch in batches for group in groups])

    def _run(self, work: Callable[[int, T], R], tasks: list[T]) -> list[R]:
        if len(tasks) == 1:
            return [work(0, tasks[0])]
        return self._threads.map(work, tasks, len(self._kernels))

    def _plan(
        self, sizes: Ints, effort: float, by_column: bool = False
    ) -> tuple[list[slice], list[slice]]:
        """Divide work of this effort per row into batches of nodes and groups of columns."""
        everything = [slice(0, len(sizes))], [slice(0, self._n_columns)]
        count = self._threads.count
        if len(self.rows) * effort < (2 * LEAST_EFFORT if count > 1 else MOST_EFFORT):
            return everything
        ends = np.cumsum(sizes)
        total = ends[-1] * effort
        fair = total / (count * TASKS_PER_THREAD) if count > 1 else total
        task_rows = min(max(fair, LEAST_EFFORT), MOST_EFFORT) / effort
        n_groups = min(int(sizes.max() / task_rows + 0.5), self._n_columns) if by_column else 1
        groups = spans(self._n_columns, -(-self._n_columns // max(n_groups, 1)))
        task_rows *= len(groups)
        cuts = ends.searchsorted(np.arange(task_rows, ends[-1], task_rows).astype(ends.dtype)) + 1
        edges = sorted({0, len(sizes), *cuts.tolist()})
        return [slice(*pair) for pair in pairwise(edges)], groups
