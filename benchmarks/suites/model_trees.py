"""Trees with linear leaves."""

from dataclasses import replace
from functools import partial

from .. import data
from ..data import SMALL_SET, Data
from ..harness import Bench, Case
from ..report import greatest, mean, table
from .accuracy import rpart_loss, scored_case, sets_in

DEFAULT, PLAIN = "fastcart model tree", "fastcart model tree, ridge=0"
PEERS = {"linear-tree": 50, "CLARITree Greedy": 5}


def scored_on_training_rows(rows: int, columns: int) -> Data:
    made = data.regression(rows, columns).map_X(lambda X: X.astype(float))
    return replace(made, X_test=made.X, y_test=made.y)


def model_trees(bench: Bench) -> None:
    """Model trees beside linear-tree and CLARITree, and on long and wide tables."""

    def case(rows: int, columns: int, depth: int, *others: str) -> Case:
        make = partial(scored_on_training_rows, bench.rows(rows), columns)
        name = f"{rows:,} x {columns}, depth {depth}"
        return Case(name, make, {"max_depth": depth}, (PLAIN, *others))

    main = case(100_000, 10, 4, DEFAULT, *PEERS)
    short, long, wide = case(250_000, 20, 6), case(1_000_000, 20, 6), case(50_000, 80, 4)
    results = bench.run("Model trees, unpruned", [main, short, long, wide])
    results.show_each("Training loss")
    for peer, goal in PEERS.items():
        loss = results.of(main.name).loss / results.of(main.name, peer).loss
        bench.target(f"Model tree: speed-up over {peer}", results.speedup(main.name, peer), goal)
        bench.target(f"Model tree: training loss / that of {peer}", loss, high=1)
    growth = results.of(long.name).seconds / results.of(short.name).seconds
    bench.target("Model tree: time for 4 times the rows", growth)
    for one, cells in [(long, bench.rows(1_000_000) * 20), (wide, bench.rows(50_000) * 80)]:
        memory = results.of(one.name).megabytes / (8 * cells / 1e6)
        bench.target(f"Model tree, {one.name}: peak extra memory / size of X", memory, high=4)


def model_accuracy(bench: Bench) -> None:
    """Default test loss of model trees beside rpart's and Cubist's (needs --data)."""
    sets = [one for one in sets_in(bench) if one.is_scored and not one.classify]
    cases = [scored_case(one, DEFAULT, "fastcart") for one in sets]
    results = bench.run("Default test loss of model trees", cases, budget=0)
    rows, to_rpart, to_cubist, to_constant = [], [], [], []
    for one in (one for one in sets if one.name in results):
        ours, constant = results.of(one.name), results.of(one.name, "fastcart").loss
        rpart, cubist = rpart_loss(one, results), one.known_loss("cubist")
        ratios = [loss / rpart for loss in (ours.loss, constant, cubist)]
        rows.append([one.name, ours.seconds, ours.leaves, ours.loss, *ratios])
        to_rpart.append(ours.loss / rpart)
        if cubist > 0:
            to_cubist.append(ours.loss / cubist)
        if one.rows > SMALL_SET:
            to_constant.append(ours.loss / constant)
    learners = [f"{name} / rpart" for name in ("Model tree", "CARTRegressor", "Cubist")]
    table(["Set", "Seconds", "Leaves", "Test loss", *learners], rows)
    bench.target("Model tree: default test loss / rpart's", mean(to_rpart), high=0.8)
    bench.target("The same / Cubist's, where that is on record", mean(to_cubist))
    bench.target("The same / CARTRegressor's, worst set", greatest(to_constant), high=1.05)
