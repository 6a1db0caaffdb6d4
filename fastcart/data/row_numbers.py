"""The warning for a tree that splits on a column that only numbers the rows."""

import re

import numpy as np

from .._types import Ints
from .messages import listing, warn
from .table import Table

#: With fewer rows, a column may well count up by chance.
_FEWEST_ROWS = 20
_SAMPLE = 1000
#: What R, pandas, polars and people call such a column.
_NAME = re.compile(
    r"(?i:|\.\.\.1|unnamed: \d+(\.\d+)?|index|level_0|row[ _.]?(names?|n[ro]|num(ber)?|index|id)?"
    r"|(.*[ _.])?id)|.*[a-z]I[dD]"
)


def warn_of_row_numbers(table: Table, split_features: Ints) -> None:
    """Warn of named columns that count the rows in order, or are named and filled like a key."""
    if not table.schema.named or table.n_rows < _FEWEST_ROWS:
        return
    features = table.schema.features
    integers = np.array([j for j in split_features.tolist() if features[j].kind == "integer"])
    if not len(integers):
        return
    rows = np.arange(0, table.n_rows, table.n_rows // _SAMPLE + 1)
    sample, found = table.take(rows, integers), []
    for index in integers.tolist():
        values, name = sample.column(index), features[index].name
        counts_up = values[0] in (0, 1) and (values == values[0] + rows).all()
        if counts_up or (_NAME.fullmatch(name) and len(np.unique(values)) == len(values)):
            found.append(name)
    if found:
        warn(
            f"The tree splits on {listing(found)}, which seems only to number the rows. Such a "
            "split learns the order of this table, and will not hold for new rows. Drop the "
            "column, or make it a float column if it is a real measure."
        )
