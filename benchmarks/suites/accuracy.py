"""Default fits on real tables, passed as they are."""

import math
from functools import partial

import numpy as np

from ..data import SMALL_SET, RealSet, real_sets
from ..harness import Bench, Case
from ..report import Results, greatest, least, mean, table

DEFAULT = {"pruning": "auto"}
RPART = "rpart with surrogates"


def _labels(prefix: str, codes: np.ndarray) -> np.ndarray:
    return np.char.add(prefix, codes.astype(str))


#: Text columns that say nothing about the target.
NOISE = {
    "ids": lambda rows: _labels("id-", np.random.default_rng(1).permutation(rows)),
    "names": lambda rows: _labels("name ", np.random.default_rng(2).zipf(1.2, rows)),
    "4,037 levels": lambda rows: _labels("N", np.random.default_rng(3).integers(4037, size=rows)),
}


def sets_in(bench: Bench) -> list[RealSet]:
    if bench.data is None:
        bench.skipped["real data", "no --data folder was given"] = ["every set"]
    return real_sets(bench.data, bench.quick)


def scored_case(one: RealSet, *learners: str) -> Case:
    """Return a default fit on each split, with rpart too unless its loss is on record."""
    peers = (RPART,) if math.isnan(one.known_loss("rpart")) else ()
    return Case(one.name, one.splits, DEFAULT, learners + peers)


def rpart_loss(one: RealSet, results: Results) -> float:
    return float(np.fmin(one.known_loss("rpart"), results.of(one.name, RPART).loss))


def accuracy(bench: Bench) -> None:
    """Default test loss beside rpart's (needs --data)."""
    sets = [one for one in sets_in(bench) if one.is_scored]
    cases = [scored_case(one, "fastcart") for one in sets]
    results = bench.run("Default test loss", cases, budget=0)
    sets, rows, ratios = [one for one in sets if one.name in results], [], {}
    for one in sets:
        ours, theirs = results.of(one.name), rpart_loss(one, results)
        ratios[one.name] = ours.loss / theirs
        others = [one.known_loss(peer) / theirs for peer in ("ydf", "sklearn")]
        rows.append([one.name, one.rows, ours.leaves, ours.loss, ratios[one.name], *others])
    peers = [f"{name} / rpart" for name in ("fastcart", "YDF", "scikit-learn")]
    table(["Set", "Rows", "Leaves", "Test loss", *peers], rows)
    regression = mean(ratios[one.name] for one in sets if not one.classify)
    worst = greatest(ratios[one.name] for one in sets if one.rows >= SMALL_SET)
    bench.target("Default test loss / rpart's", mean(ratios.values()), high=0.9)
    bench.target("The same for regression alone", regression, high=1)
    bench.target(f"The same for the worst set of {SMALL_SET} rows or more", worst, high=1.15)


def noise(bench: Bench) -> None:
    """What a useless column of ids, names or 4,037 levels costs (needs --data)."""
    sets = [one for one in sets_in(bench) if one.is_scored and one.rows >= SMALL_SET]
    cases = [
        Case(f"{one.name}, {kind}", partial(one.splits, extra=extra), DEFAULT, ("fastcart",))
        for one in sets
        for kind, extra in {"as it is": None, **NOISE}.items()
    ]
    results = bench.run("Test loss with a useless column / without", cases, budget=0)
    ratios = {
        one.name: [
            results.of(f"{one.name}, {kind}").loss / results.of(plain).loss for kind in NOISE
        ]
        for one in sets
        if (plain := f"{one.name}, as it is") in results
    }
    table(["Set", *NOISE], [[name, *(f"{r:.3f}" for r in row)] for name, row in ratios.items()])
    costs = [ratio for row in ratios.values() for ratio in row]
    bench.target("Cost of a useless column, % of test loss: mean", 100 * mean(costs) - 100)
    bench.target("The same: worst", 100 * greatest(costs) - 100, high=2)


def default_fit(bench: Bench) -> None:
    """Time of a default fit beside rpart with 10-fold validation (needs --data)."""
    cases = [
        Case(one.name, partial(one.splits, 1), DEFAULT, ("fastcart", "rpart"))
        for one in sets_in(bench)
        if one.rows > 20_000
    ]
    results = bench.run("Default fits on sets over 20,000 rows", cases)
    results.show_beside("rpart")
    slowest = least(results.speedup(case, "rpart") for case in results)
    bench.target("Default fit: least speed-up over rpart", slowest, 8)
