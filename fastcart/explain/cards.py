"""The words in a picture: what each node's box and each edge's label says."""

import textwrap
from typing import NamedTuple

from .canvas import MUTED, Line
from .conditions import Condition, branch
from .outline import Outline
from .values import name_text
from .wording import predicate, surrogate_text

#: Characters per line, beyond which text wraps.
WRAP = 18
#: An equation shows this many of its strongest terms unless it is exact.
MAX_TERMS = 8


class Card(NamedTuple):
    """The lines in a node's box, above and below its bar."""

    above: list[Line]
    below: list[Line]
    equation: list[Line]


def wrapped(line: Line, width: int = WRAP) -> list[Line]:
    """Return a long line as several."""
    parts = textwrap.wrap(line.text, width, break_on_hyphens=False)
    return [line._replace(text=part) for part in parts]


def edge_lines(condition: Condition, exact: bool) -> list[Line]:
    """Return a branch's condition, less the column that the box above it names."""
    said = predicate(condition, exact)
    briefer = {"<=": f"≤ {said.operand}", "=": said.operand, "in": said.operand}
    # The box above names the surrogates once for both edges.
    proviso = "" if condition.fallback and not exact else said.proviso
    return wrapped(Line(briefer.get(said.operator, said.test), 9.5)) + wrapped(_small(proviso))


def split_card(outline: Outline, node: int) -> Card:
    """Return the box of a node whose branches are drawn."""
    condition = branch(outline.model, int(outline.tree.children_left[node]))
    below = wrapped(_small(outline.outcomes.text(node)), 28)
    if condition.fallback and not outline.outcomes.exact:
        below += wrapped(_small(surrogate_text(condition, False)), 28)
    return Card(wrapped(Line(name_text(condition.feature.name), 10, "bold"), 24), below, [])


def tip_card(outline: Outline, node: int) -> Card:
    """Return the box of a leaf, or of a branch that is cut off."""
    outcomes = outline.outcomes
    above = []
    for words, caveat in outcomes.headlines(node):
        above += wrapped(Line(words, 9.5, "bold")) + wrapped(_small(caveat))
    below = [_small(outcomes.rows_text(node))]
    if outline.is_cut_off(node):
        below.append(_small(outline.size_text(node)))
    equation: list[Line] = []
    for text in outcomes.equation_parts(node, None if outcomes.exact else MAX_TERMS, " "):
        equation += wrapped(Line(text if equation else f"= {text}", 8), 32)
    return Card(above, below, equation)


def _small(text: str) -> Line:
    return Line(text, 8, colour=MUTED)
