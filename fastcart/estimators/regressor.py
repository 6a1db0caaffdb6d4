"""The regression tree."""

from os import PathLike
from typing import Any

from .base import BaseRegressor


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
