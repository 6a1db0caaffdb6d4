"""Fitting and predicting on tables as they come."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_array_equal

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor

pl = pytest.importorskip("polars")
pytestmark = pytest.mark.filterwarnings("error")
each_estimator = pytest.mark.parametrize(
    "kind", [CARTClassifier, CARTRegressor, ModelTreeRegressor]
)


@pytest.fixture
def frame(rng):
    n = 300
    frame = pd.DataFrame(
        {
            "city": rng.choice(np.array(["Oslo", "Zürich", "東京", None]), n),
            "rooms": pd.Series(rng.integers(1, 6, n), dtype="Int64").mask(rng.random(n) < 0.1),
            "income": rng.integers(400, size=n) / 4,
            "owner": pd.Series(rng.random(n) < 0.5, dtype="boolean").mask(rng.random(n) < 0.1),
            "day": np.datetime64("2024-01-01") + rng.integers(300, size=n).astype("m8[D]"),
        }
    )
    parts = [frame["city"] == "Oslo", frame["rooms"] > 2, frame["owner"], frame["day"] > "2024-06"]
    return frame.assign(y=sum(part.fillna(False).to_numpy(int) for part in parts))


@each_estimator
def test_one_file_gives_one_tree_through_every_reader(kind, frame, tmp_path):
    path = tmp_path / "table.csv"
    frame.to_csv(path, index=False)
    nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    tables = [
        pd.read_csv(path, parse_dates=["day"]),
        pd.read_csv(path, parse_dates=["day"], dtype_backend="pyarrow"),
        pl.read_csv(path, try_parse_dates=True),
        pl.scan_csv(path, try_parse_dates=True),
        pyarrow.csv.read_csv(path, convert_options=nulls),
    ]
    expected = kind().fit(frame, "y")
    assert expected.get_n_leaves() > 4
    for table in tables:
        assert_array_equal(expected.apply(table), expected.apply(frame))
        assert_array_equal(kind().fit(table, "y").predict(frame), expected.predict(frame))


@each_estimator
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_single_row_with_none_in_it(kind, make, frame):
    model = kind().fit(frame, "y")
    for name in model.feature_names_in_:
        blanked = frame.assign(**{name: frame[name].mask(frame.index == 0)})
        row = {key: [value] for key, value in pa.table(blanked).to_pylist()[0].items()}
        assert model.predict(make(row)) == model.predict(blanked)[0]


def test_the_target_can_be_named_for_validation_and_scoring(frame):
    train, test = frame[:200], frame[200:]
    by_name = CARTRegressor().fit(train, "y", X_val=test, y_val="y")
    by_value = CARTRegressor().fit(train.drop(columns="y"), train["y"], X_val=test, y_val=test["y"])
    assert by_name.score(test, "y") == by_value.score(test, test["y"]) > 0.5


def test_upper_casing_a_column_changes_no_prediction():
    loans = pd.read_csv(io.StringIO("owner,status\nyes,good\nno,bad\nno,bad\n"))
    model = CARTClassifier(pruning=None).fit(loans, "status")
    shouted = loans.assign(owner=loans["owner"].str.upper(), status=loans["status"].str.upper())
    assert model.predict(shouted).tolist() == ["good", "bad", "bad"]
    assert model.score(shouted, "status") == 1


def test_an_unseen_category_goes_where_a_missing_one_does():
    model = CARTClassifier(pruning=None).fit(pl.DataFrame({"k": list("aabbb")}), [0, 0, 1, 1, 1])
    with pytest.warns(UserWarning, match="'k' has 'z' in 1 row") as caught:
        assert model.predict(pl.DataFrame({"k": ["z", None]})).tolist() == [1, 1]
    assert [warning.filename for warning in caught] == [__file__]


def test_several_outputs_warn_once():
    model = CARTClassifier(pruning=None).fit([["a"], ["b"]], [[0, 1], [1, 0]])
    with pytest.warns(UserWarning, match="'z'") as caught:
        model.predict_proba([["z"]])
    assert len(caught) == 1


def test_only_the_columns_that_the_tree_uses_are_needed():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [1, 1, 0, 0]})
    model = CARTClassifier(pruning=None).fit(table, [0, 0, 1, 1])
    for columns in (["b", "a"], ["a"]):
        assert_array_equal(model.predict(table[columns]), table["a"])
    with pytest.raises(ValueError, match="'a', which CARTClassifier uses"):
        model.predict(table[["b"]])


def test_times_a_microsecond_apart_are_told_apart():
    table = pl.DataFrame({"t": np.datetime64("2024-05-01", "ns") + np.arange(4).astype("m8[us]")})
    assert CARTClassifier(pruning=None).fit(table, [0, 1, 0, 1]).score(table, [0, 1, 0, 1]) == 1


@each_estimator
def test_the_table_is_not_modified(kind, frame):
    frame["weight"], frame["area"] = 1.0 + frame["y"], frame["income"].astype("f4")
    before = frame.copy()
    kind().fit(frame, "y", frame["weight"]).predict(frame)
    pd.testing.assert_frame_equal(frame, before)
