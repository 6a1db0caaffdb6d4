"""The criterion of model trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._kernels.criteria.linear import LinearScanner
from .._types import Array, Floats, Ints
from ..data.table import Table
from ..tree.nodes import Tree
from .base import Criterion, Footprint, Grown, RowLosses, Target
from .design import Design
from .equations import EquationFitter


@dataclass(frozen=True, eq=False)
class LinearFit(Criterion):
    """The squared error of a least-squares fit in each node."""

    name = "linear"
    degree = 2
    starts_rough = True

    design: Design
    ridge: float
    extrapolate: bool

    @property
    def default_leaf_rows(self) -> int:
        """A leaf has more rows than its equation has numbers."""
        return len(self.design.features) + 2

    @property
    def prunes_by_impurity(self) -> bool:
        return False

    def scanners(self, target: Target, rows: Ints) -> Callable[[], LinearScanner]:
        residuals = np.empty(len(rows))
        return partial(LinearScanner, target.y[:, 0], target.weights, residuals, rows, self.design)

    def footprint(self, target: Target) -> Footprint:
        return Footprint(20 + len(self.design.features) ** 2 // 4, 8, skips_zeros=False)

    def loss(self, tree: Tree) -> RowLosses:
        def losses(table: Table | None, rows: Ints, nodes: Ints, y: Array) -> Floats:
            assert table is not None
            return (tree.leaves.predict(table, rows, nodes)[:, 0, 0] - y[:, 0]) ** 2

        return losses

    def exhaustive_limits(self, has_leaf_limits: bool) -> tuple[int, int]:
        return 8, 8

    def finish(self, tree: Tree, target: Target, rows: Callable[[], Ints]) -> Grown:
        """Fit every node's equation, whose error then takes the place of its impurity."""
        ordered = rows()
        target = target.take(ordered)
        row_weight = self.design.row_weight(ordered, target.weights)
        scanner = self.scanners(target, ordered)()
        fitter = EquationFitter(scanner, self.design, self.ridge, row_weight, self.extrapolate)
        return Grown(fitter.fit(tree))
