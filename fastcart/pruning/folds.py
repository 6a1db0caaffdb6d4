"""Hold rows out, and estimate from them the loss of each subtree."""

from collections.abc import Collection, Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Bools, Floats, Ints, Records
from ..criteria.target import Target
from ..fitting.settings import Settings
from .path import TIE, PruningSequence

#: From this many rows, ``pruning="auto"`` holds rows out instead of cross-validating.
LARGE_ROWS = 10_000
#: A holdout is one row in this many.
HOLDOUT_PARTS = 5


class Fold(NamedTuple):
    """Rows to grow a tree on, and ascending rows to score it on; None for all the others."""

    train: Ints | None
    test: Ints

    def training_rows(self, usable: Bools) -> Bools:
        if self.train is None:
            rows = usable.copy()
            rows[self.test] = False
            return rows
        rows = np.zeros_like(usable)
        rows[self.train] = True
        return rows & usable


class Scores(NamedTuple):
    """How the subtrees of one tree did on held-out rows."""

    alphas: Floats
    #: For each subtree: the weighted sums of the loss and of its square.
    sums: Floats
    #: The sums of the rows' weights and of their squares.
    weights: tuple[float, float]


def score_subtrees(sequence: PruningSequence, at_nodes: Floats, weights: Floats) -> Scores:
    """Return the scores of a sequence, given the sums of the loss at each node."""
    sums = np.array([sequence.totals(per_node) for per_node in at_nodes])
    return Scores(sequence.path["alpha"].copy(), sums, (weights.sum(), np.square(weights).sum()))


def record_losses(path: Records, scores: list[Scores], is_own: bool) -> None:
    """Fill in a path's validation losses, from its own tree's scores or from the folds'.

    A fold's tree is pruned at the geometric mean of the alphas for which a subtree is optimal.
    """
    roots = np.sqrt(path["alpha"])
    typical = np.append(roots[:-1] * roots[1:] * (1 + TIE), np.inf)
    sums = sum(
        fold.sums if is_own else fold.sums[:, fold.alphas.searchsorted(typical, "right") - 1]
        for fold in scores
    )
    weight, squared_weight = np.sum([fold.weights for fold in scores], axis=0)
    mean, mean_square = np.maximum(sums / weight, 0)
    path["validation_loss"] = mean
    path["standard_error"] = np.sqrt(np.maximum(mean_square - mean**2, 0) * squared_weight) / weight


def make_folds(
    settings: Settings, target: Target, usable: Bools, seed: int, X: Any, y: Any
) -> list[Fold]:
    """Return the folds for the rows that have a weight. A splitter gets `X` and `y`."""
    n = int(np.count_nonzero(usable))
    is_count = isinstance(settings.cv, Integral)
    if settings.pruning == "holdout" or (
        settings.pruning == "auto" and is_count and n >= LARGE_ROWS
    ):
        n_parts, n_folds = HOLDOUT_PARTS, 1
    elif is_count:
        n_parts = n_folds = min(settings.cv, n)
    else:
        return _given_folds(_pairs(settings.cv, X, y), usable)
    if n < 2:
        return []
    rows = np.flatnonzero(usable).astype(np.int32)
    np.random.default_rng(seed).shuffle(rows)
    if target.n_classes:  # dealing each class in turn spreads it evenly over the parts
        labels = target.y[rows, 0].astype(np.min_scalar_type(target.n_classes))
        rows = rows[labels.argsort(kind="stable")]
    return [Fold(None, np.sort(rows[part::n_parts])) for part in range(n_folds)]


def _pairs(cv: Any, X: Any, y: Any) -> Iterator[Any]:
    try:
        yield from cv.split(X, y) if hasattr(cv, "split") else cv
    except ValueError as error:
        error.add_note("If cv needs groups, pass cv=list(splitter.split(X, y, groups)).")
        raise


def _given_folds(pairs: Iterable[Any], usable: Bools) -> list[Fold]:
    folds = []
    for pair in pairs:
        if not isinstance(pair, Collection) or len(pair) != 2:
            raise ValueError("cv must yield (train, test) pairs of row indices.")
        train, test = (_row_indices(np.asarray(rows), len(usable)) for rows in pair)
        if len(np.unique(train)) < len(train):
            raise ValueError(
                "cv lists a training row twice in one fold. Use sample_weight for that."
            )
        if usable[train].any() and usable[test].any():
            folds.append(Fold(train, np.sort(test[usable[test]])))
    if not folds:
        raise ValueError(
            "cv gave no fold with both training and test rows. If it is a generator that an "
            "earlier fit used up, pass a list instead."
        )
    return folds


def _row_indices(rows: Array, n_rows: int) -> Ints:
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    is_integer = rows.dtype.kind in "iu" or not rows.size
    if rows.ndim != 1 or not is_integer or ((rows < 0) | (rows >= n_rows)).any():
        raise ValueError(f"cv must give row indices from 0 to {n_rows - 1}.")
    return rows.astype(np.intp)
