"""The regression tree with a linear model in each leaf."""

from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats
from ..fitting.settings import Settings, read_settings
from ..tree.leaves import LinearLeaves
from .base import BaseRegressor
from .protocol import warn_column_vector


class LeafModel(NamedTuple):
    """A leaf's equation, with a coefficient for every feature of the table."""

    intercept: float
    coefficients: Floats


class ModelTreeRegressor(BaseRegressor):
    """A tree with a linear model in each leaf, whose splits minimise those models' error.

    Parameters
    ----------
    leaf_features, split_features : names, indices or a mask, optional
        The columns for the equations (by default the numeric ones) and for splits (all).
    ridge : float
        How strongly each node's model is drawn to its parent's. 0 gives least squares.
    extrapolate : bool
        By default a leaf keeps its inputs and its prediction near what it saw in training.
    min_samples_leaf : int or float, optional
        By default, two more than the number of leaf features.

    See `CARTClassifier` for the other parameters.
    """

    _multi_output = False

    def __init__(
        self,
        *,
        leaf_features: Any = None,
        split_features: Any = None,
        ridge: float = 50.0,
        extrapolate: bool = False,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_leaf_nodes: int | None = None,
        max_features: int | float | str | None = None,
        pruning: str | None = "auto",
        ccp_alpha: float | None = None,
        cv: Any = 10,
        selection: str = "min",
        categorical_features: Any = "auto",
        category_penalty: float = 2.0,
        missing: str = "learn",
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool | None = None,
        work_dir: str | PathLike[str] | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self._store(locals())

    @property
    def leaf_models_(self) -> dict[int, LeafModel]:
        """The equation of each leaf, by the index that `apply` gives."""
        tree = self.tree_
        assert isinstance(tree.leaves, LinearLeaves)
        leaves = np.flatnonzero(~tree.is_split)
        linear = tree.leaves.take(leaves)
        coefficients = np.zeros((len(leaves), self.n_features_in_))
        coefficients[:, linear.features] = linear.slope
        equations = map(LeafModel, linear.intercept.tolist(), coefficients)
        return dict(zip(leaves.tolist(), equations, strict=True))

    def _settings(self, y: Any) -> Settings:
        if getattr(y, "shape", ())[1:] == (1,):
            warn_column_vector()
        parameters = self._library_parameters()
        if parameters["min_samples_leaf"] is not None:
            return read_settings(parameters, ())
        # Zero stands for the default until the leaf features are known.
        return replace(read_settings({**parameters, "min_samples_leaf": 1}, ()), min_samples_leaf=0)
