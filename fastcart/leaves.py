"""The linear models of a model tree's nodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._kernels.planes import Planes
from ._types import Array, Floats, Ints
from .growth import Level
from .inputs import feature_indices
from .inputs.table import Table
from .target import Design, Target
from .threads import spans
from .tree import LinearModels, Tree

#: A scan costs the square of the number of leaf features, and a solve the cube.
MAX_LEAF_FEATURES = 500
#: Moments that are held at once.
BATCH_CELLS = 2**20
import os
P = dict(a=1.0, b=1.0, own=0.0, root=0.1, margin=0.1, xm=0.0, pw=1.0)


def make_design(table: Table, chosen: Any, weights: Floats | None, y_resolution: float) -> Design:
    """Read the leaf features: the chosen ones, or else all finite numeric ones."""
    features = table.schema.features
    if chosen is None:
        indices = [index for index, feature in enumerate(features) if feature.is_numeric]
    else:
        indices = feature_indices(chosen, table.schema.names, "leaf_features").tolist()
    if len(indices) > MAX_LEAF_FEATURES:
        raise ValueError(
            f"A leaf's equation can have at most {MAX_LEAF_FEATURES} features, not "
            f"{len(indices):,}. Choose some with leaf_features."
        )
    x = np.empty((table.n_rows, len(indices)))
    kept, facts = [], []
    for index in indices:
        raw = table.column(index)
        if not features[index].is_numeric or np.isinf(raw).any():
            if chosen is None:
                continue
            raise ValueError(
                f"leaf_features lists {features[index].name!r}, which does not hold finite "
                "numbers. Take it out; it can still be split on."
            )
        column = raw.astype(np.float64)
        is_known = column == column if weights is None else (column == column) & (weights > 0)
        known = column[is_known] if is_known.any() else np.zeros(1)
        scale = 2.0 ** (np.frexp(np.abs(known).max())[1] - 1)
        known /= scale
        origin = np.median(known[:: len(known) // 1000 + 1])
        share = weights[is_known] if weights is not None and is_known.any() else None
        mean = np.average(known - origin, weights=share)
        x[:, len(kept)] = np.where(is_known, column / scale - origin, mean)
        is_whole = (column[is_known] % 1 == 0).all()
        kept.append(index)
        facts.append((scale, (origin + mean) * scale, origin, resolution(raw.dtype, is_whole)))
    scale, fill, origin, resolutions = np.array(facts).reshape(-1, 4).T.copy()
    return Design(
        np.array(kept, np.int64),
        np.ascontiguousarray(x[:, : len(kept)]),
        scale,
        fill,
        np.append(origin, 0),
        np.append(resolutions, y_resolution),
    )


def resolution(dtype: Any, is_whole: bool = False) -> float:
    """Return the relative rounding error of values that were stored in this type."""
    return 2 * float(np.finfo(np.float32 if dtype == np.float32 and not is_whole else float).eps)


def row_weight(target: Target, rows: Any) -> float:
    """Return the mean weight of a distinct row: the unit in which ``ridge`` counts rows.

    Unlike a plain count, it treats a weight of 2 as a repeated row, and ignores the weights' scale.
    """
    assert target.design is not None
    keys = target.y[:, 0].view(np.uint64).copy()
    for column in target.design.x.T:
        keys = (keys ^ keys >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + column.view(np.uint64)
    weight = len(keys[rows]) if target.weights is None else target.weights[rows].sum()
    return float(weight / len(np.unique(keys[rows])))


def fit_equations(
    tree: Tree, levels: list[Level], kernel: Planes, design: Design, prior: float, unit: float, extrapolate: bool
) -> Tree:
    """Return the tree with a model at every node, and that model's error as the node's impurity.

    `prior` is the weight that pulls each model towards its parent's, and `unit` that of one row.
    """
    n, p = tree.node_count, len(design.features)
    slope, centre = np.zeros((n, p)), np.zeros((n, p))
    level, error, limits = np.zeros(n), np.zeros(n), np.empty((n, 2, p + 1))
    spread = np.zeros((n, p))
    for depth, grown in enumerate(levels):
        for batch in spans(len(grown.nodes), BATCH_CELLS // (p + 2) ** 2 + 1):
            ids = slice(tree.depth_start[depth] + batch.start, tree.depth_start[depth] + batch.stop)
            moments = np.empty((batch.stop - batch.start, 1 + (p + 1) * (p + 2)))
            kernel.summarise(grown.nodes[batch], moments, limits[ids])
            weight, mean = moments[:, 0], moments[:, 1 : p + 2]
            upper = np.triu(moments[:, p + 2 :].reshape(-1, p + 1, p + 1))
            products = upper + np.triu(upper, 1).transpose(0, 2, 1)
            xx, xy, yy = products[:, :p, :p], products[:, :p, p], products[:, p, p]
            centre[ids] = mean[:, :p]
            spread[ids] = np.maximum(np.einsum("njj->nj", xx), 0) / weight[:, None]
            parent = tree.parent[ids] if depth else np.zeros(1, int)

            inherited = slope[parent]
            pull = xy - np.einsum("nij,nj->ni", xx, inherited)
            offset = mean[:, p] - level[parent] - (inherited * (centre[ids] - centre[parent])).sum(1)
            if not depth:
                offset[:] = 0
            before = np.maximum(yy - (inherited * (xy + pull)).sum(1), 0) + weight * offset**2
            noise = _noise_share(grown.nodes[batch], before, unit, p)
            strength = prior * noise ** P["pw"] * (1 if depth else P["root"])
            scale = P["own"] * spread[ids] + (1 - P["own"]) * spread[parent]
            if prior:
                change = _solve(xx, pull, P["a"] * strength[:, None] * scale)
                slope[ids] = inherited + change
            else:
                slope[ids] = _solve(xx, xy, 0 * scale)
            miss = offset * P["b"] * strength / (P["b"] * strength + weight)
            level[ids] = mean[:, p] - miss
            explained = (slope[ids] * (2 * xy - np.einsum("nij,nj->ni", xx, slope[ids]))).sum(1)
            error[ids] = np.maximum((yy - explained) / weight, 0) + miss**2
            error[ids][grown.nodes[batch]["ceiling"] == 0] *= strength[grown.nodes[batch]["ceiling"] == 0] > 0

    low, high = limits[:, 0], limits[:, 1]
    reach = (high - low) * np.append(np.full(p, P["xm"]), P["margin"]) if not extrapolate else np.inf
    low, high = low - reach, high + reach
    origin = design.origin[:p]
    models = LinearModels(
        design.features,
        design.fill,
        level,
        slope / design.scale,
        (centre + origin) * design.scale,
        (low[:, :p] + origin) * design.scale,
        (high[:, :p] + origin) * design.scale,
        low[:, p].copy(),
        high[:, p].copy(),
    )
    return replace(tree, impurity=error, linear=models)


def _noise_share(nodes: Array, inherited_loss: Floats, unit: float, p: int) -> Floats:
    """Estimate how much of the parent model's error in each node no plane could remove."""
    rows = nodes["weight"] / unit
    spare = rows - p - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        share = nodes["ceiling"] / inherited_loss * rows / spare
    return np.where((spare >= 1) & (share < 1), share, np.where((spare >= 1) & (nodes["ceiling"] == 0), 0, 1))


def _solve(products: Floats, right: Floats, penalty: Floats) -> Floats:
    """Solve penalised normal equations, with the least-norm answer where they are singular."""
    diagonal = np.einsum("njj->nj", products) + penalty
    scale = np.divide(1, np.sqrt(np.abs(diagonal)), out=np.zeros_like(diagonal), where=diagonal > 0)
    matrix = products * scale[:, :, None] * scale[:, None, :]
    np.einsum("njj->nj", matrix)[:] = diagonal > 0
    values, vectors = np.linalg.eigh(matrix)
    along = np.einsum("nij,ni->nj", vectors, right * scale)
    along = np.divide(along, values, out=np.zeros_like(along), where=values > 1e-12)
    return np.einsum("nij,nj->ni", vectors, along) * scale
