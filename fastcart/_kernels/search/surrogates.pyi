from ..._types import Array, Ints, Records
from ...engine.interface import SearchRules
from .sides import Sides

class Surrogates:
    def __init__(self, sides: Sides, rules: SearchRules) -> None: ...
    def find(
        self, nodes: Ints, splits: Records, codes: Ints, goes_left: Array, found: Records
    ) -> tuple[Ints, Array] | None: ...
