from ..._types import Floats, Records
from .scanner import Scanner

class LinearScanner(Scanner):
    def summarise(self, nodes: Records, moments: Floats, limits: Floats) -> None: ...
