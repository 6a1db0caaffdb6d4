"""Fits on a real cluster of worker processes give the tree that memory gives."""

import os
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor

distributed = pytest.importorskip("distributed")

import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402
from problems import assert_identical_trees  # noqa: E402

from fastcart.data import partitions  # noqa: E402
from fastcart.engine.cluster import ClusterDataset  # noqa: E402


@contextmanager
def connect(n_workers):
    with (
        distributed.LocalCluster(
            n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with connect(0) as client:
        yield client


@pytest.fixture
def own_client():
    """A cluster for one test: scaling a shared one races with the restart of a killed worker."""
    with connect(2) as client:
        yield client


def scale(client, n_workers):
    client.cluster.scale(n_workers)
    client.cluster.sync(client.cluster._correct_state)
    if n_workers:
        client.wait_for_workers(n_workers, timeout=60)
    assert len(client.nthreads()) == n_workers


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    n = 900
    frame = pd.DataFrame(
        {
            "a": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "kind": np.sort(rng.choice(list("pqrstu"), n)),  # no partition has all the levels
            "count": rng.integers(5, size=n),
            "town": rng.choice(["x", "y", "z", None], n),
            "b": rng.random(n).astype(np.float32),
        }
    )
    frame["copy"] = frame["a"]  # ties between shares go to the lower column
    signal = frame["a"].fillna(2) + frame["kind"].isin(["q", "t"]) + (frame["town"] == "y")
    frame["y"] = signal + frame["b"] * frame["count"] + rng.normal(size=n) / 2
    frame["label"] = np.array(["low", "mid", "high"])[np.digitize(frame["y"], [1, 2.5])]
    frame["weight"] = rng.integers(4, size=n)
    return frame


def uneven(frame):
    edges = [0, 0, 7, 500, 500, len(frame)]
    return dd.from_map(lambda i: frame.iloc[edges[i] : edges[i + 1]], range(5), meta=frame.iloc[:0])


@pytest.mark.parametrize("n_workers", [1, 2, 3])
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (CARTClassifier(cv=2, max_depth=5), "label"),
        (CARTRegressor(pruning="holdout", max_depth=7), "y"),
        (CARTRegressor(pruning=None, max_features=2, max_leaf_nodes=12), "y"),
    ],
)
def test_the_tree_is_the_one_from_memory(client, frame, n_workers, model, target):
    scale(client, n_workers)
    table = frame.drop(columns=list({"y", "label", "weight"} - {target}))
    expected = type(model)(**model.get_params()).fit(table, target, frame["weight"])
    model.fit(uneven(table), target, uneven(frame)["weight"])
    assert_identical_trees(model, expected)
    assert model.shrinkage_ == expected.shrinkage_
    lazy = model.predict(uneven(table))
    assert isinstance(lazy, dd.Series)
    assert_array_equal(lazy.compute(), expected.predict(table))
    assert model.score(uneven(table), target) == expected.score(table, target)


def test_arrays_with_any_chunks(client, rng):
    scale(client, 3)
    X = rng.normal(size=(500, 2))  # fewer columns than workers
    y = X[:, 0] * X[:, 1] > 0
    chunked = da.from_array(X, chunks=((1, 0, 300, 199), 1))
    model = CARTClassifier(pruning=None).fit(chunked, da.from_array(y, chunks=77))
    assert_identical_trees(model, CARTClassifier(pruning=None).fit(X, y))
    assert model.predict_proba(chunked).shape == (500, 2)
    assert_array_equal(model.predict_proba(chunked).compute(), model.predict_proba(X))


def test_rows_stay_with_their_targets_through_a_sort(client, rng, tmp_path):
    scale(client, 2)
    for number in range(8):
        part = pd.DataFrame(rng.normal(size=(100, 7))).add_prefix("x")
        part.assign(g=rng.integers(5, size=100), y=part["x0"] > 0).set_axis(
            range(100 * number, 100 * number + 100)
        ).to_parquet(tmp_path / f"{number}.parquet")
    table = dd.read_parquet(tmp_path).sort_values("g")
    model = CARTClassifier(pruning=None, max_depth=2).fit(table.drop(columns="y"), table["y"])
    assert model.get_n_leaves() == 2
    assert model.score(table, "y") == 1
    scored = table.assign(
        guess=model.predict(table), chance=model.predict_proba(table)[1]
    ).compute()
    assert_array_equal(scored["guess"], scored["y"])
    assert_array_equal(scored["chance"], scored["y"])


@pytest.mark.parametrize(("method", "call"), [("best_splits", 3), ("apply", 8), ("engine", 0)])
def test_a_worker_that_dies_is_replaced(own_client, frame, monkeypatch, caplog, method, call):
    table = frame.drop(columns=["label", "weight"])
    original, calls = getattr(ClusterDataset, method), []

    def after_a_death(self, *arguments):
        if len(calls) == call:
            worker = self._shards[call % 2].worker
            os.kill(own_client.run(os.getpid, workers=[worker])[worker], 9)
        calls.append(method)
        return original(self, *arguments)

    monkeypatch.setattr(ClusterDataset, method, after_a_death)
    model = CARTRegressor(pruning="holdout", max_depth=6).fit(uneven(table), "y")
    assert "rebuilding" in caplog.text
    assert_identical_trees(model, CARTRegressor(pruning="holdout", max_depth=6).fit(table, "y"))


def test_what_a_cluster_cannot_do_is_refused(client, frame):
    scale(client, 2)
    table = uneven(frame[["a", "b", "y"]])
    with pytest.raises(ValueError, match="surrogate"):
        CARTRegressor(missing="surrogate").fit(table, "y")
    with pytest.raises(ValueError, match=r"lookahead.*Dask"):
        CARTRegressor(search="lookahead", max_depth=2).fit(table, "y")
    with pytest.raises(ValueError, match="model tree"):
        ModelTreeRegressor().fit(table, "y")
    with pytest.raises(ValueError, match="X_val"):
        CARTRegressor().fit(table, "y", X_val=table, y_val="y")
    with pytest.raises(ValueError, match="'z'"):
        CARTRegressor().fit(table, "z")


def test_a_worker_without_room_says_so(client, frame):
    scale(client, 2)
    with pytest.raises(MemoryError, match="needs"):
        CARTRegressor(memory_limit=100).fit(uneven(frame[["a", "b", "y"]]), "y")


def test_a_cluster_without_workers_does_not_hang(client, frame, monkeypatch):
    scale(client, 0)
    monkeypatch.setattr(partitions, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(RuntimeError, match="no workers"):
        CARTRegressor().fit(uneven(frame[["a", "y"]]), "y")
