"""The criteria of regression trees."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from .._kernels.criteria.means import MeanScanner
from .._kernels.criteria.medians import MedianScanner
from .._kernels.criteria.scanner import Scanner
from .._kernels.records import Formula
from .._kernels.tree.passes import add_upwards
from .._types import Bools, Floats, Ints
from ..tree.nodes import Tree
from .base import Criterion, Footprint, NodeLosses, RowLosses, Target, mean_of_outputs


class NumberCriterion(Criterion):
    """A criterion for numbers, which is also its own validation loss."""

    @abstractmethod
    def deviance(self, y: Floats, predicted: Floats) -> Floats:
        """Return the loss of each prediction."""

    def check(self, y: Floats, argument: str) -> None:
        """Refuse finite targets, given as ``y`` or ``y_val``, that have no loss."""

    def loss(self, tree: Tree) -> RowLosses:
        predictions = tree.value[:, :, 0]
        return lambda table, rows, nodes, y: mean_of_outputs(
            self.deviance(y, predictions.take(nodes, 0))
        )

    def leaf_losses(self, impurity: Floats, observed: Floats, predicted: Floats | None) -> Floats:
        """The loss of moving a prediction is exact for means, and an upper bound for medians."""
        if predicted is None:
            return impurity
        return impurity + mean_of_outputs(self.deviance(observed, predicted))

    def node_losses(self, tree: Tree, leaves: Ints, held_out: Target) -> NodeLosses:
        def losses(values: Floats) -> Floats:
            sums, nodes, rows = np.zeros(tree.node_count), leaves, held_out
            while len(nodes):
                each = mean_of_outputs(self.deviance(rows.y, values[nodes, :, 0]))
                np.add.at(sums, nodes, each if rows.weights is None else each * rows.weights)
                below_root = np.flatnonzero(nodes)
                nodes, rows = tree.parent[nodes[below_root]], rows.take(below_root)
            return sums

        return losses


class MeanCriterion(NumberCriterion):
    """A criterion whose nodes predict their mean, so that a gain follows from sums."""

    formula: ClassVar[Formula]

    def node_losses(self, tree: Tree, leaves: Ints, held_out: Target) -> NodeLosses:
        """Two predictions' losses differ by a linear function of y, so each node's mean will do."""
        (y, weights), root = held_out, tree.value[0, :, 0]
        columns = [np.ones(len(y)), mean_of_outputs(self.deviance(y, root)), *(y - root).T]
        weighted = columns if weights is None else [column * weights for column in columns]
        sums = np.stack([np.bincount(leaves, x, tree.node_count) for x in weighted], 1, dtype=float)
        add_upwards(tree.parent, sums)
        weight = sums[:, 0].copy()
        means = root + sums[:, 2:] / np.where(weight > 0, weight, 1)[:, None]
        rest = sums[:, 1] - weight * mean_of_outputs(self.deviance(means, root))
        return lambda values: rest + weight * mean_of_outputs(self.deviance(means, values[:, :, 0]))

    def scanners(self, target: Target, rows: Ints) -> Callable[[], Scanner]:
        cache = np.empty((len(rows), self.footprint(target).cache_bytes // 8), np.int64)
        return partial(MeanScanner, *target, cache, self.formula)

    def footprint(self, target: Target) -> Footprint:
        n_outputs = target.y.shape[1]
        has_weight = target.weights is not None or n_outputs > 1
        return Footprint(n_outputs, 8 * (n_outputs + has_weight), binned_slots=int(n_outputs == 1))


class SquaredError(MeanCriterion):
    """The variance."""

    name = "squared_error"
    degree = 2
    formula = Formula.QUADRATIC

    def deviance(self, y: Floats, predicted: Floats) -> Floats:
        return (predicted - y) ** 2


class Poisson(MeanCriterion):
    """Half the Poisson deviance."""

    name = "poisson"
    degree = 1
    formula = Formula.POISSON

    def deviance(self, y: Floats, predicted: Floats) -> Floats:
        rate = np.maximum(predicted, 1e-200)
        return y * np.log(np.where(y > 0, y / rate, 1)) - y + rate

    def check(self, y: Floats, argument: str) -> None:
        if y.min() < 0:
            raise ValueError(
                f"Some value(s) of {argument} are negative which is not allowed for Poisson "
                "regression."
            )
        if argument == "y" and not y.any():
            raise ValueError("Sum of y is not positive which is necessary for Poisson regression.")

    def allows(self, parent: Floats, children: Floats) -> Bools:
        return np.all((children > 0) | (parent == 0), axis=1)

    def exhaustive_limits(self, has_leaf_limits: bool) -> tuple[int, int]:
        """A side may not be all zeros, which is a limit on the leaves."""
        return super().exhaustive_limits(has_leaf_limits=True)


class AbsoluteError(NumberCriterion):
    """The mean distance from the median."""

    name = "absolute_error"
    degree = 1

    def deviance(self, y: Floats, predicted: Floats) -> Floats:
        return np.abs(predicted - y)

    def scanners(self, target: Target, rows: Ints) -> Callable[[], Scanner]:
        cache = np.empty((target.y.shape[1], len(rows), 4), np.int64)
        return partial(MedianScanner, *target, cache)

    def footprint(self, target: Target) -> Footprint:
        n_outputs = target.y.shape[1]
        return Footprint(30 * n_outputs, 32 * n_outputs, bytes_per_thread=60, skips_zeros=False)

    def exhaustive_limits(self, has_leaf_limits: bool) -> tuple[int, int]:
        return 6, 6
