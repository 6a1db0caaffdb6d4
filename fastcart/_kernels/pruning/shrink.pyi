from ..._types import Floats, Ints

def shrunk_values(
    splits: Ints, observed: Floats, weight: Floats, amount: float, directions: Ints
) -> Floats: ...
