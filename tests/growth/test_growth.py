"""Stopping rules, node values and the options that shape growth."""

import heapq

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    CLASSIFICATION,
    CONSTANT_LEAVES,
    CRITERIA,
    assert_same_partition,
    assert_same_splits,
    estimator,
    features,
    output,
    target,
    weights,
)
from reference import Node, check_splits, node_rows
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)
each_constant_criterion = pytest.mark.parametrize("criterion", CONSTANT_LEAVES)


@pytest.fixture
def problem(rng, criterion):
    X = features(rng, 90, distinct=25, missing=0.1)
    return X, target(rng, criterion, X), weights(rng, "real", len(X))


@each_criterion
@pytest.mark.parametrize(("setting", "rows"), [(7, 7), (0.1, 9), (45, 45), (46, 46)])
def test_min_samples_leaf(problem, criterion, setting, rows):
    model = estimator(criterion, min_samples_leaf=setting).fit(*problem)
    check_splits(model, Node.root(criterion, *problem, min_rows=rows))


@each_criterion
@pytest.mark.parametrize(("setting", "rows"), [(25, 25), (0.5, 45), (90, 90), (91, 91)])
def test_min_samples_split(problem, criterion, setting, rows):
    model = estimator(criterion, min_samples_split=setting, min_samples_leaf=6).fit(*problem)
    root = Node.root(criterion, *problem, min_rows=6)
    check_splits(model, root, stops=lambda node, gain: len(node.w) < rows)


@each_criterion
def test_min_weight_fraction_leaf(problem, criterion):
    model = estimator(criterion, min_weight_fraction_leaf=0.15, min_samples_leaf=6).fit(*problem)
    least = 0.15 * problem[2].sum()
    check_splits(model, Node.root(criterion, *problem, min_rows=6, min_weight=least))


@each_criterion
@pytest.mark.parametrize("share", [0.02, 0.08, 1.1])
def test_min_impurity_decrease(problem, criterion, share):
    root = Node.root(criterion, *problem, min_rows=6)
    least = share * root.risk
    model = estimator(criterion, min_impurity_decrease=least / root.w.sum(), min_samples_leaf=6)
    check_splits(model.fit(*problem), root, stops=lambda node, gain: gain < least)


@each_constant_criterion
def test_size_limits_hold_for_categories(problem, criterion):
    limits = {"min_samples_leaf": 8, "min_weight_fraction_leaf": 0.05, "category_penalty": 0}
    tree = estimator(criterion, categorical_features=[0, 1, 2], **limits).fit(*problem).tree_
    assert tree.node_count > 1
    assert tree.n_node_samples.min() >= 8
    assert tree.weighted_n_node_samples.min() >= 0.05 * problem[2].sum()


@each_constant_criterion
def test_node_values(problem, criterion):
    X, y, w = problem
    model = estimator(criterion).fit(X, y, w)
    for value, rows in zip(model.tree_.value[:, 0], node_rows(model, X), strict=True):
        if criterion in CLASSIFICATION:
            assert_allclose(value, np.bincount(y[rows], w[rows], 2) / w[rows].sum(), atol=1e-12)
        elif criterion == "absolute_error":
            assert value[0] == y[rows][(np.abs(y[rows, None] - y[rows]) @ w[rows]).argmin()]
        else:
            assert_allclose(value, np.average(y[rows], weights=w[rows]), atol=1e-12)


def test_the_median_of_an_even_number_of_rows_is_the_midpoint():
    model = estimator("absolute_error").fit(np.zeros((4, 1)), [1, 2, 4, 100])
    assert model.predict([[0]]) == 3


@each_criterion
@pytest.mark.parametrize("leaves", [2, 3, 9, 500])
@pytest.mark.parametrize("depth", [None, 4])
def test_max_leaf_nodes_grows_the_best_leaf_first(rng, criterion, leaves, depth):
    X = features(rng, 200, missing=0.1)
    X[:, 2] = rng.integers(5, size=len(X))
    y, w = target(rng, criterion, X), weights(rng, "real", len(X))
    params = {"max_depth": depth, "categorical_features": [2]}
    full = estimator(criterion, **params).fit(X, y, w)
    tree, reached = full.tree_, node_rows(full, X)
    risk = tree.impurity * tree.weighted_n_node_samples
    gain = risk - risk[tree.children_left] - risk[tree.children_right]

    expected, queue = np.zeros(len(X), int), [(-gain[0], 0)]
    while queue and len(set(expected)) < leaves:
        node = heapq.heappop(queue)[1]
        for child in (tree.children_left[node], tree.children_right[node]):
            expected[reached[child]] = child
            if tree.children_left[child] >= 0:
                heapq.heappush(queue, (-gain[child], child))
    model = estimator(criterion, max_leaf_nodes=leaves, **params).fit(X, y, w)
    assert_same_partition(model.apply(X), expected)


@each_criterion
@pytest.mark.parametrize("count", [1, 2])
def test_max_features_takes_the_best_split_of_the_columns_drawn(rng, criterion, count):
    X = features(rng, 80, 4)
    y = target(rng, criterion, X)
    model = estimator(criterion, max_features=count, min_samples_leaf=7).fit(X, y)
    root, tree, reached = Node.root(criterion, X, y, min_rows=7), model.tree_, node_rows(model, X)
    assert tree.node_count > 1
    for index in np.flatnonzero(tree.children_left >= 0):
        node, left = root.take(reached[index]), reached[tree.children_left[index]][reached[index]]
        best = np.array([node.search(feature)[1].max() for feature in range(4)])
        gain = node.gains(left[None])[0]
        assert gain == pytest.approx(best[tree.feature[index]])
        assert (best <= gain + 1e-9).sum() >= count


def test_max_features_draws_evenly_and_by_the_seed(rng):
    X = features(rng, 3000, 5)
    y = X[:, 0] + rng.normal(size=len(X))
    first, again, other = (
        estimator("squared_error", max_features=1, random_state=seed).fit(X, y)
        for seed in (1, 1, 2)
    )
    assert_same_splits(first, again)
    assert not np.array_equal(first.tree_.feature, other.tree_.feature)
    used = first.tree_.feature[first.tree_.children_left >= 0]
    assert_allclose(np.bincount(used) / len(used), 0.2, atol=0.04)


def test_max_features_looks_past_constant_columns(rng):
    X = np.zeros((100, 30))
    X[:, 17] = rng.normal(size=100)
    y = rng.integers(2, size=100)
    assert_array_equal(estimator("gini", max_features=1).fit(X, y).predict(X), y)


@pytest.mark.parametrize(("setting", "count"), [("sqrt", 5), ("log2", 4), (0.5, 15), (1.0, None)])
def test_ways_to_give_max_features(rng, setting, count):
    X = features(rng, 200, 30)
    y = target(rng, "gini", X)
    assert_same_splits(*(estimator("gini", max_features=m).fit(X, y) for m in (setting, count)))


@each_constant_criterion
@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 12}, {"pruning": "cv", "cv": 3}])
def test_monotonic_predictions(rng, criterion, limits):
    X = features(rng, 300)
    y = target(rng, criterion, X * [1, -1, 1])
    X[:, 2] = rng.integers(4, size=len(X))
    model = estimator(criterion, monotonic_cst=[1, -1, 0], categorical_features=[2], **limits)
    model.fit(X, y, weights(rng, "real", len(X)))
    assert model.get_n_leaves() > 1
    for step in ([0.05, 0, 0], [1, 0, 0], [0, -0.05, 0], [0, -1, 0]):
        rise = output(model, X + step) - output(model, X)
        assert rise.reshape(len(X), -1)[:, -1].min() >= 0


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_monotonic_splits_are_the_best_that_keep_the_order(rng, criterion):
    X, signs = features(rng, 250), [1, -1, 0]
    y, w = target(rng, criterion, X * [1, -1, 1]), weights(rng, "real", len(X))
    model = estimator(criterion, monotonic_cst=signs, min_samples_leaf=5).fit(X, y, w)
    root, tree = Node.root(criterion, X, y, w, min_rows=5), model.tree_
    reached, limits = node_rows(model, X), {0: (-np.inf, np.inf)}
    for index, rows in enumerate(reached):
        node, (low, high), best = root.take(rows), limits[index], -np.inf
        mean = np.average(y[rows], weights=w[rows])
        assert tree.value[index, 0, -1] == pytest.approx(np.clip(mean, low, high))
        for feature, sign in enumerate(signs):
            left = node.candidates(feature)[1][:-1]
            means = np.array([side @ (w * y)[rows] / (side @ w[rows]) for side in (left, ~left)])
            fits = ((low <= means) & (means <= high)).all(0) & (sign * (means[1] - means[0]) >= 0)
            best = node.gains(left[fits | (sign == 0)]).max(initial=best)
        children = [tree.children_left[index], tree.children_right[index]]
        if children[0] < 0:
            assert best < 1e-9
            continue
        assert node.gains(reached[children[0]][None, rows])[0] == pytest.approx(best)
        middle = np.mean([np.average(y[reached[c]], weights=w[reached[c]]) for c in children])
        sign = signs[tree.feature[index]]
        halves = [(low, middle), (middle, high)][::sign] if sign else [(low, high)] * 2
        limits.update(zip(children, halves, strict=True))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 1: 0.5, 2: 1.0}])
def test_class_weights_multiply_the_sample_weights(rng, class_weight):
    X = features(rng, 200)
    y, w = target(rng, "gini", X, classes=5).clip(0, 2), weights(rng, "real", len(X))
    if class_weight == "balanced":
        w, factors = np.ones(len(X)), len(y) / (3 * np.bincount(y))
    else:
        factors = np.array(list(class_weight.values()))
    model = estimator("gini", class_weight=class_weight, max_depth=4).fit(X, y, w)
    expected = estimator("gini", max_depth=4).fit(X, y, w * factors[y])
    assert_same_splits(model, expected)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


@each_constant_criterion
@pytest.mark.parametrize("outputs", [1, 2])
def test_the_tree_is_scikit_learns_where_no_gains_tie(rng, criterion, outputs):
    if criterion == "absolute_error":  # With weights, version 1.6 gives other trees than 1.9.
        pytest.importorskip("sklearn", "1.9")
    X = features(rng, 3000, 5).astype(np.float32)
    y, w = target(rng, criterion, X, 3, outputs), weights(rng, "real", len(X))
    kind = DecisionTreeClassifier if criterion in CLASSIFICATION else DecisionTreeRegressor
    params = {"max_depth": 4, "min_samples_leaf": 40}
    theirs = kind(criterion=criterion, random_state=0, **params).fit(X, y, w)
    ours = estimator(criterion, **params).fit(X, y, w)
    assert_same_partition(ours.apply(X), theirs.apply(X))
    assert_allclose(output(ours, X), output(theirs, X), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    if outputs == 1 or criterion not in CLASSIFICATION:
        assert ours.score(X, y, w) == pytest.approx(theirs.score(X, y, w))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
