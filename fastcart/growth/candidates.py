"""The splits of one node that look-ahead tries."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from .._kernels.records import LEFT, RIGHT, SPLIT, UNKNOWN
from .._kernels.search.recorder import threshold_between
from .._types import Floats
from ..data.table import Table
from ..engine.splits import Splits, stacked
from .loop import Growth
from .rollouts import Branch
from .stopping import ROUNDING

#: A feature, and how many of the node's values in it go left.
Cut: TypeAlias = tuple[int, int]
#: Steps away from a good threshold, as fractions of the weight. Each round takes a third of these.
STEPS = np.array([-0.3, -0.15, 0.15, 0.3])
_FIELDS = ["feature", "cut", "missing", "below", "above", "threshold"]


class Breadth(NamedTuple):
    """How widely look-ahead searches."""

    #: The best columns, each of which offers its best split.
    columns: int
    #: The best ordered columns, each of which offers so many quantiles too.
    ordered_columns: int
    quantiles: int
    #: The thresholds that are taken from further down in a good branch.
    borrowed: int
    #: How often the best branches so far give new candidates.
    rounds: int
    #: The splits of the root, each on another column, under which a whole tree is worked out.
    finalists: int


class Candidates:
    """Proposes splits of one of a growing tree's newest nodes, and none of them twice.

    A split that no search found has a gain of NaN, and may break the limits on a split.
    """

    def __init__(
        self, growth: Growth, node: int, table: Table, weights: Floats | None, breadth: Breadth
    ) -> None:
        start, size = (growth.nodes.records[name][node] for name in ("start", "size"))
        self._rows = growth.engine.rows()[start : start + size]
        self._weights = None if weights is None else weights[self._rows]
        self._growth, self._node, self._table, self._breadth = growth, node, table, breadth
        self._rules = growth.params.search
        self._columns: dict[int, tuple[Floats, Floats]] = {}
        self._proposed: set[tuple[int, int, int]] = set()

    def first(self, branch: Branch) -> Splits:
        """Return the best columns' splits and quantiles, and thresholds from the node's branch."""
        growth, breadth, nodes = self._growth, self._breadth, self._growth.nodes.records
        records, categories = growth.engine.best_split_per_column(
            growth.frontier(np.array([self._node]))
        )
        own = records[0]
        scores = np.round(own["score"] / nodes["scaled_risk"][self._node], 9)  # so that ties hold
        ranked = (-scores).argsort(kind="stable")
        ranked = ranked[own["score"][ranked] >= 0]
        found = own[ranked[: breadth.columns]]
        found = found[growth.params.stopping.gains_enough(nodes, np.array([self._node]), found)]
        self._proposed.update(found[_FIELDS[:3]].tolist())

        features = own["feature"][ranked]
        features = features[~self._rules.is_nominal[features]][: breadth.ordered_columns]
        fractions = np.arange(1, breadth.quantiles + 1) / (breadth.quantiles + 1)
        cuts = [cut for feature in features.tolist() for cut in self._quantiles(feature, fractions)]
        others = self._splits(cuts + self._borrowed(branch))
        return stacked([Splits(found[:, None], categories), others])

    def near(self, branches: list[Branch], round_number: int) -> Splits:
        """Return thresholds beside those of some good branches, and from further down in them."""
        cuts = []
        for branch in branches:
            for feature, cut in self._cuts([branch]):
                weights = self._column(feature)[1]
                fractions = weights[cut - 1] / weights[-1] + STEPS / 3**round_number
                cuts += self._quantiles(feature, fractions)
            cuts += self._borrowed(branch)
        return self._splits(cuts)

    def _borrowed(self, branch: Branch) -> list[Cut]:
        queue = [branch]
        for above in queue:  # it grows on the way, a depth at a time
            queue += above.children
        return list(islice(self._cuts(queue), self._breadth.borrowed))

    def _cuts(self, branches: list[Branch]) -> Iterator[Cut]:
        """Yield where the thresholds at the top of some branches would cut this node."""
        for split in (branch.split.records[0, 0] for branch in branches if branch.split):
            if not self._rules.is_nominal[feature := int(split["feature"])]:
                yield feature, int(self._column(feature)[0].searchsorted(split["below"], "right"))

    def _quantiles(self, feature: int, fractions: Floats) -> list[Cut]:
        """Return the first cuts that send such fractions of the weight left, or else the last."""
        values, weights = self._column(feature)
        reached = values.take(
            weights.searchsorted(fractions * weights[-1] * (1 - ROUNDING)), mode="clip"
        )
        cuts = np.minimum(values.searchsorted(reached, "right"), values.searchsorted(values[-1]))
        return [(feature, cut) for cut in cuts.tolist()]

    def _column(self, feature: int) -> tuple[Floats, Floats]:
        """Return the node's values that are not missing, in order, and their running weight."""
        if feature not in self._columns:
            values = self._table.values(feature, self._rows).astype(np.float64, copy=False)
            if self._weights is None:
                values, weights = np.sort(values), np.arange(1.0, len(values) + 1)
            else:
                order = values.argsort()
                values, weights = values[order], self._weights[order].cumsum()
            n = values.searchsorted(np.nan)
            self._columns[feature] = values[:n], weights[:n]
        return self._columns[feature]

    def _splits(self, cuts: Iterable[Cut]) -> Splits:
        """Return the splits at those cuts that are new, with any missing values on each side."""
        fields = []
        for feature, cut in cuts:
            values = self._column(feature)[0]
            learns = len(values) < len(self._rows) and not self._rules.n_surrogates
            for side in (RIGHT, LEFT) if learns else (UNKNOWN,):
                if 0 < cut < len(values) and (feature, cut, side) not in self._proposed:
                    self._proposed.add((feature, cut, side))
                    low, high = values[cut - 1 : cut + 1]
                    fields.append((feature, cut, side, low, high, threshold_between(low, high)))
        records = np.zeros(len(fields), SPLIT)
        records[_FIELDS], records["gain"] = fields, np.nan
        return Splits(records[:, None])
