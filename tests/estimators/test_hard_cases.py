"""Small inputs that break other tree libraries."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import CRITERIA, estimator, features, target
from sklearn.model_selection import LeaveOneOut

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor

LARGEST, TINIEST = np.finfo(float).max, 5e-324


def column(x):
    return np.asarray(x)[:, None]


def classifier(x, y, w=None, **params):
    return estimator("gini", **params).fit(column(x), y, w)


def regressor(x, y, w=None, **params):
    return estimator("squared_error", **params).fit(column(x), y, w)


@pytest.mark.parametrize(
    "x",
    [
        np.array([1, 2, 3, 4]) * 1e-9,
        1.7e9 + np.arange(4),
        [1, 2, 1e300, 2e300],
        [-np.inf, 0, 1, np.inf],
        [-np.inf, -np.inf, np.inf, np.inf],
        [-np.inf, -np.inf, 0, 1],
        [0, 1, np.inf, np.inf],
        [0, np.inf, np.nan, np.nan],
        [-LARGEST, -LARGEST, LARGEST, LARGEST],
        [0, LARGEST / 1.5, LARGEST, LARGEST],
        [-TINIEST, 0, TINIEST, 2 * TINIEST],
        np.array([0, 1, np.nextafter(np.float32(1), np.float32(2)), 2], np.float32),
    ],
    ids=str,
)
def test_extreme_features_are_fitted_exactly(x):
    model = classifier(x, [0, 0, 1, 1])
    assert model.get_n_leaves() == 2
    assert_array_equal(model.predict(column(x)), [0, 0, 1, 1])


def test_the_two_zeros_are_one_value():
    assert classifier([-0.0, -0.0, 0.0, 0.0], [0, 0, 1, 1]).get_n_leaves() == 1


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(("low", "high"), [(0, 1e-9), (1e12, 1e12 + 1), (0, 1e-200), (0, 1e150)])
def test_extreme_targets_give_one_split(criterion, low, high):
    model = estimator(criterion).fit(column(range(4)), [low, low, high, high])
    assert model.tree_.threshold.tolist() == [1.5, -2, -2]
    assert model.tree_.impurity.min() >= 0
    assert_array_equal(model.predict([[0], [3]]), [low, high])


def test_an_outlier_does_not_hide_small_differences_elsewhere():
    y = [0, 0, 1e-9, 1e-9, 1e12]
    model = regressor(range(5), y)
    assert model.get_n_leaves() == 3
    assert_allclose(model.predict(column(range(5))), y, rtol=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA[2:])
@pytest.mark.parametrize("rows", [3, 1000])
def test_a_constant_target_gives_one_leaf(rng, criterion, rows):
    model = estimator(criterion).fit(column(range(rows)), [3.3] * rows, rng.random(rows))
    assert model.get_n_leaves() == 1
    assert model.predict([[0]]) == pytest.approx(3.3, rel=1e-15)


@pytest.mark.parametrize("fit", [classifier, regressor])
@pytest.mark.parametrize("w", [[1e-200] * 4, [1e200] * 4, [1, 1, 1e-20, 1e-20]], ids=str)
def test_extreme_weights(fit, w):
    model = fit(range(4), [0, 0, 1, 1], w)
    assert model.tree_.threshold.tolist() == [1.5, -2, -2]
    assert_array_equal(model.predict(column(range(4))), [0, 0, 1, 1])
    for values in (model.tree_.value, model.tree_.impurity, model.feature_importances_):
        assert np.isfinite(values).all()


def test_a_row_without_weight_does_not_place_a_threshold():
    assert regressor([0, 1, 10], [0, 7, 1], [1, 0, 1]).tree_.threshold[0] == 5
    with pytest.raises(ValueError, match="weight"):
        regressor([0, 1, 10], [0, 7, 1], [0, 0, 0])


def test_a_tie_goes_to_the_first_column():
    for seed in range(5):
        model = estimator("gini", random_state=seed).fit([[0, 0], [1, 1]], [0, 1])
        assert model.tree_.feature[0] == 0


def test_one_class():
    model = classifier([0, 1], ["a", "a"])
    assert model.get_n_leaves() == 1
    assert model.predict_proba([[5]]).tolist() == [[1]]
    assert model.predict([[5]]) == "a"
    assert model.feature_importances_ == 0


def test_missing_values_join_the_side_that_fits():
    x, y = [1, 2, 8, 9, np.nan, np.nan], [3, 3, 7, 7, 3, 3]
    model = regressor(x, y)
    assert model.tree_.threshold.tolist() == [5, -2, -2]
    assert model.tree_.missing_go_to_left[0]
    assert_array_equal(model.tree_.impurity[1:], 0)
    ends = [np.flatnonzero(path)[-1] for path in model.decision_path(column(x)).toarray()]
    assert_array_equal(ends, model.apply(column(x)))


@pytest.mark.parametrize(("y", "expected"), [([0, 1, 1], 1), ([0, 0, 1], 0)])
def test_a_first_missing_value_goes_with_the_majority(y, expected):
    assert classifier(range(3), y).predict([[np.nan]]) == expected


def test_equally_weak_links_collapse_together():
    path = regressor(range(4), [0, 1, 10, 11]).pruning_path_
    assert_allclose(path["alpha"], [0, 0.125, 25])
    assert_array_equal(path["n_leaves"], [4, 2, 1])


def test_a_weak_parent_collapses_with_its_strong_child():
    path = regressor(range(1, 7), [4, 9, 1, 8, 5, 0]).pruning_path_
    assert_allclose(path["alpha"], [0, 0.75, 2.03889, 4.05], atol=1e-5)


def test_a_split_that_changes_only_probabilities_stays():
    model = classifier([0] * 4 + [1] * 5, [0] * 7 + [1, 1], ccp_alpha=1e-3)
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0, 0.4])


def test_cross_validation_reads_costs_as_true_then_predicted():
    model = CARTClassifier(cost_matrix=[[0, 1], [2, 0]], cv=LeaveOneOut())
    model.fit(column(range(1, 11)), [0] * 8 + [1, 1])
    assert model.pruning_path_["validation_loss"][-1] * 10 == pytest.approx(4)


def test_an_unseen_category_goes_with_the_majority_and_warns_once():
    model = estimator("gini").fit(pd.DataFrame({"kind": list("aabbb")}), [0, 0, 1, 1, 1])
    with pytest.warns(UserWarning, match=r"(?s)kind.*'z'") as caught:
        assert_array_equal(model.predict(pd.DataFrame({"kind": list("zaz")})), [1, 0, 1])
    assert len(caught) == 1


@pytest.mark.parametrize("criterion", CRITERIA)
def test_read_only_input_and_a_memory_mapped_model(rng, tmp_path, criterion):
    X = features(rng, 80, missing=0.1)
    arrays = X, target(rng, criterion, X), rng.random(len(X))
    for array in arrays:
        array.flags.writeable = False
    model = estimator(criterion).fit(*arrays)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(mapped.predict(X), model.predict(X))


def test_one_row():
    for kind in (CARTClassifier, CARTRegressor, ModelTreeRegressor):
        assert kind().fit([[1.0, 2.0]], [7]).predict([[0.0, 0.0]]) == 7


def test_a_line_gives_a_model_tree_one_leaf():
    x = np.arange(100.0)
    assert ModelTreeRegressor(pruning=None).fit(column(x), 2 * x + 1).get_n_leaves() == 1


@pytest.mark.parametrize("params", [{}, {"ridge": 0, "max_depth": 2, "pruning": None}])
def test_collinear_columns_give_small_coefficients(rng, params):
    x = rng.normal(size=500)
    X = np.column_stack([x, x + 1000])
    model = ModelTreeRegressor(**params).fit(X, 2 * x + rng.normal(scale=0.1, size=len(x)))
    assert np.std(model.predict(X) - 2 * x) < 0.05
    assert np.abs([leaf.coefficients for leaf in model.leaf_models_.values()]).max() < 100


def test_two_close_points_do_not_extrapolate_to_a_million():
    model = ModelTreeRegressor(pruning=None).fit([[1], [1.000001]], [0, 1])
    assert -1 <= model.predict([[2]])[0] <= 2
