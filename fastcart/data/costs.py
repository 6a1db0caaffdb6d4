"""Reading ``cost_matrix``."""

import sys

import numpy as np

from .._types import Array, Floats, Ints
from .columns import as_labels
from .foreign import Foreign, has_default_labels, is_instance, pandas_index
from .messages import listing
from .series import named_columns
from .targets import Labels


def read_costs(given: object, labels: Labels) -> Floats | None:
    """Return the cost of each ``[true, predicted]`` pair, in the order of the classes."""
    if given is None:
        return None
    if len(labels.classes) > 1:
        raise ValueError("cost_matrix needs a single output. Fit a model for each output.")
    classes = labels.classes[0]
    n = len(classes)
    ordered = _in_class_order(given, classes)
    try:
        costs = np.array(ordered, np.float64)
    except (TypeError, ValueError):
        costs = np.empty(0)
    if costs.shape != (n, n):
        raise ValueError(
            f"cost_matrix must be {n} x {n} numbers, indexed [true, predicted] in the order of "
            f"the classes {classes.tolist()[:20]}."
        )
    if not (np.isfinite(costs).all() and (costs >= 0).all() and costs.any(axis=1).all()):
        raise ValueError("cost_matrix must be finite, not negative, and have a cost in every row.")
    if costs.diagonal().any():
        raise ValueError(
            "cost_matrix must have a zero diagonal. Subtract each row's diagonal entry from it."
        )
    return costs


def _in_class_order(given: Foreign, classes: Array) -> object:
    """Return a table with labels as an array in the order of the classes; anything else as is."""
    if isinstance(given, list | tuple):
        are_series = [is_instance(row, "pandas", "Series") for row in given]
        if any(are_series):
            if not all(are_series):
                raise ValueError("Only some rows of cost_matrix are Series. Give them one form.")
            given = sys.modules["pandas"].DataFrame(list(given))
    columns = named_columns(given)
    if len(columns) < 2:
        return given
    index = pandas_index(given)
    heads = [name for name, _ in columns] if index is None else list(given.columns)
    sides = list(range(len(heads)) if index is None else index)
    if has_default_labels(sides) and has_default_labels(heads):
        return given
    # An axis without labels is in the order of the other, so that the diagonal stays in place.
    # But with the classes 0, 1, 2..., pandas' default labels are labels too.
    if index is None or not has_default_labels(classes.tolist()):
        sides = heads if has_default_labels(sides) else sides
        heads = sides if has_default_labels(heads) else heads
    matrix = np.column_stack([np.asarray(values) for _, values in columns])
    if matrix.shape != (len(sides), len(heads)):
        return matrix
    return matrix[np.ix_(_places(sides, classes), _places(heads, classes))]


def _places(labels: list[object], classes: Array) -> Ints:
    """Return where each class is among the labels of an axis, which may spell it as text."""
    known = as_labels(classes.tolist())
    if any(isinstance(label, str) for label in labels):  # A header read from a file is text.
        known = tuple(map(str, known))
    place_of = {label: place for place, label in enumerate(as_labels(labels))}
    if len(place_of) < len(labels) or not place_of.keys() >= set(known):
        raise ValueError(
            f"cost_matrix is labelled {listing(labels)}, but the classes are {listing(known)}. "
            "Label its rows and columns with each class once, or pass an array in that order."
        )
    return np.array([place_of[label] for label in known])
