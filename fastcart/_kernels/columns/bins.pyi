from ..._types import Array, Floats, Ints
from .values import Values

class Bins:
    n_bins: Ints
    limits: Ints
    least_limit: int
    has_any: bool
    has_all: bool
    def __init__(self, n_columns: int) -> None: ...
    def make_room(self) -> None: ...
    def choose(
        self,
        values: Values,
        features: Ints,
        n_categories: Ints,
        sample: Ints,
        first: int,
        stop: int,
        found: Floats,
    ) -> None: ...
    def code(
        self, values: Values, features: Ints, rows: Ints, start: int, stop: int, codes: Array
    ) -> None: ...
    def gapped_columns(self) -> list[int]: ...
    def compact(self, column: int, codes: Array) -> None: ...
