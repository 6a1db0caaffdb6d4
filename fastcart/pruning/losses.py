"""What a node's prediction costs on rows that the tree was not grown on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._types import Array, Floats, Ints
from ..data.table import Table
from ..runtime.threads import spans
from ..tree.nodes import Tree
from ..tree.routing import Router
from .path import TIE

#: Pairs of a row and a node on its path that are scored at once.
BATCH_PAIRS = 2**18


def expected_costs(shares: Floats, costs: Floats | None) -> Floats:
    """Return the cost of predicting each class, given ``(..., classes)`` shares."""
    return 1 - shares if costs is None else shares @ costs


def cheapest_class(shares: Floats, costs: Floats | None) -> Ints:
    """Return the class of least expected cost; the first of them in a tie."""
    expected = expected_costs(shares, costs)
    return (expected <= expected.min(axis=-1, keepdims=True) * (1 + TIE)).argmax(axis=-1)


@dataclass(frozen=True, eq=False)
class Loss:
    """A loss by name: a regression criterion, "linear", "brier" or "error"."""

    name: str
    costs: Floats | None = None

    def at_nodes(
        self,
        router: Router,
        batches: Iterable[tuple[Table | None, Ints]],
        y: Array,
        weights: Floats | None,
    ) -> Floats:
        """Sum the loss, and its square, that each node would have as a leaf, over routed rows."""
        tree, done = router.tree, 0
        sums = np.zeros((2, tree.node_count))
        summary = self._summary(tree)
        for table, leaves in batches:
            size = max(BATCH_PAIRS, tree.node_count) // (tree.max_depth + 1) + 1
            for part in spans(len(leaves), size):
                starts, nodes = router.paths(leaves[part])
                rows = np.repeat(np.arange(part.start, part.stop), np.diff(starts))
                if self.name == "linear":
                    assert table is not None
                    losses = (router.linear_values(table, rows, nodes) - y[done:, 0][rows]) ** 2
                else:
                    losses = self._of_values(tree, summary, nodes, y[done:].take(rows, axis=0))
                weighted = losses if weights is None else losses * weights[done:][rows]
                sums[0] += np.bincount(nodes, weighted, tree.node_count)
                sums[1] += np.bincount(nodes, weighted * losses, tree.node_count)
            done += len(leaves)
        return sums

    def _summary(self, tree: Tree) -> Array:
        """Return what the loss needs to know of each node and output."""
        if self.name == "error":
            return cheapest_class(tree.value, self.costs)
        if self.name == "brier":
            return 1 + np.einsum("nok,nok->no", tree.value, tree.value)
        return tree.value[:, :, 0]

    def _of_values(self, tree: Tree, summary: Array, nodes: Ints, y: Array) -> Floats:
        """Return the mean loss over outputs. A class index of -1 is a label that fit never saw."""
        known = summary.take(nodes, axis=0)
        if self.name == "error":
            losses = known != y if self.costs is None else self.costs[y, known]
        elif self.name == "brier":
            losses = known - 2 * tree.value[nodes[:, None], np.arange(y.shape[1]), y] * (y >= 0)
        elif self.name == "poisson":
            known = np.maximum(known, 1e-200)
            losses = y * np.log(np.where(y > 0, y / known, 1)) - y + known
        elif self.name == "absolute_error":
            losses = np.abs(known - y)
        else:
            losses = (known - y) ** 2
        return (
            losses[:, 0].astype(np.float64, copy=False) if y.shape[1] == 1 else losses.mean(axis=1)
        )
