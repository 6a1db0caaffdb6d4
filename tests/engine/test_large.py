"""Fits that are large enough for the bucketed sort, prefetching and shared nodes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import estimator
from reference import node_rows
from scipy.special import xlogy

ROWS = 330_000


def scan(criterion, x, sums):
    """Return the best gain of a column by cumulative sums. `sums` is weights, then amounts."""
    missing = np.isnan(x)
    order = np.argsort(x)[: np.count_nonzero(~missing)]
    left = np.cumsum(sums[order], axis=0)[np.append(np.diff(x[order]) > 0, missing.any())]
    left = np.vstack([left, (left + sums[missing].sum(axis=0))[:-1]]) if missing.any() else left

    def purity(side):
        weight, amounts = side[..., :1], side[..., 1:]
        if criterion in ("gini", "squared_error"):
            return (amounts**2 / weight).sum(axis=-1)
        return xlogy(amounts, amounts / weight).sum(axis=-1) / np.log(
            2 if left.shape[1] > 2 else np.e
        )

    total = sums.sum(axis=0)
    right = total - left if criterion == "squared_error" else np.maximum(total - left, 0)
    return (purity(left) + purity(right) - purity(total)).max(initial=0)


@pytest.mark.parametrize(
    ("criterion", "classes", "dtype", "weighted"),
    [
        ("squared_error", 0, np.float32, False),
        ("squared_error", 0, np.float64, True),
        ("poisson", 0, np.float32, False),
        ("gini", 2, np.float64, False),
        ("entropy", 3, np.float32, True),
    ],
)
def test_splits_match_a_plain_scan(rng, criterion, classes, dtype, weighted):
    normal = rng.normal(size=(ROWS, 4))
    X = np.column_stack(
        [
            normal[:, 0],
            1 + 1e-6 * normal[:, 1],  # as float64, only the low halves of its keys differ
            np.where(rng.random(ROWS) < 0.1, np.nan, np.exp(9 * normal[:, 2])),
            np.round(3 * normal[:, 3]),
        ]
    ).astype(dtype)
    signal = np.tanh(normal).sum(axis=1) + rng.normal(size=ROWS)
    y = np.digitize(signal, [0.5, 2][: classes - 1]) if classes else signal
    y = rng.poisson(np.exp(y / 3)) if criterion == "poisson" else y
    w = rng.lognormal(size=ROWS) if weighted else np.ones(ROWS)
    sums = w[:, None] * np.column_stack([np.ones(ROWS), np.eye(classes)[y] if classes else y])

    model = estimator(criterion, max_depth=3, n_jobs=2).fit(X, y, w)
    tree, reached = model.tree_, node_rows(model, X)
    assert (reached.sum(axis=1) == tree.n_node_samples).all()
    found = tree.gains(tree.impurity * tree.weighted_n_node_samples)
    for node, gain in zip(tree.splits, found, strict=True):
        gains = [scan(criterion, x[reached[node]], sums[reached[node]]) for x in X.T]
        assert tree.feature[node] == np.argmax(gains)
        assert_allclose(gain, max(gains), rtol=1e-8)


def test_equations_are_fitted_on_enough_rows_for_the_kernel_to_pause(rng):
    X = rng.normal(size=(60_000, 60))
    y = X.sum(axis=1) + rng.normal(size=len(X))
    model = estimator("linear", split_features=[0], min_samples_split=len(X) + 1).fit(X, y)
    slopes = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0][:-1]
    assert_allclose(model.leaf_models_[0].coefficients, slopes)
