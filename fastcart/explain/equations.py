"""The equation of a linear leaf, written out for people or for a database."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..tree.leaves import LinearLeaves


class Term(NamedTuple):
    """One column's part in an equation; see `LinearLeaves`."""

    column: int
    slope: float
    centre: float
    low: float
    high: float
    fill: float


def terms(leaves: LinearLeaves, node: int) -> list[Term]:
    """Return the terms of a node's equation that have a slope."""
    per_node = (leaves.slope, leaves.centre, leaves.x_low, leaves.x_high)
    columns = [leaves.features, *(array[node] for array in per_node), leaves.fill]
    return [Term(*row) for row in zip(*(c.tolist() for c in columns), strict=True) if row[1]]


def formula(
    leaves: LinearLeaves,
    node: int,
    number: Callable[[float], str],
    filled: Callable[[Term], str],
    clip: Callable[[str, float, float], str],
) -> str:
    """Return exactly what a node's equation computes, in a language given by its parts."""

    def limited(text: str, low: float, high: float) -> str:
        return text if low == -math.inf and high == math.inf else clip(text, low, high)

    def plus(addend: float) -> str:
        return f"{'-' if addend < 0 else '+'} {number(abs(addend))}"

    parts = [number(float(leaves.at_centre[node]))]
    for term in terms(leaves, node):
        value = limited(filled(term), term.low, term.high)
        parts.append(f"{plus(term.slope)} * ({value} {plus(-term.centre)})")
    return limited(" ".join(parts), float(leaves.y_low[node]), float(leaves.y_high[node]))
