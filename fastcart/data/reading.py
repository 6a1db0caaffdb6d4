"""Reading ``X`` for training, and for a fitted model."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._types import Ints
from .arrays import ArraySource, ArrayTable, is_matrix
from .columns import Column
from .encoding import Unseen, merge_schemas
from .messages import listing
from .schema import Schema, fold
from .source import Source
from .table import Table

#: The engine packs a row number and two flags into 32 bits.
MAX_ROWS = 2**30 - 1


def read_training(X: Any, y: Any, categorical_features: Any = "auto") -> tuple[Table, Any]:
    """Return the encoded features and the target, which `y` may give as column names."""
    source = _open(X)
    if source.n_rows > MAX_ROWS:
        raise ValueError(f"X has {source.n_rows:,} rows, but at most {MAX_ROWS:,} can be fitted.")
    source, y = _split_target(source, y)
    _check_not_empty(source)
    schema = merge_schemas([source.describe(_categorical(source, categorical_features))])
    return source.training_table(schema), y


def describe(partition: Any, categorical_features: Any = "auto") -> Schema:
    """Describe some of a table's rows. `merge_schemas` makes a schema from such descriptions."""
    source = _open(partition)
    return source.describe(_categorical(source, categorical_features))


def read_matching(
    X: Any, schema: Schema, needed: Ints, owner: str = "the model", allow_empty: bool = False
) -> Table:
    """Return data encoded by a fitted schema. Only the `needed` columns can be read from it."""
    if (
        type(X) is np.ndarray
        and X.shape[1:] == (len(schema.features),)
        and len(X)
        and schema.is_plain
        and is_matrix(X)
    ):
        return ArrayTable(schema, X)
    source, unseen = _open(X), Unseen()
    if not allow_empty:
        _check_not_empty(source)
    positions = _positions(source, schema, np.asarray(needed).tolist(), owner)
    table = source.matching_table(schema, positions, unseen)
    unseen.report()
    return table


def read_column(X: Any, schema: Schema, index: int) -> Column:
    """Return the user's own values of one of a fitted schema's features."""
    source = _open(X)
    position = _positions(source, schema, [index], "the model")[index]
    return source.column(position, schema.features[index].name)


def target_column(X: Any, y: Any) -> Any:
    """Return the target: `y` itself, or the columns of `X` that it names."""
    return _split_target(_open(X), y)[1] if _as_names(y) else y


def is_instance(data: object, module: str, name: str) -> bool:
    """Like `isinstance`, for a class whose library may not be imported or even installed."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _open(X: Any) -> Source:
    if isinstance(X, np.ndarray | list | tuple):
        return ArraySource(X)
    if is_instance(X, "scipy.sparse", "sparray") or is_instance(X, "scipy.sparse", "spmatrix"):
        from .sparse import SparseSource

        return SparseSource(X)
    from . import frames, scans

    if is_instance(X, "polars", "LazyFrame"):
        return scans.PolarsScan(X)
    if is_instance(X, "pyarrow.dataset", "Dataset"):
        return scans.ArrowScan(X)
    if is_instance(X, "pyarrow", "RecordBatch"):
        X = sys.modules["pyarrow"].table(X)
    return frames.FrameSource(X) if frames.is_frame(X) else ArraySource(X)


def _check_not_empty(source: Source) -> None:
    shape = (source.n_rows, source.n_columns)
    for count, what in zip(shape, ("sample", "feature"), strict=True):
        if not count:
            raise ValueError(
                f"X is empty: it has 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )


def _as_names(y: Any) -> list[str]:
    """Return `y` as a list if it has the form of column names."""
    if isinstance(y, str):
        return [y]
    return list(y) if isinstance(y, list | tuple) and set(map(type, y)) == {str} else []


def _split_target(source: Source, y: Any) -> tuple[Source, Any]:
    names = _as_names(y) if isinstance(y, str) or source.names is not None else []
    if not names:
        return source, y
    if source.names is None:
        raise ValueError(f"y={y!r} names a column, but X has no column names. Pass y's values.")
    if not isinstance(y, str):
        could_be_names = len(set(names)) == len(names) < source.n_columns
        if not could_be_names or set(names).isdisjoint(source.names):
            return source, y
        if len(names) == source.n_rows:
            if not set(names) <= set(source.names):
                return source, y
            raise ValueError(
                f"y={y!r} could be labels or column names. Pass an array or those columns."
            )
    _check_present(names, source, "named by y")
    source, target = source.split_off(names)
    return source, target.get_column(target.columns[0]) if isinstance(y, str) else target


def _check_present(names: Iterable[str], source: Source, role: str) -> None:
    present = dict.fromkeys(source.names or ())
    absent = [name for name in names if name not in present]
    if absent:
        folded = set(map(fold, absent))
        similar = [name for name in present if fold(name.strip("\ufeff\xa0\t")) in folded]
        hint = f"Rename {listing(similar)}." if similar else f"It has {listing(present, 10)}."
        if any(absent[0] in re.split("[;,|\t]", name) for name in present):
            hint += " Was the file read with the wrong separator?"
        raise ValueError(f"X lacks the column(s) {listing(absent)}, {role}. {hint}")


def _positions(source: Source, schema: Schema, needed: list[int], owner: str) -> dict[int, int]:
    """Return where the source holds each needed feature."""
    position_of = {name: position for position, name in enumerate(source.names or ())}
    if schema.named and position_of:
        names = [schema.features[index].name for index in needed]
        _check_present(names, source, f"which {owner} uses")
        return {index: position_of[name] for index, name in zip(needed, names, strict=True)}
    if source.n_columns != len(schema):
        raise ValueError(
            f"X has {source.n_columns} features, but {owner} is expecting {len(schema)} features "
            "as input."
        )
    for numbered in (schema.names, tuple(map(str, range(len(schema))))) if position_of else ():
        # Our default names or pandas' still say which column is which if they were reordered.
        if position_of.keys() == set(numbered):
            return {index: position_of[numbered[index]] for index in needed}
    return dict(zip(needed, needed, strict=True))


def _categorical(source: Source, chosen: Any) -> set[int]:
    """Return the positions of the columns that ``categorical_features`` lists."""
    if chosen is None or (isinstance(chosen, str) and chosen in ("auto", "from_dtype")):
        return set()
    names = list(map(source.name, range(source.n_columns)))
    return set(feature_indices(chosen, names, "categorical_features").tolist())


def feature_indices(chosen: Any, names: Sequence[str], parameter: str) -> Ints:
    """Return the ascending indices of features that a parameter gives by name, index or mask."""
    if isinstance(chosen, str) or not np.iterable(chosen):
        raise ValueError(
            f"{parameter} must be a list of names, indices or booleans, not {chosen!r}."
        )
    items = list(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{parameter} has {len(items)} flags for {len(names)} features.")
        return np.flatnonzero(items)
    index_of = {name: index for index, name in enumerate(names)}
    indices = [index_of.get(item, -1) if isinstance(item, str) else item for item in items]
    for item, index in zip(items, indices, strict=True):
        if not (isinstance(index, int | np.integer) and 0 <= index < len(names)):
            raise ValueError(
                f"{parameter} lists {item!r}, which is not a feature of X. Those are numbered "
                f"0 to {len(names) - 1} and named {listing(names, 10)}."
            )
    return np.unique(np.array(indices, np.int64))
