"""Score every subtree of a tree from one descent of some held-out rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from .._kernels.tree.passes import add_losses
from .._types import Array, Floats, Ints
from ..criteria.base import RowLosses
from ..data.table import Table
from ..runtime.threads import spans
from ..tree.leaves import ConstantLeaves
from ..tree.nodes import Tree
from ..tree.routing import Router
from .path import PruningSequence

#: A loss prepares whatever it needs to know about the nodes of a tree, once.
Loss: TypeAlias = Callable[[Tree], RowLosses]

#: How many pairs of a row and a node on its path are scored at once.
BATCH_PAIRS = 2**18


class HeldOut(NamedTuple):
    """Rows that a tree was not grown on."""

    #: Yields the rows' leaves in batches, each with its table if that is at hand.
    route: Callable[[Router], Iterable[tuple[Table | None, Ints]]]
    y: Array
    weights: Floats | None

    def leaves(self, tree: Tree) -> Ints:
        """Return the leaf of each row."""
        return np.concatenate([leaves for _, leaves in self.route(Router(tree))])

    def routed(self, tree: Tree) -> "HeldOut":
        """Return the rows with their leaves in a tree at hand, unless scoring needs the table."""
        if not isinstance(tree.leaves, ConstantLeaves):
            return self
        batches = [(None, self.leaves(tree))]
        return self._replace(route=lambda _: batches)


class Scores(NamedTuple):
    """How the subtrees of one tree did on held-out rows."""

    alphas: Floats
    #: ``(3, subtrees)``: the sums of ``w * loss``, ``w**2 * loss`` and ``w**2 * loss**2``.
    sums: Floats
    #: The sums of ``w`` and ``w**2``.
    weights: tuple[float, float]


def score_subtrees(sequence: PruningSequence, loss: Loss, held_out: HeldOut) -> Scores:
    """Return the scores of every subtree, with the rows routed as in prediction."""
    with np.errstate(over="ignore", invalid="ignore"):
        at_nodes = _sum_at_nodes(sequence.tree, loss, held_out)
    refuse_overflow(at_nodes)
    sums = np.array([sequence.totals(per_node) for per_node in at_nodes])
    weights = np.ones(len(held_out.y)) if held_out.weights is None else held_out.weights
    return Scores(sequence.path["alpha"].copy(), sums, (weights.sum(), np.square(weights).sum()))


def refuse_overflow(losses: Floats) -> None:
    """Refuse losses that are not all finite."""
    if not np.isfinite(losses).all():
        raise ValueError(
            "The validation loss overflows. Look for huge or infinite values in y_val, in "
            "cost_matrix or, with extrapolate=True, in the leaf features."
        )


def in_any_units(tree: Tree) -> Tree:
    """Return a fold's tree, made to route its held-out rows alike whatever their units.

    Among evenly spaced values, a held-out one is often the very midpoint of its neighbours, and
    rounding would pick its side. Thresholds are raised by a hair, so that it always goes left.
    """
    questions = tree.questions
    with np.errstate(invalid="ignore", over="ignore"):
        raised = questions.threshold + 1e-7 * (questions.above - questions.below)
    threshold = np.where(raised < questions.above, raised, questions.threshold)
    return replace(tree, questions=replace(questions, threshold=threshold))


def _sum_at_nodes(tree: Tree, loss: Loss, held_out: HeldOut) -> Floats:
    """Return the three sums of `Scores` that each node would have as a leaf."""
    router, row_losses, (route, y, weights) = Router(tree), loss(tree), held_out
    sums, done = np.zeros((tree.node_count, 3)), 0
    for table, leaves in route(router):
        for part in spans(len(leaves), BATCH_PAIRS // (tree.max_depth + 1) + 1):
            starts, nodes = router.paths(leaves[part])
            rows = np.repeat(np.arange(part.start, part.stop), np.diff(starts))
            losses = row_losses(table, rows, nodes, y[done:].take(rows, axis=0))
            add_losses(sums, nodes, losses, None if weights is None else weights[done:][rows])
        done += len(leaves)
    return sums.T
