"""A table that this process sorts and keeps, in memory or in mapped files."""

from collections.abc import Callable, Iterator

import numpy as np

from .._types import Bools, Floats, Ints
from ..criteria.target import Target
from ..data.table import Table
from ..fitting.settings import Settings
from ..growth.rules import Rules
from ..runtime.threads import Threads, count_threads, spans
from ..tree.routing import Router
from .share import Share
from .sorting import select_rows, sort_table
from .workspace import Needs, plan_workspace

#: Up to this effort per level, a tree for each thread beats all threads on one tree.
SMALL_EFFORT = 4_000_000
#: The memory that a leaf takes at the peak of growth and pruning, and more for each class.
LEAF_BYTES = 350
CLASS_BYTES = 48


class LocalDataset:
    """A `Dataset` in this process. Its columns are the table's from `first_feature` on."""

    def __init__(
        self, table: Table, target: Target, settings: Settings, copies: bool, first_feature: int = 0
    ) -> None:
        """`copies` says whether any tree will be grown on only some of the rows."""
        self.schema, self._table, self._target = table.schema, table, target
        self._first_feature = first_feature
        n_cells = table.csc.nnz if hasattr(table, "csc") else table.n_rows * len(table.schema)
        needs = Needs(
            table.n_rows,
            target.kernel.row_bytes(target) + target.scratch_bytes(count_threads(settings.n_jobs)),
            4 * n_cells * (1 + copies),
            (LEAF_BYTES + CLASS_BYTES * target.n_classes) * _foreseeable_leaves(target, settings),
        )
        self._workspace = plan_workspace(needs, settings.memory_limit, settings.work_dir)
        self.is_small = (
            n_cells * target.effort < SMALL_EFFORT
            and self._workspace.directory is None
            and settings.memory_limit is None
        )

    def sort(self, threads: Threads, report: Callable[[str], None]) -> None:
        self._columns = sort_table(self._table, self._workspace, threads, report)

    def close(self) -> None:
        """Let go of the sorted columns, even if a traceback still refers to this dataset."""
        self.__dict__.pop("_columns", None)

    def engine(self, rules: Rules, rows: Bools | None, threads: Threads) -> Share:
        if rows is None:
            columns, numbers = self._columns, np.arange(self._table.n_rows, dtype=np.int32)
            self.close()
        else:
            columns = select_rows(self._columns, rows, self._workspace, threads)
            numbers = np.flatnonzero(rows).astype(np.int32)
        return Share(columns, numbers, self._target, rules, threads, self._first_feature)

    def cells(self, rows: Ints, features: Ints, threads: Threads) -> Floats:
        values = np.empty(len(rows))

        def gather(_: int, part: slice) -> None:
            values[part] = self._table.cells(rows[part], features[part])

        # Only a matrix can give a few cells without reading whole columns.
        size = len(rows) + 1 if self._table.matrix is None else 2**15
        threads.map(gather, spans(len(rows), size))
        return values

    def route(self, router: Router, rows: Ints) -> Iterator[tuple[Table, Ints]]:
        features = router.tree.used_features
        for piece in spans(len(rows), 2**22 // len(self.schema) + 1024):
            yield from router.route(self._table.take(rows[piece], features))


def _foreseeable_leaves(target: Target, settings: Settings) -> int:
    """Return about how many leaves the target's distinct values will force, where that shows."""
    n = len(target.y)
    if settings.min_impurity_decrease:
        return 0
    most = min(4 * target.n_classes, n)
    if n >= 100_000 and not target.n_classes:
        sample = target.y[:: n // 1000, 0]
        most = n if len(np.unique(sample)) > 0.9 * len(sample) else 0
    sizes = (
        settings.min_samples_leaf,
        settings.min_samples_split,
        settings.min_weight_fraction_leaf,
    )
    leaf, split, share = (size if isinstance(size, int) else size * n for size in sizes)
    by_size = int(n / max(leaf, split / 2, share))
    return min(most, by_size, 2 ** min(settings.max_depth or 30, 30), settings.max_leaf_nodes or n)
