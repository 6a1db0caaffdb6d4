import numpy as np
import polars as pl
import pyarrow.dataset as ds
import pytest
from numpy.testing import assert_array_equal
from reading_helpers import dense, match, sample, train

from fastcart.data import read_labels, read_matching, scans


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(scans, "_BATCH_ROWS", 16)


@pytest.fixture(params=[pl.scan_parquet, ds.dataset], ids=["polars", "arrow"])
def scan(request, tmp_path):
    def write(frame):
        for part, rows in enumerate([frame[:150], frame[:0], frame[150:]]):
            rows.write_parquet(tmp_path / f"{part}.parquet", row_group_size=64)
        return request.param(tmp_path)

    return write


@pytest.fixture
def frame(rng):
    return pl.DataFrame(
        {
            "x": rng.random(400, np.float32),
            "^growing$": np.arange(400) ** 3 + 1,
            "k": [None] * 40 + [f"k{i // 9}" for i in range(360)],
            "code": rng.integers(5, size=400),
            "y": rng.choice(["no", "yes"], 400),
        }
    )


def test_a_scan_reads_as_its_frame_does(rng, scan, frame):
    lazy, whole = sample(scan(frame), "y", ["code"]), sample(frame, "y", ["code"])
    table, y, eager, eager_y = lazy.table, lazy.y, whole.table, whole.y
    assert table.schema == eager.schema
    assert table.column(0).dtype == np.float32
    assert_array_equal(dense(table), dense(eager))
    assert_array_equal(read_labels(y, 400).codes, read_labels(eager_y, 400).codes)
    for rows in (rng.integers(400, size=50), slice(140, 170)):
        assert_array_equal(dense(table.take(rows, np.arange(4))), dense(eager)[rows])
        assert_array_equal(table.values(1, rows), eager.values(1, rows))


def test_one_warning_counts_the_unseen_rows_of_all_batches(scan, frame):
    schema = train(frame[:49]).schema
    with pytest.warns(UserWarning, match="'k'.* in 351 row") as caught:
        match(scan(frame), schema)
    assert len(caught) == 1


def test_a_tree_that_needs_no_column_still_gets_every_row(scan, frame):
    nothing = np.array([], int)
    table = read_matching(scan(frame), train(frame).schema, nothing)
    assert sum(batch.n_rows for batch in table.batches(nothing)) == 400


def test_values_that_merge_across_batches_are_refused(scan):
    with pytest.raises(ValueError, match=r"'id'.*cannot tell apart"):
        train(scan(pl.DataFrame({"id": [2**53] + [0] * 200 + [2**53 + 1]})))


@pytest.mark.parametrize(
    "query",
    [
        lambda lazy: lazy.group_by("k").first(),
        lambda lazy: lazy.unique(),
        lambda lazy: lazy.sort("code"),
        lambda lazy: lazy.join(lazy, on="x").filter(pl.col("x") > 0),
        lambda lazy: lazy.select(pl.col("x").shuffle()),
    ],
)
def test_a_query_without_a_fixed_row_order_is_refused(frame, query):
    with pytest.raises(ValueError, match="another order"):
        train(query(frame.lazy()))


def test_filters_and_new_columns_are_allowed(frame):
    query = frame.lazy().filter(pl.col("code") > 1).with_columns(SORT=pl.col("x") * 2)
    assert_array_equal(dense(train(query)), dense(train(query.collect())))
