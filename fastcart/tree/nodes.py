"""A fitted tree as flat arrays.

Nodes are numbered level by level with siblings adjacent, so the children of the k-th split
are nodes ``2k + 1`` and ``2k + 2``, and ``is_split`` alone gives the shape.

The routing rule: a split asks its questions in order (its own, then any surrogates). The first
that the row can answer decides. A row that can answer none goes to the split's missing side.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._types import Array, Bools, Floats, Ints

LEAF = -1
UNDEFINED = -2


def offsets(counts: Ints) -> Ints:
    """Return where each of some adjacent groups starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Return the concatenation of ``range(start, start + count)`` for each pair."""
    packed = offsets(counts)
    return np.repeat(starts - packed[:-1], counts) + np.arange(packed[-1])


class Question(NamedTuple):
    """One question about one column. A missing value cannot answer it.

    A numeric question sends ``x <= threshold`` left (right if ``flipped``). Any threshold in
    ``[below, above)`` routes the training rows alike. A threshold of +inf asks only whether the
    value is missing. A question on a nominal column has a NaN threshold and lists the codes
    that go each way; any other code cannot answer it.
    """

    feature: int
    threshold: float
    below: float
    above: float
    flipped: bool
    left_codes: Ints
    right_codes: Ints


@dataclass(frozen=True, eq=False)
class Questions:
    """Many questions as parallel arrays; see `Question` for their meaning."""

    feature: Ints
    threshold: Floats
    below: Floats
    above: Floats
    flipped: Bools
    #: The share of the root's risk that the question earns as importance.
    credit: Floats
    #: Question ``q`` owns ``level_start[q]:level_start[q + 1]`` of the next two, in code order.
    level_start: Ints
    level_code: Ints
    level_left: Bools

    def __getitem__(self, index: int) -> Question:
        span = slice(self.level_start[index], self.level_start[index + 1])
        codes, left = self.level_code[span], self.level_left[span]
        return Question(
            int(self.feature[index]),
            float(self.threshold[index]),
            float(self.below[index]),
            float(self.above[index]),
            bool(self.flipped[index]),
            codes[left],
            codes[~left],
        )

    def take(self, chosen: Ints) -> "Questions":
        """Return the chosen questions."""
        counts = self.level_start[chosen + 1] - self.level_start[chosen]
        levels = ranges(self.level_start[chosen], counts)
        arrays = {
            field.name: getattr(self, field.name)[levels if "level" in field.name else chosen]
            for field in fields(self)
            if field.name != "level_start"
        }
        return Questions(level_start=offsets(counts), **arrays)


@dataclass(frozen=True, eq=False)
class LinearModels:
    """A linear model for every node, in the user's units.

    With ``x`` the row's values of ``features``, node ``i`` predicts::

        x = clip(where(isnan(x), fill, x), x_low[i], x_high[i])
        clip(level[i] + sum(slope[i] * (x - centre[i])), y_low[i], y_high[i])

    Terms with a zero slope are left out. The limits are infinite when extrapolating.
    """

    features: Ints
    fill: Floats
    level: Floats
    slope: Floats
    centre: Floats
    x_low: Floats
    x_high: Floats
    y_low: Floats
    y_high: Floats

    @property
    def intercept(self) -> Floats:
        """Each node's prediction at the origin, before clipping."""
        return self.level - (self.slope * self.centre).sum(axis=1)

    def take(self, nodes: Ints) -> "LinearModels":
        """Return the models of the given nodes."""
        per_node = [field.name for field in fields(self)[2:]]
        return replace(self, **{name: getattr(self, name)[nodes] for name in per_node})


@dataclass(frozen=True, eq=False)
class Tree:
    """The nodes of a tree, with scikit-learn's names for the arrays that it also has."""

    is_split: Bools
    #: ``(nodes, outputs, classes)`` class shares, or ``(nodes, outputs, 1)`` predictions.
    value: Floats
    impurity: Floats
    n_node_samples: Ints
    weighted_n_node_samples: Floats
    #: One entry per split: the side for a row that can answer none of its questions.
    missing_left: Bools
    #: Split ``k`` asks questions ``question_start[k]:question_start[k + 1]``.
    question_start: Ints
    questions: Questions
    linear: LinearModels | None = None

    @property
    def node_count(self) -> int:
        return len(self.is_split)

    @property
    def n_leaves(self) -> int:
        return len(self.missing_left) + 1

    @property
    def n_outputs(self) -> int:
        return int(self.value.shape[1])

    @property
    def max_depth(self) -> int:
        return len(self.depth_start) - 2

    @cached_property
    def splits(self) -> Ints:
        """The node of each split."""
        return np.flatnonzero(self.is_split)

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent; -1 for the root."""
        return np.concatenate([[LEAF], np.repeat(self.splits, 2)])

    @cached_property
    def depth_start(self) -> Ints:
        """The nodes at depth ``d`` are ``depth_start[d]:depth_start[d + 1]``."""
        starts = [0, 1]
        while starts[-1] < self.node_count:
            starts.append(2 * int(self.splits.searchsorted(starts[-1])) + 1)
        return np.array(starts)

    @cached_property
    def children_left(self) -> Ints:
        return self._by_node(np.arange(1, self.node_count, 2), LEAF)

    @cached_property
    def children_right(self) -> Ints:
        return self._by_node(np.arange(2, self.node_count, 2), LEAF)

    @cached_property
    def feature(self) -> Ints:
        return self._by_node(self.questions.feature[self.question_start[:-1]], UNDEFINED)

    @cached_property
    def threshold(self) -> Floats:
        return self._by_node(self.questions.threshold[self.question_start[:-1]], UNDEFINED)

    @cached_property
    def missing_go_to_left(self) -> Bools:
        return self._by_node(self.missing_left, False)

    @cached_property
    def used_features(self) -> Ints:
        """The columns that prediction reads, in ascending order."""
        used = self.questions.feature
        if self.linear is not None:
            used = np.concatenate([used, self.linear.features[self.linear.slope.any(axis=0)]])
        return np.flatnonzero(np.bincount(used))

    def questions_at(self, node: int) -> list[Question]:
        """Return the questions of a split node in the order that they are asked."""
        split = self.children_left[node] // 2
        return [self.questions[q] for q in range(*self.question_start[split : split + 2])]

    def gains(self, risk: Floats) -> Floats:
        """Return how much each split lowers a risk that is given for every node."""
        return risk[self.splits] - risk[1::2] - risk[2::2]

    def nodes_under(self, kept: Bools) -> Ints:
        """Return the nodes that remain with only the kept splits, which include their parents."""
        return np.flatnonzero(np.concatenate([[True], np.repeat(kept, 2)]))

    def subtree(self, kept: Bools) -> "Tree":
        """Return the tree with only the kept splits, which include their parents."""
        nodes, splits = self.nodes_under(kept), np.flatnonzero(kept)
        counts = self.question_start[splits + 1] - self.question_start[splits]
        return Tree(
            self._by_node(kept, False)[nodes],
            self.value[nodes],
            self.impurity[nodes],
            self.n_node_samples[nodes],
            self.weighted_n_node_samples[nodes],
            self.missing_left[splits],
            offsets(counts),
            self.questions.take(ranges(self.question_start[splits], counts)),
            None if self.linear is None else self.linear.take(nodes),
        )

    def _by_node(self, per_split: Array, at_leaves: int) -> Array:
        spread = np.full(self.node_count, at_leaves, per_split.dtype)
        spread[self.splits] = per_split
        return spread
