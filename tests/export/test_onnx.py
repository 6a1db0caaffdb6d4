"""ONNX models, run in onnxruntime, agree with the model on every row."""

import numpy as np
import pandas as pd
import pytest
from cases import ODD_CLASSES, chain, grown
from numpy.testing import assert_allclose, assert_array_equal

from fastcart import CARTRegressor, ModelTreeRegressor

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def run(model, feed):
    proto = model.to_onnx()
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    if isinstance(feed, pd.DataFrame):
        feed = {given.name: vector(feed[given.name], given.type) for given in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def vector(series, kind):
    """Return a column in the documented form."""
    if kind == "tensor(string)":
        return series.astype(object).fillna("<missing>").to_numpy()
    if kind == "tensor(int64)":
        return series.to_numpy(np.int64)
    if series.name in ("day", "moment", "abroad"):
        series = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC")
    elif series.name == "clock":
        series = pd.to_timedelta(series.map(str, na_action="ignore"))
    if series.dtype.kind == "m":
        series = series // pd.Timedelta(microseconds=1)
    return series.to_numpy(np.float64, na_value=np.nan)


def test_agrees_with_the_model(case):
    model, _, probe = case
    found, expected = run(model, probe), model.predict(probe)
    assert_array_equal(found["leaf"], model.apply(probe))
    if isinstance(model, ModelTreeRegressor):
        assert_allclose(found["prediction"], expected, rtol=1e-12, atol=1e-12)
    elif "prediction" in found:
        assert_array_equal(found["prediction"], expected)
    else:
        for output, probabilities in enumerate(model.predict_proba(probe)):
            assert_array_equal(found[f"prediction_{output}"], expected[:, output])
            assert_array_equal(found[f"probabilities_{output}"], probabilities)
    if "probabilities" in found:
        assert_array_equal(found["probabilities"], model.predict_proba(probe))


def test_an_array_model_takes_one_matrix_at_any_depth():
    model, X = chain()
    assert [node.op_type for node in model.to_onnx().graph.node].count("TreeEnsemble") == 1
    assert_array_equal(run(model, {"X": X})["prediction"], model.predict(X))


def test_no_rows_and_one_row(case):
    model, _, probe = case
    assert run(model, probe[:0])["leaf"].shape == (0,)
    assert_array_equal(run(model, probe[:1])["leaf"], model.apply(probe[:1]))


def test_thousands_of_labels_match_in_any_case(rng):
    frame = pd.DataFrame({"tail": [f"n{number}x" for number in range(2500)]})
    model = grown(frame, rng.normal(size=2500), CARTRegressor, category_penalty=0, max_depth=4)
    assert_array_equal(run(model, frame.map(str.upper))["leaf"], model.apply(frame))


def test_integer_labels_beyond_float64():
    frame = pd.DataFrame({"id": pd.Categorical([2**60, 2**60 + 1])})
    assert run(grown(frame, [False, True]), frame)["prediction"].tolist() == [False, True]


def test_a_column_may_have_any_name():
    frame = pd.DataFrame({"leaf": [0.0, 0, 1, 1], "_0": [0.0, 1, 0, 1]})
    model = grown(frame, [1, 2, 3, 4])
    assert_array_equal(run(model, frame)["leaf_"], model.apply(frame))


@pytest.mark.parametrize("labels", ODD_CLASSES.values(), ids=ODD_CLASSES)
def test_other_classes_come_as_text(labels):
    frame = pd.DataFrame({"x": [0.0, 1.0]})
    model = grown(frame, labels)
    assert run(model, frame)["prediction"].tolist() == list(map(str, model.predict(frame)))


def test_a_leaf_beside_a_split():
    """The root's children are leaf 1 and split 1, which old runtimes take for the same node."""
    X = np.array([[0.0], [0], [0], [1], [2]])
    model = CARTRegressor(pruning=None).fit(X, [0, 0, 0, 8, 9])
    assert run(model, {"X": X})["prediction"].tolist() == [0, 0, 0, 8, 9]
    (ensemble,) = (node for node in model.to_onnx().graph.node if node.op_type == "TreeEnsemble")
    ids = {attribute.name: np.array(attribute.ints) for attribute in ensemble.attribute}
    assert (ids["nodes_truenodeids"] != ids["nodes_falsenodeids"]).all()


@pytest.mark.parametrize(("count", "length"), [(1024, 60), (14, 2**17)])
def test_long_labels_match_in_any_case(count, length, rng):
    letters = rng.integers(ord("a"), ord("z"), (count, length), np.uint8, endpoint=True)
    frame = pd.DataFrame({"k": [row.tobytes().decode() for row in letters]})
    model = grown(frame, np.arange(count) % 2, category_penalty=0, categorical_features=["k"])
    assert (
        run(model, frame[-4:].map(str.upper))["leaf"].tolist() == model.apply(frame[-4:]).tolist()
    )


def test_a_label_too_long_to_match_is_refused():
    with pytest.raises(ValueError, match="'k' has a label of 200,000 bytes"):
        grown({"k": ["a" * 200_000, "b"]}, [0, 1]).to_onnx()
