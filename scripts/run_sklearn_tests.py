"""Run the installed scikit-learn's own tree tests with fastcart's estimators in place of its own.

    python scripts/run_sklearn_tests.py [pytest options]

Only cases that build one of our estimators are counted. The script fails if one fails that
`REMAINING` does not list. The list is for scikit-learn 1.10.
"""

import inspect
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import sklearn.ensemble  # Before the swap, so that the forests keep scikit-learn's own trees.
import sklearn.tree

import fastcart

FILES = ["test_tree.py", "test_monotonic_tree.py"]
#: The tests with cases that fail, by reason.
REMAINING = {
    "Private API: internals of scikit-learn's Tree and encoder": """
        test_arrays_persist test_pickle test_huge_allocations test_build_pruned_tree_py
        test_build_pruned_tree_infinite_loop test_predict_categorical_list_input
        test_fit_categorical_raw_labels_are_reencoded test_fit_categorical_missing_values
        test_categorical_preprocessor_preserves_feature_order
        test_categorical_features_mixed_containers
    """,
    "ExtraTree: splitter='random'": """
        test_apply_path_readonly_all_trees test_random_splitter_high_cardinality_categorical
        test_random_splitter_categorical_no_empty_child_underfitting
    """,
    "Deliberate: no rounding to float32 and no absolute tolerance": """
        test_almost_constant_feature test_big_input
    """,
    "Deliberate: a leaf may miss a weight limit by a rounding error": """
        test_min_weight_fraction_leaf_on_sparse_input
    """,
    "Deliberate: input that scikit-learn refuses works": """
        test_error test_missing_value_errors test_no_sparse_with_categorical
        test_fit_categorical_with_absolute_error test_predict_sparse_int64_indices_raises
        test_decision_tree_best_splitter_rejects_categorical_limits test_sample_weight_invalid
        test_friedman_mse_deprecation
    """,
    "Deliberate: the same error in words that name the column or the fix": """
        test_invalid_categorical test_min_sample_split_1_error
        test_fit_categorical_with_monotonic_constraint
    """,
}
REASON_OF = {name: reason for reason, names in REMAINING.items() for name in names.split()}
built = Counter()


class TreeWithMethods:
    """A ``tree_`` with the two methods through which tests of the stopping rules find leaves."""

    def __init__(self, estimator, tree):
        self.apply, self.decision_path, self.tree = estimator.apply, estimator.decision_path, tree

    def __getattr__(self, name):
        return getattr(self.tree, name)


def stand_in(ours, name):
    """Return our estimator under scikit-learn's name, with no pruning by default."""

    def __init__(self, **parameters):
        built[name] += 1
        if parameters.get("splitter") == "best":
            del parameters["splitter"]
        ours.__init__(self, **{"pruning": None, **parameters})

    __init__.__signature__ = inspect.signature(ours.__init__)
    tree_ = property(lambda self: TreeWithMethods(self, ours.tree_.fget(self)))
    return type(name, (ours,), {"__init__": __init__, "tree_": tree_, "__module__": "sklearn.tree"})


class Tally:
    """A pytest plug-in that sorts the cases by outcome."""

    def __init__(self):
        self.cases = defaultdict(list)

    def pytest_collection_modifyitems(self, items):
        theirs = [item for item in items if "ExtraTree" in item.name or "Forest" in item.name]
        self.cases["Not run: ExtraTree or a forest"] = theirs
        items[:] = [item for item in items if item not in theirs]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if call.when == "setup":
            built.clear()
        if call.when == "call" or not report.passed:
            self.cases[self.judge(item, report)].append(item)
        return report

    def judge(self, item, report):
        if report.failed and item.originalname in REASON_OF:
            report.outcome, report.wasxfail = "skipped", REASON_OF[item.originalname]
            return report.wasxfail
        if report.failed:
            return "FAILED"
        if report.skipped:
            return "Not run: skipped by scikit-learn"
        return "Passed" if built else "Not counted: builds none of our estimators"


def main():
    sklearn.tree.DecisionTreeClassifier = stand_in(
        fastcart.CARTClassifier, "DecisionTreeClassifier"
    )
    sklearn.tree.DecisionTreeRegressor = stand_in(fastcart.CARTRegressor, "DecisionTreeRegressor")
    files = [str(Path(sklearn.tree.__file__).parent / "tests" / name) for name in FILES]
    tally = Tally()
    with tempfile.TemporaryDirectory() as scratch:
        options = ["-q", "--disable-warnings", "-o", f"cache_dir={scratch}", *sys.argv[1:]]
        # The tests' fixtures are in the package's own conftest.py, wherever this is run from.
        options += ["--confcutdir", str(Path(sklearn.__file__).parent)]
        status = pytest.main([*files, *options], plugins=[tally])
    print(f"\nscikit-learn {sklearn.__version__}\ncases  tests")
    for outcome, items in sorted(tally.cases.items()):
        print(f"{len(items):5}  {len({item.originalname for item in items}):5}  {outcome}")
    return status


if __name__ == "__main__":
    sys.exit(main())
