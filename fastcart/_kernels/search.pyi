from .._types import Floats, Records
from ..rules import Rules
from .columns import Columns
from .criterion import Criterion

class Searcher:
    def __init__(
        self, criterion: Criterion, columns: Columns, rules: Rules, first_feature: int
    ) -> None: ...
    def search(
        self,
        nodes: Records,
        bounds: Floats | None,
        splits: Records,
        first: int,
        stop: int,
        n_drawn: int,
        seed: int,
    ) -> None: ...

def keep_better(splits: Records, later: Records) -> None: ...
