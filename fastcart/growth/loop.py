"""Grow a tree a level at a time: find each node's best split, apply it, and go on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from .._types import Bools, Floats, Ints, Records
from ..engine import Division, Engine, Frontier
from .constraints import LeafBudget, MonotonicBounds
from .rules import Rules

#: A quantity that misses a limit by this share of it misses only by rounding.
ROUNDING = 1e-10


@dataclass(eq=False)
class Level:
    """The nodes at one depth."""

    nodes: Records
    values: Floats
    #: The values once monotonic constraints have clipped them.
    predictions: Floats
    #: Which of the nodes were split; the questions of each; the levels that those list.
    split: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    questions: Records = field(init=False)
    listed: list[Records] = field(default_factory=list)


def grow(
    engine: Engine, rules: Rules, seed: int, report: Callable[[int], None]
) -> tuple[list[Level], Bools | None]:
    """Return the levels of the tree and, under a limit on leaves, the splits to keep."""
    root, values = engine.root()
    level = Level(root, values, values)
    levels = [level]
    directions = rules.features.directions
    bounds = MonotonicBounds(directions) if directions.any() else None
    budget = LeafBudget(rules.max_leaves) if rules.max_leaves else None

    for depth in count():
        report(depth)
        is_open = _may_split(level.nodes, rules)
        if budget:
            is_open &= budget.is_affordable(depth)
        opened = is_open.nonzero()[0]
        if depth == rules.max_depth or not len(opened):
            break

        limits = bounds.around(level.values)[opened] if bounds else None
        nodes = level.nodes.take(opened)
        division = Division(level.nodes, is_open) if depth else None
        splits = _best_splits(
            engine, Frontier(nodes, limits), division, rules, (seed << 32) + depth
        )
        chosen = _gains_enough(nodes, splits, rules).nonzero()[0]
        if not len(chosen):
            break
        if len(chosen) < len(opened):
            opened, nodes, splits = opened[chosen], nodes.take(chosen), splits.take(chosen)

        if budget:
            budget.descend(opened, _gains(nodes, splits))
        level.split = opened
        level.questions, level.listed, children, values = engine.split(nodes, splits)
        level = Level(children, values, values.copy() if bounds else values)
        if bounds:
            bounds.descend(opened, splits["feature"], level.predictions)
        levels.append(level)

    return levels, budget.best_first() if budget else None


def _may_split(nodes: Records, rules: Rules) -> Bools:
    """Apply the stopping rules that need no search: purity and size."""
    is_open = nodes["ceiling"] > 0
    if rules.min_split_rows > 2:
        is_open &= nodes["size"] >= rules.min_split_rows
    if rules.min_weight:
        is_open &= nodes["weight"] >= 2 * rules.min_weight * (1 - ROUNDING)
    return is_open


def _best_splits(
    engine: Engine, frontier: Frontier, division: Division | None, rules: Rules, seed: int
) -> Records:
    """Search the nodes. One whose drawn features cannot split it draws twice as many."""
    n_drawn, n_features = rules.n_drawn, len(rules.features.directions)
    if n_drawn == n_features:
        return engine.search(frontier, division, n_drawn, 0)
    rng = np.random.default_rng(seed)
    splits = engine.search(frontier, division, n_drawn, int(rng.integers(2**62)))
    while n_drawn < n_features and len(stuck := np.flatnonzero(splits["gain"] < 0)):
        n_drawn *= 2
        splits[stuck] = engine.search(frontier.part(stuck), None, n_drawn, int(rng.integers(2**62)))
    return splits


def _gains_enough(nodes: Records, splits: Records, rules: Rules) -> Bools:
    if rules.min_gain:
        return _gains(nodes, splits) >= rules.min_gain * (1 - ROUNDING)
    return splits["gain"] >= 0


def _gains(nodes: Records, splits: Records) -> Floats:
    return splits["gain"] * nodes["impurity"] * nodes["weight"]
