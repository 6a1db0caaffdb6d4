"""The weakest-link sequence, and the choice of a subtree from it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    CLASSIFICATION,
    CRITERIA,
    TEXTBOOK,
    assert_same_splits,
    estimator,
    features,
    output,
    target,
    weights,
)
from reference import best_subtree, node_rows
from scipy.special import xlogy
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor

COSTS = np.array([[0, 1, 4], [2, 0, 1], [7, 3, 0]])
SETTINGS = {
    **{criterion: (criterion, {}) for criterion in CRITERIA},
    "error": ("gini", {"pruning_loss": "error"}),
    "costs": ("gini", {"cost_matrix": COSTS}),
    "surrogate": ("squared_error", {"missing": "surrogate"}),
    "categories": ("gini", {"categorical_features": [1]}),
}
each_setting = pytest.mark.parametrize(("criterion", "params"), SETTINGS.values(), ids=SETTINGS)
each_weighting = pytest.mark.parametrize("weighting", ["none", "real"])


def sample(rng, criterion, rows, weighting="none"):
    X = features(rng, rows, missing=0.1)
    X[:, 1] = rng.integers(4, size=rows)
    w = weights(rng, weighting, rows)
    return X, target(rng, criterion, X, classes=3), np.ones(rows) if w is None else w


def error_costs(params):
    """Return the cost of each error if pruning follows errors, or else None."""
    return params.get("cost_matrix", 1 - np.eye(3) if "pruning_loss" in params else None)


def losses(model, criterion, params, X, y):
    """Return each row's loss, from the model's own predictions."""
    predicted, costs = model.predict(X), error_costs(params)
    if costs is not None:
        return costs[y, predicted]
    if criterion in CLASSIFICATION:
        return ((model.predict_proba(X) - np.eye(3)[y]) ** 2).sum(axis=1)
    if criterion == "poisson":
        return xlogy(y, y / predicted) - y + predicted
    return np.abs(y - predicted) ** (1 if criterion == "absolute_error" else 2)


def between(alphas):
    """Return an alpha in each subtree's range: the geometric mean of its ends."""
    return [*np.sqrt(alphas[:-1] * alphas[1:]), 1e300]


@each_setting
@each_weighting
def test_each_subtree_is_optimal_for_its_alpha(rng, criterion, params, weighting):
    X, y, w = sample(rng, criterion, 150, weighting)
    model = estimator(criterion, **params).fit(X, y, w)
    tree, path, costs = model.tree_, model.pruning_path_, error_costs(params)
    if costs is None:
        risk = tree.impurity * tree.weighted_n_node_samples / w.sum()
    else:
        risk = ((node_rows(model, X) * w) @ costs[y]).min(axis=1) / w.sum()

    assert path["alpha"][0] == 0
    assert path["n_leaves"][-1] == 1
    assert (np.diff(path["alpha"]) > 1e-11 * path["alpha"][1:]).all()
    for row, inside in zip(path, between(path["alpha"]), strict=True):
        for alpha in (row["alpha"], min(inside, 2 * risk[0])):
            cost, leaves = best_subtree(tree, risk, alpha)
            assert row["risk"] + alpha * row["n_leaves"] == pytest.approx(cost, abs=1e-12)
            assert row["n_leaves"] == leaves == model.pruned(alpha=alpha).get_n_leaves()


def test_the_path_of_a_large_tree_is_scikit_learns(rng):
    X = features(rng, 1500).astype(np.float32)
    y = target(rng, "squared_error", X)
    theirs = DecisionTreeRegressor(min_samples_leaf=3).cost_complexity_pruning_path(X, y)
    ours = CARTRegressor(min_samples_leaf=3).cost_complexity_pruning_path(X, y)
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-11)
    assert_allclose(ours.impurities, theirs.impurities, atol=1e-11)


@each_setting
@each_weighting
def test_validation_losses_are_those_of_predicting(rng, criterion, params, weighting):
    X, y, w = sample(rng, criterion, 220, weighting)
    train, held = slice(120), slice(120, None)
    model = estimator(criterion, pruning="auto", **TEXTBOOK, **params)
    model.fit(X[train], y[train], w[train], X_val=X[held], y_val=y[held], sample_weight_val=w[held])
    path = model.pruning_path_
    for row in path:
        loss = losses(model.pruned(alpha=row["alpha"]), criterion, params, X[held], y[held])
        assert row["validation_loss"] == pytest.approx(np.average(loss, weights=w[held]))
        error = np.linalg.norm(w[held] * (loss - row["validation_loss"])) / w[held].sum()
        assert row["standard_error"] == pytest.approx(error)

    best = np.flatnonzero(np.isclose(path["validation_loss"], path["validation_loss"].min(), 1e-12))
    assert model.ccp_alpha_ == path["alpha"][best[-1]]
    assert model.get_n_leaves() == path["n_leaves"][best[-1]]


@each_setting
@each_weighting
def test_cross_validation_equals_refitting_each_fold(rng, criterion, params, weighting):
    X, y, w = sample(rng, criterion, 120, weighting)
    if criterion == "linear":
        X = np.nan_to_num(X)  # a refit would fill the gaps with its own means
    folds = list(KFold(3, shuffle=True, random_state=0).split(X))
    model = estimator(criterion, pruning="cv", cv=folds, **TEXTBOOK, **params).fit(X, y, w)
    assert_allclose(
        model.pruning_path_["validation_loss"], refitted(model, criterion, params, folds, X, y, w)
    )
    full = estimator(criterion, **params).fit(X, y, w)
    assert_same_splits(model, full.pruned(alpha=model.ccp_alpha_))


def refitted(model, criterion, params, folds, X, y, w):
    """Return the validation loss of each subtree in the model's path, the slow way."""
    alphas = between(model.pruning_path_["alpha"])
    total = np.zeros(len(alphas))
    for train, held in folds:
        fold = estimator(criterion, **params).fit(X[train], y[train], w[train])
        for row, alpha in enumerate(alphas):
            subtree = fold.pruned(alpha=alpha)
            total[row] += w[held] @ losses(subtree, criterion, params, X[held], y[held])
    return total / sum(w[held].sum() for _, held in folds)


def test_light_rows_with_noisy_rates_do_not_inflate_the_standard_error(rng):
    w = rng.uniform(0.003, 1, 50_000)
    y, X = rng.poisson(0.1 * w) / w, np.zeros((50_000, 1))
    model = CARTRegressor(criterion="poisson", pruning="cv", cv=2).fit(X, y, w)
    assert model.pruning_path_["standard_error"][-1] == pytest.approx(0.0039, rel=0.05)


def test_folds_need_not_cover_the_rows(rng):
    X, y, w = sample(rng, "squared_error", 100, "whole")
    folds = list(TimeSeriesSplit(3).split(X))
    expected = None
    for cv in (TimeSeriesSplit(3), folds, iter(folds)):
        model = CARTRegressor(cv=cv, **TEXTBOOK).fit(X, y, w)
        if expected is None:
            expected = refitted(model, "squared_error", {}, folds, X, y, w)
        assert_allclose(model.pruning_path_["validation_loss"], expected)


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "linear"])
@pytest.mark.parametrize("pruning", ["cv", "holdout"])
def test_the_one_standard_error_rule(rng, criterion, pruning):
    X, y, _ = sample(rng, criterion, 600)
    model = estimator(criterion, pruning=pruning, selection="1se").fit(X, y)
    path = model.pruning_path_
    best = path[::-1][path["validation_loss"][::-1].argmin()]
    close = path["validation_loss"] <= best["validation_loss"] + best["standard_error"]
    assert model.get_n_leaves() == path["n_leaves"][close].min()


@pytest.mark.parametrize("pruning", ["auto", "cv", "holdout"])
def test_pruning_finds_a_step_and_the_final_tree_sees_every_row(rng, pruning):
    X = features(rng, 2000)
    y = 3.0 * (X[:, 1] > 0) + rng.normal(size=len(X))
    model = CARTRegressor(pruning=pruning, selection="1se").fit(X, y)
    assert model.tree_.feature.tolist() == [1, -2, -2]
    assert model.tree_.n_node_samples[0] == len(X)


def test_the_default_keeps_probabilities_useful_on_a_rare_class(rng):
    X = features(rng, 5000)
    y = rng.random(len(X)) < np.where(X[:, 0] > 1, 0.25, 0.01)
    low, high = CARTClassifier().fit(X, y).predict_proba([[-1, 0, 0], [1.5, 0, 0]])[:, 1]
    assert low < 0.03
    assert high > 0.1


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor, ModelTreeRegressor])
@pytest.mark.parametrize("pruning", ["auto", "cv", "holdout"])
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0] * 15 + [1] * 14 + [2]])
def test_pruning_works_on_a_few_rows_and_a_class_of_one(kind, pruning, y):
    X = np.arange(len(y))[:, None]
    model = kind(pruning=pruning).fit(X, y)
    assert model.tree_.n_node_samples[0] == len(y)
    assert np.isfinite(output(model, X)).all()


@each_setting
def test_ccp_alpha_prunes_without_a_search(rng, criterion, params):
    X, y, _ = sample(rng, criterion, 150)
    full = estimator(criterion, **params).fit(X, y)
    alpha = np.median(full.pruning_path_["alpha"]) * 1.001
    model = estimator(criterion, pruning="auto", ccp_alpha=alpha, **params).fit(X, y)
    assert_same_splits(model, full.pruned(alpha=alpha))
    assert model.ccp_alpha_ == alpha
    assert np.isnan(model.pruning_path_["validation_loss"]).all()


def test_pruned_by_leaves_gives_the_largest_that_fits_and_leaves_the_model_alone(rng):
    X, y, _ = sample(rng, "gini", 200)
    model = CARTClassifier().fit(X, y)
    before, sizes = model.predict_proba(X), model.pruning_path_["n_leaves"]
    for limit in (1, 2, 7, 20, 10**6):
        smaller = model.pruned(n_leaves=limit)
        assert type(smaller) is CARTClassifier
        assert smaller.get_n_leaves() == sizes[sizes <= limit].max()
        assert_same_splits(smaller, model.pruned(alpha=smaller.ccp_alpha_))
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize(
    "arguments",
    [{}, {"alpha": 0.1, "n_leaves": 2}, {"alpha": -1}, {"alpha": np.nan}, {"n_leaves": 0}],
)
def test_pruned_takes_one_valid_argument(arguments):
    model = estimator("gini").fit([[0], [1]], [0, 1])
    with pytest.raises((TypeError, ValueError), match=r"alpha|n_leaves"):
        model.pruned(**arguments)


def test_costs_weigh_the_classes_in_splits_but_not_in_probabilities(rng):
    X, y, w = sample(rng, "gini", 200, "real")
    model = estimator("gini", cost_matrix=COSTS, max_depth=3).fit(X, y, w)
    assert_same_splits(model, estimator("gini", max_depth=3).fit(X, y, w * COSTS.sum(axis=1)[y]))
    leaves = model.apply(X)
    counts = ((leaves[:, None] == leaves) * w) @ np.eye(3)[y]
    assert_allclose(model.predict_proba(X), counts / counts.sum(axis=1, keepdims=True), atol=1e-12)
    assert_array_equal(model.predict(X), (counts @ COSTS).argmin(axis=1))
