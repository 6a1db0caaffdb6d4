"""The methods and attributes that all three estimators share."""

import copy
import os
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from .._types import Array, Floats, Records
from ..data import Sample
from ..fitting.settings import Settings, check_size, read_settings
from ..fitting.training import train
from ..growth.rules import count_drawn
from ..model.fitted import Model
from ..tree.nodes import Tree
from . import outputs, scores, storage
from .protocol import Estimator
from .views import Exports


class PathResult(dict[str, Floats]):
    """The ``ccp_alphas`` and ``impurities`` of a pruning path, as keys or attributes."""

    def __init__(self, ccp_alphas: Floats, impurities: Floats) -> None:
        super().__init__(ccp_alphas=ccp_alphas, impurities=impurities)
        self.ccp_alphas, self.impurities = ccp_alphas, impurities


class BaseTree(Estimator, Exports):
    """A tree estimator. Its only fitted state is one `Model`, which `fit` sets last."""

    _criteria: ClassVar[tuple[str, ...]] = ()
    n_jobs: int | None
    max_features: int | float | str | None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow a large tree and prune it.

        Parameters
        ----------
        X : array, sparse matrix, table, lazy scan or Dask collection
        y : array-like, or the name of a column of `X`
        sample_weight : array-like, optional
            A weight of 2 is a repeated row, and a weight of 0 a dropped one.
        X_val, y_val, sample_weight_val : optional
            A validation set, which then chooses the subtree in place of cross-validation.
        """
        self._model = train(
            self._settings(y),
            self._estimator_type == "classifier",
            (X, {"y": y, "sample_weight": sample_weight, "groups": groups}),
            (X_val, {"y_val": y_val, "sample_weight_val": sample_weight_val}),
        )
        return self

    def predict(self, X: Any) -> Any:
        """Return the prediction for each row; for Dask input, as a lazy Dask collection."""
        return self._output(X, Model.predict)

    def apply(self, X: Any) -> Any:
        """Return the index of the leaf that each row reaches."""
        return self._output(X, outputs.leaves)

    def decision_path(self, X: Any) -> Any:
        """Return a SciPy sparse matrix that marks the nodes on each row's path."""
        from scipy.sparse import csr_matrix

        model = self._fitted()
        starts, nodes = model.router.paths(np.asarray(self.apply(X)))
        shape = (len(starts) - 1, model.tree.node_count)
        return csr_matrix((np.ones(len(nodes), np.int64), nodes, starts), shape)

    def pruned(self, alpha: float | None = None, n_leaves: int | None = None) -> Self:
        """Return a new model with the subtree for an alpha, or the largest within `n_leaves`."""
        check_size(alpha, n_leaves)
        model = self._fitted().pruned(alpha, n_leaves)
        return self._with(ccp_alpha=model.alpha, _model=model)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> PathResult:
        """Grow a tree, and return the alphas at which it shrinks and the risk after each."""
        path = self._with(pruning=None, ccp_alpha=None).fit(X, y, sample_weight).pruning_path_
        return PathResult(path["alpha"].copy(), path["risk"].copy())

    def get_depth(self) -> int:
        """Return the most splits on any path."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the chosen tree to one file, which `fastcart.load` reads."""
        storage.save(self, path)

    @property
    def tree_(self) -> Tree:
        return self._fitted().tree

    @property
    def pruning_path_(self) -> Records:
        return self._fitted().subtrees.path.copy()

    @property
    def ccp_alpha_(self) -> float:
        return self._fitted().alpha or 0.0

    @property
    def feature_importances_(self) -> Floats:
        return self._fitted().importances.copy()

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().schema)

    @property
    def n_outputs_(self) -> int:
        return self.tree_.n_outputs

    @property
    def max_features_(self) -> int:
        return count_drawn(self.max_features, self.n_features_in_)

    @property
    def is_categorical_(self) -> Array | None:
        mask = np.array([feature.has_categories for feature in self._fitted().schema.features])
        return mask if mask.any() else None

    @property
    def feature_names_in_(self) -> Array:
        schema = self._fitted().schema
        if not schema.named:
            raise AttributeError("feature_names_in_ is set only by a fit on named columns.")
        return np.array([feature.name for feature in schema.features], object)

    def __getstate__(self) -> dict[str, Any]:
        return storage.to_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        storage.restore(self, state)

    def __copy__(self) -> Self:
        """Keep the subtrees that are larger than the chosen one, which the pickled state lacks."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = copy.copy(self)
        for name, value in vars(self).items():
            setattr(
                other, name, value if isinstance(value, Iterator) else copy.deepcopy(value, memo)
            )
        return other

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of ``__init__`` unchanged."""
        self.__dict__.update({name: x for name, x in arguments.items() if name != "self"})

    def _settings(self, y: Any) -> Settings:
        return read_settings(self._library_parameters(), self._criteria)

    def _with(self, **attributes: object) -> Self:
        """Return a changed copy. A subclass's ``__init__`` may not take these, so is not called."""
        other = copy.copy(self)
        vars(other).update(attributes)
        return other

    def _output(self, X: object, output: outputs.Output) -> Any:
        return outputs.compute(self._fitted(), output, X, type(self).__name__, self.n_jobs)

    def _scored(self, X: object, output: outputs.Output, **per_row: object) -> Sample[Array]:
        owner = type(self).__name__
        return outputs.compute_scored(self._fitted(), output, X, per_row, owner, self.n_jobs)


class BaseRegressor(BaseTree):
    """A tree that predicts numbers."""

    _estimator_type = "regressor"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R², averaged over outputs."""
        sample = self._scored(X, Model.predict, y=y, sample_weight=sample_weight)
        return scores.r_squared(self._fitted(), sample)
