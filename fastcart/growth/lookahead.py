"""Choose each split by the tree that it leads to, and not by its own gain.

From the root down, each node tries some candidates, finishes each greedily with the leaves that
the node may use, and keeps the cheapest. Its branch so far competes too, so the cost never rises.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ..criteria.base import Criterion, Target
from ..data.table import Table
from ..engine.interface import Engine
from ..engine.splits import Splits
from ..runtime.threads import spans
from .candidates import Breadth, Candidates
from .loop import Growth, Start, Top, given_splits
from .params import GrowthParams
from .rollouts import Branch, Rollouts

#: The breadth of the search, for tables that take up to so many nanoseconds to scan.
BREADTHS = {
    400_000: Breadth(10, 5, 4, borrowed=8, rounds=2, finalists=2),
    1_200_000: Breadth(8, 4, 3, borrowed=8, rounds=1, finalists=1),
    math.inf: Breadth(4, 2, 1, borrowed=6, rounds=0, finalists=1),
}
#: The cells in the copies of a node that grow together, unless the node alone has more.
BATCH_CELLS = 2**20
#: Costs that differ by less than this fraction are equal but for rounding.
TIE = 1e-9


def choose_breadth(n_cells: int, criterion: Criterion, target: Target) -> Breadth:
    """Return the breadth of the search for a table. A larger one gets fewer candidates."""
    effort = n_cells * criterion.footprint(target).nanoseconds
    return next(breadth for most, breadth in BREADTHS.items() if effort <= most)


@dataclass(frozen=True, eq=False)
class Lookahead:
    """The search for one tree, whose parameters limit its leaves or its depth."""

    #: Starts another tree on the same rows.
    new_engine: Callable[[], Engine]
    params: GrowthParams
    criterion: Criterion
    table: Table
    target: Target
    breadth: Breadth
    report: Callable[[int], None]

    def best_top(self) -> Top | None:
        """Return all the splits of the best tree found, or None if that is one leaf."""
        n_splits = int(min((self.params.max_leaves or math.inf) - 1, self._room(0)))
        outcomes = [self._work_out(root, n_splits) for root in self._finalists(n_splits)]
        least = min((cost for cost, _ in outcomes), default=0)
        return next((top for cost, top in outcomes if not beats(least, cost)), None)

    def _finalists(self, n_splits: int) -> list[Branch]:
        growth = self._start()
        if not self.params.stopping.may_split(growth.nodes.records, 0)[0]:
            return []
        greedy = Rollouts(growth, 0, None, n_splits, self.criterion, self.report).branch(0)
        if not greedy.split:  # then no split is allowed
            return []
        return self._best_branches(growth, 0, greedy, n_splits, self.breadth.finalists)

    def _work_out(self, root: Branch, n_splits: int) -> tuple[float, Top | None]:
        """Improve, in place, every branch below the root's split. Return the cost and the tree."""
        growth, newest = self._start(), [(root, n_splits)]
        while True:
            given, below = {}, list[tuple[Branch, int]]()
            is_open = self.params.stopping.may_split(growth.nodes.records, growth.depth)
            for node, (branch, n) in enumerate(newest):
                if n and is_open[node] and growth.depth:  # the root has had its search
                    vars(branch).update(vars(self._best_branches(growth, node, branch, n, 1)[0]))
                if branch.split and beats(branch.cost(n), branch.cost(0)):
                    given[node] = branch.split
                    shares = self._shares(branch, n, growth.depth)
                    below += zip(branch.children, shares, strict=True)
                else:
                    branch.split = None
            if not (chosen := given_splits(given)):
                return _outcome(root)
            growth.descend(growth.with_surrogates(chosen))
            newest = below

    def _best_branches(
        self, growth: Growth, node: int, known: Branch, n_splits: int, count: int
    ) -> list[Branch]:
        """Return the cheapest few branches for a node, each of which starts on another column."""
        gain_is_saved = self.criterion.prunes_by_impurity and not growth.bounds
        if n_splits == 1 and known.split and gain_is_saved:  # then the greedy split is the best
            return [known]
        candidates = Candidates(growth, node, self.table, self.target.weights, self.breadth)
        row_cells = len(self.table.schema) + self.target.y.shape[1]
        n_cells, best = int(growth.nodes.records["size"][node]) * row_cells, [known]
        for turn in range(self.breadth.rounds + 1):
            splits = candidates.near(best, turn) if turn else candidates.first(known)
            for batch in spans(len(splits.records), max(BATCH_CELLS // n_cells, 1)):
                part = Splits(splits.records[batch], splits.categories)
                trees = Rollouts(growth, node, part, n_splits, self.criterion, self.report)
                for index, cost in enumerate(trees.costs.tolist()):
                    rank = sum(not beats(cost, other.cost(n_splits)) for other in best)
                    if rank < count and cost < math.inf:
                        best.insert(rank, trees.branch(index))
                        best = _first_of_each_column(best)[:count]
        return best

    def _shares(self, branch: Branch, n_splits: int, depth: int) -> tuple[int, int]:
        """Return how many splits each child may make. Any that are to spare are shared evenly."""
        (left, right), n = branch.children, n_splits - 1
        most = int(min(n, self._room(depth + 1)))
        costs = {k: left.cost(k) + right.cost(n - k) for k in range(n - most, most + 1)}
        least = min(costs.values())
        best = [k for k, cost in costs.items() if not beats(least, cost)]
        return best[len(best) // 2], n - best[len(best) // 2]

    def _room(self, depth: int) -> float:
        """Return the most splits that the limit on depth allows in a branch."""
        return 2 ** min(self.params.stopping.max_depth - depth, 64) - 1

    def _start(self) -> Growth:
        return Growth(self.new_engine(), self.params, Start())


def beats(cost: float, other: float) -> bool:
    """Return whether a cost is lower than another by more than rounding."""
    return cost < other * (1 - TIE)


def _first_of_each_column(branches: list[Branch]) -> list[Branch]:
    features = [x.split.records["feature"][0, 0] if x.split else -1 for x in branches]
    return [x for index, x in enumerate(branches) if features[index] not in features[:index]]


def _outcome(branch: Branch) -> tuple[float, Top | None]:
    """Return the cost of a branch that keeps all its splits, and those splits."""
    if not branch.split:
        return branch.cost(0), None
    (left_cost, left), (right_cost, right) = map(_outcome, branch.children)
    return branch.charge + left_cost + right_cost, Top(branch.split, left, right)
