from .._types import Floats, Records
from .criterion import Criterion

class Planes(Criterion):
    def summarise(self, nodes: Records, moments: Floats, limits: Floats) -> None: ...
