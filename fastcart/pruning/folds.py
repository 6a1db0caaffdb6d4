"""Divide the rows into those that grow a tree and those that score it."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from .._types import Array, Bools, Ints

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


@runtime_checkable
class Splitter(Protocol):
    """A cross-validator in the manner of scikit-learn."""

    def split(self, X: object, y: object, groups: object = None, /) -> Iterable[object]: ...


#: A number of folds, a splitter, or ``(train, test)`` pairs of row indices.
CV: TypeAlias = int | Splitter | Iterable[object]


class Sample(NamedTuple):
    """The training rows, as far as the folds depend on them."""

    #: ``(rows, outputs)``: integer class codes, which the folds balance, or float values.
    y: Array
    #: The rows that have any weight.
    usable: Bools
    #: ``X`` and ``y`` in the user's own form, for a splitter.
    given: tuple[object, ...]


def make_folds(sample: Sample, method: str, cv: CV, seed: int) -> list[Fold]:
    """Return the folds of a method, "auto", "cv" or "holdout". There are none for a single row."""
    y, usable, given = sample
    n = int(np.count_nonzero(usable))
    if method == "holdout" or (method == "auto" and isinstance(cv, int) and n >= LARGE_ROWS):
        n_parts, n_folds = HOLDOUT_PARTS, 1
    elif isinstance(cv, int):
        n_parts = n_folds = min(cv, n)
    else:
        return _given_folds(_pairs(cv, *given), usable)
    if n < 2:
        return []
    rows = np.flatnonzero(usable).astype(np.int32)
    np.random.default_rng(seed).shuffle(rows)
    if y.dtype.kind == "i":  # Dealing each class in turn spreads it evenly over the parts.
        labels = y[rows, 0].astype(np.min_scalar_type(y.max()))
        rows = rows[labels.argsort(kind="stable")]
    return [Fold(None, np.sort(rows[part::n_parts])) for part in range(n_folds)]


def _pairs(cv: Splitter | Iterable[object], *given: object) -> Iterator[object]:
    try:
        yield from cv.split(*given) if isinstance(cv, Splitter) else cv
    except ValueError as error:
        error.add_note("If cv needs groups, pass them to fit as groups=.")
        raise


def _given_folds(pairs: Iterable[object], usable: Bools) -> list[Fold]:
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
