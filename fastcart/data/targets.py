"""Reading ``y``: class labels or numbers, with one column for each output."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Bools, Floats, Ints
from .columns import as_array, as_labels, drop_unused, factorize, from_array
from .messages import listing
from .schema import Feature
from .text import check_spellings


class Labels(NamedTuple):
    """Class labels as ``(rows, outputs)`` indices into each output's sorted classes."""

    codes: Ints
    classes: tuple[Array, ...]
    names: tuple[str, ...]


class Numbers(NamedTuple):
    """Finite targets as a ``(rows, outputs)`` array."""

    values: Floats
    names: tuple[str, ...]


def read_labels(y: Any, n_rows: int) -> Labels:
    """Read a classifier's training target."""
    outputs = read_outputs(y, n_rows)
    codes, classes = np.empty((n_rows, len(outputs)), np.int32), []
    for output, (name, values) in enumerate(outputs):
        found, labels = _distinct_labels(name, values)
        order = _sort_order(name, labels)
        is_sorted = (order[1:] > order[:-1]).all()
        codes[:, output] = found if is_sorted else np.argsort(order).astype(np.int32)[found]
        classes.append(labels[order])
        if isinstance(labels[0], str):
            check_spellings(name, classes[-1].tolist())
    return Labels(codes, tuple(classes), tuple(name for name, _ in outputs))


def match_labels(y: Any, n_rows: int, classes: tuple[Array, ...]) -> Ints:
    """Return labels as ``(rows, outputs)`` indices into fitted classes, -1 for any other label."""
    outputs = read_outputs(y, n_rows)
    if len(outputs) != len(classes):
        raise ValueError(f"y has {len(outputs)} output(s), but the model has {len(classes)}.")
    codes = np.empty((n_rows, len(outputs)), np.int32)
    for output, ((name, values), known) in enumerate(zip(outputs, classes, strict=True)):
        found, labels = _distinct_labels(name, values)
        if known.dtype.kind in "mM" and labels.dtype.kind == known.dtype.kind:
            labels = labels.astype(known.dtype)
        feature = Feature(name, "category", as_labels(known.tolist()))
        given = as_labels(labels.tolist())
        if given and isinstance(given[0], str) != isinstance(feature.categories[0], str):
            raise ValueError(
                f"The target {name!r} held labels such as {feature.categories[0]!r} in fit, but "
                f"now holds {given[0]!r}. Convert it to the type that it had."
            )
        codes[:, output] = np.array(list(map(feature.code, given)), np.int32)[found]
    return codes


def read_numbers(y: Any, n_rows: int) -> Numbers:
    """Read a regressor's target."""
    outputs = read_outputs(y, n_rows)
    columns = [as_numbers(name, values) for name, values in outputs]
    for (name, _), column in zip(outputs, columns, strict=True):
        if not np.isfinite(column).all():
            _refuse_rows(name, np.isnan(column), "NaN or missing values")
            _refuse_rows(name, np.isinf(column), "infinity")
    values = (
        np.ascontiguousarray(columns[0])[:, None] if len(columns) == 1 else np.stack(columns, 1)
    )
    return Numbers(values, tuple(name for name, _ in outputs))


def read_outputs(data: Any, n_rows: int, argument: str = "y") -> list[tuple[str, Any]]:
    """Return each column of an argument, as an array or a narwhals series, with its name."""
    if data is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if hasattr(data, "tocsr"):
        raise TypeError(f"{argument} cannot be sparse. Pass {argument}.toarray().")
    outputs: list[tuple[str, Any]] = []
    if not isinstance(data, np.ndarray | list | tuple | numbers.Number):
        from .frames import named_series

        outputs = [(name or argument, series) for name, series in named_series(data)]
    if not outputs:
        array = as_array(data, argument)
        if array.ndim not in (1, 2) or 0 in array.shape[1:]:
            raise ValueError(
                f"{argument} must have a value or a row of values for each row of X, but its "
                f"shape is {array.shape}."
            )
        columns = [array] if array.ndim == 1 else list(array.T)
        outputs = [
            (f"{argument}{j}" if columns[1:] else argument, x) for j, x in enumerate(columns)
        ]
    if len(outputs[0][1]) != n_rows:
        raise ValueError(
            f"X and {argument} have inconsistent numbers of samples: {n_rows} and "
            f"{len(outputs[0][1])}."
        )
    return outputs


def as_numbers(name: str, values: Any) -> Floats:
    """Return one of `read_outputs`' columns as float64, with NaN for missing values."""
    if isinstance(values, np.ndarray):
        column = from_array(name, values)
    else:
        from .frames import from_series

        column = from_series(name, values)
    if column.kind in ("number", "integer", "boolean"):
        return column.floats().astype(np.float64, copy=False)
    if column.has_labels and not any(isinstance(label, str) for label in column.labels):
        return np.array([*column.labels, np.nan], np.float64)[column.values]
    found = f"text such as {listing(column.labels)}" if column.labels else f"{column.kind} values"
    raise ValueError(f"Column {name!r} must hold numbers, but it holds {found}. Convert it.")


def _distinct_labels(name: str, values: Any) -> tuple[Ints, Array]:
    """Return each row's index among the labels that occur, and those in their own type."""
    missing = "NaN or missing values"
    if not isinstance(values, np.ndarray):
        from .frames import factorize_series, has_labels

        if has_labels(values):
            codes, labels = factorize_series(name, values)
            _refuse_rows(name, codes < 0, missing)
            codes, used = drop_unused(codes, len(labels))
            return codes, _narrowed(name, labels[used])
        _refuse_rows(name, values.is_null().to_numpy(), missing)
        values = values.to_numpy()
    if np.ma.is_masked(values):
        _refuse_rows(name, np.ma.getmaskarray(values), missing)
    values = np.asarray(values)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in the target {name!r}.")
    if values.dtype.kind in "fmM":
        _refuse_rows(name, np.isnan(values), missing)
        _check_discrete(name, values)
    try:
        codes, labels = factorize(values)
    except TypeError:
        raise ValueError(f"Unknown label type: {name!r} holds lists, dicts or the like.") from None
    if values.dtype.kind in "OT":
        _refuse_rows(name, codes < 0, missing)
    return codes, _narrowed(name, labels)


def _narrowed(name: str, labels: Array) -> Array:
    """Return numbers and booleans that are held as objects in an array of their own type."""
    if labels.dtype == object and all(isinstance(x, numbers.Real | np.bool_) for x in labels):
        narrow = np.array(labels.tolist())
        _check_discrete(name, narrow)
        return narrow if narrow.tolist() == labels.tolist() else labels
    return labels


def _check_discrete(name: str, values: Array) -> None:
    if values.dtype.kind == "f":
        _refuse_rows(name, np.isinf(values), "infinity")
        fractions = values[values != np.floor(values)]
        if len(fractions):
            raise ValueError(
                f"Unknown label type: continuous. The target {name!r} holds values such as "
                f"{fractions[0]}. Use a regressor, or convert the labels to text."
            )


def _sort_order(name: str, labels: Array) -> Ints:
    try:
        return np.argsort(labels)
    except TypeError:
        types = sorted({type(label).__name__ for label in labels})
        raise ValueError(
            f"Unknown label type: the target {name!r} holds {' and '.join(types)} values, which "
            "cannot be sorted. Convert them all to text."
        ) from None


def _refuse_rows(name: str, bad: Bools, what: str) -> None:
    if bad.any():
        raise ValueError(
            f"The target {name!r} contains {what} in {np.count_nonzero(bad):,} row(s), first at "
            f"position {bad.argmax()}. Drop or fill those rows."
        )
