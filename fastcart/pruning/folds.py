"""Divide the rows into those that grow a tree and those that score it."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from .._kernels.pruning.rows import balance, join
from .._types import Array, Bools, Floats, Ints
from ..data.table import Table
from ..tree.ragged import offsets
from .copies import find_originals
from .ordering import order_rows
from .splitters import Splitter, read_pairs

#: ``pruning="auto"`` uses holdouts, instead of `cv` folds, from this many rows other than copies,
#: and this many groups if there are groups.
LARGE_ROWS, LARGE_GROUPS = 10_000, 100
#: A holdout is one row in this many.
HOLDOUT_PARTS = 5
#: "auto" takes one holdout after another until they have this many rows, or there are no more.
ENOUGH_ROWS = 20_000
#: From this many rows there is a pilot, which is grown on one row in so many and scored on another.
PILOT_ROWS, PILOT_PIECES = 100_000, 20

#: A number of folds, a splitter, or ``(train, test)`` pairs of row indices.
CV: TypeAlias = int | Splitter | Iterable[object]


class Rows(NamedTuple):
    """The training rows, as far as the folds depend on them."""

    table: Table
    #: ``(rows, outputs)``: int32 class codes, which the folds balance, or float values.
    y: Array
    weights: Floats | None
    #: Codes from zero, which do not depend on the order of the rows.
    groups: Ints | None
    #: The arguments of a splitter's ``split``, in the user's own form.
    for_splitter: tuple[object, ...]


class Fold(NamedTuple):
    """Rows to grow a tree on, and ascending rows to score it on; None for all the others."""

    train: Ints | None
    test: Ints

    def training_rows(self, usable: Bools) -> Bools:
        """Mark the rows to grow on, given those that have any weight."""
        if self.train is None:
            rows = usable.copy()
            rows[self.test] = False
        else:
            rows = np.zeros_like(usable)
            rows[self.train] = True
        return rows


class Folds(NamedTuple):
    """The folds that score the subtrees and, for a large table, a small one to try first."""

    folds: list[Fold]
    pilot: Fold | None = None


def make_folds(data: Rows, method: str | None, cv: CV, seed: int) -> Folds:
    """Return the folds of a method, "auto", "cv" or "holdout". There are none for a single row."""
    table, y, weights, groups, for_splitter = data
    usable = np.ones(len(y), bool) if weights is None else weights > 0
    if not isinstance(cv, int) and method != "holdout":
        return Folds([Fold(*pair) for pair in read_pairs(cv, for_splitter, usable, groups)])
    if np.count_nonzero(usable) < 2:
        return Folds([])
    ordering = order_rows(table, y, usable, [x for x in (weights, groups) if x is not None])
    rows, is_original = ordering.rows, find_originals(table, y, ordering)
    classes = y[rows, 0] if y.dtype.kind == "i" else np.zeros(len(rows), np.int32)

    n_units = n_originals = int(np.count_nonzero(is_original))
    is_large = n_units >= LARGE_ROWS
    if groups is not None:
        groups = _joined_by_copies(groups[rows], is_original)
        n_units = int(groups.max()) + 1
        is_large &= n_units >= LARGE_GROUPS
    holds_out = method == "holdout" or (method == "auto" and is_large)
    n_parts = min(cv if isinstance(cv, int) and not holds_out else HOLDOUT_PARTS, n_units)

    n_tested = n_parts
    if holds_out:
        n_tested = 1 if method == "holdout" else math.ceil(ENOUGH_ROWS * n_parts / n_originals)
    # With a pilot, each part is made of several pieces, and the pilot takes two of those.
    has_pilot = is_large and n_originals >= PILOT_ROWS
    n_pieces = n_parts * math.ceil(PILOT_PIECES / n_parts) if has_pilot else n_parts

    random = np.random.default_rng(seed)
    piece = np.full(len(y), n_pieces, np.min_scalar_type(n_pieces))
    if groups is None:
        dealt = _deal(classes[is_original], n_pieces, random)
        piece[rows] = dealt[np.cumsum(is_original, dtype=np.int32) - 1]
    else:
        piece[rows] = _share_out(groups, classes, n_pieces, random)[groups]

    def rows_of(pieces: slice) -> Ints:
        is_wanted = np.zeros(n_pieces + 1, bool)
        is_wanted[:-1][pieces] = True
        return np.flatnonzero(is_wanted[piece]).astype(np.int32)

    # The last parts are used first, because the first may be one huge group.
    folds = [Fold(None, rows_of(np.s_[part::n_parts])) for part in range(n_parts)[-n_tested:]]
    return Folds(folds, Fold(rows_of(np.s_[-2:-1]), rows_of(np.s_[-1:])) if has_pilot else None)


def _deal(classes: Ints, n_parts: int, random: np.random.Generator) -> Ints:
    """Return each row's part. Dealing one class after another spreads each evenly."""
    order = np.arange(len(classes), dtype=np.int32)
    random.shuffle(order)
    if highest := classes.max():
        order = order[classes.astype(np.min_scalar_type(highest))[order].argsort(kind="stable")]
    parts = np.empty(len(order), np.min_scalar_type(n_parts))
    for part in range(n_parts):
        parts[order[part::n_parts]] = part
    return parts


def _share_out(groups: Ints, classes: Ints, n_parts: int, random: np.random.Generator) -> Ints:
    """Return each group's part. Large groups go roughly first, so that small ones even them out."""
    sizes = np.bincount(groups)
    order = np.argsort(-sizes * random.uniform(1, 2, len(sizes)))
    turn = order.argsort()
    in_turn = classes[np.argsort(turn[groups] * (int(classes.max()) + 1) + classes)]
    return balance(in_turn, offsets(sizes[order]), np.bincount(classes) * 1.0, n_parts)[turn]


def _joined_by_copies(groups: Ints, is_original: Bools) -> Ints:
    """Return the rows' groups, numbered without gaps, and merged where they share copies."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise ValueError(
            "groups puts all the rows in one group, so none can be held out to choose the tree's "
            "size. Give finer groups, or pass X_val or ccp_alpha."
        )
    copies = np.flatnonzero(~is_original)
    joined = join(groups[copies - 1], groups[copies], len(sizes))[groups]
    # Chains of copies can link most of the table, which would leave too little to validate on.
    if np.bincount(joined).max() <= max(sizes.max(), len(groups) / 2):
        groups = joined
    return (np.cumsum(np.bincount(groups) > 0, dtype=np.int32) - 1)[groups]
