"""Row order, threads and the form of the weights leave a tree alone, whatever else is in play."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import (
    CONSTANT_LEAVES,
    CRITERIA,
    assert_identical_trees,
    assert_same_tree,
    output,
    refitted,
    tied_problem,
)

from fastcart import CARTClassifier
from fastcart.engine import tasks

each_trial = pytest.mark.parametrize("trial", range(6))
each_missing = pytest.mark.parametrize("missing", ["learn", "surrogate"])


def test_the_class_of_the_first_row_does_not_orient_a_split():
    X, y = np.array([[1, 1], [1, 2], [0, 0], [1, 0], [0, 0], [1, 0]]), np.array([1, 1, 2, 1, 1, 0])
    model = CARTClassifier(pruning=None, categorical_features=[1])
    forward, backward = refitted(model, X, y), refitted(model, X[::-1], y[::-1])
    assert_same_tree(forward, backward)
    assert forward.predict([[1, np.nan]]) == backward.predict([[1, np.nan]])


@each_trial
@each_missing
@pytest.mark.parametrize("criterion", CRITERIA)
def test_row_order(rng, criterion, missing, trial):
    model, X, y = tied_problem(rng, criterion, missing)
    model.set_params(category_penalty=rng.choice([0, 2]), min_samples_leaf=int(rng.choice([5, 9])))
    if criterion != "linear" and trial % 2:
        model.set_params(min_samples_leaf=1)
    skewed = np.exp((1 if criterion == "linear" else 20) * rng.normal(size=len(y)))
    w = [np.ones(len(y)), rng.choice([0.1, 0.3], len(y)), skewed][trial // 2]
    order = rng.permutation(len(y))
    assert_same_tree(refitted(model, X, y, w), refitted(model, X[order], y[order], w[order]))


@each_trial
@each_missing
@pytest.mark.parametrize("criterion", CRITERIA)
def test_threads(rng, monkeypatch, criterion, missing, trial):
    model, X, y = tied_problem(rng, criterion, missing)
    w = np.exp([0, 1, 20][trial % 3] * rng.normal(size=len(y)))
    monkeypatch.setattr(tasks, "LEAST_EFFORT", 1)  # so that even these few rows are shared out
    monkeypatch.setattr(tasks, "LEAST_COLUMN_EFFORT", 0)
    assert_identical_trees(*(refitted(model, X, y, w, n_jobs=n) for n in (1, 2 + trial)))


@each_trial
@each_missing
@pytest.mark.parametrize("criterion", CONSTANT_LEAVES)
def test_weights_are_repeated_rows_in_any_unit(rng, monkeypatch, criterion, missing, trial):
    monkeypatch.setattr("fastcart.fitting.params.MIN_SURROGATE_ROWS", 1)  # a size limit
    model, X, y = tied_problem(rng, criterion, missing)
    counts = rng.integers(1, 4, size=len(y))
    repeated = refitted(model, X.repeat(counts, 0), y.repeat(counts))
    assert_same_tree(repeated, refitted(model, X, y, counts * [1, 0.1, 1 / 3][trial % 3]))


def test_a_numeric_surrogate_needs_two_rows_each_way():
    """Like every size limit, this one counts rows and not their weights."""
    X, y = np.array([[np.nan, 0], [4, 0], [1, 1], [2, 1]]), np.array([0, 1, 0, 0])
    model = CARTClassifier(pruning=None, missing="surrogate")
    assert len(refitted(model, X, y, 2).tree_.questions_at(0)) == 1
    assert len(refitted(model, X.repeat(2, 0), y.repeat(2)).tree_.questions_at(0)) == 2
    assert_array_equal(output(refitted(model, X, y, 2), X), output(refitted(model, X, y), X))
