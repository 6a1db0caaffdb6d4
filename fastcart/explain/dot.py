"""The tree in Graphviz's DOT language."""

import numpy as np

from ..model.fitted import Model
from .colours import Colours, tint
from .outcomes import Outcomes
from .outline import Depth, leaf_counts, main_branches, omission, walk
from .values import name_text
from .wording import condition_text

AUTO_TIPS = 32
#: Graphviz reads entities such as ``&lt;`` even in plain labels.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def to_dot(model: Model, max_depth: Depth, exact: bool) -> str:
    """Return a directed graph whose nodes are numbered as in the tree."""
    tree, outcomes = model.tree, Outcomes(model, exact)
    opened = main_branches(tree, max_depth, AUTO_TIPS)
    colours = Colours(model, tree.nodes_under(opened[tree.splits]))
    counts = leaf_counts(tree)
    widths = np.round(1 + 7 * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0], 1)
    title = ", ".join(map(name_text, model.target_names))
    caption = "\n".join(filter(None, [title, omission(tree, opened), *outcomes.notes()]))
    lines = [
        "digraph tree {",
        f"  graph [fontname=Helvetica, ordering=out, labelloc=t, label={_quoted(caption)}];",
        '  node [fontname=Helvetica, shape=box, style="rounded,filled"];',
        '  edge [fontname=Helvetica, arrowhead=none, color="#b8bec6"];',
    ]
    for node, _, condition, _ in walk(model, opened):
        label, style = outcomes.text(node), f'fillcolor="{tint(colours.of(node))}"'
        if tree.is_split[node] and not opened[node]:
            label += f"\n… {counts[node]:,} leaves"
            style += ', style="rounded,filled,dashed"'
        lines.append(f"  {node} [label={_quoted(label)}, {style}];")
        if condition is not None:
            label = _quoted(condition_text(condition, exact))
            lines.append(
                f"  {tree.parent[node]} -> {node} [label={label}, penwidth={widths[node]}];"
            )
    return "\n".join([*lines, "}"])


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
