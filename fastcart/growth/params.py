"""Everything that decides how one tree grows, in absolute numbers of rows, weight and risk."""

from dataclasses import dataclass

from ..engine.interface import SearchRules
from .stopping import StoppingRules


@dataclass(frozen=True, eq=False)
class GrowthParams:
    """The parameters of `loop.grow`."""

    stopping: StoppingRules
    search: SearchRules
    #: If set, only so many leaves are kept, by taking the splits best first.
    max_leaves: int | None
    #: How many features a node draws to search, and the seed of those draws.
    n_drawn: int
    seed: int
    #: How many of a node's variances a charged column pays for each category after the first.
    category_penalty: float
