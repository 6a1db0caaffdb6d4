"""Columns in the less common forms of Arrow, polars and Python's own lists."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from numpy.testing import assert_array_equal
from reading_helpers import dense, match, train

from fastcart import CARTClassifier
from fastcart.data import frames

pytestmark = pytest.mark.filterwarnings("error")
arrow_forms = pytest.mark.parametrize(
    "make", [pa.table, ds.dataset, lambda x: x.to_pandas(types_mapper=pd.ArrowDtype)]
)


def chunked(*dictionaries, ordered=False):
    """A table with a chunk for each dictionary, and a row for each of its entries."""
    chunks = [
        pa.DictionaryArray.from_arrays(
            pa.array(range(len(labels)), pa.int8()), pa.array(labels, pa.string()), ordered=ordered
        )
        for labels in dictionaries
    ]
    return pa.table({"k": pa.chunked_array(chunks)})


@arrow_forms
def test_a_decimal_becomes_the_nearest_float(make):
    cents = [Decimal(n) / 100 for n in range(-500, 500)]
    table = pa.table({"price": pa.array([*cents, None], pa.decimal128(10, 2))})
    assert_array_equal(train(make(table)).column(0), [*map(float, cents), np.nan])


@arrow_forms
@pytest.mark.parametrize(
    "chunks",
    [(["low", "high"], ["low", "mid", "high"]), (["mid", None, "high"], [], ["low", "mid"])],
)
def test_ordered_chunks_have_the_order_of_the_whole(make, chunks):
    table, order = train(make(chunked(*chunks, ordered=True))), ("low", "mid", "high")
    assert table.schema.features[0].categories == order
    codes = [order.index(label) if label else np.nan for chunk in chunks for label in chunk]
    assert_array_equal(table.column(0), codes)


def test_orders_that_clash_or_say_too_little_matter_only_in_training():
    clashing = chunked(["a", "b"], ["b", "a"], ordered=True)
    with pytest.raises(ValueError, match="'k' orders its categories differently"):
        train(clashing)
    with pytest.warns(UserWarning, match="whether 'b' comes before 'c'"):
        schema = train(chunked(["a", "b"], ["a", "c"], ordered=True)).schema
    assert match(clashing, schema).ravel().tolist() == [0, 1, 1, 0]


@arrow_forms
def test_chunks_may_outgrow_their_index_type_and_list_a_null(make):
    chunks = [[None, *(f"{letter}{n}" for n in range(100))] for letter in "abc"]
    table = train(make(chunked(*chunks)))
    whole = train(pa.table({"k": [label for chunk in chunks for label in chunk]}))
    assert table.schema == whole.schema
    assert_array_equal(dense(table), dense(whole))


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("name", ["^a$", "*", ""])
def test_a_polars_name_is_never_a_pattern(make, name):
    for values in (["u", "v"], [1, None], [True, None]):
        X = make({name: values * 300, "a": [0] * 600, "y": [0, 1] * 300})
        assert CARTClassifier(pruning=None).fit(X, "y").score(X, "y") == 1
    X = make({name: ["u", "v"] * 300, "a": [0, 1] * 300})
    assert CARTClassifier(pruning=None).fit(X, name).score(X, name) == 1


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame])
def test_an_old_polars_is_refused(monkeypatch, make):
    monkeypatch.setattr(pl, "__version__", "1.33.1")
    frames.check_polars.cache_clear()
    with pytest.raises(ImportError, match=r"1\.34 or newer, not 1\.33\.1"):
        train(make({"k": ["a", "b"]}))


@arrow_forms
def test_bytes_are_labels(make):
    assert train(make(pa.table({"b": [b"v", b"u"]}))).schema.features[0].categories == ("u", "v")


def test_one_long_label_in_lists_takes_only_its_own_room():
    labels = ["long" * 250] + ["a", "b"] * 5000
    rows = [[label, 1.5] for label in labels]
    tracemalloc.start()
    predicted = CARTClassifier(pruning=None).fit(rows, labels).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert predicted.tolist() == labels
    assert peak < 10e6  # An array of fixed-width strings would take 80 MB.
