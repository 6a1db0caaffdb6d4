"""A user's subclass may add parameters, hide some, or pass them on as keywords."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor, load


class Hiding(CARTClassifier):
    """Its own ``ridge`` is not the model tree's, so any value will do."""

    def __init__(self, ridge="own", max_depth=None):
        super().__init__(max_depth=max_depth)
        self.ridge = ridge


class Forwarding(CARTRegressor):
    def __init__(self, ridge, **parameters):
        super().__init__(**parameters)
        self.ridge = ridge


class Nesting(ModelTreeRegressor):
    def __init__(self, scaler=None, *, max_depth=None):
        super().__init__(max_depth=max_depth)
        self.scaler = scaler


@pytest.mark.parametrize("kind", [Hiding, Forwarding, Nesting])
def test_a_subclass_works_as_its_parent_does(kind, rng, tmp_path):
    X = rng.normal(size=(300, 3))
    y = ((X[:, 0] > 0) & (X[:, 1] > -0.5)).astype(int)
    model = clone(kind("mine", max_depth=2)).fit(X, y)
    parent = kind.__base__(max_depth=2).fit(X, y)
    model.save(tmp_path / "model")
    for same in (model, pickle.loads(pickle.dumps(model)), load(tmp_path / "model")):
        assert_array_equal(same.predict(X), parent.predict(X))
    smaller = model.pruned(n_leaves=2)
    assert type(smaller) is kind
    assert "'mine'" in repr(smaller)
    assert_array_equal(smaller.predict(X), parent.pruned(n_leaves=2).predict(X))
    paths = (tree.cost_complexity_pruning_path(X, y).ccp_alphas for tree in (model, parent))
    assert_array_equal(*paths)
    assert (model.ccp_alpha, model.get_n_leaves()) == (None, parent.get_n_leaves())


def test_the_parameters_of_an_inner_estimator():
    model = Nesting().set_params(scaler__with_mean=False, scaler=StandardScaler())
    assert model.get_params()["scaler__with_mean"] is False
    assert repr(clone(model)) == "Nesting(scaler=StandardScaler(with_mean=False))"


def test_an_array_as_a_parameter_is_shown():
    assert repr(Hiding(np.arange(2))) == "Hiding(ridge=array([0, 1]))"
