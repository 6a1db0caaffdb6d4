from .._types import Records
from ..engine import Frontier
from ..rules import Rules
from .columns import Columns
from .criterion import Criterion

class Searcher:
    def __init__(
        self, criterion: Criterion, columns: Columns, rules: Rules, first_feature: int
    ) -> None: ...
    def search(
        self,
        frontier: Frontier,
        splits: Records,
        columns: slice,
        draw: tuple[int, int],
        is_rough: bool,
    ) -> None: ...

def keep_better(splits: Records, later: Records) -> None: ...
