"""The features of a model tree's equations, as one complete matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Array, Bools, Floats, Ints
from ..data import feature_indices
from ..data.table import Table

#: A scan costs the square of the number of leaf features, and a solve the cube.
MAX_LEAF_FEATURES = 500


@dataclass(frozen=True, eq=False)
class Design:
    """Leaf features of moderate size and near zero, so that their products keep their precision."""

    features: Ints
    #: ``(rows, features)``: each value over its feature's `scale`, less its `origin`.
    x: Floats
    scale: Floats
    #: What stands in for a missing value, in the user's units: the training mean.
    fill: Floats
    #: These two end with an entry for the target. The second is the input's relative rounding.
    origin: Floats
    resolution: Floats
    #: A hash of each whole row of the table, target included.
    fingerprints: Array

    def row_weight(self, rows: Ints, weights: Floats | None) -> float:
        """Return the weight of an ordinary one of some rows: the lower quartile over distinct rows.

        In this unit a weight of 2 is a repeated row, and yet the weights' scale does not matter.
        """
        group = np.unique_inverse(self.fingerprints[rows]).inverse_indices
        return float(np.quantile(np.bincount(group, weights), 0.25))


def make_design(
    table: Table, chosen: Any, y: Floats, y_dtype: Any, weights: Floats | None
) -> Design:
    """Read the chosen leaf features, or else all that hold finite numbers."""
    schema = table.schema
    if chosen is None:
        wanted = {index for index, feature in enumerate(schema.features) if feature.is_numeric}
    else:
        wanted = set(feature_indices(chosen, schema.names, "leaf_features").tolist())
    if len(wanted) > MAX_LEAF_FEATURES:
        raise ValueError(
            f"A leaf's equation can have at most {MAX_LEAF_FEATURES} features, not "
            f"{len(wanted):,}. Choose some with leaf_features."
        )
    x, fingerprints = np.empty((table.n_rows, len(wanted))), (y + 0.0).view(np.uint64)
    usable = np.ones(table.n_rows, bool) if weights is None else weights > 0
    kept: list[int] = []
    facts = []
    for index, feature in enumerate(schema.features):
        raw = table.column(index)
        column = np.add(raw, 0.0, dtype=np.float64)
        fingerprints ^= fingerprints >> np.uint64(29)
        fingerprints *= np.uint64(0x9E3779B97F4A7C15)
        fingerprints += column.view(np.uint64)
        if index not in wanted:
            continue
        if feature.is_numeric and not (np.isinf(column) & usable).any():
            # Whole numbers carry no rounding, whatever type they were encoded in.
            dtype = float if (column == np.rint(column))[column == column].all() else raw.dtype
            facts.append(
                (*_standardise(column, usable, weights, x[:, len(kept)]), _resolution(dtype))
            )
            kept.append(index)
        elif chosen is not None:
            raise ValueError(
                f"leaf_features lists {feature.name!r}, which does not hold finite numbers. "
                "Take it out; it can still be split on."
            )
    scale, fill, origin, resolution = np.array(facts).reshape(-1, 4).T.copy()
    return Design(
        np.array(kept, np.int64),
        np.ascontiguousarray(x[:, : len(kept)]),
        scale,
        fill,
        np.append(origin, 0),
        np.append(resolution, _resolution(y_dtype)),
        fingerprints,
    )


def _standardise(
    column: Floats, usable: Bools, weights: Floats | None, out: Floats
) -> tuple[float, float, float]:
    """Write a column's design values, using it up, and return its scale, fill and origin."""
    is_known = usable & (column == column)
    known = column[is_known]
    if not len(known):
        out[:] = 0
        return 1.0, 0.0, 0.0
    scale = 2.0 ** (int(np.frexp(np.abs(known).max())[1]) - 1)
    known /= scale
    origin = float(np.median(known[:: len(known) // 1000 + 1]))
    known -= origin
    mean = float(np.average(known, weights=None if weights is None else weights[is_known]))
    column[:] = mean
    column[is_known] = known
    out[:] = column
    return scale, (origin + mean) * scale, origin


def _resolution(dtype: Any) -> float:
    return 2 * float(np.finfo(np.float32 if dtype == np.float32 else np.float64).eps)
