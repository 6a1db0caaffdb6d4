"""Grow a tree a depth at a time: find each node's best split, apply it, and go on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Bools, Floats, Ints
from ..engine.interface import Engine, Frontier
from ..engine.splits import Splits, join_categories, stacked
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


class Top(NamedTuple):
    """Splits that a tree starts with, whatever its stopping rules say. Below them it grows on."""

    split: Splits
    left: "Top | None" = None
    right: "Top | None" = None


class Chosen(NamedTuple):
    """Some nodes of the newest depth, in order, and a split for each."""

    nodes: Ints
    splits: Splits


def grow(
    engine: Engine,
    params: GrowthParams,
    n_outputs: int,
    report: Callable[[int], None] = lambda depth: None,
    start: Start = Start(),  # noqa: B008
    top: Top | None = None,
) -> Tree:
    """Return the largest tree on the engine's rows that the parameters allow."""
    growth = Growth(engine, params, start)
    builder = TreeBuilder(growth.nodes, n_outputs)
    if params.stopping.only_purity and not growth.budget:  # each class will need a leaf
        builder.check_memory(2 * int(np.count_nonzero(growth.nodes.observed)) // n_outputs)

    tops = {0: top} if top else {}  # by node of the newest depth
    while True:
        report(growth.depth)
        builder.add_nodes(growth.nodes, growth.predictions())
        if not (chosen := growth.choose(given_splits({i: x.split for i, x in tops.items()}))):
            break
        builder.add_splits(*chosen)
        growth.descend(chosen)
        tops = {
            2 * int(chosen.nodes.searchsorted(node)) + side: below
            for node, above in tops.items()
            for side, below in enumerate((above.left, above.right))
            if below
        }

    tree = builder.tree()
    return tree.subtree(growth.budget.best_first()) if growth.budget else tree


def given_splits(by_node: dict[int, Splits]) -> Chosen | None:
    """Return single splits, in the order of their nodes, as one choice."""
    return Chosen(np.array([*by_node]), stacked([*by_node.values()])) if by_node else None


class Growth:
    """The newest depth of a tree, or of one tree for each of an engine's roots."""

    def __init__(self, engine: Engine, params: GrowthParams, start: Start) -> None:
        self.engine, self.params = engine, params
        self.nodes, self.depth = engine.root(), start.depth
        directions, n = params.search.directions, len(self.nodes.records)
        self.bounds = MonotonicBounds(directions, [start.bounds] * n) if directions.any() else None
        self.budget = LeafBudget(params.max_leaves, n) if params.max_leaves else None

    def predictions(self) -> Floats | None:
        """Return what the nodes predict, if that may differ from what they observed."""
        return self.bounds.clip(self.nodes.observed) if self.bounds else None

    def start_at(self, node: int) -> Start:
        """Return what a tree that has one of the nodes as its root inherits."""
        return Start(self.depth, self.bounds.of(node)) if self.bounds else Start(self.depth)

    def frontier(self, opened: Ints) -> Frontier:
        """Return what a search must know of some of the nodes."""
        nodes, costs = self.nodes, None
        if penalty := self.params.category_penalty:
            # A node's variance is its risk over its degrees of freedom.
            costs = penalty / (nodes.records["size"][opened] - 1)
        bounds = self.bounds.around(nodes.observed)[opened] if self.bounds else None
        return Frontier(opened, bounds, costs)

    def choose(self, given: Chosen | None = None) -> Chosen | None:
        """Settle this depth's splits: any given ones, and the best of the other open nodes."""
        is_open = self.params.stopping.may_split(self.nodes.records, self.depth)
        if self.budget:
            is_open &= self.budget.is_affordable()
        if given:
            is_open[given.nodes] = False
        found = self._search(is_open)
        if not (chosen := _merged(given, found) if given and found else given or found):
            return None
        opened, splits = chosen
        if self.budget:
            gains = net_gains(self.nodes.records, opened, splits.records[:, 0])
            if given:  # they come first among the leaves that the budget allows
                gains[opened.searchsorted(given.nodes)] = np.inf
            self.budget.descend(opened, gains)
        return self.with_surrogates(chosen)

    def with_surrogates(self, chosen: Chosen) -> Chosen:
        """Return the splits with their surrogates, if this tree has any."""
        if not self.params.search.n_surrogates:
            return chosen
        return Chosen(chosen.nodes, self.engine.with_surrogates(*chosen))

    def descend(self, chosen: Chosen) -> None:
        """Apply some splits, and move on to the children."""
        self.nodes = self.engine.apply(*chosen)
        self.depth += 1
        if self.bounds:
            features = chosen.splits.records["feature"][:, 0]
            self.bounds.descend(chosen.nodes, features, self.nodes.observed)

    def _search(self, is_open: Bools) -> Chosen | None:
        """Return the best splits of the open nodes, where they gain enough."""
        opened, stopping = is_open.nonzero()[0], self.params.stopping
        if not len(opened):
            return None
        splits = _best_splits(self.engine, self.frontier(opened), self.params, self.depth)
        kept = stopping.gains_enough(self.nodes.records, opened, splits.records[:, 0]).nonzero()[0]
        if len(kept) == len(opened):
            return Chosen(opened, splits)
        return Chosen(opened[kept], splits.take(kept)) if len(kept) else None


def _merged(first: Chosen, second: Chosen) -> Chosen:
    nodes = np.concatenate([first.nodes, second.nodes])
    order = nodes.argsort()
    return Chosen(nodes[order], stacked([first.splits, second.splits]).take(order))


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
