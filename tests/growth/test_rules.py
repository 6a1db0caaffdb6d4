"""The rules that hold for every tree. Exactness and ties are in test_splits.py."""

import _thread
import copy
import itertools
import pickle
import signal
import threading

import numpy as np
import pandas as pd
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
from reference import node_rows

from fastcart.engine.local import LocalEngine

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


@pytest.fixture
def problem(rng, criterion):
    """Whole numbers, so that many gains tie and shifts are exact."""
    X = features(rng, 200, distinct=12, missing=0.1)
    y = target(rng, criterion, X, whole=criterion != "linear")
    return X, y, weights(rng, "whole", len(X))


@pytest.mark.parametrize("criterion", CONSTANT_LEAVES)
def test_xor_is_learnt_through_a_split_without_gain(criterion):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [1, 2, 2, 1]
    assert_allclose(estimator(criterion).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    "x",
    [
        1 + np.arange(300) * np.finfo(float).eps,
        -1e300 * (1 + np.arange(0, 600, 2) * np.finfo(float).eps),
        2**53 - np.arange(300),
        np.arange(300, dtype=np.uint64) + 2**40,
        np.arange(300, dtype=np.int32) + 2**30,
        1 + np.arange(300, dtype=np.float32) * np.finfo(np.float32).eps,
        1 + np.arange(300, dtype=np.float16) * np.finfo(np.float16).eps,
        np.datetime64("2024-05-06T07:08:09", "us") + np.arange(300).astype("m8[us]"),
    ],
    ids=lambda x: str(x.dtype),
)
def test_neighbouring_values_stay_distinct(rng, x):
    X, y = pd.DataFrame({"x": rng.permutation(x)}), rng.integers(2, size=len(x))
    assert_array_equal(estimator("gini").fit(X, y).predict(X), y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_on_the_threshold_goes_left_and_the_next_goes_right(rng, dtype):
    for pair in np.sort(rng.normal(size=(30, 2, 1)).astype(dtype), axis=1):
        model = estimator("gini").fit(pair, [0, 1])
        threshold = model.tree_.threshold[0]
        for near in (threshold, np.float32(threshold)):
            x = np.array([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)])
            assert_array_equal(model.predict(x[:, None]), x.astype(float) > threshold)


@each_criterion
@pytest.mark.parametrize("pruning", [None, "cv"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (3e40, 0), (0.1, 0), (1, 1e6)])
def test_units_do_not_matter(problem, criterion, pruning, scale, shift):
    X, y, w = problem
    w += 1  # a row that the tree never saw can lie on a midpoint, where rounding picks its side
    model = estimator(criterion, pruning=pruning, cv=3)
    leaves = model.fit(X, y, w).apply(X)
    moved = X * [scale, 1, 1 / scale] + shift
    assert_array_equal(model.fit(moved, y, w).apply(moved), leaves)
    assert_array_equal(model.fit(X, y, w * scale).apply(X), leaves)
    if criterion not in CLASSIFICATION:
        moved = y * scale + (0 if criterion == "poisson" else shift)
        assert_array_equal(model.fit(X, moved, w).apply(X), leaves)


@each_criterion
def test_the_order_of_the_rows_does_not_matter(rng, problem, criterion):
    X, y, _ = problem
    w, order = rng.choice([0.1, 0.3], len(X)), rng.permutation(len(X))
    model = estimator(criterion, categorical_features=[1])
    leaves = model.fit(X, y, w).apply(X)
    assert_same_partition(model.fit(X[order], y[order], w[order]).apply(X), leaves)


@each_criterion
def test_layout_and_dtype_do_not_matter(rng, criterion):
    X = features(rng, 150, distinct=100)
    y = target(rng, criterion, X)
    expected = estimator(criterion).fit(X, y)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    layouts = [np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], X[::-1].copy()[::-1], unaligned]
    dtypes = ["f2", "f4", ">f8", "i1", "u1", "i2", "u4", "i8", "u8", np.longdouble, object]
    for same in [*layouts, *map(X.astype, dtypes), X.tolist()]:
        model = estimator(criterion).fit(same, y)
        assert_same_splits(model, expected)
        assert_allclose(output(model, same), output(expected, X), atol=1e-9)


@pytest.mark.parametrize(
    ("criterion", "params"),
    [
        *[(criterion, {"max_depth": 5}) for criterion in CRITERIA],
        ("gini", {}),
        ("squared_error", {}),
        ("gini", {"max_features": 3}),
        ("gini", {"max_leaf_nodes": 50}),
        ("squared_error", {"missing": "surrogate", "max_depth": 6}),
        ("squared_error", {"pruning": "cv", "cv": 3, "max_depth": 8}),
    ],
    ids=str,
)
def test_threads_do_not_change_the_tree(rng, criterion, params):
    X = features(rng, 25_000, 10, missing=0.02)
    X[:, :3] = rng.integers(20, size=(len(X), 3))
    y, w = target(rng, criterion, X[:, :5]), weights(rng, "real", len(X))
    one, three = (
        estimator(criterion, n_jobs=n, categorical_features=[0], **params).fit(X, y, w)
        for n in (1, 3)
    )
    assert_same_splits(one, three)
    assert_array_equal(output(one, X), output(three, X))


@each_criterion
def test_two_default_fits_agree(problem, criterion):
    first, second = (estimator(criterion, pruning="auto").fit(*problem) for _ in range(2))
    assert_array_equal(first.pruning_path_, second.pruning_path_)


@each_criterion
@pytest.mark.parametrize("params", [{}, {"categorical_features": [0]}], ids=str)
def test_weights_are_counts(problem, criterion, params):
    X, y, w = problem
    if criterion == "linear":  # its default leaf size counts rows
        params = {**params, "min_samples_leaf": 1, "max_depth": 2}
    rows = np.arange(len(X)).repeat(w.astype(int))
    weighted = estimator(criterion, **params).fit(X, y, w)
    repeated = estimator(criterion, **params).fit(X[rows], y[rows])
    assert_same_splits(weighted, repeated)
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-8)
    assert_allclose(weighted.pruning_path_["alpha"], repeated.pruning_path_["alpha"], atol=1e-12)


@each_criterion
@pytest.mark.parametrize("pruning", ["cv", "holdout"])
def test_zero_weight_equals_dropping_the_row(problem, criterion, pruning):
    X, y, w = problem
    weighted = estimator(criterion, pruning=pruning).fit(X, y, w)
    dropped = estimator(criterion, pruning=pruning).fit(X[w > 0], y[w > 0], w[w > 0])
    assert_same_splits(weighted, dropped)
    assert weighted.ccp_alpha_ == pytest.approx(dropped.ccp_alpha_)


@each_criterion
@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_training_and_prediction_route_rows_alike(problem, criterion, missing):
    X, y, _ = problem
    model = estimator(criterion, missing=missing, categorical_features=[1]).fit(X, y)
    reached, leaves = node_rows(model, X), model.apply(X)
    assert_array_equal(reached.sum(axis=1), model.tree_.n_node_samples)
    assert reached[leaves, np.arange(len(X))].all()
    assert_array_equal([model.apply(row[None])[0] for row in X], leaves)
    assert_array_equal(pickle.loads(pickle.dumps(model)).apply(X), leaves)


@each_criterion
def test_columns_match_by_name_and_categories_by_label(rng, criterion):
    X = features(rng, 150, distinct=4)
    y, labels = target(rng, criterion, X), np.array(list("wxyz"))[X[:, 2].astype(int)]
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": pd.Categorical(labels)})
    model = estimator(criterion).fit(frame, y)
    other = frame.assign(c=pd.Categorical(labels, categories=list("zxwy")), extra=0)
    assert_array_equal(output(model, other[["c", "extra", "b", "a"]]), output(model, frame))


@each_criterion
def test_inputs_are_not_modified(problem, criterion):
    X, y, w = problem
    arrays = {"X": np.asfortranarray(X), "y": y, "sample_weight": w}
    arrays |= {"X_val": X[:50], "y_val": y[:50], "sample_weight_val": w[:50]}
    before = copy.deepcopy(arrays)
    estimator(criterion, pruning="auto").fit(**arrays).predict(X)
    np.testing.assert_equal(arrays, before)


def fail_at(monkeypatch, step):
    """Make the engine fail when it applies splits for the given time."""
    apply, calls = LocalEngine.apply, itertools.count()

    def failing(self, nodes, splits):
        if next(calls) == step:
            raise KeyboardInterrupt
        return apply(self, nodes, splits)

    monkeypatch.setattr(LocalEngine, "apply", failing)


@each_criterion
@pytest.mark.parametrize("step", [1, 12])
def test_a_failed_fit_leaves_the_model_as_it_was(problem, criterion, monkeypatch, step):
    X, y, _ = problem
    model = estimator(criterion, pruning="cv").fit(X, y)
    before = output(model, X)
    with pytest.raises(ValueError, match="weight"):
        model.fit(X[:, :2], y + 1, -np.ones(len(X)))
    fail_at(monkeypatch, step)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2], y + 1)
    assert model.n_features_in_ == 3
    assert_array_equal(output(model, X), before)


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background inherits an ignored SIGINT."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_stops_a_long_fit_and_its_threads():
    model = estimator("gini", n_jobs=2).fit([[0], [1]], [0, 1])
    X = np.arange(60_000.0)[:, None].repeat(4, axis=1)  # grows one level per row, so it is slow
    threads, timer = threading.active_count(), threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, X[:, 0] % 2)
    timer.join()
    assert threading.active_count() <= threads
    assert_array_equal(model.predict([[0], [1]]), [0, 1])


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_any_depth(criterion):
    X, y = np.arange(1500)[:, None], np.arange(1500) % 2
    model = estimator(criterion).fit(X, y)
    assert model.get_depth() == 1499
    assert_array_equal(model.predict(X), y)
    assert model.decision_path(X).sum(axis=1).max() == 1500
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), y)
    assert model.pruning_path_["n_leaves"][[0, -1]].tolist() == [1500, 1]
    assert model.pruned(n_leaves=10).get_n_leaves() <= 10
