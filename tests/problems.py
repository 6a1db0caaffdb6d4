"""Random problems for each criterion, and ways to fit and compare trees on them."""

import numpy as np
from numpy.testing import assert_array_equal

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor

CLASSIFICATION = ["gini", "entropy"]
CONSTANT_LEAVES = [*CLASSIFICATION, "squared_error", "poisson", "absolute_error"]
CRITERIA = [*CONSTANT_LEAVES, "linear"]


def estimator(criterion, **params):
    """Return an estimator that does not prune unless asked; "linear" is a plain model tree."""
    params = {"pruning": None, **params}
    if criterion == "linear":
        return ModelTreeRegressor(**{"ridge": 0, **params})
    kind = CARTClassifier if criterion in CLASSIFICATION else CARTRegressor
    return kind(criterion=criterion, **params)


def features(rng, rows, columns=3, distinct=None, missing=0.0):
    """Return normal columns, or whole numbers below ``distinct``, with a share missing."""
    shape = (rows, columns)
    X = rng.normal(size=shape) if distinct is None else rng.integers(distinct, size=shape) * 1.0
    X[rng.random(shape) < missing] = np.nan
    return X


def target(rng, criterion, X, classes=2, outputs=1, whole=False):
    """Return a noisy target that depends on every column; ``whole`` numbers make gains tie."""
    phases = np.nan_to_num(X, nan=0.7)[:, :, None] * rng.uniform(1, 2, (X.shape[1], outputs))
    y = np.sin(phases).sum(axis=1) + rng.normal(scale=0.6, size=(len(X), outputs))
    if criterion in CLASSIFICATION:
        y = y.argsort(axis=0).argsort(axis=0) * classes // len(y)
    elif criterion == "poisson":
        y = np.exp(y / 2)
    if whole:
        y = y.round()
    return y[:, 0] if outputs == 1 else y


def weights(rng, kind, rows):
    return {
        "none": None,
        "whole": rng.integers(4, size=rows) * 1.0,
        "real": rng.lognormal(size=rows),
    }[kind]


def output(model, X):
    """Return the probabilities of a classifier or the predictions of a regressor."""
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same_splits(first, second):
    for name in ("children_left", "feature", "threshold"):
        assert_array_equal(getattr(first.tree_, name), getattr(second.tree_, name), name)


def assert_identical_trees(first, second):
    """Assert that two models agree to the last bit, in their trees and in their pruning."""
    assert_same_splits(first, second)
    for name in ("value", "impurity", "weighted_n_node_samples", "missing_left"):
        assert_array_equal(getattr(first.tree_, name), getattr(second.tree_, name), name)
    for name, array in vars(first.tree_.questions).items():
        assert_array_equal(array, getattr(second.tree_.questions, name), name)
    assert_array_equal(first.pruning_path_["n_leaves"], second.pruning_path_["n_leaves"])


def assert_same_partition(first, second):
    """Assert that two lists of leaves group the rows alike, whatever the leaves' numbers."""
    pairs = set(zip(first, second, strict=True))
    assert len(pairs) == len(set(first)) == len(set(second))
