"""The limits on growth, worked out for one set of rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from .._types import Bools, Floats, Ints
from ..criteria.target import Target
from ..data import by_label, feature_indices
from ..data.schema import Schema
from ..fitting.settings import Settings

N_SURROGATES = 5
#: A nominal column with more levels than this pays ``category_penalty`` for its splits.
FREE_LEVELS = 12


@dataclass(frozen=True, eq=False)
class FeatureRules:
    """How the search treats each feature."""

    can_split: Bools
    is_nominal: Bools
    penalties: Floats
    #: 1 or -1 where predictions must rise or fall with the feature.
    directions: Ints


@dataclass(frozen=True, eq=False)
class Rules:
    """When a node may split, and which splits the search may consider."""

    max_depth: float
    max_leaves: int | None
    min_split_rows: int
    min_rows: int
    min_weight: float
    #: The least risk, as weight times impurity, that a split must remove.
    min_gain: float
    #: How many features a node draws to search.
    n_drawn: int
    n_surrogates: int
    features: FeatureRules


def make_rules(settings: Settings, features: FeatureRules, n_rows: int, weight: float) -> Rules:
    """Return the rules for a tree on rows of this number and total weight."""

    def rows(limit: float) -> int:
        return min(limit if isinstance(limit, int) else math.ceil(limit * n_rows), n_rows + 1)

    min_rows = rows(settings.min_samples_leaf)
    return Rules(
        max_depth=settings.max_depth or math.inf,
        max_leaves=settings.max_leaf_nodes,
        min_split_rows=max(rows(settings.min_samples_split), 2 * min_rows),
        min_rows=min_rows,
        min_weight=settings.min_weight_fraction_leaf * weight,
        min_gain=settings.min_impurity_decrease * weight,
        n_drawn=count_drawn(settings.max_features, len(features.can_split)),
        n_surrogates=N_SURROGATES if settings.missing == "surrogate" else 0,
        features=features,
    )


def make_feature_rules(settings: Settings, schema: Schema, target: Target) -> FeatureRules:
    """Check the parameters that name features, and return what they ask for."""
    can_split = np.full(len(schema), settings.split_features is None)
    if settings.split_features is not None:
        can_split[feature_indices(settings.split_features, schema.names, "split_features")] = True
    is_nominal, penalties = np.zeros(len(schema), bool), np.zeros(len(schema))
    for index, feature in enumerate(() if schema.is_plain else schema.features):
        is_nominal[index] = feature.is_nominal
        if feature.is_nominal and len(feature.categories) > FREE_LEVELS:
            penalties[index] = settings.category_penalty
    directions = _read_directions(settings.monotonic_cst, schema, target)
    return FeatureRules(can_split, is_nominal, penalties, directions)


def count_drawn(max_features: int | float | str | None, n_features: int) -> int:
    """Return the number of features that ``max_features`` stands for."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(int((math.sqrt if max_features == "sqrt" else math.log2)(n_features)), 1)
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)
    return max(int(max_features * n_features), 1)


def _read_directions(given: object, schema: Schema, target: Target) -> Ints:
    """Return ``monotonic_cst``, a value per feature or a dict by name, as an array."""
    if given is None:
        return np.zeros(len(schema), np.int8)
    if target.y.shape[1] > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if target.n_classes > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification."
        )
    names = schema.names
    if isinstance(given := by_label(given), Mapping):
        given = {str(name): direction for name, direction in given.items()}
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"monotonic_cst names {unknown}, which X lacks.")
        given = [given.get(name, 0) for name in names]
    directions = np.asarray(given)
    if directions.shape != (len(names),):
        raise ValueError(
            f"monotonic_cst has shape {' x '.join(map(str, directions.shape))} but the input "
            f"data X has {len(names)} features."
        )
    if not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(
            "monotonic_cst must be None or an array-like of -1, 0 or 1, but got "
            f"{np.unique(directions.astype(str) if directions.dtype == object else directions)}."
        )
    for index in np.flatnonzero(directions):
        if schema.features[index].kind == "category":
            raise ValueError(
                f"monotonic_cst constrains {names[index]!r}, whose categories have no order. "
                "Make it an ordered category, or set its constraint to 0."
            )
    return directions.astype(np.int8)
