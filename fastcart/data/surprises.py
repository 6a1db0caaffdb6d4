"""The one warning for what a fitted model meets in new rows that training did not show it."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from .messages import listing, warn
from .schema import Label
from .table import Table


class Surprises:
    """A tally of unseen labels and of blank columns, over one or more batches of rows."""

    def __init__(self) -> None:
        #: By column, how many rows hold each label that the model does not know.
        self._unseen: dict[str, Counter[Label]] = {}
        #: The columns that had no gaps in training and have no values now; None before any check.
        self._blank: list[str] | None = None

    def count(self, column: str, label: Label, n_rows: int) -> None:
        """Take note of rows that hold an unseen label."""
        self._unseen.setdefault(column, Counter())[label] += n_rows

    def find_blanks(self, table: Table, indices: Iterable[int]) -> None:
        """Take note of the blank columns of a batch. In a single row, a gap is only a gap."""
        if table.n_rows < 2:
            return
        features = np.fromiter(indices, np.intp)
        # Nearly always, the first row shows that a column has values.
        if table.matrix is not None:
            gaps = np.isnan(table.matrix[0].take(features))
        else:
            first = next(table.take(slice(1), features).batches(features))
            gaps = np.isnan([first.column(index)[0] for index in features.tolist()])
        known = table.schema.features
        self._blank = [
            known[index].name
            for index in features[gaps].tolist()
            if known[index].complete and np.isnan(table.column(index)).all()
        ]

    def report(self, others: "Sequence[Surprises]" = ()) -> None:
        """Issue one warning for this batch and any others, if there is anything to say."""
        blank = self._blank
        for other in others:
            for column, counts in other._unseen.items():
                self._unseen.setdefault(column, Counter()).update(counts)
            if other._blank is not None:
                blank = [name for name in other._blank if blank is None or name in blank]
        sentences = []
        if self._unseen:
            found = "; ".join(
                f"column {name!r} has {listing(counts)} in {counts.total():,} row(s)"
                for name, counts in self._unseen.items()
            )
            sentences.append(f"Categories not seen in fit are treated as missing values: {found}.")
        if blank and (blank := [name for name in blank if name not in self._unseen]):
            sentences.append(
                f"Every value is missing in the column(s) {listing(blank)}, which had no gaps in "
                "fit, so the tree can only guess at those splits. Check how X was made."
            )
        if sentences:
            warn(" ".join(sentences))
