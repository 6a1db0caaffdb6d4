"""The estimators are at home in scikit-learn, and do not need it."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, BaggingRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor

pytestmark = pytest.mark.ecosystem


@pytest.fixture
def data(rng):
    X = rng.normal(size=(400, 4))
    return X, X[:, 0] + X[:, 1] > 0


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@parametrize_with_checks([CARTClassifier(), CARTRegressor(), ModelTreeRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_parameters():
    model = CARTClassifier(max_depth=3).set_params(cost_matrix=[[0, 1], [2, 0]])
    assert repr(model) == "CARTClassifier(cost_matrix=[[0, 1], [2, 0]], max_depth=3)"
    assert clone(model).get_params() == model.get_params()
    assert is_classifier(model)
    assert is_regressor(ModelTreeRegressor())
    with pytest.raises(ValueError, match="'depth'"):
        model.set_params(max_depth=5, depth=1)
    assert model.max_depth == 3


def test_names_that_scikit_learn_also_has(data):
    X, y = data
    plain, renamed = (
        CARTRegressor(criterion=name).fit(X, y) for name in ("squared_error", "friedman_mse")
    )
    assert renamed.to_text() == plain.to_text()
    assert plain.is_categorical_ is None
    assert CARTRegressor().fit([[1, "a"], [2, "b"]], [0, 1]).is_categorical_.tolist() == [0, 1]


def test_a_pipeline_that_rescales_changes_nothing(data):
    pipeline = make_pipeline(StandardScaler(), CARTClassifier()).fit(*data)
    assert_array_equal(pipeline.predict(data[0]), CARTClassifier().fit(*data).predict(data[0]))
    assert "CARTClassifier" in pipeline._repr_html_()


def test_a_grid_search_in_worker_processes(data):
    X, y = data
    frame = pd.DataFrame({"x": X[:, 0], "sign": np.where(X[:, 1] > 0, "plus", "minus")})
    serial, parallel = (
        GridSearchCV(CARTClassifier(), {"max_depth": [1, 3]}, cv=3, n_jobs=n_jobs).fit(frame, y)
        for n_jobs in (1, 2)
    )
    assert parallel.best_params_ == {"max_depth": 3}
    assert_array_equal(*(search.cv_results_["mean_test_score"] for search in (serial, parallel)))


@pytest.mark.parametrize(
    "ensemble",
    [
        BaggingClassifier(CARTClassifier(), random_state=0),
        AdaBoostClassifier(CARTClassifier(max_depth=1, pruning=None), random_state=0),
        AdaBoostClassifier(CARTClassifier(max_depth=2), n_estimators=20, random_state=0),
        CalibratedClassifierCV(CARTClassifier(), cv=3),
    ],
)
def test_ensembles(data, ensemble):
    X, y = data
    assert ensemble.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.8


def test_bagging_model_trees(data):
    X, y = data[0], data[0] @ [1, 2, 0, 0]
    assert BaggingRegressor(ModelTreeRegressor(), 3, random_state=0).fit(X, y).score(X, y) > 0.99


def test_inspection_and_selection(data):
    model = CARTClassifier().fit(*data)
    assert RFE(model, n_features_to_select=2).fit(*data).support_.tolist() == [1, 1, 0, 0]
    assert permutation_importance(model, *data, random_state=0).importances_mean.argmax() < 2
    curve = partial_dependence(model, data[0], [0], grid_resolution=3)["average"][0]
    assert curve[0] < curve[-1]


@pytest.mark.usefixtures("routing")
def test_weights_are_routed_when_requested(data, rng):
    X, y = data
    weights, (train, test) = rng.random(400), np.split(np.arange(400), 2)
    model = CARTClassifier().set_fit_request(sample_weight="w").set_score_request(sample_weight="w")
    model = pickle.loads(pickle.dumps(clone(model)))
    scores = cross_validate(model, X, y, cv=[(train, test)], params={"w": weights})["test_score"]
    direct = CARTClassifier().fit(X[train], y[train], weights[train])
    assert_allclose(scores, direct.score(X[test], y[test], weights[test]))
    refusing = CARTClassifier().set_fit_request(sample_weight=None)
    with pytest.raises(UnsetMetadataPassedError):
        make_pipeline(refusing).fit(X, y, sample_weight=weights)
    with pytest.raises(TypeError, match="'weight'"):
        model.set_fit_request(weight=True)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("score_request", [{}, {"sample_weight": False}])
def test_weights_that_nobody_requested_go_as_to_scikit_learns_tree(data, rng, score_request):
    params = {"sample_weight": rng.random(400)}

    def scores(tree):
        tree.set_score_request(**score_request)
        try:
            return cross_validate(tree, *data, params=params)["test_score"].round(9).tolist()
        except UnsetMetadataPassedError:  # Before version 1.10, weights must be requested.
            return "refused"

    ours = CARTClassifier(max_depth=1, pruning=None)
    assert scores(ours) == scores(DecisionTreeClassifier(max_depth=1))


@pytest.mark.usefixtures("routing")
def test_the_groups_of_an_outer_splitter_reach_the_folds(data):
    X, y = data
    groups, outer = np.arange(400) // 10, GroupKFold(2)
    model = CARTClassifier(cv=GroupKFold(3))
    fits = cross_validate(model, X, y, cv=outer, params={"groups": groups}, return_estimator=True)
    for routed, (train, _) in zip(fits["estimator"], outer.split(X, y, groups), strict=True):
        direct = model.fit(X[train], y[train], groups=groups[train])
        assert_array_equal(routed.pruning_path_, direct.pruning_path_)


@pytest.mark.usefixtures("routing")
def test_a_pipeline_transforms_and_routes_the_validation_set(data):
    X, y = data
    tree = CARTClassifier().set_fit_request(X_val=True, y_val=True)
    pipeline = make_pipeline(StandardScaler(), tree, transform_input=["X_val"])
    pipeline.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    direct = CARTClassifier().fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    assert_array_equal(pipeline.predict(X), direct.predict(X))


def test_requests_need_routing_to_be_enabled():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        CARTClassifier().set_fit_request(sample_weight=True)


def test_arrays_need_no_other_library():
    script = """
import pickle, sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "narwhals"]))
from fastcart import CARTClassifier
try:
    CARTClassifier().predict([[0]])
except ValueError as error:
    print(type(error).__name__)
model = CARTClassifier(pruning=None).fit([[0], [1]], ["a", "b"])
print(*pickle.loads(pickle.dumps(model)).predict([[1]]))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"NotFittedError",
        b"b",
    ]
