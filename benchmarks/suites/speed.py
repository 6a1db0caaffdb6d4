"""Speed on generated data: the main job, its parts and its options."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from .. import data
from ..data import TASKS, Data
from ..harness import Bench, Case
from ..measure import clock
from ..report import greatest, least, mean, table

MILLION = 1_000_000
DEPTHS = {"depth 8": {"max_depth": 8}, "full depth": {}}
LIBRARIES = ("pandas", "polars", "Arrow")
EXACT_PEERS = ("scikit-learn", "XGBoost, exact", "YDF, presorted", "YDF, sorted in node", "rpart")
HEADLINE = "Growing a tree on 1M x 20 float32"


def headline(bench: Bench) -> None:
    """1M x 20 beside scikit-learn, LightGBM, XGBoost, YDF and rpart."""
    rows, ours = bench.rows(MILLION), ("fastcart", "fastcart, 1 thread")
    peers = {
        "depth 8": ("LightGBM, binned", "XGBoost, binned", *EXACT_PEERS),
        "full depth": ("scikit-learn",),
    }
    cases = [
        Case(f"{task}, {depth}", partial(make, rows), params, ours + peers[depth])
        for task, make in TASKS.items()
        for depth, params in DEPTHS.items()
    ]
    results = bench.run(HEADLINE, cases)
    results.show_each()
    shallow = [case for case in results if "depth 8" in case]
    over_exact = least(results.speedup(case, peer) for case in shallow for peer in EXACT_PEERS)
    over_binned = mean(results.speedup(case, "LightGBM, binned") for case in shallow)
    one_thread = mean(results.speedup(case, ours="fastcart, 1 thread") for case in results)
    memory = greatest(results.of(case).megabytes for case in shallow) / (rows * 20 * 4 / 1e6)
    bench.target("1M x 20: speed-up over scikit-learn", mean(map(results.speedup, results)), 140)
    bench.target("The same on one thread", one_thread, 22)
    bench.target("Depth 8: speed-up over LightGBM's binned tree", over_binned, 12)
    bench.target("Depth 8: least speed-up over an exact peer", over_exact, 5)
    bench.target("Depth 8: peak extra memory / size of X", memory, high=2)


def large_default(bench: Bench) -> None:
    """A default regression fit on 1M x 20. `headline` has scikit-learn's unpruned time."""
    make = partial(data.regression, bench.rows(MILLION))
    case = Case("regression", make, {"pruning": "auto"}, ("fastcart",))
    bench.run("A default fit on 1M x 20", [case]).show_each()


def small(bench: Bench) -> None:
    """1,000 and 10,000 rows."""
    goals = {1000: 4, 10_000: 12}
    cases = [
        Case(f"{rows:,} rows, {task}, {depth}", partial(make, rows), params)
        for rows in goals
        for task, make in TASKS.items()
        for depth, params in DEPTHS.items()
    ]
    results = bench.run("Small inputs", cases)
    results.show_beside()
    for rows, goal in goals.items():
        ratios = [results.speedup(case) for case in results if case.startswith(f"{rows:,} rows")]
        bench.target(f"{rows:,} rows: speed-up over scikit-learn", mean(ratios), goal)


def pruning(bench: Bench) -> None:
    """The path of a 100,000-leaf tree, and 10-fold pruning beside rpart."""
    rows = bench.rows(100_000)
    params = {"pruning": "cv", "min_samples_leaf": 5, "shrinkage": 0, "selection": "min"}
    grow = Case("growing the full tree", partial(data.regression, rows), learners=("fastcart",))
    searches = [
        Case(f"10-fold pruning, {task}", partial(make, rows), params, ("fastcart", "rpart"))
        for task, make in TASKS.items()
    ]
    path = replace(grow, name="pruning path of the full tree", work="path")
    results = bench.run("Pruning on 100,000 x 20", [grow, path, *searches])
    results.show_each()
    share = results.of(path.name).seconds / results.of(grow.name).seconds
    over_rpart = mean(results.speedup(case.name, "rpart") for case in searches)
    bench.target("100,000 leaves: time of the pruning path / time to grow", share, high=1)
    bench.target("10-fold pruning: speed-up over rpart", over_rpart, 8)


def prediction(bench: Bench) -> None:
    """Predicting 1M rows and one row, and the time to import."""

    def many_test_rows(task: str) -> Data:
        rows = bench.rows(100_000)
        pool = TASKS[task](rows + bench.rows(MILLION))
        return Data(pool.X[:rows], pool.y[:rows], pool.X[rows:], pool.y[rows:], pool.classify)

    works = {"1M rows": ("predict", 7), "one row": ("predict one row", 8)}
    cases = [
        Case(f"{size}, {task}, {depth}", partial(many_test_rows, task), params, work=work)
        for size, (work, _) in works.items()
        for task in TASKS
        for depth, params in DEPTHS.items()
    ]
    results = bench.run("Predicting with a tree grown on 100,000 x 20", cases)
    results.show_beside()
    for size, (_, goal) in works.items():
        ratios = [results.speedup(case) for case in results if case.startswith(size)]
        bench.target(f"Predict {size}: speed-up over scikit-learn", mean(ratios), goal)

    script = "import numpy, timeit; print(timeit.timeit('import fastcart', number=1))"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)]
    bench.target("Seconds to import, on top of NumPy", float(np.median(times)), high=0.1)


def frames(bench: Bench) -> None:
    """Fitting from pandas, polars and Arrow beside fitting from an array."""
    words = np.array([f"level {index}" for index in range(12)])

    def make(library: str, text_columns: int) -> Data:
        def convert(X: np.ndarray) -> object:
            X[:, :text_columns] = np.floor(X[:, :text_columns] * 11.99)
            columns = [*words[X[:, :text_columns].astype(int)].T, *X[:, text_columns:].T]
            return X if library == "array" else data.frame(library, columns)

        return data.regression(bench.rows(MILLION)).map_X(convert)

    contents = {"numbers": 0, "4 text columns": 4}
    cases = [
        Case(
            f"{content}, {library}",
            partial(make, library, count),
            {"max_depth": 8, "categorical_features": [*range(count)] or "auto"},
            learners=("fastcart",),
        )
        for content, count in contents.items()
        for library in ("array", *LIBRARIES)
    ]
    results = bench.run("Frames of 1M x 20 at depth 8", cases)
    results.show_each()
    for content, count in contents.items():
        slowest = greatest(results.of(f"{content}, {library}").seconds for library in LIBRARIES)
        ratio = slowest / results.of(f"{content}, array").seconds
        # An array holds codes where the frames hold text, so only numbers compare like with like.
        bench.target(f"Slowest frame / array, {content}", ratio, high=np.inf if count else 1.25)


def options(bench: Bench) -> None:
    """Each of scikit-learn's criteria and options, and sparse input."""
    rows = bench.rows(100_000)
    classes, regression = partial(data.classes, rows), partial(data.regression, rows)
    signs = [0, 0, 0, 1, 1] + [0] * 15

    def counts() -> Data:
        rng = np.random.default_rng(0)
        return regression().map_y(lambda _, y: rng.poisson(np.exp(y / 8)))

    def three_labels() -> Data:
        return classes().map_y(lambda X, y: np.c_[y, X[:, 0] > X[:, 1], y ^ (X[:, 2] > 1)])

    def three_numbers() -> Data:
        return regression().map_y(lambda X, y: np.c_[y, y * X[:, 5], y + 9 * X[:, 6]])

    dense = [
        Case("entropy", classes, {"criterion": "entropy"}),
        Case("entropy, 10 classes", partial(classes, count=10), {"criterion": "entropy"}),
        Case("poisson", counts, {"criterion": "poisson"}),
        Case("absolute_error", regression, {"criterion": "absolute_error"}),
        Case("max_leaf_nodes=31", classes, {"max_leaf_nodes": 31}),
        Case("max_leaf_nodes=1000", regression, {"max_leaf_nodes": 1000}),
        Case("monotonic_cst", regression, {"monotonic_cst": signs}),
        Case("3 outputs, classes", three_labels),
        Case("3 outputs, regression", three_numbers),
    ]
    drawn = Case('max_features="sqrt"', classes, {"max_features": "sqrt"})
    sparse = [
        Case(
            f"sparse, 20,000 columns at 0.1%, {spread}, depth 20",
            partial(data.sparse, rows, 20_000, 20, skew),
            {"max_depth": 20},
        )
        for spread, skew in {"even": 0, "like words": 1}.items()
    ]
    results = bench.run("Options on 100,000 rows", [*dense, drawn, *sparse])
    results.show_beside()
    slowest = least(results.speedup(case.name) for case in dense)
    bench.target("Dense options: least speed-up over scikit-learn", slowest, 10)
    bench.target(f"{drawn.name}: speed-up over scikit-learn", results.speedup(drawn.name), 3)
    slowest = least(results.speedup(case.name) for case in sparse)
    memory = greatest(results.of(case.name).megabytes for case in sparse)
    bench.target("Sparse: least speed-up over scikit-learn", slowest, 2)
    bench.target("Sparse: peak extra MB", memory, high=1000)


def floor(bench: Bench) -> None:
    """Each stage beside its floor: one read of X, and one copy of the rows' state per depth."""
    rows = bench.rows(MILLION)
    cases = [
        Case(f"{task}, depth {depth}", partial(make, rows), {"max_depth": depth}, ("fastcart",))
        for task, make in TASKS.items()
        for depth in (1, 8)
    ]
    results = bench.run("Distance from the floor on 1M x 20", cases)

    # A depth must at least read and write each row's codes, number and target: 32 bytes.
    X, state = np.ones((8, rows * 20 // 8), np.float32), np.ones((8, rows * 32 // 8), np.uint8)
    copies = state.copy()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        read = clock(lambda: list(pool.map(np.max, X)), 1).seconds
        copy = clock(lambda: list(pool.map(np.copyto, copies, state)), 1).seconds
    stages = []
    for task in TASKS:
        stump, deep = (results.of(f"{task}, depth {depth}").seconds for depth in (1, 8))
        step = (deep - stump) / 7
        stages += [(f"{task}: reading and coding", stump - step, read)]
        stages += [(f"{task}: one depth", step, copy), (f"{task}: depth 8", deep, read + 8 * copy)]
    table(["Stage", "Seconds", "Floor", "Ratio"], [(*row, row[1] / row[2]) for row in stages])
    bench.target("Memory bandwidth, GB read and written per second", 2 * state.nbytes / copy / 1e9)
