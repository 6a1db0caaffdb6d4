import datetime as dt
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading_helpers import dense, match, train

from fastcart.data import MAX_ROWS, arrays
from fastcart.data.columns import factorize

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">f8", ">i4"]


def unaligned(array):
    buffer = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    buffer[:] = array
    return buffer


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_and_layout_keeps_its_values(rng, dtype, layout):
    X = layout(rng.integers(0, 100, (50, 19)).astype(dtype))
    X.flags.writeable = False
    table, rows = train(X), rng.integers(50, size=7)
    assert_array_equal(dense(table), X)
    assert_array_equal(match(X, table.schema), X)
    assert_array_equal(table.values(3, rows), X[rows, 3])
    assert_array_equal(dense(table.take(rows, np.array([1, 4])), [1, 4]), X[rows][:, [1, 4]])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_are_not_copied(rng, tmp_path, dtype):
    np.save(tmp_path / "x.npy", rng.random((9, 3)).astype(dtype))
    X = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(train(X).matrix, X)


def test_integers_are_converted_a_few_columns_at_a_time(rng):
    X = rng.integers(2**30, size=(5000, 400))
    tracemalloc.start()
    table = train(X)
    for j in range(400):
        table.column(j)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


def test_threads_can_read_columns_in_any_order(rng):
    X = rng.integers(-(2**26), 2**26, (3000, 70))
    order = rng.integers(70, size=300)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(np.column_stack(list(pool.map(train(X).column, order))), X[:, order])


def test_prediction_converts_in_batches(rng, monkeypatch):
    monkeypatch.setattr(arrays, "_BATCH_CELLS", 100)
    X = rng.integers(9, size=(500, 40))
    assert_array_equal(dense(train(X)), X)
    assert_array_equal(dense(train(X), [7]), X[:, [7]])


@pytest.mark.parametrize(
    "X",
    [
        np.array([[2**53], [2**53 + 1]]),
        np.array([[-(2**53)], [-(2**53) - 1]]),
        np.array([[2**64 - 1], [2**64 - 2]], np.uint64),
        [[2**53, 0.5], [2**53 + 1, 0.5]],
        [[2**70], [2**70 + 1]],
        [[Decimal("0.1")], [Decimal("0.1000000000000000000001")]],
        np.array([["9999-01-01T00:00:00.000001"], ["9999-01-01T00:00:00.000002"]], "M8[us]"),
    ],
)
def test_values_that_would_merge_are_refused(X):
    with pytest.raises(ValueError, match=r"'x0'.*cannot tell apart"):
        dense(train(X))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="longdouble is float64")
def test_long_doubles_that_would_merge_are_refused():
    with pytest.raises(ValueError, match="cannot tell apart"):
        dense(train(np.array([[1], [1 + np.finfo(np.longdouble).eps]])))


def test_large_values_that_stay_apart_are_kept():
    X = np.array([[2**60, 2**24 + 1], [2**61, 2**24], [2**60, 0]])
    assert_array_equal(dense(train(X)), X)
    assert train(np.array([[2**60], [2**60 + 1]]), [0]).column(0).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["f8", "i8", "O"])
def test_masked_values_are_missing(dtype):
    X = np.ma.array([[1, 2], [3, 4]], dtype, mask=[[0, 1], [0, 1]])
    assert_array_equal(dense(train(X)), [[1, np.nan], [3, np.nan]])


def test_a_list_keeps_the_kind_of_each_column():
    table = train([[1.5, "b", True, dt.date(1970, 1, 2)], [None, "a", None, None]])
    assert [f.kind for f in table.schema.features] == ["number", "category", "boolean", "date"]
    assert_array_equal(dense(table), [[1.5, 1, 1, 86400e6], [np.nan, 0, np.nan, np.nan]])
    assert np.isnan(match([[None] * 4], table.schema)).all()
    assert_array_equal(dense(train([[1, "a"], [np.nan, np.nan]])), [[1, 0], [np.nan, np.nan]])


@pytest.mark.parametrize("dtype", ["U", "S", "O", "T"])
def test_arrays_of_text(dtype):
    table = train(np.array([["pear"], ["fig"], ["pear"]], dtype))
    assert table.schema.features[0].categories == ("fig", "pear")
    assert table.column(0).tolist() == [1, 0, 1]


@pytest.mark.parametrize("chosen", [[1], np.array([1]), [False, True], (np.int32(1),)])
def test_numbers_can_be_categories(chosen):
    table = train(np.array([[0.5, 30], [1.5, -10], [2.5, np.nan]]), chosen)
    assert table.schema.features[1].categories == (-10, 30)
    assert_array_equal(dense(table), [[0.5, 1], [1.5, 0], [2.5, np.nan]])
    with pytest.warns(UserWarning, match="'x1' has 7 in 1 row"):
        assert_array_equal(match([[0, 30], [0, 7]], table.schema), [[0, 1], [0, np.nan]])


@pytest.mark.parametrize("chosen", ["all", [2], [-1], ["a"], [True], [0.5], 1, [0, None]])
def test_bad_categorical_features(chosen):
    with pytest.raises(ValueError, match="categorical_features"):
        train(np.ones((2, 2)), chosen)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2], "Reshape your data"),
        (np.ones((2, 2, 2)), "3D"),
        ([[1, 2], [3]], "ragged"),
        (np.ones((0, 2)), r"0 sample\(s\)"),
        (np.ones((2, 0)), r"0 feature\(s\)"),
        ([[1j]], "Complex"),
        ([[{}], [1]], "'x0' holds lists, dicts"),
        ([[dt.date.min], [1]], "'x0' holds date and int"),
        ([[10**400]], "'x0'.*beyond float64"),
        ([["1.5"], ["2"]], "'x0' holds numbers as text"),
        ("data.csv", "not str"),
        (None, "not NoneType"),
        (np.broadcast_to(np.int8(0), (MAX_ROWS + 1, 1)), "rows, but at most"),
    ],
)
def test_bad_arrays(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dense(train(X))


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "u8", "f8", "U3"])
@pytest.mark.parametrize("spread", [2, 100, 10**6])
def test_factorize_agrees_with_sorting(rng, dtype, spread):
    values = (rng.zipf(2, 5000) % 300 * spread // 2 - spread).astype(dtype)
    codes, distinct = factorize(values)
    assert distinct.dtype == values.dtype
    assert_array_equal(distinct, np.unique(values))
    assert_array_equal(distinct[codes], values)
