"""Look-ahead finds better small trees, and keeps every rule that greedy growth keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    CLASSIFICATION,
    CONSTANT_LEAVES,
    CRITERIA,
    assert_identical_trees,
    assert_same_splits,
    assert_same_tree,
    estimator,
    features,
    output,
    pick,
    random_problem,
    refitted,
    target,
    tied_problem,
)
from reference import Node, node_rows
from scipy import sparse

import fastcart
from fastcart.engine import binning, tasks
from fastcart.growth import lookahead
from fastcart.runtime import progress

each_limit = pytest.mark.parametrize("limit", [{"max_depth": 2}, {"max_leaf_nodes": 4}], ids=str)


def checkerboard(rng, rows=400):
    """Return two columns that matter only together, and one that tempts a greedy split."""
    X = rng.permuted(np.tile(np.arange(rows)[:, None], 3), axis=0) * 1.0
    y = (X[:, 0] < rows / 2) ^ (X[:, 1] < rows / 2)
    X[:, 2] += y * rows / 3
    return X, y * 1


def random_model(rng, criterion, X, y):
    params = {
        **pick(rng, {"max_depth": 3}, {"max_leaf_nodes": 6}, {"max_depth": 3, "max_leaf_nodes": 7}),
        "missing": pick(rng, "learn", "surrogate"),
        "categorical_features": pick(rng, [], [0]),
        "min_samples_leaf": pick(rng, 1, 9),
        "min_samples_split": pick(rng, 2, 25),
        "min_weight_fraction_leaf": pick(rng, 0.0, 0.08),
        "min_impurity_decrease": pick(rng, 0.0, 0.005),
    }
    can_be_ordered = criterion != "linear" and y.ndim == 1 and (y.dtype == float or y.max() < 2)
    if can_be_ordered and pick(rng, False, True):
        params["monotonic_cst"] = [0, *rng.integers(-1, 2, X.shape[1] - 1)]
    return estimator(criterion, search="lookahead", **params)


def training_loss(model, criterion, X, y, w):
    """Return the criterion's loss of the model's own predictions."""
    if criterion in CLASSIFICATION:
        y, chances = y.reshape(len(y), -1).T, model.predict_proba(X)
        each = (chances, model.classes_) if len(y) > 1 else ([chances], [model.classes_])
        pairs = [(own[:, None] == labels, p) for own, p, labels in zip(y, *each, strict=True)]
        if criterion == "gini":
            losses = sum(((hit - p) ** 2).sum(axis=1) for hit, p in pairs)
        else:
            losses = sum(-np.log((hit * p).sum(axis=1) + 1e-300) for hit, p in pairs)
    elif criterion == "poisson":
        rate = model.predict(X) + 1e-300
        losses = y * np.log(np.maximum(y, 1e-300) / rate) - y + rate
    else:
        losses = np.abs(y - model.predict(X)) ** (1 if criterion == "absolute_error" else 2)
    return np.average(losses.reshape(len(X), -1).sum(axis=1), weights=w)


@each_limit
@pytest.mark.parametrize("criterion", [*CLASSIFICATION, "squared_error", "absolute_error"])
def test_a_checkerboard_is_learnt(rng, criterion, limit):
    X, y = checkerboard(rng)
    model = estimator(criterion, **limit)
    assert (refitted(model, X, y).predict(X).round() == y).mean() < 0.9
    assert_array_equal(refitted(model, X, y, search="lookahead").predict(X), y)


def test_a_checkerboard_of_categories_and_gaps_is_learnt(rng):
    X, y = checkerboard(rng)
    X[:, 0], X[:, 1] = X[:, 0] < 200, np.where(X[:, 1] < 200, np.nan, 1)
    model = estimator("gini", max_depth=2, search="lookahead", categorical_features=[0])
    assert_array_equal(model.fit(X, y).predict(X), y)


@pytest.mark.parametrize("trial", range(5))
@pytest.mark.parametrize("criterion", CONSTANT_LEAVES)
def test_two_depths_are_optimal_if_every_root_is_a_candidate(rng, criterion, trial):
    X = features(rng, 80, 6, distinct=2)
    y = target(rng, criterion, X * X[:, ::-1])
    root = Node.root(criterion, X, y)

    def least_risk(rows):
        node = root.take(np.flatnonzero(rows))
        return node.risk - max(node.search(j)[1].max(initial=0) for j in range(6))

    best = min(least_risk(column == 0) + least_risk(column == 1) for column in X.T)
    tree = estimator(criterion, max_depth=2, search="lookahead").fit(X, y).tree_
    assert_allclose(tree.risk[~tree.is_split].sum() / tree.risk[0], best / root.risk)


@pytest.mark.parametrize("trial", range(12))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_it_is_never_worse_than_greedy_and_keeps_the_limits(rng, tmp_path, criterion, trial):
    X, y, w = random_problem(rng, criterion, pick(rng, 2, 30, 150, 150))
    model = random_model(rng, criterion, X, y).fit(X, y, w)
    greedy = refitted(model, X, y, w, search="greedy")
    ours, theirs = (training_loss(x, criterion, X, y, w) for x in (model, greedy))
    assert ours <= theirs * (1 + 1e-9) + 1e-12

    tree, counted = model.tree_, X if w is None else X[w > 0]
    assert tree.n_leaves <= (model.max_leaf_nodes or 8)
    assert tree.max_depth <= (model.max_depth or 5)
    assert (tree.n_node_samples[1:] >= model.min_samples_leaf).all()
    assert (tree.n_node_samples[tree.splits] >= model.min_samples_split).all()
    fractions = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    assert fractions.min() >= model.min_weight_fraction_leaf * (1 - 1e-9)
    if model.missing == "learn" and criterion != "linear":
        assert (tree.gains(tree.risk) >= model.min_impurity_decrease - 1e-12).all()
        assert_allclose(tree.questions.importance * tree.risk[0], tree.gains(tree.risk), atol=1e-9)
    if criterion == "poisson":
        assert (tree.observed > 0).all()
    for feature, direction in enumerate(model.get_params().get("monotonic_cst") or ()):
        raised = X + (np.arange(X.shape[1]) == feature) * 0.8
        rise = (output(model, raised) - output(model, X)).reshape(len(X), -1)[:, -1]
        assert (rise * direction >= -1e-12).all()

    model.save(tmp_path / "model")
    loaded = fastcart.load(tmp_path / "model")
    assert loaded.search == "lookahead"
    assert_array_equal(node_rows(loaded, counted).sum(axis=1), tree.n_node_samples)


def test_each_threshold_is_midway_between_its_nodes_values(rng):
    X = features(rng, 300, 4, missing=0.1)
    model = estimator("squared_error", max_leaf_nodes=12, search="lookahead")
    tree, reached = model.fit(X, target(rng, "squared_error", X)).tree_, node_rows(model, X)
    for node in tree.splits[np.isfinite(tree.threshold[tree.splits])]:
        question = tree.questions_at(node)[0]
        values = X[reached[node], question.feature]
        assert question.below == values[values <= question.threshold].max()
        assert question.above == values[values > question.threshold].min()
        assert_allclose(question.threshold, (question.below + question.above) / 2)


@pytest.mark.parametrize("costs", [None, [[0, 1], [4, 0]]], ids=str)
def test_it_aims_at_the_error_where_pruning_does(rng, costs):
    def cost(model):
        return np.array(costs or [[0, 1], [1, 0]])[y, model.predict(X)].sum()

    model, totals = estimator("gini", max_depth=2, search="lookahead", cost_matrix=costs), []
    for _ in range(8):
        X = features(rng, 600)
        y = np.where(rng.random(600) < 0.15, 1, target(rng, "gini", X, classes=6) == 0)
        variants = [{"pruning_loss": "error"}, {"pruning_loss": "impurity"}, {"search": "greedy"}]
        totals.append([cost(refitted(model, X, y, **params)) for params in variants])
    by_error, by_impurity, greedy = np.transpose(totals)
    assert (by_error <= greedy).all()
    assert by_error.sum() < by_impurity.sum()


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("trial", range(2))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_row_order_threads_and_units_do_not_matter(rng, monkeypatch, criterion, missing, trial):
    model, X, y = tied_problem(rng, criterion, missing, rows=100)
    model.set_params(search="lookahead", max_leaf_nodes=6, category_penalty=pick(rng, 0, 2))
    if criterion in CLASSIFICATION:
        model.set_params(pruning_loss=pick(rng, "impurity", "error"))
    w, order = rng.integers(1, 2 + 2 * trial, len(y)), rng.permutation(len(y))
    model.set_params(n_jobs=1).fit(X, y, w)
    assert_same_tree(model, refitted(model, X[order], y[order], w[order] / 3))
    monkeypatch.setattr(tasks, "LEAST_EFFORT", 2000)  # so that even these few rows are shared out
    assert_same_tree(model, refitted(model, X, y, w, n_jobs=3))


@pytest.mark.parametrize("criterion", CONSTANT_LEAVES)
def test_weights_are_repeated_rows(rng, criterion):
    model, X, y = tied_problem(rng, criterion, "learn")
    counts = rng.integers(4, size=len(y)) + (np.arange(len(y)) == 0)
    model.set_params(search="lookahead", max_leaf_nodes=6, categorical_features=[])
    assert_same_tree(
        refitted(model, X.repeat(counts, 0), y.repeat(counts)), model.fit(X, y, counts)
    )


@pytest.mark.parametrize("criterion", CONSTANT_LEAVES)
def test_sparse_matches_dense(rng, criterion):
    X, y, w = random_problem(rng, criterion, 200)
    model = random_model(rng, criterion, X, y)
    assert_same_splits(refitted(model, X, y, w), model.fit(sparse.csr_array(X), y, w))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_bins_batches_and_files_do_not_matter(rng, monkeypatch, tmp_path, criterion):
    X = np.hstack([features(rng, 9000, 2, missing=0.05), features(rng, 9000, 2, 7)])
    y = target(rng, criterion, X)
    model = estimator(criterion, search="lookahead", max_leaf_nodes=5, categorical_features=[3])
    model.fit(X, y)
    monkeypatch.setattr(binning, "LEAST_ROWS", np.inf)
    monkeypatch.setattr(lookahead, "BATCH_CELLS", 1)
    assert_identical_trees(model, refitted(model, X, y, memory_limit=850_000, work_dir=tmp_path))


@each_limit
def test_the_folds_look_ahead_too(rng, limit):
    X, y = checkerboard(rng)
    model = estimator("gini", pruning="cv", cv=3, search="lookahead", **limit).fit(X, y)
    assert model.get_n_leaves() == 4
    assert model.pruning_path_["validation_loss"][0] < 0.1


def test_it_shows_progress_and_can_be_interrupted(rng, monkeypatch, capsys):
    X, y = checkerboard(rng)
    model = estimator("gini", max_depth=2, search="lookahead", verbose=True)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(lookahead.Candidates, "near", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert "depth 0" in capsys.readouterr().err
    assert not hasattr(model, "tree_")


@pytest.mark.parametrize(
    ("params", "advice"),
    [
        ({}, "Set max_leaf_nodes to at most 256 or max_depth to at most 10"),
        ({"max_depth": 11, "max_leaf_nodes": 257}, "small trees"),
        ({"max_depth": 3, "max_features": "sqrt"}, "Set max_features=None"),
    ],
)
def test_what_it_cannot_do_is_refused(params, advice):
    with pytest.raises(ValueError, match=advice):
        estimator("gini", search="lookahead", **params).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("limit", [{"max_depth": 10}, {"max_depth": 10**9, "max_leaf_nodes": 256}])
@pytest.mark.parametrize(("X", "y"), [([[0]], [1]), ([[0], [0]], [0, 1]), ([[0], [1]], [1, 1])])
def test_rows_that_cannot_be_split_give_one_leaf(X, y, limit):
    assert estimator("squared_error", search="lookahead", **limit).fit(X, y).get_n_leaves() == 1


def test_a_model_tree_with_nothing_to_split_on_is_one_leaf(rng):
    X = features(rng, 50)
    model = estimator("linear", search="lookahead", max_depth=2, split_features=[])
    assert model.fit(X, target(rng, "linear", X)).get_n_leaves() == 1
