"""The tree as indented text."""

from ..model.fitted import Model
from .outcomes import Outcomes
from .outline import Depth, leaf_counts, omission, top_levels, walk
from .values import name_text
from .wording import condition_text

SCREEN_LINES = 40


def to_text(model: Model, max_depth: Depth, exact: bool) -> str:
    """Return one line per node, then notes on whatever the lines leave out."""
    tree, outcomes = model.tree, Outcomes(model, exact)
    opened = top_levels(tree, max_depth, SCREEN_LINES)
    counts = leaf_counts(tree)
    lines, margins = [], [""]
    for node, depth, condition, _ in walk(model, opened):
        if condition is None:
            head = f"{', '.join(map(name_text, model.target_names))}, all rows"
        else:
            fork, margin = ("├─ ", "│  ") if node % 2 else ("└─ ", "   ")
            head = margins[depth - 1] + fork + condition_text(condition, exact)
            margins[depth:] = [margins[depth - 1] + margin]
        hidden = f" … {counts[node]:,} leaves" if tree.is_split[node] and not opened[node] else ""
        lines.append(f"{head} → {outcomes.text(node)}{hidden}")
    if left_out := omission(tree, opened):
        lines.append(f"{left_out} max_depth=None shows all.")
    return "\n".join(lines + outcomes.notes())
