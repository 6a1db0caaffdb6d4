"""The regression tree."""

from __future__ import annotations

from ..fitting.problem import REGRESSION
from ..pruning.folds import CV
from ..runtime.workfiles import Directory
from .base import BaseRegressor
from .docstrings import documented
from .parameters import ColumnChoice, Directions, RandomState


@documented
class CARTRegressor(BaseRegressor):
    """A regression tree, grown large and then pruned by cost-complexity.

    Parameters that scikit-learn's ``DecisionTreeRegressor`` also has mean the same here.

    Parameters
    ----------
    criterion : {"squared_error", "poisson", "absolute_error"}
        The impurity that splits reduce, which is also the validation loss. A leaf predicts its
        mean, or with "absolute_error" its median.

    Examples
    --------
    >>> import numpy as np
    >>> from fastcart import CARTRegressor
    >>> X = np.linspace(0, 3, 300).reshape(-1, 1)
    >>> y = np.repeat([1.0, 2.0, 9.0], 100)
    >>> model = CARTRegressor().fit(X, y)
    >>> model.predict([[0.5], [2.5]])
    array([1., 9.])
    >>> model.apply([[0.5], [2.5]])
    array([3, 2])
    >>> model.decision_path([[0.5]]).toarray()
    array([[1, 1, 0, 1, 0]])
    >>> model.pruning_path_["n_leaves"].tolist()
    [3, 2, 1]
    """

    _task = REGRESSION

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
        search: str = "greedy",
        max_features: int | float | str | None = None,
        monotonic_cst: Directions = None,
        pruning: str | None = "auto",
        ccp_alpha: float | None = None,
        cv: CV = 10,
        selection: str = "auto",
        shrinkage: float | str = "auto",
        categorical_features: ColumnChoice = "auto",
        category_penalty: float = 2.0,
        missing: str = "learn",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        verbose: bool | None = None,
        work_dir: Directory = None,
        memory_limit: int | None = None,
    ) -> None:
        self._store(locals())
