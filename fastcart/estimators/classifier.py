"""The classification tree."""

from os import PathLike
from typing import Any

import numpy as np

from .._types import Array
from . import outputs, scores
from .base import BaseTree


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
        by_output = outputs.class_probabilities(self._fitted(), X, type(self).__name__, self.n_jobs)
        return _one_or_all(by_output)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows for which every output is predicted rightly."""
        sample = self._scored(X, outputs.leaves, y=y, sample_weight=sample_weight)
        return scores.accuracy(self._fitted(), sample)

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


def _one_or_all(by_output: list[Any]) -> Any:
    return by_output if len(by_output) > 1 else by_output[0]
