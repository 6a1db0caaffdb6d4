"""Surrogate splits against brute force: their choice, order, routing and importance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import estimator, target, weights
from reference import Node, node_rows


def answers(question, X):
    """Return which rows can answer a question, and which of them go left."""
    x = X[:, question.feature]
    if np.isnan(question.threshold):
        left = np.isin(x, question.left_codes)
        return left | np.isin(x, question.right_codes), left
    return ~np.isnan(x), ~np.isnan(x) & ((x <= question.threshold) != question.flipped)


def best_agreement(node, feature, left):
    """Return the most weight that any split on a feature sends the same way as ``left``."""
    known = ~np.isnan(node.X[:, feature])
    node, left = node.take(known), left[known]
    masks = node.candidates(feature)[1]
    if feature not in node.nominal:
        masks = masks[(masks.sum(axis=1) >= 2) & ((~masks).sum(axis=1) >= 2)]
    return np.r_[(masks == left) @ node.w, (masks != left) @ node.w].max(initial=0)


@pytest.fixture(params=["none", "real"])
def fitted(request, rng, criterion):
    """Eight noisy copies of one column, so that most are useful surrogates."""
    X = (rng.normal(size=(250, 1)) + rng.normal(scale=0.7, size=(250, 8))).round(1)
    X[:, 1::2] *= -1
    X[:, 2] = np.array([2, 0, 3, 1])[np.digitize(X[:, 2], [-1, 0, 1])]
    y, w = target(rng, criterion, X[:, :3]), weights(rng, request.param, len(X))
    X[rng.random(X.shape) < 0.2] = np.nan
    model = estimator(criterion, missing="surrogate", categorical_features=[2], max_depth=4)
    return model.fit(X, y, w), Node.root(criterion, X, y, w, nominal=(2,), surrogate=True)


pytestmark = pytest.mark.parametrize("criterion", ["gini", "squared_error"])


def test_surrogates_are_the_best_five_that_beat_the_majority(fitted):
    model, root = fitted
    tree, reached, importances = model.tree_, node_rows(model, root.X), np.zeros(8)
    for index in np.flatnonzero(tree.children_left >= 0):
        primary, *surrogates = tree.questions_at(index)
        node = root.take(reached[index] & answers(primary, root.X)[0])
        left, total = answers(primary, node.X)[1], node.w.sum()
        majority = max(left @ node.w, ~left @ node.w)
        rivals = [best_agreement(node, j, left) for j in range(8) if j != primary.feature]
        expected = sorted((a for a in rivals if a > majority * (1 + 1e-9)), reverse=True)[:5]

        replies = [answers(question, node.X) for question in surrogates]
        assert_allclose([(known & (side == left)) @ node.w for known, side in replies], expected)
        if not np.isclose(majority, total / 2):
            assert tree.missing_go_to_left[index] == (left @ node.w > total / 2)

        gain = node.gains(left[None])[0]
        importances[primary.feature] += gain
        for question, agreement in zip(surrogates, expected, strict=True):
            importances[question.feature] += gain * (agreement - majority) / (total - majority)
    assert_allclose(model.feature_importances_, importances / importances.sum())


def test_a_row_follows_the_first_question_that_it_can_answer(rng, fitted):
    model, root = fitted
    X = np.where(rng.random(root.X.shape) < 0.6, np.nan, root.X)
    tree, reached = model.tree_, node_rows(model, X)
    for index in np.flatnonzero(tree.children_left >= 0):
        left = np.full(len(X), tree.missing_go_to_left[index])
        for question in tree.questions_at(index)[::-1]:
            known, side = answers(question, X)
            left[known] = side[known]
        assert_array_equal(reached[tree.children_left[index]], reached[index] & left)


def test_a_perfect_categorical_surrogate_is_kept(criterion):
    X = np.array([[0, 1], [1, 1], [2, 1], [3, 0], [4, 0], [5, 2], [6, 2]], float)
    model = estimator(criterion, missing="surrogate", categorical_features=[1])
    model.fit(X, [0, 0, 0, 1, 1, 1, 1])
    assert_array_equal(model.predict([[np.nan, 1], [np.nan, 2], [np.nan, np.nan]]), [0, 1, 1])
    assert_allclose(model.feature_importances_, [0.5, 0.5])
