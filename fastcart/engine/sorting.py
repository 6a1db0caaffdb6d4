"""Sort each column once, and derive the sorted columns of any subset of rows from that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels import partition, sort
from .._kernels.columns import Columns
from .._types import Array, Bools, Floats, Ints
from ..data.table import Table
from ..runtime.threads import Threads, spans
from ..tree.ragged import offsets
from .workspace import Workspace

#: Cells in one task: enough to be worth a thread, and few enough for Ctrl-C to be prompt.
TASK_CELLS = 2**17


def sort_table(
    table: Table, workspace: Workspace, threads: Threads, report: Callable[[str], None]
) -> Columns:
    """Return the sorted columns of a table's rows."""
    if hasattr(table, "csc"):
        return _sort_sparse(table, table.csc)
    n, n_columns, matrix = table.n_rows, len(table.schema), table.matrix
    entries = workspace.entries(n_columns, n + 1)
    keys, is_wide = entries[:, :n], np.zeros(n_columns, np.uint8)
    buffers: dict[int, Array] = {}

    def write_rows(_: int, rows: slice) -> None:
        assert matrix is not None
        sort.write_keys(matrix[rows], keys[:, rows], is_wide)

    def sort_values(thread: int, values: Floats, columns: slice) -> None:
        if thread not in buffers:
            buffers[thread] = np.empty(2 * n, np.uint64)
        sort.sort_columns(values, keys[columns], is_wide[columns], buffers[thread])

    def sort_group(thread: int, columns: slice) -> None:
        report(f"sorting column {columns.stop:,} of {n_columns:,}")
        if matrix is not None:
            return sort_values(thread, matrix[:, columns], columns)
        for index in range(columns.start, columns.stop):
            values, column = table.column(index)[:, None], slice(index, index + 1)
            sort.write_keys(values, keys[column], is_wide[column])
            sort_values(thread, values, column)

    if matrix is not None:  # one pass serves all columns, whichever way the matrix is stored
        threads.map(write_rows, spans(n, max(8 * TASK_CELLS // n_columns, 256)))
    threads.map(sort_group, spans(n_columns, TASK_CELLS // n + 1), workspace.sorters)
    return Columns(n_columns, entries)


def select_rows(columns: Columns, rows: Bools, workspace: Workspace, threads: Threads) -> Columns:
    """Return a copy of unsplit columns with only some rows, numbered from zero."""
    n = int(np.count_nonzero(rows))
    moved = np.full(len(rows), n, np.uint32)
    moved[rows] = np.arange(n, dtype=np.uint32)
    entries, tags, _ = columns.arrays
    if tags is None:
        chosen = Columns(columns.n_columns, workspace.entries(columns.n_columns, n + 1))
    else:
        chosen = _sparse_columns(columns.n_columns, n, np.empty_like(entries), np.empty_like(tags))
    threads.map(
        lambda _, span: partition.select(columns, chosen, moved, n, span.start, span.stop),
        spans(columns.n_columns, TASK_CELLS // n + 1),
    )
    return chosen


def _sort_sparse(table: Table, csc: Any) -> Columns:
    """List the non-zero cells, and every cell of a nominal column, since zero is a level."""
    from scipy import sparse

    schema = table.schema
    if not schema.is_plain:
        is_nominal = np.array([feature.is_nominal for feature in schema.features])
        ones = sparse.csc_array(np.ones((table.n_rows, 1), csc.dtype))
        csc = (csc + ones @ sparse.csr_array(is_nominal[None])).tocsc()
    listed = csc.data != 0
    values, rows = csc.data[listed].astype(np.float64), csc.indices[listed].astype(np.int32)
    starts = offsets(listed)[csc.indptr]
    counts = np.diff(starts)
    entries = np.empty(len(values) + 1, np.uint32)
    sort.sort_sparse(values, rows, starts, entries, np.empty(2 * counts.max(), np.uint64))
    negatives = np.diff(offsets(values < 0)[starts])
    runs = np.column_stack([negatives, counts - negatives]).ravel()
    tags = np.repeat(np.arange(len(runs) + 1, dtype=np.int32), np.append(runs, 1))
    return _sparse_columns(len(schema), table.n_rows, entries, tags)


def _sparse_columns(n_columns: int, n_rows: int, entries: Array, tags: Ints) -> Columns:
    cell_spans = np.empty((n_rows, 2), np.int64)
    cell_spans[0] = 0, len(entries) - 1
    return Columns(n_columns, entries, tags, cell_spans)
