"""Cut one level's work into tasks. Effort is measured in rough nanoseconds."""

from itertools import pairwise

import numpy as np

from .._types import Ints
from ..runtime.threads import spans

#: A task is worth waking a thread for, and yet short enough for Ctrl-C to be prompt.
LEAST_EFFORT = 60_000
MOST_EFFORT = 50_000_000
TASKS_PER_THREAD = 3


def is_one_task(effort: float, n_threads: int) -> bool:
    """Return whether so much work is best done in one piece."""
    return effort < (3 * LEAST_EFFORT if n_threads > 1 else MOST_EFFORT)


def plan(
    sizes: Ints, row_effort: float, n_columns: int, n_threads: int
) -> tuple[list[slice], list[slice]]:
    """Return batches of nodes and groups of columns; a task is one of each.

    Columns are divided only when a node is too large for one task, because the best split so far
    speeds up the scans of a task's later columns.
    """
    ends = sizes.cumsum()
    n_rows = int(ends[-1])
    fair = n_rows * row_effort / (n_threads * TASKS_PER_THREAD if n_threads > 1 else 1)
    task_rows = min(max(fair, LEAST_EFFORT), MOST_EFFORT) / row_effort
    n_groups = min(max(round(int(sizes.max()) / task_rows), 1), n_columns)
    groups = spans(n_columns, -(-n_columns // n_groups))
    step = int(task_rows * len(groups)) + 1
    cuts = ends.searchsorted(np.arange(step, n_rows, step)).tolist()
    edges = sorted({0, len(sizes), *(cut + 1 for cut in cuts)})
    return [slice(*pair) for pair in pairwise(edges)], groups
