"""The three estimators. docs/api.md describes every parameter."""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Floats
from ..data import match_labels
from ..data.table import Table
from ..fitting.settings import Settings, read_settings
from ..fitting.training import is_dask
from ..model.fitted import Model
from .base import BaseRegressor, BaseTree, scored
from .protocol import warn_column_vector


class CARTClassifier(BaseTree):
    """A classification tree, grown large and then pruned by cost-complexity.

    Parameters that scikit-learn's ``DecisionTreeClassifier`` also has mean the same here.

    Parameters
    ----------
    pruning : {"auto", "cv", "holdout"} or None
        How the subtree is chosen when `fit` gets no validation set. None keeps the full tree.
    selection : {"min", "1se"}
        The subtree of least validation loss, or the smallest within a standard error of it.
    pruning_loss : {"auto", "impurity", "error"}
        Prune by impurity and the Brier score, or by the cost of wrong predictions.
    cost_matrix : array-like, optional
        The cost of each ``[true, predicted]`` pair, in the order of ``classes_``.
    category_penalty : float
        What a split on a column with more than 12 levels pays for each, in node variances.
    missing : {"learn", "surrogate"}
        Learn a side for missing values at each split, or ask other columns.
    """

    _estimator_type = "classifier"
    _criteria = ("gini", "entropy", "log_loss")

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_leaf_nodes: int | None = None,
        max_features: int | float | str | None = None,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        cost_matrix: Any = None,
        pruning_loss: str = "auto",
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

    def predict_proba(self, X: Any) -> Any:
        """Return each row's class probabilities; with several outputs, a list of them."""
        if self.n_outputs_ > 1 and not is_dask(X):
            leaves = self.apply(X)
            return [shares[leaves] for shares in self._fitted().shares]
        by_output = [self._output(X, partial(_shares, k)) for k in range(self.n_outputs_)]
        return _one_or_all(by_output)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows for which every output is predicted rightly."""
        leaves, y, weights = scored(self.apply(X), X, y, sample_weight)
        actual = match_labels(y, len(leaves), self._classes)
        is_right = (self._fitted().class_index[leaves] == actual).all(axis=1)
        return float(np.average(is_right, weights=weights))

    @property
    def classes_(self) -> Any:
        return _one_or_all(list(self._classes))

    @property
    def n_classes_(self) -> Any:
        counts = np.array(list(map(len, self._classes)))
        return counts if len(counts) > 1 else int(counts[0])

    @property
    def _classes(self) -> tuple[Array, ...]:
        return self._fitted().classes or ()


class CARTRegressor(BaseRegressor):
    """A regression tree, grown large and then pruned by cost-complexity.

    Parameters that scikit-learn's ``DecisionTreeRegressor`` also has mean the same here. See
    `CARTClassifier` for the others.
    """

    _criteria = ("squared_error", "poisson", "absolute_error")

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_leaf_nodes: int | None = None,
        max_features: int | float | str | None = None,
        monotonic_cst: Any = None,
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
        assert tree.linear is not None
        leaves = np.flatnonzero(~tree.is_split)
        linear = tree.linear.take(leaves)
        coefficients = np.zeros((len(leaves), self.n_features_in_))
        coefficients[:, linear.features] = linear.slope
        equations = map(LeafModel, linear.intercept.tolist(), coefficients)
        return dict(zip(leaves.tolist(), equations, strict=True))

    def _settings(self, y: Any) -> Settings:
        if getattr(y, "shape", ())[1:] == (1,):
            warn_column_vector()
        parameters = self.get_params()
        if parameters["min_samples_leaf"] is not None:
            return read_settings(parameters, ())
        # Zero stands for the default until the leaf features are known.
        return replace(read_settings({**parameters, "min_samples_leaf": 1}, ()), min_samples_leaf=0)


def _shares(output: int, model: Model, table: Table, n_threads: int) -> Floats:
    return model.router.apply(table, n_threads, model.shares[output])


def _one_or_all(by_output: list[Any]) -> Any:
    return by_output if len(by_output) > 1 else by_output[0]
