"""Decisions under a cost matrix, which is indexed ``[true, predicted]``; None costs 1 per error."""

from .._types import Floats, Ints


def expected_costs(probabilities: Floats, costs: Floats | None) -> Floats:
    """Return the cost of predicting each class, given ``(..., classes)`` probabilities."""
    return 1 - probabilities if costs is None else probabilities @ costs


def cheapest_class(probabilities: Floats, costs: Floats | None) -> Ints:
    """Return the class of least expected cost; the first of those that differ only by rounding."""
    expected = expected_costs(probabilities, costs)
    return (expected <= expected.min(axis=-1, keepdims=True) * (1 + 1e-10)).argmax(axis=-1)


def altered_priors(costs: Floats) -> Floats:
    """Return the weight that growth gives to each true class: the cost of getting it wrong."""
    return costs.sum(axis=1) / costs.sum(axis=1).max()
