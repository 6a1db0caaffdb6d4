"""The pool that shares tasks between threads, and estimators that threads share."""

import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor
from fastcart.runtime.threads import Threads


@pytest.mark.parametrize(("most", "expected"), [(0, 4), (2, 2)])
def test_tasks_run_together_and_return_in_order(most, expected):
    together = threading.Barrier(expected, timeout=60)

    def work(thread, task):
        together.wait()
        return thread, task

    with Threads(4) as threads:
        numbers, tasks = zip(*threads.map(work, range(8), most), strict=True)
    assert tasks == tuple(range(8))
    assert set(numbers) == set(range(expected))


def test_the_first_failure_stops_the_other_tasks():
    before = set(threading.enumerate())

    def work(_, task):
        while task != 2:
            threads.check()
        raise KeyError(task)

    with pytest.raises(KeyError), Threads(3) as threads:
        threads.map(work, range(100))
    assert set(threading.enumerate()) <= before


def test_a_process_that_may_start_no_threads_works_alone(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with Threads(4) as threads:
        assert threads.map(lambda *pair: pair, "abc") == [(0, "a"), (0, "b"), (0, "c")]


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor, ModelTreeRegressor])
def test_threads_may_fit_the_same_data_and_share_a_model(kind, rng):
    X = rng.normal(size=(600, 4))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    X[::9, 1] = np.nan

    def fit(_=None):
        return kind(cv=3, missing="surrogate", n_jobs=2).fit(X, y)

    def use(model):
        return model.predict(X), model.pruned(n_leaves=3).apply(X), model.to_text()

    expected, shared = use(fit()), fit()
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(use, [*pool.map(fit, range(4)), *[shared] * 8]):
            for result, right in zip(results, expected, strict=True):
                assert_array_equal(result, right)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_the_gil_stays_off():
    script = """
import importlib, pkgutil, sys
from fastcart import _kernels
for module in pkgutil.walk_packages(_kernels.__path__, "fastcart._kernels."):
    importlib.import_module(module.name)
assert not sys._is_gil_enabled()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
