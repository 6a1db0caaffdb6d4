"""The scikit-learn form of a tree agrees with it, or is refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cases import REAL, chain, fitted, grown
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fastcart import CARTClassifier, CARTRegressor

sklearn_tree = pytest.importorskip("sklearn.tree")


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("outputs", [1, 2])
def test_float32_input_routes_identically(kind, outputs, rng):
    X = rng.normal(size=(300, 3))
    X[rng.random(X.shape) < 0.2] = np.nan
    model = kind(pruning=None).fit(X, rng.integers(3, size=(300, outputs)).squeeze())
    converted = pickle.loads(pickle.dumps(model.to_sklearn()))
    cuts = model.tree_.threshold[model.tree_.splits]
    near = rng.choice(cuts[np.isfinite(cuts)], (500, 3)).astype(np.float32)
    for rows in (X, near, np.nextafter(near, np.float32(9)), np.nextafter(near, np.float32(-9))):
        assert_array_equal(converted.apply(rows), model.apply(rows))
        assert_array_equal(converted.predict(rows), model.predict(rows))
    assert_allclose(converted.feature_importances_, model.feature_importances_, atol=1e-12)
    if kind is CARTClassifier:
        assert_allclose(converted.predict_proba(X), model.predict_proba(X))


def test_booleans_and_names(rng):
    frame = pd.DataFrame(rng.random((200, 4)) < 0.5, columns=list("abcd"), dtype="boolean")
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    model = grown(frame, rng.normal(size=200), CARTRegressor)
    converted = model.to_sklearn()
    assert_array_equal(converted.apply(frame), model.apply(frame))
    assert converted.feature_names_in_.tolist() == list("abcd")
    assert "class: y" in sklearn_tree.export_text(grown({"x": [0, 1]}, ["n", "y"]).to_sklearn())


@pytest.mark.parametrize("criterion", ["gini", "entropy", "poisson", "absolute_error"])
def test_the_tree_names_the_criterion_that_grew_it(criterion):
    kind = CARTRegressor if criterion in ("poisson", "absolute_error") else CARTClassifier
    model = grown({"x": [0, 1, 2]}, [1, 2, 2], kind, criterion=criterion)
    model = pickle.loads(pickle.dumps(model.set_params(criterion=kind().criterion)))
    for converted in (model.to_sklearn(), model.to_sklearn(encode=True)[-1]):
        assert converted.criterion == criterion
        own = clone(converted).fit([[0], [1], [2]], [1, 2, 2])
        assert_allclose(converted.tree_.impurity, own.tree_.impurity, atol=1e-12)


def test_any_depth():
    model, X = chain()
    assert_array_equal(model.to_sklearn().predict(X), model.predict(X))


@pytest.mark.parametrize(
    "name", ["classes", "numbers", "surrogates", "two classes", "labels only", "one leaf"]
)
def test_a_pipeline_holds_any_split(name):
    model, train, probe = fitted(name)
    pipeline = pickle.loads(pickle.dumps(model.to_sklearn(encode=True)))
    if REAL in probe:
        probe = probe.assign(
            **{n: probe[n].where(probe.index < len(train)) for n in ("wide", REAL)}
        )
    assert_array_equal(pipeline[-1].apply(pipeline[0].transform(probe)), model.apply(probe))
    assert_array_equal(pipeline.predict(probe), model.predict(probe))
    assert len(repr(pipeline)) < 200
    assert len(pipeline[0].get_feature_names_out()) == pipeline[-1].n_features_in_


def test_shap_values_add_up_to_the_prediction():
    shap = pytest.importorskip("shap")
    model, train, _ = fitted("numbers")
    encoder, tree = model.to_sklearn(encode=True)
    explainer = shap.TreeExplainer(tree)
    total = explainer.shap_values(encoder.transform(train)).sum(axis=1) + explainer.expected_value
    assert_allclose(total, model.predict(train), atol=1e-9)


@pytest.mark.parametrize(
    ("columns", "params", "message"),
    [
        ({"k": list("aabb")}, {}, "category column 'k'.*encode=True"),
        ({"x": 1.7e9 + np.arange(4)}, {}, "x > 1700000001.5.*float32"),
        ({"x": [1, 2, 1e300, 2e300]}, {}, "float32"),
        ({"x": [1, 2, 3, 4], "z": [1, 2, 3, 4]}, {"missing": "surrogate"}, "surrogate"),
    ],
)
def test_splits_that_need_the_pipeline_are_refused(columns, params, message):
    model = grown(columns, [0, 0, 1, 1], **params)
    with pytest.raises(ValueError, match=message):
        model.to_sklearn()
    assert model.to_sklearn(encode=True).predict(pd.DataFrame(columns)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "message"), [("linear", "linear leaves"), ("costs", "cost_matrix")]
)
def test_leaves_that_it_cannot_hold_are_refused(name, message):
    with pytest.raises(ValueError, match=message):
        fitted(name).model.to_sklearn(encode=True)
