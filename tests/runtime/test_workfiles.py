"""Arrays in work files, and the errors of a machine that has no room for them."""

import errno
import os
import shutil
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

from fastcart import CARTRegressor
from fastcart.runtime.workfiles import mapped_array

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process limits")


@contextmanager
def limited(name, most):
    import resource

    limit = getattr(resource, f"RLIMIT_{name}")
    before = resource.getrlimit(limit)
    resource.setrlimit(limit, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(limit, before)


@pytest.mark.parametrize("can_allocate", [True, False])
@pytest.mark.parametrize("dtype", ["u1", "f8", "M8[ns]", "i4,f8"])
@pytest.mark.parametrize("shape", [(5,), (3, 7), (0, 4)])
def test_an_array_of_any_kind(tmp_path, monkeypatch, can_allocate, dtype, shape):
    if not can_allocate:
        monkeypatch.delattr(os, "posix_fallocate", raising=False)
    array = mapped_array(shape, dtype, tmp_path)
    assert_array_equal(array, np.zeros(shape, dtype), strict=True)
    array[...] = np.ones(shape, dtype)
    assert_array_equal(array, np.ones(shape, dtype))


def test_too_little_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(OSError, match=r"need 8\.00 MB of disk.* has 1\.00 MB free") as caught:
        mapped_array((10**6,), float, tmp_path)
    assert caught.value.errno == errno.ENOSPC


@linux_only
def test_a_limit_on_file_size(tmp_path, rng):
    X = rng.normal(size=(2000, 50))
    model = CARTRegressor(pruning=None, memory_limit=200_000, work_dir=tmp_path)
    cause = r"file of 0\.40 MB.*0\.10 MB at most \(RLIMIT_FSIZE\)"
    with pytest.raises(OSError, match=cause), limited("FSIZE", 10**5):
        model.fit(X, X[:, 0])
    with pytest.raises(OSError, match=cause), limited("FSIZE", 10**5):
        mapped_array((50_000,), float, tmp_path)


@linux_only
def test_a_limit_on_address_space(tmp_path):
    with (
        pytest.raises(MemoryError, match=r"file of 80\.00 MB.*RLIMIT_AS.*ulimit -v"),
        limited("AS", psutil.Process().memory_info().vms + 10**7),
    ):
        mapped_array((10**7,), float, tmp_path)


@linux_only
def test_a_limit_on_open_files(tmp_path):
    with pytest.raises(OSError, match="ulimit -n"), limited("NOFILE", 0):
        mapped_array((1,), float, tmp_path)
