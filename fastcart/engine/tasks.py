"""Cut one depth's work into tasks. Effort is measured in rough nanoseconds."""

from itertools import pairwise

import numpy as np

from .._types import Ints, Records

#: A task is worth waking a thread for, and yet short enough for Ctrl-C to be prompt.
LEAST_EFFORT = 60_000
MOST_EFFORT = 50_000_000
#: Several tasks even out the threads' loads, which pays once each can have this much effort.
TASKS_PER_THREAD, AMPLE_EFFORT = 3, 1_500_000
#: A column gets a split record of its own only for this much effort. Sparse ones may have less.
LEAST_COLUMN_EFFORT = 30


class Planner:
    """Plans one kind of work, whose effort is in proportion to the rows."""

    def __init__(self, n_rows: int, row_effort: float, n_threads: int) -> None:
        self._row_effort, self._n_threads = row_effort, n_threads
        self._one_task = 3 * LEAST_EFFORT if n_threads > 1 else MOST_EFFORT
        self.is_always_one_task = n_rows * row_effort < self._one_task

    def tasks(self, records: Records, nodes: Ints, n_columns: int = 1) -> list[tuple[slice, slice]]:
        """Return batches of nodes, each with a group of columns. Siblings stay together.

        Columns are divided only when a node is too large for one task, because the best split so
        far speeds up the scans of a task's later columns.
        """
        whole = [(slice(0, len(nodes)), slice(0, n_columns))]
        if self.is_always_one_task:  # this spares small tables the sum
            return whole
        ends = records["size"][nodes].cumsum()
        n_rows = int(ends[-1])
        effort = n_rows * self._row_effort
        if effort < self._one_task:
            return whole
        each = effort / self._n_threads
        fair = max(each / TASKS_PER_THREAD, min(each, AMPLE_EFFORT))
        task_rows = int(min(max(fair, LEAST_EFFORT), MOST_EFFORT) / self._row_effort) + 1

        def siblings(node: int) -> range:
            parents = (nodes[max(node - 1, 0) : node + 2] // 2).tolist()
            own = parents[node > 0]
            first = node - (node > 0 and parents[0] == own)
            return range(first, first + parents.count(own))

        edges, n_groups = {0, len(nodes)}, {}
        for node in set(ends.searchsorted(np.arange(task_rows, n_rows, task_rows)).tolist()):
            pair = siblings(node)
            edges.add(pair.stop)
            size = int(ends[pair.stop - 1] - (ends[pair.start - 1] if pair.start else 0))
            if size > 1.5 * task_rows:
                edges.add(pair.start)
                if size * self._row_effort >= LEAST_COLUMN_EFFORT * n_columns:
                    n_groups[pair.start] = min(round(size / task_rows), n_columns)
        return [
            (slice(start, stop), group)
            for start, stop in pairwise(sorted(edges))
            for group in even_spans(n_columns, n_groups.get(start, 1))
        ]


def even_spans(n: int, parts: int) -> list[slice]:
    """Return so many slices, of nearly equal length, that cover ``range(n)``."""
    return [slice(n * k // parts, n * (k + 1) // parts) for k in range(parts)]
