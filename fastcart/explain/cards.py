"""The words in a picture: what each node's box and each edge's label says."""

import textwrap
from typing import NamedTuple

from ..tree.leaves import LinearLeaves
from .canvas import MUTED, Line
from .conditions import Condition, branch
from .outcomes import Outcomes
from .outline import leaf_counts
from .values import name_text
from .wording import predicate_parts, surrogate_text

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
    test, rest = predicate_parts(condition, exact)
    if condition.fallback and not exact:
        rest = ""  # the box above names the surrogate once for both edges
    if test.startswith("<= "):
        test = "≤" + test[2:]
    elif test.startswith(("= ", "in {")):
        test = test[2:] if test[0] == "=" else test[4:-1]
    return wrapped(Line(test, 9.5)) + wrapped(Line(rest.strip(), 8, colour=MUTED))


class Cards:
    """Writes the boxes of a model's nodes."""

    def __init__(self, outcomes: Outcomes) -> None:
        self._outcomes, self._model = outcomes, outcomes.model
        self._counts = leaf_counts(self._model.tree)

    def split(self, node: int) -> Card:
        """Return the box of a node whose branches are drawn."""
        condition = branch(self._model, int(self._model.tree.children_left[node]))
        below = wrapped(Line(self._outcomes.text(node), 8, colour=MUTED), 28)
        if condition.fallback and not self._outcomes.exact:
            below += wrapped(Line(surrogate_text(condition, False), 8, colour=MUTED), 28)
        return Card(wrapped(Line(name_text(condition.feature.name), 10, "bold"), 24), below, [])

    def tip(self, node: int) -> Card:
        """Return the box of a leaf, or of a branch that is cut off."""
        outcomes, tree = self._outcomes, self._model.tree
        headline = outcomes.prediction_texts(node)
        below = [Line(outcomes.rows_text(node), 8, colour=MUTED)]
        equation = []
        if isinstance(tree.leaves, LinearLeaves):
            headline = [outcomes.mean_text(node)]
        if tree.is_split[node]:
            below.append(Line(f"… {self._counts[node]:,} leaves", 8, colour=MUTED))
        elif isinstance(tree.leaves, LinearLeaves):
            first, *rest = outcomes.equation_parts(node, None if outcomes.exact else MAX_TERMS, " ")
            for text in (f"= {first}", *rest):
                equation += wrapped(Line(text, 8), 32)
        above = [part for text in headline for part in wrapped(Line(text, 9.5, "bold"))]
        return Card(above, below, equation)
