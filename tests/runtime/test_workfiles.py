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
from fastcart.runtime.workfiles import WorkFile, mapped_array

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


def test_appended_arrays_are_found_at_their_offsets(tmp_path):
    arrays = [
        np.array([True, False, True]),
        np.empty(0),
        np.arange(12.0).reshape(3, 4).T,
        np.arange(9, dtype=np.int16)[::2],
        np.arange(3).astype("M8[s]"),
        np.empty(0, np.longdouble),
    ]
    with WorkFile(tmp_path) as file:
        offsets = [file.append(array) for array in arrays]
        contents = file.map()
    for array, offset in zip(arrays, offsets, strict=True):
        found = np.ndarray(array.shape, array.dtype, contents, offset)
        assert_array_equal(found, array)
        assert found.flags.aligned


def test_batches_of_one_dtype_join_up(tmp_path):
    with WorkFile(tmp_path) as file:
        for batch in np.split(np.arange(10, dtype=np.float32), [3, 3, 4]):
            file.append(batch)
        assert_array_equal(file.map().view(np.float32), np.arange(10))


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
    with pytest.raises(OSError, match=cause), limited("FSIZE", 10**5), WorkFile(tmp_path) as file:
        file.append(np.zeros(50_000))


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
        WorkFile(tmp_path)
