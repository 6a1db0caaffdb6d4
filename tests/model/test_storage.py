"""Files and pickles give back the same model, hold no more than it, and are checked when read."""

import copy
import datetime as dt
import gzip
import io
import os
import pickle
import struct
import zlib
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from cases import ODD_CLASSES
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

from fastcart import CARTClassifier, CARTRegressor, ModelTreeRegressor, load
from fastcart.model.container import read_state, write_state

FIXTURES = Path(__file__).parents[1] / "fixtures"


def table(n_rows=240):
    """Rows made by arithmetic alone, so that they stay those that the fixtures were fitted on."""
    i = np.arange(n_rows)
    X = pd.DataFrame(
        {
            "x": np.where(i % 11 == 0, np.nan, i * 37 % 101),
            "echo": i * 37 % 101 + i % 7,
            "colour": np.array(["red", "green", "blue", "灰", None])[i % 5],
            "size": pd.Categorical.from_codes(i // 2 % 3, ["S", "M", "L"], ordered=True),
            "flag": i % 4 == 0,
            "day": np.datetime64("2020-01-01") + (i * 13 % 90).astype("m8[D]"),
        }
    )
    y = X["x"].fillna(50) / 10 + 9 * X["colour"].isin(["red", "灰"]) + 5 * (X["size"] == "L")
    return X, (y + 4 * X["flag"] + 3 * (i * 13 % 90 > 44) + i * 7 % 13 / 13).to_numpy()


X, y = table()
grades = np.array(["low", "mid", "high"])[np.digitize(y, [10, 18])]
RECIPES = {
    "classifier": (CARTClassifier(cost_matrix=[[0, 1, 2], [1, 0, 1], [3, 1, 0]]), grades),
    "regressor": (CARTRegressor(missing="surrogate", max_depth=5), y),
    "model_tree": (ModelTreeRegressor(max_depth=3), y),
    "unpruned": (CARTClassifier(pruning=None, class_weight=[{True: 2}, {}]), np.c_[y > 9, y // 9]),
    "stump": (CARTRegressor(ccp_alpha=np.inf), np.c_[y, -y]),
}


@pytest.fixture(scope="module", params=RECIPES)
def model(request):
    estimator, target = RECIPES[request.param]
    return copy.copy(estimator).fit(X, target)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastcart"


def through_file(model, path):
    model.save(path)
    return load(path)


def through_pickle(model, path):
    return pickle.loads(pickle.dumps(model))


def through_memory_map(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


each_route = pytest.mark.parametrize("route", [through_file, through_pickle, through_memory_map])


@each_route
def test_the_same_model_comes_back(model, route, path):
    loaded = route(model, path)
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    assert_array_equal(loaded.feature_names_in_, X.columns)
    assert loaded.to_text() == model.to_text()
    assert loaded.ccp_alpha_ == model.ccp_alpha_
    for name in model.pruning_path_.dtype.names:
        assert_array_equal(loaded.pruning_path_[name], model.pruning_path_[name])
    if model.get_n_leaves() > 3:
        assert_array_equal(loaded.pruned(n_leaves=3).apply(X), model.pruned(n_leaves=3).apply(X))


def awkward_fit(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    n = pick(2, 12, 80)
    rows = X.iloc[rng.integers(len(X), size=n)].assign(
        extreme=rng.choice([-np.inf, -1e308, 0, 5e-324, 1e308, np.inf, np.nan], n),
        many=rng.choice([*"abcdefghijklmnopqrst", None], n),
    )
    rows = rows.mask(rng.random(rows.shape) < pick(0, 0.4))
    options = {"pruning": pick(None, "auto", "holdout"), "missing": pick("learn", "surrogate")}
    numbers = rng.exponential(size=n) * pick(1, 1e-200, 1e200)
    estimator, target = pick(
        (CARTClassifier(pruning_loss=pick("error", "impurity")), rng.integers(4, size=n)),
        (CARTClassifier(monotonic_cst=[1] + [0] * 7), np.arange(n) % 2),
        (CARTRegressor(criterion=pick("squared_error", "poisson", "absolute_error")), numbers),
        (ModelTreeRegressor(ridge=pick(0, 20), extrapolate=pick(False, True)), numbers),
    )
    weights = pick(None, np.r_[1, rng.choice([0, 0.1, 0.7, 1e-20], n - 1)])
    return estimator.set_params(**options).fit(rows, target, weights), rows


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_whatever_fit_makes_passes_the_checks(rng):
    for _ in range(60):
        model, rows = awkward_fit(rng)
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows), model.predict(rows))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([1, 200], np.uint8),
        np.array([1, 2], ">i4"),
        np.array([b"a", b"bc"]),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        np.array([dt.date.min, dt.date.max]),
        np.array([b"a", b"b\0"], object),
        np.array([np.datetime64(1, "ns"), np.datetime64(2, "ns")], object),
        np.array([2**70, 2**70 + 1]),
        np.array(["$", "\ud800"], object),
    ],
)
def test_labels_keep_their_type(labels, path):
    loaded = through_file(CARTClassifier(pruning=None).fit([[0], [1]], labels), path)
    assert loaded.predict([[0], [1]]).tolist() == labels.tolist()
    assert loaded.classes_.dtype.kind == labels.dtype.kind


@pytest.mark.parametrize("labels", ODD_CLASSES.values(), ids=ODD_CLASSES)
def test_other_labels_come_back_as_they_were(labels, path):
    model = CARTClassifier(pruning=None).fit([[0], [1]], labels)
    loaded = through_file(model, path)
    assert list(map(repr, loaded.predict([[0], [1]]))) == list(map(repr, model.classes_))
    assert list(loaded.classes_) == list(model.classes_)


def test_an_open_file_may_hold_several_models(model):
    stream = io.BytesIO()
    with gzip.open(stream, "wb") as file:
        model.save(file)
        model.pruned(n_leaves=1).save(file)
    stream.seek(0)
    with gzip.open(stream) as file:
        assert_array_equal(load(file).predict(X), model.predict(X))
        assert load(file).get_n_leaves() == 1
        with pytest.raises(ValueError, match="already read to its end"):
            load(file)


def test_a_stream_that_gives_a_few_bytes_at_a_time(path):
    class Trickle(io.BytesIO):
        def read(self, size):
            return super().read(min(size, 7))

    CARTRegressor(max_depth=1).fit(X, y).save(path)
    assert load(Trickle(path.read_bytes())).get_depth() == 1


@pytest.mark.parametrize("file", [io.StringIO(), b"FASTCART", None, 1])
def test_what_is_not_a_binary_file_is_refused(file):
    for use in (load, CARTRegressor(max_depth=1).fit(X, y).save):
        with pytest.raises(TypeError, match="a path or a binary file"):
            use(file)


def test_labels_that_only_a_pickle_can_hold(path):
    labels = np.array([Path("a"), Path("b")])
    model = CARTClassifier(pruning=None).fit([[0], [1]], labels)
    with pytest.raises(TypeError, match="labels"):
        model.save(path)
    assert_array_equal(through_pickle(model, path).classes_, labels)


@each_route
def test_the_overgrown_tree_and_unused_names_are_left_out(route, rng, path):
    frame = pd.DataFrame({"x": np.arange(300) % 2, "noise": rng.random(300)})
    frame["name"] = [f"person-{i}" for i in range(300)]
    target = 100.0 * frame["x"].to_numpy() + rng.normal(size=300)
    model = CARTRegressor().fit(frame, target).pruned(n_leaves=2)
    loaded = route(model, path)
    stored = path.read_bytes() if path.exists() else pickle.dumps(model)
    assert b"person-" not in stored
    assert not any(value.tobytes() in stored for value in np.r_[target, frame["noise"]])
    assert_array_equal(loaded.predict(frame), model.predict(frame))


def test_only_pickles_keep_folds_and_directories(path):
    for cv in (KFold(3), [(list(range(100)), list(range(100, 240)))]):
        model = CARTRegressor(cv=cv, work_dir=str(path.parent)).fit(X, y)
        loaded, unpickled = through_file(model, path), through_pickle(model, path)
        assert (loaded.cv, loaded.work_dir) == (10, None)
        assert (repr(unpickled.cv), unpickled.work_dir) == (repr(cv), model.work_dir)


def test_labelled_parameters_mean_the_same_after_loading(path):
    frame, good = X[["x", "echo"]].assign(k=np.arange(240) % 3), np.where(y > 12, "good", "bad")
    model = CARTClassifier(
        cost_matrix=pd.DataFrame([[0, 1], [5, 0]], ["good", "bad"], ["good", "bad"]),
        monotonic_cst=pd.Series({"k": 0, "echo": 0, "x": 1}),
        categorical_features=pd.Series({"k": True, "echo": False, "x": False}),
    ).fit(frame, good)
    loaded = through_file(model, path)
    assert loaded.cost_matrix.tolist() == [[0, 5], [1, 0]]
    assert loaded.monotonic_cst == {"k": 0, "echo": 0, "x": 1}
    assert loaded.fit(frame, good).is_categorical_.tolist() == [False, False, True]
    assert loaded.to_text() == model.to_text()


def test_an_unfitted_estimator_pickles_but_does_not_save(path):
    assert through_pickle(CARTRegressor(max_depth=3), path).max_depth == 3
    with pytest.raises(NotFittedError):
        CARTRegressor().save(path)


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        CARTRegressor(max_depth=1).fit(X, y).save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_saving_keeps_permissions_and_links(path):
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    model = CARTRegressor(max_depth=1).fit(X, y)
    model.save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert load(path).get_depth() == 1
    with pytest.raises(OSError, match="not a regular file"):
        model.save(path.parent)


@pytest.mark.parametrize("name", ["classifier", "regressor", "model_tree", "monotone"])
@pytest.mark.parametrize("form", ["fastcart", "pickle"])
def test_version_1_models_still_load(name, form):
    path = FIXTURES / f"{name}-v1.{form}"
    loaded = load(path) if form == "fastcart" else pickle.loads(path.read_bytes())
    expected = pd.read_csv(FIXTURES / "predictions-v1.csv")[name]
    compare = assert_array_equal if hasattr(loaded, "classes_") else assert_allclose
    compare(loaded.predict(X[: len(expected)]), expected)
    assert loaded.shrinkage_ == loaded.get_params().get("shrinkage", 0) == 0
    assert loaded.selection != "auto"


def test_a_shrunk_model_keeps_its_amount_and_what_it_observed(rng, path):
    rows = rng.normal(size=(300, 2))
    model = CARTRegressor().fit(rows, rows[:, 0] + rng.normal(size=300))
    model.save(path)
    for loaded in (load(path), pickle.loads(pickle.dumps(model))):
        assert (loaded.shrinkage, loaded.shrinkage_) == ("auto", model.shrinkage_)
        assert_array_equal(loaded.tree_.observed, model.tree_.observed)
        assert_array_equal(*(m.pruned(n_leaves=2).predict(rows) for m in (loaded, model)))


@pytest.mark.parametrize(("fewest", "shows"), [(1, True), (5, False)])
def test_a_file_shows_one_rows_target_unless_leaves_have_several(path, fewest, shows):
    rows, target = np.arange(200.0)[:, None], np.append(np.zeros(199), 1234.5)
    CARTRegressor(min_samples_leaf=fewest, ccp_alpha=1, shrinkage=2).fit(rows, target).save(path)
    assert (np.float64(1234.5).tobytes() in path.read_bytes()) == shows


@pytest.mark.parametrize(
    ("parameters", "weight", "expected"),
    [
        ({"criterion": "entropy"}, 240.0, ("entropy", False)),
        ({"monotonic_cst": {"x": 0}}, 250.0, ("gini", True)),
        ({"class_weight": "balanced"}, 240.0, ("gini", True)),
    ],
)
def test_version_1_criteria_and_weights_are_worked_out(parameters, weight, expected):
    state = read_state(FIXTURES / "classifier-v1.fastcart")
    state["parameters"] |= parameters
    state["model"]["arrays"]["tree.weighted_n_node_samples"][0] = weight
    estimator = CARTClassifier()
    estimator.__setstate__(state)
    assert (estimator._fitted().criterion, estimator._fitted().weighted) == expected
    assert_array_equal(estimator.tree_.observed, estimator.tree_.value)


def test_an_unfitted_version_1_pickle_can_be_fitted():
    estimator = pickle.loads((FIXTURES / "unfitted-v1.pickle").read_bytes())
    assert (estimator.max_depth, estimator.selection, estimator.shrinkage) == (3, "1se", 0)
    assert estimator.fit(X, y).get_depth() == 3


def test_any_cut_or_changed_byte_is_noticed(model, rng, path):
    model.save(path)
    data = path.read_bytes()
    for position in [*range(33), *rng.integers(len(data), size=30)]:
        flipped = bytes([data[position] ^ 1 << rng.integers(8)])
        for damaged in (data[:position], data[:position] + flipped + data[position + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"Cannot load.*(truncated|damaged|not a|newer)"):
                load(path)


def container(text, version=1):
    return struct.pack("<8sIIQQ", b"FASTCART", version, zlib.crc32(text), len(text), 0) + text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps({}), "not a fastcart model"),
        (container(b"{}", version=3), "version 3.*upgrade"),
        (container(b"{}") + b"more", "too long"),
        (container(b"[" * 100_000), "malformed"),
        (container(b'{"estimator":"Popen"}'), "unknown estimator"),
        (container(b'{"$":"array","dtype":"<f8","shape":[1000000000000]}'), "larger than the file"),
        (container(b'{"$":"array","dtype":"<f8","shape":[-1]}'), "impossible shape"),
        (container(b'{"$":"array","dtype":"O","shape":[0]}'), "unsupported type"),
        (container(b'{"$":"array","dtype":",f8","shape":[0]}'), "unsupported type"),
        (container(b'{"$":"array","dtype":"(2,f8","shape":[0]}'), "unsupported type"),
        (container(b'{"$":"array","dtype":"<M8[x]","shape":[0]}'), "malformed"),
        (container(b'{"$":"Decimal","value":["x"]}'), "malformed"),
        (container(b'{"$":"Fraction","value":[1,0]}'), "malformed"),
        (container(b'{"$":"Popen","value":[]}'), "malformed"),
    ],
    ids=range(14),
)
def test_files_that_are_not_models(data, message, path):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_newer_pickle_is_refused():
    state = CARTRegressor().__getstate__() | {"version": 3}
    with pytest.raises(ValueError, match="upgrade"):
        CARTRegressor().__setstate__(state)


def test_a_cycle_is_refused(path):
    CARTRegressor(max_depth=1, pruning=None).fit(X, y).save(path)
    state = read_state(path)
    state["model"]["arrays"]["tree.is_split"][:] = [False, True, False]
    write_state(state, path)
    with pytest.raises(ValueError, match="cycle"):
        load(path)


def mutate(state, rng):
    """Change one thing in a state, anywhere."""
    parent, key = state, "model"
    if rng.random() < 0.7:
        parent = state["model"]["arrays"]
        key = rng.choice(list(parent)).item()
    while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.9:
        parent = parent[key]
        key = rng.choice(list(parent) if isinstance(parent, dict) else len(parent))
        key = key.item() if isinstance(key, np.generic) else key
    old, draw = parent[key], rng.random()
    if isinstance(old, np.ndarray) and old.size and old.dtype.kind in "bif" and draw < 0.8:
        odd = [-1, 0, 1, 2, 5, 100, 2**31 - 1] + [np.nan, np.inf] * (old.dtype.kind == "f")
        old.flat[rng.integers(old.size)] = odd[rng.integers(len(odd))]
    elif isinstance(old, np.ndarray) and draw < 0.95:
        parent[key] = [old[1:], old[:0], old[None], old[::-1], old.astype(str)][rng.integers(5)]
    elif draw < 0.2:
        del parent[key]
    else:
        parent[key] = [None, -1, 0.5, "category", "number", [], {}, [[]], True][rng.integers(9)]


@pytest.mark.filterwarnings("ignore")
def test_a_wrong_model_with_a_right_checksum_is_refused_or_harmless(model, rng, path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    model.save(path)
    sound, rows, refused = read_state(path), X[:40], 0
    for _ in range(200):
        state = copy.deepcopy(sound)
        mutate(state, rng)
        write_state(state, path)
        try:
            loaded = load(path)
            leaves = loaded.apply(rows)
        except ValueError:
            refused += 1
            continue
        assert (loaded.tree_.children_left[leaves] == -1).all()
        assert len(loaded.predict(rows)) == len(rows)
        assert loaded.pruned(n_leaves=1).get_n_leaves() == 1
    assert refused > 50
