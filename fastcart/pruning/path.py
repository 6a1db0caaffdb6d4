"""Cost-complexity pruning: the nested subtrees that minimise ``risk + alpha * leaves``."""

from dataclasses import dataclass, replace

import numpy as np

from .._kernels.tree import passes
from .._types import Floats, Ints, Records
from ..tree.nodes import Tree

PATH = np.dtype(
    [
        ("alpha", np.float64),
        ("n_leaves", np.int64),
        ("risk", np.float64),
        ("validation_loss", np.float64),
        ("standard_error", np.float64),
    ]
)
#: Alphas or losses that differ by less than this fraction are equal but for rounding.
TIE = 1e-10
#: Likewise for a gain beside the risk of its node.
NO_GAIN = 1e-13


@dataclass(frozen=True, eq=False)
class PruningSequence:
    """A tree and the order in which its splits are pruned."""

    tree: Tree
    #: For each split, the first row of `path` whose subtree lacks it.
    step: Ints
    #: A row for each subtree, from alpha 0 to the root alone.
    path: Records

    def row(self, alpha: float) -> int:
        """Return the row of the smallest subtree that is optimal at this alpha."""
        return int(self.path["alpha"].searchsorted(alpha * (1 + TIE / 2), "right")) - 1

    def subtree(self, row: int) -> Tree:
        return self.tree.subtree(self.step > row)

    def within(self, row: int) -> "PruningSequence":
        """Return the same sequence, holding only the subtree of this row."""
        return replace(self, tree=self.subtree(row), step=self.step[self.step > row])

    def totals(self, per_node: Floats) -> Floats:
        """Return the sum of a quantity over the leaves of each subtree."""
        saved = np.bincount(self.step, self.tree.gains(per_node), len(self.path))
        return per_node[0] - np.append(np.cumsum(saved[:0:-1])[::-1], 0)


def weakest_links(tree: Tree, risk: Floats | None = None) -> PruningSequence:
    """Return the sequence of subtrees for a risk at every node, by default the tree's own."""
    risk = tree.risk if risk is None else risk
    gains = tree.gains(risk)
    gains[np.abs(gains) <= NO_GAIN * risk[tree.splits]] = 0
    parent = (tree.splits - 1) // 2  # the split above each split
    collapse = np.maximum(_collapse_alphas(parent, gains), 0)
    passes.cap_by_parents(parent, collapse)

    order = collapse.argsort()
    ascending = np.append(0, collapse[order])
    is_new = np.append(True, ascending[1:] > ascending[:-1] * (1 + TIE))
    step = np.empty(len(order), np.int64)
    step[order] = np.cumsum(is_new[1:])

    path = np.empty(np.count_nonzero(is_new), PATH)
    path["alpha"] = ascending[is_new]
    path["n_leaves"] = tree.n_leaves - np.cumsum(np.bincount(step, minlength=len(path)))
    path["risk"] = risk[~tree.is_split].sum() + np.cumsum(np.bincount(step, gains, len(path)))
    path["validation_loss"] = path["standard_error"] = np.nan
    return PruningSequence(tree, step, path)


def _collapse_alphas(parent: Ints, gains: Floats) -> Floats:
    """Return the alpha at which each split is pruned.

    Splits go in connected groups, each at its mean gain, and no group outlasts the one above.
    Take any connected group: the top part whose gains most exceed the group's mean outlasts that
    mean, and the rest does not. So cut there, and go on until no group divides.
    """
    alphas = np.empty(len(gains))
    splits = np.arange(len(gains))
    while len(splits):
        group = passes.roots(parent)
        mean = np.bincount(group, gains)[group] / np.bincount(group)[group]
        alphas[splits] = mean
        top = passes.richest_tops(parent, gains - mean)
        cuts = np.flatnonzero(top[parent] > top)
        divides = np.zeros(len(splits), bool)
        divides[group[cuts]] = True

        remaining = np.flatnonzero(divides[group])
        renumbered = np.empty(len(splits) + 1, np.int64)
        renumbered[remaining], renumbered[-1] = np.arange(len(remaining)), -1
        parent = parent.copy()
        parent[cuts] = -1
        splits, gains, parent = splits[remaining], gains[remaining], renumbered[parent[remaining]]
    return alphas
