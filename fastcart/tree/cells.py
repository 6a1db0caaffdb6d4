"""Hand a table's values to the prediction kernels, without copying them where that is possible."""

import numpy as np

from .._kernels.tree.predict import Cells
from .._types import Ints
from ..data.table import Table


def table_cells(table: Table, features: Ints) -> Cells:
    """Return the cells of a table that is in memory. Only the given columns may be read."""
    matrix = table.matrix
    if matrix is not None:
        return Cells.of_matrix(matrix)
    columns = {index: table.column(index) for index in features.tolist()}
    dtype = np.result_type(np.float32, *{column.dtype for column in columns.values()})
    columns = {index: np.ascontiguousarray(column, dtype) for index, column in columns.items()}
    return Cells.of_columns(columns, len(table.schema))
