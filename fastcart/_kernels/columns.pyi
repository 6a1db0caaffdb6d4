from .._types import Array, Ints

class Columns:
    arrays: tuple[Array, Ints | None, Ints | None]
    n_columns: int
    def __init__(
        self, n_columns: int, entries: Array, tags: Ints | None = None, spans: Ints | None = None
    ) -> None: ...
