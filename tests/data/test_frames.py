import datetime as dt
import io
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from reading_helpers import LIBRARIES, dense, each_library, match, sample, train

from fastcart.data import read_matching, read_numbers, short_frames
from fastcart.data.encoding import merge_schemas
from fastcart.data.reading import open_batch

pytestmark = pytest.mark.filterwarnings("error")
nan, DAY, HOUR = np.nan, 86400e6, 3600e6
PARIS = ZoneInfo("Europe/Paris")
KINDS = {
    "number": ([0.1, -np.inf], [0.1, -np.inf]),
    "integer": ([2**53, -3], [2**53, -3]),
    "decimal": ([Decimal("1.25"), Decimal("2.50")], [1.25, 2.5]),
    "boolean": ([True, False], [1, 0]),
    "text": (["梨", "fig"], [1, 0]),
    "date": ([dt.date(1970, 1, 2), dt.date(1969, 12, 31)], [DAY, -DAY]),
    "datetime": ([dt.datetime(1970, 1, 2, microsecond=m) for m in (1, 2)], [DAY + 1, DAY + 2]),
    "zoned": ([dt.datetime(1970, 1, 1, h, tzinfo=PARIS) for h in (1, 3)], [0, 2 * HOUR]),
    "time": ([dt.time(1), dt.time(microsecond=5)], [HOUR, 5]),
    "duration": ([dt.timedelta(1), dt.timedelta(microseconds=-1)], [DAY, -1]),
}


@each_library
@pytest.mark.parametrize("missing", [0, 1])
def test_every_kind_of_column(make, missing):
    data = {name: values + [None] * missing for name, (values, _) in KINDS.items()}
    expected = np.array([floats + [nan] * missing for _, floats in KINDS.values()]).T
    table = train(make(data))
    assert_array_equal(dense(table), expected)
    kinds = {feature.name: feature.kind for feature in table.schema.features}
    assert all(kinds[name] == name for name in ("boolean", "date", "time", "duration"))
    # The same schema reads any other library's frame, and a single row with nothing in it.
    assert_array_equal(match(pl.DataFrame(data), table.schema), expected)
    assert_array_equal(match(pd.DataFrame(data), table.schema), expected)
    assert np.isnan(match(make({name: [None] for name in data}), table.schema)).all()


@each_library
@pytest.mark.parametrize("n_rows", [30, 3000])
def test_levels_are_sorted_whatever_the_library(rng, make, n_rows):
    labels = rng.choice(np.array(["b", "a", "Z", "é", "", None]), n_rows).tolist()
    table = train(make({"k": labels}))
    levels = sorted(set(labels) - {None})
    assert list(table.schema.features[0].categories) == levels
    assert_array_equal(table.column(0), [nan if x is None else levels.index(x) for x in labels])


@pytest.mark.parametrize("repeats", [1, 400])
def test_categories_are_matched_by_label_and_unused_ones_dropped(repeats):
    labels = ["c", None, "a"] * repeats
    shared = pl.Series(["other", "c"], dtype=pl.Categorical)
    halves = [pa.array(part, pa.string()).dictionary_encode() for part in (labels[:2], labels[2:])]
    for frame in (
        pd.DataFrame({"k": pd.Categorical(labels, ["c", "b", "a"])}),
        pl.DataFrame({"k": pl.Series(labels, dtype=shared.dtype)}),
        pa.table({"k": pa.chunked_array(halves)}),
        pa.table({"k": pa.array(labels).dictionary_encode("encode")}),
        pa.record_batch({"k": pa.array(labels, pa.string_view())}),
    ):
        table = train(frame)
        assert table.schema.features[0].categories == ("a", "c")
        assert_array_equal(table.column(0), [1, nan, 0] * repeats)


@each_library
def test_a_long_text_column_without_values(make):
    schema = train(make({"k": ["a", None]})).schema
    assert np.isnan(match(make({"k": ["a"] + [None] * 999})[1:], schema)).all()


def test_ordered_categories_keep_their_order():
    order, labels = ["low", "mid", "high"], ["high", None, "low"]
    ordered = pd.DataFrame({"k": pd.Categorical(labels, order, ordered=True)})
    for frame in (
        ordered,
        pa.table(ordered),
        pa.table(ordered).to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame({"k": pl.Series(labels, dtype=pl.Enum(order))}),
    ):
        table = train(frame)
        feature = table.schema.features[0]
        assert (feature.kind, list(feature.categories)) == ("ordered", order)
        assert_array_equal(table.column(0), [2, nan, 0])
        assert match(pd.DataFrame({"k": ["mid"]}), table.schema) == 1


def test_integer_coded_categories_stay_categories():
    schema = train(pd.DataFrame({"k": pd.Categorical([30, 10])})).schema
    assert (schema.features[0].kind, schema.features[0].categories) == ("category", (10, 30))
    assert_array_equal(match(pd.DataFrame({"k": [30.0, nan]}), schema), [[1], [nan]])


def test_other_pandas_types():
    frame = pd.DataFrame(
        {
            "bins": pd.cut([1, 9], [0, 5, 10]),
            "sparse": pd.arrays.SparseArray([0.0, 2.5]),
            "nanoseconds": np.array([1999, 2000], "M8[ns]"),
        }
    )
    assert_array_equal(dense(train(frame)), [[0, 0, 1], [1, 2.5, 2]])


@pytest.mark.parametrize("library", sorted(LIBRARIES.keys() - {"pandas"}))
def test_large_integers_beside_nulls_are_not_merged_silently(library):
    frame = LIBRARIES[library]({"id": [2**53, 2**53 + 1, None]})
    with pytest.raises(ValueError, match=r"'id'.*cannot tell apart"):
        dense(train(frame))


def test_float_columns_are_not_copied(rng):
    values = rng.random(20_000)
    for frame in (pd.DataFrame({"a": values}, copy=False), pa.table({"a": values})):
        assert np.shares_memory(train(frame).column(0), values)


@each_library
@pytest.mark.parametrize("most_rows", [0, 100])
@pytest.mark.parametrize("text", [{}, {"k": ["a"] * 9}])
@pytest.mark.parametrize("first", ["f4", "i8"])
def test_short_frames_are_read_as_long_ones_are(rng, monkeypatch, make, most_rows, text, first):
    monkeypatch.setattr(short_frames, "_MOST_ROWS", most_rows)
    data = {
        t: (rng.random(9) * 2**30).astype("i8").astype(t) for t in (first, "i4", "u8", "i1", "f8")
    }
    table = train(make(text | data))
    assert [f.kind for f in table.schema.features[-3:]] == ["integer", "integer", "number"]
    expected = np.column_stack([np.zeros(9)] * len(text) + list(data.values()))
    assert_array_equal(dense(table), expected)
    assert_array_equal(match(make(dict(reversed((text | data).items()))), table.schema), expected)


@each_library
def test_columns_match_by_name_and_only_needed_ones_are_read(make):
    schema = train(make({"a": [1], "b": [2], "c": [3]})).schema
    new = make({"c": [30], "extra": ["x"], "b": ["not a number"], "a": [10]})
    assert_array_equal(dense(read_matching(new, schema, np.array([0, 2])), [0, 2]), [[10, 30]])
    with pytest.raises(ValueError, match=r"lacks the column\(s\) 'a'.*Rename 'A '"):
        read_matching(make({"A ": [1]}), schema, np.array([0]))


def test_unnamed_columns_match_by_position():
    frame = pd.DataFrame([[1.0, 2.0]])
    schema = train(frame).schema
    assert not schema.named
    for X in (
        frame,
        frame[[1, 0]],
        frame.to_numpy(),
        frame.add_prefix("c"),
        frame[[1, 0]].add_prefix("x"),
    ):
        assert_array_equal(match(X, schema), [[1, 2]])
    with pytest.raises(ValueError, match="X has 1 features, but the model is expecting 2"):
        match(frame[[0]], schema)


@each_library
def test_unseen_categories_raise_one_warning(make):
    schema = train(make({"k": ["a", "b"], "m": ["c", "d"]})).schema
    with pytest.warns(UserWarning, match=r"'k' has 'z' in 2 row.*'m' has 'q' in 1 row") as caught:
        found = match(make({"k": ["z", "b", "z"], "m": ["c", "q", None]}), schema)
    assert len(caught) == 1
    assert "fastcart/data" not in caught[0].filename
    assert_array_equal(found, [[nan, 0], [1, nan], [nan, nan]])


def test_case_and_outer_spaces_are_forgiven_unless_ambiguous():
    schema = train(pd.DataFrame({"k": ["Ab", "aB", "yes", "é"]}), ["k"]).schema
    with pytest.warns(UserWarning, match="'ab', 'É', 'y es' in 3"):
        found = match(pd.DataFrame({"k": [" YES ", "aB", "Ab", "ab", "É", "y es"]}), schema)
    assert_array_equal(found[:, 0], [2, 1, 0, nan, nan, nan])


@each_library
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("number", "text"),
        ("text", "number"),
        ("boolean", "text"),
        ("boolean", "integer"),
        ("integer", "boolean"),
        ("date", "text"),
        ("date", "integer"),
        ("datetime", "zoned"),
        ("duration", "time"),
    ],
)
def test_a_changed_kind_is_named(make, before, after):
    schema = train(make({"c": KINDS[before][0]})).schema
    with pytest.raises(ValueError, match=r"Column 'c' held .* in fit, but now holds"):
        match(make({"c": KINDS[after][0]}), schema)


@each_library
@pytest.mark.parametrize(
    "text",
    [["1,5", "2,5"], ["1", "n/a"], [" 12", "13"], ["1 234,5", "-"], ["$1,200", "(3)"], ["5%", "?"]],
)
def test_numbers_as_text_are_refused_unless_declared(make, text):
    with pytest.raises(ValueError, match="'price' holds numbers as text"):
        train(make({"price": text}))
    assert train(make({"price": text}), ["price"]).schema.features[0].kind == "category"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["1", "2", "3+"], "numbers as text"),
        (["2024-01-05", "2024-02-01"], "dates or times as text"),
        (["05.01.2024", "n/a"], "dates or times as text"),
        (["yes", "Yes ", "no"], "differ only by case"),
        (["Z\u00fcrich", "Zu\u0308rich"], "differ only by case"),
        (["New York", "New\xa0York."], "differ only by case"),
        ([f"{weight}.5 kg" for weight in range(20)], "unit 'kg'"),
    ],
)
def test_doubtful_text_gets_a_warning(text, message):
    with pytest.warns(UserWarning, match=f"'c'.*{message}"):
        train(pl.DataFrame({"c": text}))


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_file_that_was_read_with_the_wrong_separator(read):
    for y in ("b", [0, 1]):
        with pytest.raises(ValueError, match=r"'a;b'.*separator"):
            sample(read(io.BytesIO(b"a;b\n1;x\n2;y\n")), y)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
        pd.DataFrame([[1, 2]], columns=[7, "7"]),
        pa.table([[1], [2]], names=["a", "a"]),
    ],
)
def test_duplicate_names(frame):
    with pytest.raises(ValueError, match=r"Duplicate column names: '[a7]'"):
        train(frame)


@each_library
def test_nested_columns_are_named(make):
    with pytest.raises(TypeError, match="Column 'c' holds"):
        train(make({"c": [[1], [2, 3]]}))


@each_library
def test_y_may_name_columns(make):
    frame = make({"t": [5, 6, 7], "a": [1, 2, 3], "u": [8, 9, 0]})
    one, two = sample(frame, "t"), sample(frame, ["u", "t"])
    assert (one.table.schema.names, one.y.to_numpy().tolist()) == (("a", "u"), [5, 6, 7])
    assert (two.table.schema.names, read_numbers(two.y, 3).names) == (("a",), ("u", "t"))
    assert sample(frame, ["a", "t", "a"]).y.to_numpy().tolist() == ["a", "t", "a"]
    with pytest.raises(ValueError, match="'v', named by y"):
        sample(frame, "v")


def test_numbered_columns_beside_a_named_target_keep_their_names():
    frame = pd.DataFrame([[1.0, 2.0]]).assign(t=3)
    assert_array_equal(match(frame, sample(frame, "t").table.schema), [[1, 2]])


def test_partitions_give_the_schema_of_the_whole():
    frame = pd.DataFrame(
        {
            "k": ["b", "c", None, "7", "a"],
            "code": [3, 1, None, 2, 1],
            "flag": [True, False, None, True, True],
            "day": [dt.date.min, None, None, None, dt.date.max],
        }
    )
    parts = [frame[:0], frame[:2], frame[2:3], frame[3:4], frame[4:]]
    schema = merge_schemas([open_batch(part).describe({1}) for part in parts])
    whole = train(frame, ["code"])
    assert schema == whole.schema
    tables = [read_matching(part, schema, np.arange(4)) for part in parts]
    assert_array_equal(np.concatenate([dense(table) for table in tables]), dense(whole))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (["1"], ["n/a"], "numbers as text"),
        ([1.5], ["a"], "numbers and text"),
        (*(pd.Categorical(["a"], list(x), ordered=True) for x in ("ab", "ba")), "differently"),
    ],
)
def test_partitions_are_checked_together(first, second, message):
    with pytest.raises(ValueError, match=f"'c'.*{message}"):
        merge_schemas(
            [open_batch(pd.DataFrame({"c": part})).describe(()) for part in (first, second)]
        )
