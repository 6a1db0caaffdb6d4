"""Collect the nodes and splits of a growing tree, and turn them into flat arrays."""

import numpy as np

from .._kernels.records import LEFT, SPLIT, UNKNOWN
from .._types import Array, Floats, Ints
from ..engine.interface import Nodes
from ..engine.splits import Splits, join_categories
from ..runtime.machine import format_bytes, free_memory
from ..tree.leaves import ConstantLeaves
from ..tree.nodes import Tree
from ..tree.questions import Questions
from ..tree.ragged import offsets, ranges
from .stopping import ROUNDING

#: Joining, pruning and scoring a tree take about this many times the memory that it grew in.
PEAK_FACTOR = 3
#: A smaller tree is not worth measuring the machine for.
MODEST_BYTES = 2**24


class TreeBuilder:
    """Takes the nodes of each depth, and then the splits of some of them."""

    def __init__(self, root: Nodes, n_outputs: int) -> None:
        self._n_outputs, self._n_values = n_outputs, root.observed.size
        self._node_bytes = root.records.nbytes + root.observed.nbytes + SPLIT.itemsize // 2
        self._nodes: list[Nodes] = []
        self._predictions: list[Floats] = []
        self._splits: list[Splits] = []
        self._split_nodes: list[Ints] = [np.empty(0, np.intp)]
        self._n_nodes = 0

    def add_nodes(self, nodes: Nodes, predictions: Floats | None) -> None:
        """Add a depth, with its predictions if those are not what it observed."""
        self._nodes.append(nodes)
        self._n_nodes += len(nodes.records)
        if predictions is not None:
            self._predictions.append(predictions)

    def add_splits(self, chosen: Ints, splits: Splits) -> None:
        """Record the splits of some of the last nodes, if there is memory for their children."""
        self.check_memory(self._n_nodes + 2 * len(chosen))
        self._split_nodes.append(chosen + (self._n_nodes - len(self._nodes[-1].records)))
        self._splits.append(splits)

    def check_memory(self, n_nodes: int) -> None:
        """Refuse to go on if a tree of so many nodes would not fit in memory."""
        if n_nodes * self._node_bytes < MODEST_BYTES:
            return
        needed = (PEAK_FACTOR * n_nodes - self._n_nodes) * self._node_bytes
        if needed > (free := free_memory()):
            raise MemoryError(
                f"Growing so large a tree, of at least {n_nodes // 2 + 1:,} leaves with "
                f"{self._n_values:,} value(s) each, needs {format_bytes(needed)} more memory, "
                f"but only {format_bytes(free)} is free. Set max_depth, min_samples_leaf or "
                "max_leaf_nodes."
            )

    def tree(self) -> Tree:
        """Return the tree, and use the builder up."""
        is_split = np.zeros(self._n_nodes, bool)
        is_split[np.concatenate(self._split_nodes)] = True
        shape = (self._n_nodes, self._n_outputs, -1)
        observed = np.concatenate([nodes.observed for nodes in self._nodes]).reshape(shape)
        value = np.concatenate(self._predictions).reshape(shape) if self._predictions else observed
        size, weight, impurity = (
            np.concatenate([nodes.records[name] for nodes in self._nodes])
            for name in ("size", "weight", "impurity")
        )
        self._nodes.clear()
        # Where training saw no missing value, one goes to the heavier side.
        missing = self._joined("missing")[:, 0]
        missing_left = (missing == UNKNOWN) & (weight[1::2] > weight[2::2] * (1 + ROUNDING))
        missing_left |= missing == LEFT
        return Tree(
            is_split,
            observed,
            impurity,
            size,
            weight,
            missing_left,
            *self._questions(impurity[0] * weight[0]),
            ConstantLeaves(value),
        )

    def _joined(self, field: str) -> Array:
        """Return a field of all the records, with a row for each split."""
        parts = [splits.records[field] for splits in self._splits]
        return np.concatenate(parts) if parts else np.empty((0, 1), SPLIT[field])

    def _questions(self, root_risk: float) -> tuple[Ints, Questions]:
        """Return where each split's questions start, and all the questions."""
        codes, goes_left = join_categories(self._splits)
        feature = self._joined("feature")
        starts: Ints = np.arange(len(feature) + 1)
        exists: Ints | slice = slice(None)
        if feature.shape[1] > 1:  # close up the places that no surrogate filled
            starts, exists = offsets((feature >= 0).sum(axis=1)), np.flatnonzero(feature >= 0)

        def field(name: str) -> Array:
            return self._joined(name).ravel()[exists]

        category_start: Ints = np.zeros(starts[-1] + 1, np.int64)
        if len(codes):
            counts = field("n_categories")
            listed = ranges(field("first_category"), counts)
            category_start, codes, goes_left = offsets(counts), codes[listed], goes_left[listed]
        return starts, Questions(
            feature.ravel()[exists],
            field("threshold"),
            field("below"),
            field("above"),
            field("flipped").view(bool),
            np.minimum(field("gain") / root_risk, 1),
            category_start,
            codes,
            goes_left.view(bool),
        )
