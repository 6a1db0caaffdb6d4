"""The user's data, checked and encoded as columns of floats.

A `Source` wraps what the user passed and decodes its columns into a form that is the same for
every library (`Column`). Training describes those as a `Schema`; training and prediction both
encode them by it into a `Table`, which is all that the engine sees.
"""

from .encoding import merge_schemas
from .reading import (
    MAX_ROWS,
    describe,
    feature_indices,
    read_column,
    read_matching,
    read_training,
    target_column,
)
from .schema import Feature, Schema
from .table import Table
from .targets import Labels, Numbers, match_labels, read_labels, read_numbers
from .weights import class_weights, read_weights, weigh_classes

__all__ = [
    "MAX_ROWS",
    "Feature",
    "Labels",
    "Numbers",
    "Schema",
    "Table",
    "class_weights",
    "describe",
    "feature_indices",
    "match_labels",
    "merge_schemas",
    "read_column",
    "read_labels",
    "read_matching",
    "read_numbers",
    "read_training",
    "read_weights",
    "target_column",
    "weigh_classes",
]
