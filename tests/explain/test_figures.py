"""No view shows an adjusted or weighted figure as if it had been counted."""

import pickle
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import grown
from numpy.testing import assert_allclose, assert_array_equal

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor, load

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1]})
LOANS = ["bad", "good", "good", "good", "bad", "bad", "bad", "bad"]
WEIGHTS = [9, 1, 1, 1, 1, 1, 1, 1]


def picture_words(model, _):
    plt = pytest.importorskip("matplotlib.pyplot")
    ax = model.plot()
    plt.close(ax.figure)
    return " ".join(text.get_text() for text in ax.texts)


VIEWS = {
    "text": lambda model, _: model.to_text(),
    "rules": lambda model, _: str(model.to_rules()),
    "one rule": lambda model, _: " ".join(map(str, model.to_rules())),
    "explanation": lambda model, rows: " ".join(map(str, model.explain(rows))),
    "html": lambda model, _: unescape(model.to_html()),
    "dot": lambda model, _: model.to_dot(),
    "plot": picture_words,
}
each_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def constrained(kind=CARTClassifier, weights=None, **params):
    """Return a tree in which a constraint on x lifts one leaf of 5 rows from 20% good to 41%."""
    sizes = [2, 18, 17, 3, 1, 4]  # Good rows and bad rows by turns.
    frame = pd.DataFrame(np.repeat([[0, 0], [1, 0], [1, 1]], [20, 20, 5], 0), columns=["x", "z"])
    good = np.repeat([1, 0, 1, 0, 1, 0], sizes)
    y = np.array(["bad", "good"])[good] if kind is CARTClassifier else good
    return kind(pruning=None, monotonic_cst={"x": 1}, **params).fit(frame, y, weights), frame


def flat(text):
    return " ".join(text.replace("[", "").replace("]", "").split())


def test_a_tree_keeps_what_was_observed_beside_its_clipped_prediction():
    model, frame = constrained(CARTRegressor)
    leaf = model.apply(frame)[-1]
    assert model.tree_.observed[leaf, 0, 0] == pytest.approx(0.2)
    # The constraint's limit is halfway between the root's children, at 0.1 and 0.72.
    assert model.tree_.value[leaf, 0, 0] == model.predict(frame)[-1] == pytest.approx(0.41)
    for copy in (pickle.loads(pickle.dumps(model)), model.pruned(alpha=0)):
        assert_array_equal(copy.tree_.observed, model.tree_.observed)
        assert_array_equal(copy.tree_.value, model.tree_.value)


@each_view
@pytest.mark.parametrize(
    ("kind", "words"),
    [(CARTClassifier, "bad 59% adjusted from 80%"), (CARTRegressor, "0.41 adjusted from 0.2")],
)
def test_a_clipped_leaf_shows_both_figures(view, kind, words):
    model, frame = constrained(kind)
    shown = flat(view(model, frame[-1:]))
    assert words in shown
    assert "weighted" not in shown


def test_only_the_clipped_leaf_is_marked():
    assert constrained()[0].to_text().count("adjusted") == 1


@each_view
@pytest.mark.parametrize(
    ("params", "weights"), [({}, WEIGHTS), ({"class_weight": {"bad": 9, "good": 1}}, None)]
)
def test_weighted_probabilities_say_so(view, params, weights):
    model = CARTClassifier(pruning=None, **params).fit(FRAME, LOANS, weights)
    assert "bad 75% weighted" in flat(view(pickle.loads(pickle.dumps(model)), FRAME[:1]))


@each_view
def test_weighted_means_say_so(view):
    model = CARTRegressor(pruning=None).fit(FRAME, [4, 0, 0, 0, 9, 9, 9, 9], WEIGHTS)
    assert "3 weighted" in flat(view(model, FRAME[:1]))


def test_the_mean_of_a_weighted_model_tree_says_so():
    model = ModelTreeRegressor(pruning=None, max_depth=1, min_samples_leaf=1)
    assert "mean 4.5 [weighted]" in model.fit(FRAME, [4, 0, 0, 0, 9, 9, 9, 9], WEIGHTS).to_text()


def test_balanced_classes_are_marked_although_their_weights_add_up_to_the_rows():
    model = grown({"x": [0] * 4}, ["bad", "good", "good", "good"], class_weight="balanced")
    assert "bad 50% [weighted], n=4" in model.to_text()


@each_view
def test_equal_weights_and_costs_leave_the_counted_figures(view):
    model = CARTClassifier(pruning=None, cost_matrix=[[0, 9], [1, 0]]).fit(FRAME, LOANS, [2] * 8)
    shown = view(model, FRAME[:1])
    assert "bad 25%" in shown
    assert "weighted" not in shown and "adjusted" not in shown


def test_costs_and_a_constraint_leave_the_observed_figures_alone():
    model, frame = constrained(cost_matrix=[[0, 2], [1, 0]])
    assert_allclose(model.tree_.observed[model.apply(frame)[-1], 0], [0.8, 0.2])
    assert_allclose(model.tree_.weighted_n_node_samples, model.tree_.n_node_samples)
    assert "least expected cost" in str(model.explain(frame[:1]))


def test_each_step_of_an_explanation_is_marked():
    model, frame = constrained(weights=[2] + [1] * 44)
    lines = str(model.explain(frame[-1:])[0]).splitlines()
    assert [line.split("  ")[-1] for line in lines[1:]] == [
        "weighted",
        "weighted",
        "adjusted from weighted 80%",
    ]


def test_rules_hold_the_observed_figures_and_the_weights():
    model, _ = constrained(CARTRegressor, [2] + [1] * 43 + [6])
    last = model.to_rules().to_frame().iloc[-1]
    assert (last["observed"], last["support"], last["weight"]) == pytest.approx((0.1, 5, 10))
    assert last["prediction"] > last["observed"]


def test_a_bar_shows_what_was_observed():
    assert "#0072b2 0 80.0%" in constrained()[0].to_html()


def test_the_pruning_chart_names_a_weighted_loss():
    plt = pytest.importorskip("matplotlib.pyplot")
    ax = CARTClassifier(pruning=None).fit(FRAME, LOANS, WEIGHTS).plot_pruning()
    plt.close(ax.figure)
    assert ax.get_ylabel() == "weighted training risk"


def test_a_version_1_monotone_model_claims_no_observed_figures(tmp_path):
    load(FIXTURES / "monotone-v1.fastcart").save(tmp_path / "again")
    pickled = pickle.loads((FIXTURES / "monotone-v1.pickle").read_bytes())
    for model in (load(FIXTURES / "monotone-v1.fastcart"), load(tmp_path / "again"), pickled):
        root, *others = (line for line in model.to_text().splitlines() if "→" in line)
        assert "[" not in root
        assert all("[may be adjusted]" in line for line in others)
        assert model.to_rules().to_frame()["observed"].isna().all()
        assert "nan" not in model.to_html()


@pytest.mark.parametrize("name", ["classifier", "regressor", "model_tree"])
def test_other_version_1_models_are_not_marked(name):
    model = load(FIXTURES / f"{name}-v1.fastcart")
    assert_array_equal(model.tree_.observed, model.tree_.value)
    assert "[" not in model.to_text()
