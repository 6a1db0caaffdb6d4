from ..._types import Array, Floats, Ints, Records
from ...engine.interface import Frontier, SearchRules
from ..columns.partition import Partitioner
from ..criteria.scanner import Scanner

class Searcher:
    def __init__(self, scanner: Scanner, partitioner: Partitioner, rules: SearchRules) -> None: ...
    def search(
        self,
        frontier: Frontier,
        reached: Floats | None,
        is_rough: bool,
        first: int,
        stop: int,
        splits: Records,
    ) -> tuple[Ints, Array] | None: ...

def keep_best(nodes: Records, splits: Records, best: Records) -> None: ...
