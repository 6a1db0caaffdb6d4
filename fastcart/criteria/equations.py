"""Fit a linear equation to every node of a grown model tree, from the root down.

Each equation is a ridge regression towards its parent's, so a small leaf borrows from its
ancestors and still has only one. The pull weakens as the node's own plane fits better.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._kernels.criteria.linear import LinearScanner
from .._kernels.records import NODE
from .._types import Floats, Records
from ..runtime.threads import spans
from ..tree.leaves import LinearLeaves
from ..tree.nodes import Tree
from .design import Design

#: Fractions of the pull on the slopes: for a node's mean, and for the root's pull towards no slope.
MEAN_PULL = 0.5
ROOT_PULL = 0.05
#: How far beyond a node's range of each variable it may go, as a fraction of that range.
MARGIN = 0.1
#: Moments that are held at once.
BATCH_CELLS = 2**20


class Moments(NamedTuple):
    """Of some nodes: weights, means, and products about the means, for features and target."""

    weight: Floats
    x: Floats
    y: Floats
    xx: Floats
    xy: Floats
    yy: Floats

    def loss(self, slope: Floats, miss: Floats) -> Floats:
        """Return the squared error of planes that miss the nodes' means by so much."""
        explained = np.vecdot(slope, 2 * self.xy - _times(self.xx, slope))
        return np.maximum(self.yy - explained, 0) + self.weight * miss**2


class Equations(NamedTuple):
    """Of some nodes: ``at_centre + slope @ (x - centre)``, and the variance of each feature."""

    at_centre: Floats
    slope: Floats
    centre: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class EquationFitter:
    """Fits the equations of one tree, with a scanner whose rows are in the order of its nodes."""

    scanner: LinearScanner
    design: Design
    ridge: float
    #: The weight of one row, in which `ridge` counts.
    row_weight: float
    extrapolate: bool

    def fit(self, tree: Tree) -> Tree:
        """Return the tree with its equations, and with their errors as its impurities."""
        n, p, nodes = tree.node_count, len(self.design.features), _node_records(tree)
        equations = Equations(np.zeros(n), *np.zeros((3, n, p)))
        errors, limits = np.empty(n), np.empty((n, 2, p + 1))
        for first, stop in pairwise(tree.depth_start.tolist()):
            for batch in spans(stop - first, BATCH_CELLS // (p + 2) ** 2 + 1):
                ids = slice(first + batch.start, first + batch.stop)
                moments = self._summarise(nodes[ids], limits[ids])
                parents = Equations(*(x[tree.parent[ids]] for x in equations)) if first else None
                fitted, errors[ids] = self._fit_nodes(nodes[ids], moments, parents)
                for whole, part in zip(equations, fitted, strict=True):
                    whole[ids] = part
        return replace(tree, impurity=errors, leaves=self._in_user_units(tree, equations, limits))

    def _summarise(self, nodes: Records, limits: Floats) -> Moments:
        q = limits.shape[2]
        flat = np.empty((len(nodes), 1 + q + q * q))
        self.scanner.summarise(nodes, flat, limits)
        upper = flat[:, 1 + q :].reshape(-1, q, q)
        xx = upper[:, :-1, :-1] + np.triu(upper[:, :-1, :-1], 1).mT
        return Moments(
            flat[:, 0], flat[:, 1:q], flat[:, q], xx, upper[:, :-1, -1], upper[:, -1, -1]
        )

    def _fit_nodes(
        self, nodes: Records, own: Moments, parents: Equations | None
    ) -> tuple[Equations, Floats]:
        """Return the nodes' equations and their mean squared errors."""
        variance = np.maximum(own.xx.diagonal(0, 1, 2), 0) / own.weight[:, None]
        pull = self.ridge * self.row_weight * (ROOT_PULL if parents is None else 1)
        if parents is None or not pull:
            parents = Equations(own.y, np.zeros_like(own.x), own.x, variance)
        offset = own.y - parents.at_centre - np.vecdot(parents.slope, own.x - parents.centre)
        pulls = pull * self._noise_fraction(nodes, own.loss(parents.slope, offset), own.x.shape[1])

        unexplained = own.xy - _times(own.xx, parents.slope)
        slope = parents.slope + _solve(own.xx, unexplained, pulls[:, None] * parents.variance)
        miss = offset * MEAN_PULL * pulls / (MEAN_PULL * pulls + own.weight)
        # Without a pull it is the least-squares fit, whose error growth found more precisely.
        errors = np.where(pulls > 0, own.loss(slope, miss) / own.weight, nodes["impurity"])
        return Equations(own.y - miss, slope, own.x, variance), errors

    def _noise_fraction(self, nodes: Records, inherited_loss: Floats, p: int) -> Floats:
        """Estimate the fraction of the parent equation's error in each node that is only noise."""
        rows = nodes["weight"] / self.row_weight
        spare = rows - p - 1  # the degrees of freedom that a least-squares fit leaves
        noise = nodes["impurity"] * nodes["weight"] * rows / np.maximum(spare, 0.5)
        fraction = np.divide(
            noise, inherited_loss, out=np.sign(noise), where=inherited_loss > noise
        )
        return np.where(spare > 0.5, fraction, 1)

    def _in_user_units(self, tree: Tree, equations: Equations, limits: Floats) -> LinearLeaves:
        design, low, high = self.design, limits[:, 0], limits[:, 1]
        reach = np.inf if self.extrapolate else MARGIN * (high - low)
        low, high = low - reach, high + reach
        with np.errstate(over="ignore"):
            centre, x_low, x_high = (
                (x + design.origin[:-1]) * design.scale
                for x in (equations.centre, low[:, :-1], high[:, :-1])
            )
            slope = equations.slope / design.scale
        if not np.isfinite(slope).all():
            raise ValueError("A leaf's coefficient is beyond float64. Rescale y or the features.")
        y_low, y_high = low[:, -1].copy(), high[:, -1].copy()
        return LinearLeaves(
            design.features,
            design.fill,
            tree.observed,
            equations.at_centre,
            slope,
            centre,
            x_low,
            x_high,
            y_low,
            y_high,
        )


def _node_records(tree: Tree) -> Records:
    """Return each node's statistics, and the positions of its rows."""
    nodes = np.zeros(tree.node_count, NODE)
    nodes["size"], nodes["weight"] = tree.n_node_samples, tree.weighted_n_node_samples
    nodes["impurity"] = tree.impurity
    start = nodes["start"]
    start[2::2] = tree.n_node_samples[1::2]
    for first, stop in pairwise(tree.depth_start[1:].tolist()):
        start[first:stop] += start[tree.parent[first:stop]]
    return nodes


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.vecdot(matrices, vectors[:, None, :])


def _solve(products: Floats, right: Floats, penalty: Floats) -> Floats:
    """Solve penalised normal equations, with the least-norm answer where they are singular."""
    diagonal = products.diagonal(0, 1, 2) + penalty
    varies = diagonal > 1e-300
    scale = varies / np.sqrt(np.where(varies, diagonal, 1))
    matrices, right = products * scale[:, :, None] * scale[:, None, :], right * scale
    np.einsum("njj->nj", matrices)[:] = 1
    is_firm = (penalty >= 1e-9 * diagonal).all(axis=1)
    answer = np.empty_like(right)
    answer[is_firm] = np.linalg.solve(matrices[is_firm], right[is_firm, :, None])[:, :, 0]

    values, vectors = np.linalg.eigh(matrices[~is_firm])
    along = _times(vectors.mT, right[~is_firm])
    along = np.divide(along, values, out=np.zeros_like(along), where=values > 1e-12)
    answer[~is_firm] = _times(vectors, along)
    return answer * scale
