"""The two limits on growth that a node inherits from its ancestors."""

import heapq

import numpy as np

from .._types import Bools, Floats, Ints


class MonotonicBounds:
    """The interval that each node's value must stay in, for the nodes at the present depth.

    A split on a constrained feature divides its node's interval halfway between the children.
    The value is the last column: the prediction, or the fraction of the second class.
    """

    def __init__(self, directions: Ints, at_roots: list[tuple[float, float]]) -> None:
        self._directions = directions
        self._limits = np.array(at_roots)

    def of(self, node: int) -> tuple[float, float]:
        """Return one node's interval."""
        return self._limits[node, 0], self._limits[node, 1]

    def clip(self, observed: Floats) -> Floats:
        """Return what the nodes predict: their observed values, kept within their intervals."""
        predictions = observed.copy()
        predictions[:, -1] = np.clip(observed[:, -1], *self._limits.T)
        if observed.shape[1] == 2:
            predictions[:, 0] = 1 - predictions[:, 1]
        return predictions

    def around(self, observed: Floats) -> Floats:
        """Return the intervals relative to the nodes' own values."""
        return self._limits - observed[:, -1:]

    def descend(self, parents: Ints, features: Ints, observed: Floats) -> None:
        """Move on to the children of these nodes, given the features that they were split on."""
        limits = self._limits[parents].repeat(2, axis=0)
        clipped = np.clip(observed[:, -1], *limits.T)
        middle = clipped[::2] / 2 + clipped[1::2] / 2
        for direction, lower, upper in ((1, 0, 1), (-1, 1, 0)):
            ordered = self._directions[features] == direction
            limits[lower::2, 1][ordered] = limits[upper::2, 0][ordered] = middle[ordered]
        self._limits = limits


class LeafBudget:
    """Best-first growth to a number of leaves, done a depth at a time.

    Best-first reaches a split only after all splits whose weakest ancestor is stronger than its
    own. So a node is not worth searching once enough such splits are known. Several trees that
    grow side by side have a budget each.
    """

    def __init__(self, max_leaves: int, n_trees: int) -> None:
        self._n_splits = max_leaves - 1
        self._weakest = np.full(n_trees, np.inf)  # the least gain above each node at this depth
        self._trees = np.arange(n_trees)  # the tree that each is in
        self._strongest = np.empty((n_trees, 0))  # the best such figures of each tree's splits
        self._first_node = self._depth = 0
        self._nodes: list[int] = []
        self._gains: list[Floats] = [np.empty(0)]

    def is_affordable(self) -> Bools:
        """Return which nodes at this depth best-first growth could still split."""
        is_full = self._strongest.shape[1] == self._n_splits
        cutoff = self._strongest[self._trees, 0] * (1 - 1e-6) if is_full else -np.inf
        return (self._weakest >= cutoff) & (self._depth < self._n_splits)

    def descend(self, parents: Ints, gains: Floats) -> None:
        """Record the splits of these nodes, and move on to their children."""
        self._nodes += (self._first_node + parents).tolist()
        self._gains.append(gains)
        self._first_node += len(self._weakest)
        self._depth += 1
        weakest, trees = np.minimum(self._weakest[parents], gains), self._trees[parents]
        ranks = np.arange(len(trees)) - trees.searchsorted(trees)
        by_tree = np.full((len(self._strongest), ranks.max() + 1), -np.inf)
        by_tree[trees, ranks] = weakest
        self._strongest = np.sort(np.hstack([self._strongest, by_tree]))[:, -self._n_splits :]
        self._weakest, self._trees = weakest.repeat(2), trees.repeat(2)

    def best_first(self) -> Bools:
        """Return which of a single tree's splits best-first growth makes; the earlier wins ties."""
        fraction, exponent = np.frexp(np.concatenate(self._gains))
        gains = np.ldexp(np.rint(fraction * 2**32), exponent).tolist()  # without rounding noise
        split_of = {node: split for split, node in enumerate(self._nodes)}
        kept = np.zeros(len(gains), bool)
        queue = [(0.0, 0)]
        for _ in range(min(self._n_splits, len(gains))):
            split = heapq.heappop(queue)[1]
            kept[split] = True
            for child in (2 * split + 1, 2 * split + 2):
                if child in split_of:
                    heapq.heappush(queue, (-gains[split_of[child]], split_of[child]))
        return kept
