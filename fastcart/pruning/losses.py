"""What a node's prediction costs on a row. Each function of a tree here is a `scoring.Loss`.

With several outputs, a row's loss is their mean. A class of -1 is a label that fit never saw.
"""

from collections.abc import Callable

import numpy as np

from .._types import Array, Floats, Ints
from ..data.table import Table
from ..tree.nodes import Tree
from .path import TIE
from .scoring import RowLosses


def expected_costs(probabilities: Floats, costs: Floats | None) -> Floats:
    """Return the cost of predicting each class, given ``(..., classes)`` probabilities."""
    return 1 - probabilities if costs is None else probabilities @ costs


def cheapest_class(probabilities: Floats, costs: Floats | None) -> Ints:
    """Return the class of least expected cost; the first of them in a tie."""
    expected = expected_costs(probabilities, costs)
    return (expected <= expected.min(axis=-1, keepdims=True) * (1 + TIE)).argmax(axis=-1)


def squared_error(tree: Tree) -> RowLosses:
    return _comparing(tree.value[:, :, 0], lambda predicted, y: (predicted - y) ** 2)


def absolute_error(tree: Tree) -> RowLosses:
    return _comparing(tree.value[:, :, 0], lambda predicted, y: np.abs(predicted - y))


def half_poisson_deviance(tree: Tree) -> RowLosses:
    return _comparing(
        np.maximum(tree.value[:, :, 0], 1e-200),
        lambda rate, y: y * np.log(np.where(y > 0, y / rate, 1)) - y + rate,
    )


def misclassification_cost(tree: Tree, costs: Floats | None) -> RowLosses:
    return _comparing(
        cheapest_class(tree.value, costs),
        lambda predicted, y: predicted != y if costs is None else costs[y, predicted],
    )


def brier_score(tree: Tree) -> RowLosses:
    squares = 1 + np.einsum("nok,nok->no", tree.value, tree.value)

    def losses(table: Table | None, rows: Ints, nodes: Ints, y: Array) -> Floats:
        of_true_class = tree.value[nodes[:, None], np.arange(y.shape[1]), y] * (y >= 0)
        return _mean_of_outputs(squares.take(nodes, axis=0) - 2 * of_true_class)

    return losses


def linear_squared_error(tree: Tree) -> RowLosses:
    def losses(table: Table | None, rows: Ints, nodes: Ints, y: Array) -> Floats:
        assert table is not None
        return (tree.leaves.predict(table, rows, nodes)[:, 0, 0] - y[:, 0]) ** 2

    return losses


def _comparing(predictions: Array, formula: Callable[[Array, Array], Array]) -> RowLosses:
    """Return the losses by a formula of the target and the ``(nodes, outputs)`` predictions."""
    return lambda table, rows, nodes, y: _mean_of_outputs(formula(predictions.take(nodes, 0), y))


def _mean_of_outputs(losses: Array) -> Floats:
    return losses[:, 0].astype(np.float64, copy=False) if losses.shape[1] == 1 else losses.mean(1)
