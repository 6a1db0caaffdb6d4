"""The learning problem: the user's target and weights, and the units that they come back in."""

import operator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from .._types import Array, Floats
from ..criteria.target import Target, divided, moderate_scale
from ..data import class_weights, match_labels, read_costs, read_labels, read_numbers, read_weights
from ..data.weights import weigh_classes
from ..pruning import losses
from ..pruning.path import PruningSequence, impurity_risk
from ..pruning.scoring import Loss
from ..tree.leaves import ConstantLeaves
from ..tree.nodes import Tree
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Problem:
    """A target for growth, and how trees grown on it are judged."""

    target: Target
    #: The weights that judge a tree. Costs tilt those of `target`, but not these.
    weights: Floats | None
    names: tuple[str, ...]
    classes: tuple[Array, ...] | None = None
    #: What the target and the weights were divided by.
    y_scale: float = 1.0
    weight_scale: float = 1.0
    #: ``class_weight`` as a factor for each class of each output.
    class_factors: Floats | None = None
    costs: Floats | None = None
    #: Whether a classifier is pruned by the cost of its errors, not by its probabilities.
    by_error: bool = False

    @property
    def loss(self) -> Loss:
        """The loss on held-out rows."""
        if self.by_error:
            return partial(losses.misclassification_cost, costs=self.costs)
        return {
            "gini": losses.brier_score,
            "entropy": losses.brier_score,
            "log_loss": losses.brier_score,
            "squared_error": losses.squared_error,
            "absolute_error": losses.absolute_error,
            "poisson": losses.half_poisson_deviance,
            "linear": losses.linear_squared_error,
        }[self.target.criterion]

    @property
    def _risk_scales(self) -> list[float]:
        """The factors of one unit of impurity in the user's units. Their product could overflow."""
        return [self.y_scale] * (1 if self.target.criterion in ("absolute_error", "poisson") else 2)

    def risk_from_user(self, risk: float) -> float:
        """Return an alpha or a gain in the units of the target."""
        return reduce(operator.truediv, self._risk_scales, risk)

    @property
    def has_plain_risk(self) -> bool:
        """Whether a finished tree's impurities are enough to prune it."""
        return not self.by_error and self.costs is None and self.y_scale == 1

    def judged(self, tree: Tree) -> tuple[Tree, Floats | None]:
        """Take any tilt out of a grown tree. Return it and, unless that is plain, its risk."""
        if self.has_plain_risk:
            return tree, None
        risk, costs = impurity_risk(tree), self.costs
        if costs is not None:
            counts, value = tree.observed / _tilt(costs), tree.value / _tilt(costs)
            share = counts.sum(axis=2, keepdims=True)
            tree = replace(
                tree,
                observed=counts / share,
                weighted_n_node_samples=tree.weighted_n_node_samples * share[:, 0, 0],
                leaves=ConstantLeaves(value / value.sum(axis=2, keepdims=True)),
            )
        if self.by_error:
            errors = losses.expected_costs(tree.value, costs).min(axis=2).mean(axis=1)
            risk = impurity_risk(replace(tree, impurity=errors))
        return tree, risk

    def read_validation(self, y: Any, weights: Any, n_rows: int) -> tuple[Array, Floats | None]:
        """Return a validation set's target and weights in the form of the training set's."""
        weights = _moderated(read_weights(weights, n_rows, "sample_weight_val"))[0]
        if self.classes is None:
            values = _without_weightless(read_numbers(y, n_rows).values, weights)
            if values.shape[1] != len(self.names):
                raise ValueError(
                    f"y_val has {values.shape[1]} output(s), but y has {len(self.names)}."
                )
            if self.target.criterion == "poisson" and (values < 0).any():
                raise ValueError(
                    "y_val has negative values, which the Poisson criterion cannot score."
                )
            return divided(values, self.y_scale), weights
        codes = match_labels(y, n_rows, self.classes)
        if (codes < 0).all() or (self.costs is not None and (codes < 0).any()):
            raise ValueError("y_val has labels that y lacks. Use the same labels in both.")
        if self.class_factors is not None:
            weights = weigh_classes(self.class_factors, codes, weights)
        return codes, weights

    def tree_for_user(self, tree: Tree) -> Tree:
        """Return a tree in the user's units."""
        scale = self.y_scale
        if scale == self.weight_scale == 1:
            return tree
        return replace(
            tree,
            observed=tree.observed * scale,
            impurity=self._risk_for_user(tree.impurity),
            weighted_n_node_samples=tree.weighted_n_node_samples * self.weight_scale,
            leaves=tree.leaves.scaled(scale),
        )

    def sequence_for_user(self, sequence: PruningSequence) -> PruningSequence:
        """Return a sequence in the user's units."""
        path = sequence.path.copy()
        for name in ("alpha", "risk", "validation_loss", "standard_error"):
            path[name] = self._risk_for_user(path[name])
        return PruningSequence(self.tree_for_user(sequence.tree), sequence.step, path)

    def _risk_for_user(self, risk: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return reduce(operator.mul, self._risk_scales, risk)


def regression(settings: Settings, y: Any, sample_weight: Any, n_rows: int) -> Problem:
    """Read a regressor's target."""
    values, names = read_numbers(y, n_rows)
    weights, weight_scale = _moderated(read_weights(sample_weight, n_rows))
    values = _without_weightless(values, weights)
    lowest = values.min()
    if settings.criterion == "poisson":
        if lowest < 0:
            raise ValueError(
                "Some value(s) of y are negative which is not allowed for Poisson regression."
            )
        if not values.any():
            raise ValueError("Sum of y is not positive which is necessary for Poisson regression.")
    y_scale = moderate_scale(max(values.max(), -lowest))
    target = Target(settings.criterion, divided(values, y_scale), weights)
    return Problem(target, weights, names, None, y_scale, weight_scale)


def classification(settings: Settings, y: Any, sample_weight: Any, n_rows: int) -> Problem:
    """Read a classifier's target."""
    labels = read_labels(y, n_rows)
    n_classes = max(map(len, labels.classes))
    weights, weight_scale = _moderated(read_weights(sample_weight, n_rows))
    factors = None
    if settings.class_weight is not None:
        factors = class_weights(settings.class_weight, labels, weights)
        weights, extra = _moderated(weigh_classes(factors, labels.codes, weights))
        weight_scale *= extra

    costs, tilted = read_costs(settings.cost_matrix, labels), weights
    if costs is not None:
        tilted = _tilt(costs)[labels.codes[:, 0]] * (1 if weights is None else weights)
    by_error = settings.pruning_loss == "error" or (
        settings.pruning_loss == "auto" and costs is not None
    )
    return Problem(
        Target(settings.criterion, labels.codes, tilted, n_classes),
        weights,
        labels.names,
        labels.classes,
        weight_scale=weight_scale,
        class_factors=factors,
        costs=costs,
        by_error=by_error,
    )


def _without_weightless(values: Floats, weights: Floats | None) -> Floats:
    """Blank the targets of rows with no weight, so that they cannot set a scale or overflow."""
    return values if weights is None or weights.all() else np.where(weights[:, None] > 0, values, 0)


def _moderated(weights: Floats | None) -> tuple[Floats | None, float]:
    """Return weights of moderate size, or None if they are equal, and what they were divided by."""
    if weights is None:
        return None, 1.0
    largest = float(weights.max())
    if largest * len(weights) == np.inf:
        raise ValueError("The weights add up to more than float64 can hold. Scale them down.")
    if weights.min() == largest:
        return None, largest
    scale = moderate_scale(largest)
    return divided(weights, scale), scale


def _tilt(costs: Floats) -> Floats:
    """Return the weight that growth gives to each true class: the cost of getting it wrong."""
    return costs.sum(axis=1) / costs.sum(axis=1).max()
