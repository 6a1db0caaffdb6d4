"""Score every subtree of a tree from one descent of some held-out rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._types import Array, Floats, Ints
from ..criteria.base import RowLosses
from ..data.table import Table
from ..runtime.threads import spans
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
    if not np.isfinite(at_nodes).all():
        raise ValueError(
            "The validation loss overflows. Look for huge or infinite values in y_val, in "
            "cost_matrix or, with extrapolate=True, in the leaf features."
        )
    sums = np.array([sequence.totals(per_node) for per_node in at_nodes])
    weights = np.ones(len(held_out.y)) if held_out.weights is None else held_out.weights
    return Scores(sequence.path["alpha"].copy(), sums, (weights.sum(), np.square(weights).sum()))


def score_fold(sequence: PruningSequence, loss: Loss, held_out: HeldOut) -> Scores:
    """Return the scores of the subtrees of a fold's tree, whatever units the features are in.

    Among evenly spaced values, a held-out one is often the very midpoint of its neighbours, and
    rounding would pick its side. Thresholds are raised by a hair, so that it always goes left.
    """
    questions = sequence.tree.questions
    with np.errstate(invalid="ignore", over="ignore"):
        raised = questions.threshold + 1e-7 * (questions.above - questions.below)
    threshold = np.where(raised < questions.above, raised, questions.threshold)
    tree = replace(sequence.tree, questions=replace(questions, threshold=threshold))
    return score_subtrees(replace(sequence, tree=tree), loss, held_out)


def _sum_at_nodes(tree: Tree, loss: Loss, held_out: HeldOut) -> Floats:
    """Return the three sums of `Scores` that each node would have as a leaf."""
    router, row_losses, (route, y, weights) = Router(tree), loss(tree), held_out
    sums, done = np.zeros((3, tree.node_count)), 0
    add_up = partial(np.bincount, minlength=tree.node_count)
    batch_rows = max(BATCH_PAIRS, tree.node_count) // (tree.max_depth + 1) + 1
    for table, leaves in route(router):
        for part in spans(len(leaves), batch_rows):
            starts, nodes = router.paths(leaves[part])
            rows = np.repeat(np.arange(part.start, part.stop), np.diff(starts))
            losses = row_losses(table, rows, nodes, y[done:].take(rows, axis=0))
            if weights is None:
                sums[:2] += add_up(nodes, losses)
            else:
                weight = weights[done:][rows]
                losses = losses * weight
                sums[0] += add_up(nodes, losses)
                sums[1] += add_up(nodes, losses * weight)
            sums[2] += add_up(nodes, losses * losses)
        done += len(leaves)
    return sums
