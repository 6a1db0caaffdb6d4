from collections.abc import Callable

from .._types import Array, Floats, Ints, Records
from ..target import Target

class Criterion:
    n_values: int
    on_pause: Callable[[], None]
    def __init__(self, target: Target, rows: Ints, cache: Array) -> None: ...
    @staticmethod
    def row_bytes(target: Target) -> int: ...
    def measure(self, nodes: Records, values: Floats) -> None: ...
