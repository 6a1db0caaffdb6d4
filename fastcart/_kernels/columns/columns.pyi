from ..._types import Array, Ints
from .values import Values

class Columns:
    values: Values
    features: Ints
    n_columns: int
    n_cells: int
    is_sparse: bool
    def __init__(
        self, values: Values, features: Ints, rows: Ints, entries: Array, tags: Ints | None = None
    ) -> None: ...
