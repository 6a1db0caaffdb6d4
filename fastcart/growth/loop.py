"""Grow a tree a depth at a time: find each node's best split, apply it, and go on."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from .._types import Ints
from ..engine.interface import Engine, Frontier, Nodes
from ..engine.splits import Splits, join_categories
from ..tree.nodes import Tree
from .assembly import TreeBuilder
from .constraints import LeafBudget, MonotonicBounds
from .params import GrowthParams
from .stopping import net_gains


class Start(NamedTuple):
    """What the engine's root inherits, if it is a node of a larger tree."""

    depth: int = 0
    #: The interval that monotonic constraints leave for its predictions.
    bounds: tuple[float, float] = (-np.inf, np.inf)


def grow(
    engine: Engine,
    params: GrowthParams,
    n_outputs: int,
    report: Callable[[int], None] = lambda depth: None,
    start: Start = Start(),  # noqa: B008
) -> Tree:
    """Return the largest tree on the engine's rows that the parameters allow."""
    directions = params.search.directions
    bounds = MonotonicBounds(directions, start.bounds) if directions.any() else None
    budget = LeafBudget(params.max_leaves) if params.max_leaves else None
    nodes = engine.root()
    builder = TreeBuilder(nodes, n_outputs)
    if params.stopping.only_purity and not budget:  # each class will need a leaf
        builder.check_memory(2 * int(np.count_nonzero(nodes.observed)) // n_outputs)

    for depth in count(start.depth):
        report(depth)
        builder.add_nodes(nodes, bounds.clip(nodes.observed) if bounds else None)
        is_open = params.stopping.may_split(nodes.records, depth)
        if budget:
            is_open &= budget.is_affordable()
        opened = is_open.nonzero()[0]
        if not len(opened):
            break

        splits = _best_splits(engine, _frontier(nodes, opened, bounds, params), params, depth)
        chosen = params.stopping.gains_enough(
            nodes.records, opened, splits.records[:, 0]
        ).nonzero()[0]
        if not len(chosen):
            break
        if len(chosen) < len(opened):
            opened, splits = opened[chosen], splits.take(chosen)
        if params.search.n_surrogates:
            splits = engine.with_surrogates(opened, splits)

        builder.add_splits(opened, splits)
        if budget:
            budget.descend(opened, net_gains(nodes.records, opened, splits.records[:, 0]))
        nodes = engine.apply(opened, splits)
        if bounds:
            bounds.descend(opened, splits.records["feature"][:, 0], nodes.observed)

    tree = builder.tree()
    return tree.subtree(budget.best_first()) if budget else tree


def _frontier(
    nodes: Nodes, opened: Ints, bounds: MonotonicBounds | None, params: GrowthParams
) -> Frontier:
    costs = None
    if params.category_penalty:  # a node's variance is its risk over its degrees of freedom
        costs = params.category_penalty / (nodes.records["size"][opened] - 1)
    return Frontier(opened, bounds.around(nodes.observed)[opened] if bounds else None, costs)


def _best_splits(engine: Engine, frontier: Frontier, params: GrowthParams, depth: int) -> Splits:
    """Search the nodes. One whose drawn features cannot split it draws twice as many."""
    n_drawn, n_features = params.n_drawn, len(params.search.directions)
    if n_drawn == n_features:
        return engine.best_splits(frontier)

    rng = np.random.default_rng((params.seed << 32) + depth)

    def search(part: Frontier) -> Splits:
        seeds = np.arange(len(part.nodes), dtype=np.uint64) + int(rng.integers(2**62))
        return engine.best_splits(part._replace(seeds=seeds, n_drawn=min(n_drawn, n_features)))

    splits = search(frontier)
    while n_drawn < n_features and len(stuck := np.flatnonzero(splits.records["score"] < 0)):
        n_drawn *= 2
        again = search(frontier.take(stuck))
        splits = Splits(splits.records, join_categories([splits, again]))
        splits.records[stuck] = again.records
    return splits
