"""Finding columns by their names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from .._types import Ints
from .foreign import has_default_labels, pandas_index
from .messages import listing
from .schema import fold


def check_names(names: Iterable[object]) -> list[str]:
    """Return column names as text, refusing any that is repeated."""
    texts = list(map(str, names))
    if len(set(texts)) < len(texts):
        repeated = [name for name, count in Counter(texts).items() if count > 1]
        raise ValueError(
            f"Duplicate column names: {listing(repeated)}. Give each column a name of its own."
        )
    return texts


def check_present(names: Iterable[str], columns: Iterable[str], role: str) -> None:
    """Refuse names that are not among the columns of ``X``, and suggest why."""
    present = dict.fromkeys(columns)
    absent = [name for name in names if name not in present]
    if absent:
        folded = set(map(fold, absent))
        similar = [name for name in present if fold(name.strip("\ufeff\xa0\t")) in folded]
        hint = f"Rename {listing(similar)}." if similar else f"It has {listing(present, 10)}."
        if any(absent[0] in re.split("[;,|\t]", name) for name in present):
            hint += " Was the file read with the wrong separator?"
        raise ValueError(f"X lacks the column(s) {listing(absent)}, {role}. {hint}")


def by_label(given: object) -> object:
    """Return a pandas Series that has labels as a dict, and anything else as it is."""
    index = pandas_index(given)
    if index is None or np.ndim(given) != 1 or has_default_labels(index):  # type: ignore[arg-type]
        return given
    if not index.is_unique:
        raise ValueError(f"A parameter's Series repeats {listing(index[index.duplicated()])}.")
    return dict(given)  # type: ignore[call-overload]


def feature_indices(chosen: object, names: Sequence[str], parameter: str) -> Ints:
    """Return the ascending indices of features that a parameter gives by name, index or mask."""
    if isinstance(chosen, str) or not isinstance(chosen, Iterable) or not np.iterable(chosen):
        raise ValueError(
            f"{parameter} must be a list of names, indices or booleans, not {chosen!r}."
        )
    labelled = by_label(chosen)
    items = list(labelled.values() if isinstance(labelled, dict) else chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if isinstance(labelled, dict):
            items = [str(name) for name, flag in labelled.items() if flag]
        elif len(items) != len(names):
            raise ValueError(f"{parameter} has {len(items)} flags for {len(names)} features.")
        else:
            return np.flatnonzero(items)
    else:
        items = list(chosen)
    index_of = {name: index for index, name in enumerate(names)}
    indices = [index_of.get(item, -1) if isinstance(item, str) else item for item in items]
    for item, index in zip(items, indices, strict=True):
        if not (isinstance(index, int | np.integer) and 0 <= index < len(names)):
            raise ValueError(
                f"{parameter} lists {item!r}, which is not a feature of X. Those are numbered "
                f"0 to {len(names) - 1} and named {listing(names, 10)}."
            )
    return np.unique(np.array(indices, np.int64))
