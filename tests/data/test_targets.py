import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from fastcart.data import (
    class_weights,
    match_labels,
    read_labels,
    read_numbers,
    read_weights,
    weigh_classes,
)

CONTAINERS = [
    list,
    np.array,
    lambda values: np.array(values, object),
    pd.Series,
    pd.array,
    pd.Categorical,
    lambda values: pd.Series(values).convert_dtypes(),
    lambda values: pd.Series(values, dtype="category"),
    pl.Series,
    pa.array,
    lambda values: pa.chunked_array([values]),
]
each_container = pytest.mark.parametrize("make", CONTAINERS)


def weighed(class_weight, y, weights=None):
    labels = read_labels(y, len(y))
    return weigh_classes(class_weights(class_weight, labels, weights), labels.codes, weights)


@each_container
@pytest.mark.parametrize(
    "labels",
    [["b", "a", "b"], [True, False, True], [2**60 + 1, 2**60, 2**60 + 1], [3.0, -1.0, 3.0]],
)
def test_labels_keep_their_type(make, labels):
    codes, (classes,), _ = read_labels(make(labels), 3)
    assert (codes.dtype, codes.tolist()) == (np.int32, [[1], [0], [1]])
    assert classes.tolist() == sorted(set(labels))
    if not isinstance(labels[0], float):
        assert type(classes.tolist()[0]) is type(labels[0])
    assert_array_equal(match_labels(make(labels), 3, (classes,)), codes)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "U1", "S1", "M8[D]"])
def test_an_array_keeps_its_dtype(dtype):
    y = np.array([7, 2, 7]).astype(dtype)
    assert read_labels(y, 3).classes[0].dtype == y.dtype


def test_unused_categories_are_not_classes():
    y = pd.Series(pd.Categorical(["z", "a"], ["z", "m", "a"], ordered=True), name="grade")
    labels = read_labels(y, 2)
    assert (labels.classes[0].tolist(), labels.names) == (["a", "z"], ("grade",))


def test_several_outputs():
    labels = read_labels(pl.DataFrame({"a": ["x", "w"], "b": [1, 2]}), 2)
    assert (labels.codes.tolist(), labels.names) == ([[1, 0], [0, 1]], ("a", "b"))
    numbers = read_numbers(np.asfortranarray([[1, 2], [3, 4]]), 2)
    assert (numbers.values.tolist(), numbers.names) == ([[1, 2], [3, 4]], ("y0", "y1"))
    assert labels.codes.flags.c_contiguous
    assert numbers.values.flags.c_contiguous


def test_matching_labels():
    classes = read_labels(["no", "yes"], 2).classes
    assert match_labels([" YES", "maybe", "no"], 3, classes).ravel().tolist() == [1, -1, 0]
    assert match_labels([1.0, 0.0], 2, (np.array([False, True]),)).ravel().tolist() == [1, 0]
    with pytest.raises(ValueError, match="such as 'no' in fit, but now holds 1"):
        match_labels([1], 1, classes)
    with pytest.raises(ValueError, match="2 output"):
        match_labels([["no", "no"]], 1, classes)


def test_two_spellings_of_a_class_get_a_warning():
    with pytest.warns(UserWarning, match="'Yes' and 'yes'"):
        read_labels(["yes", "Yes"], 2)


@each_container
@pytest.mark.parametrize(
    ("read", "value"), [(read_labels, "a"), (read_labels, 1), (read_numbers, 1.5)]
)
def test_a_missing_target(make, read, value):
    with pytest.raises(ValueError, match=r"missing values in 1 row.*position 1"):
        read(make([value, None]), 2)


@pytest.mark.parametrize(
    ("read", "y", "message"),
    [
        (read_labels, [0.5, 1], "continuous"),
        (read_labels, np.array([0.5, 1], object), "continuous"),
        (read_labels, ["a", np.nan], "missing"),
        (read_labels, ["a", 1], "int and str"),
        (read_labels, [1, np.inf], "infinity"),
        (read_labels, np.ma.array([1, 2], mask=[0, 1]), "missing"),
        (read_labels, [1, 2, 3], "2 and 3"),
        (read_labels, None, "y is None"),
        (read_labels, sparse.eye(2), "sparse"),
        (read_labels, np.ones((2, 0)), "shape"),
        (read_numbers, [1, -np.inf], "infinity"),
        (read_numbers, [1j, 2], "Complex"),
        (read_numbers, pl.Series("price", ["1,5", "2"]), "'price' must hold numbers"),
        (read_numbers, [dt.date.min] * 2, "date values"),
    ],
)
def test_bad_targets(read, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(y, 2)


@each_container
def test_weights(make):
    weights = read_weights(make([0, 2]), 2)
    assert (weights.dtype, weights.tolist()) == (np.float64, [0, 2])


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, None], [1, np.inf], [0, 0], [1], np.ones((2, 2)), -1]
)
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight_val"):
        read_weights(weights, 2, "sample_weight_val")


@pytest.mark.parametrize(
    ("given", "n_outputs"),
    [("balanced", 1), ("balanced", 2), ({0: 2.5}, 1), ([{0: 2, 1: 0, 2: 1}, {1: 3}], 2)],
)
def test_class_weights_mean_what_they_do_in_scikit_learn(rng, given, n_outputs):
    y = rng.integers(3, size=(60, n_outputs))
    assert_allclose(weighed(given, y), compute_sample_weight(given, y))


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
@pytest.mark.parametrize("container", [np.asarray, pd.Series])
@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("M", np.datetime64("1970-01-02", "ns")),
        ("M", np.datetime64("1970-01-02")),
        ("M", pd.Timestamp("1970-01-02")),
        ("M", dt.datetime(1970, 1, 2)),
        ("M", dt.date(1970, 1, 2)),
        ("m", np.timedelta64(24, "h")),
        ("m", pd.Timedelta(days=1)),
        ("m", dt.timedelta(days=1)),
    ],
)
def test_class_weights_find_times_in_any_type_and_unit(unit, container, kind, key):
    y = container(np.array([0, 1, 2, 1], f"{kind}8[D]").astype(f"{kind}8[{unit}]"))
    assert weighed({key: 3}, y).tolist() == [1, 3, 1, 3]


def test_class_weights_tell_nanoseconds_apart():
    y = np.array([0, 1], "M8[ns]")
    assert weighed({pd.Timestamp(1): 3}, y).tolist() == [1, 3]
    with pytest.raises(ValueError, match=r"which y lacks.*1970-01-01"):
        weighed({y[1]: 3}, y.astype("M8[s]"))


def test_balancing_counts_weights_as_repeated_rows(rng):
    y, counts = np.arange(40) % 4, rng.integers(1, 4, 40)
    counts[y == 2] = 0
    factor = weighed("balanced", y, counts.astype(float)) / np.maximum(counts, 1)
    assert_allclose(factor.repeat(counts), compute_sample_weight("balanced", y.repeat(counts)))


@pytest.mark.parametrize("given", ["even", {"A": 2}, {"a": -1}, {"a": 0, "b": 0}, [{}, {}], 3])
def test_bad_class_weights(given):
    with pytest.raises(ValueError, match="class_weight"):
        weighed(given, ["a", "b"])
