"""Set up the columns and the threads, and grow the final tree and those of the folds."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial

from .._types import Bools
from ..criteria.base import Grown, Target
from ..data.partitions import PartitionedTable
from ..engine.dataset import LocalDataset
from ..engine.interface import Dataset, Job
from ..growth.loop import grow
from ..pruning.folds import Fold
from ..pruning.path import weakest_links
from ..pruning.scoring import HeldOut, Scores, score_fold
from ..runtime.progress import Progress
from ..runtime.threads import Threads, count_threads
from .lookahead import grow_ahead
from .params import Features, growth_params
from .problem import Problem
from .settings import Settings


def grow_trees(
    settings: Settings, problem: Problem, features: Features, folds: list[Fold], seed: int
) -> tuple[Grown, list[Scores]]:
    """Return the tree on all the rows, and the scores of each fold's tree on its held-out rows."""
    criterion, target = problem.criterion, problem.target

    def grow_tree(rows: Bools, name: str) -> Grown:
        def report(depth: int) -> None:
            threads.check()
            progress.show(f"growing {name}, depth {depth}")

        params = growth_params(settings, problem, features, rows, seed)
        own_threads = Threads(1) if side_by_side else threads
        if settings.search == "lookahead":
            return grow_ahead(problem, dataset, params, rows, own_threads, report)
        engine = dataset.engine(params.search, rows, own_threads)
        return criterion.finish(
            grow(engine, params, target.y.shape[1], report), target, engine.rows
        )

    def try_fold(index: int) -> Scores:
        fold, name = folds[index], f"fold {index + 1} of {len(folds)}"
        sequence = weakest_links(*grow_tree(fold.training_rows(problem.usable), name))
        held_out = Target(target.y, problem.weights).take(fold.test)
        route = partial(dataset.route, rows=fold.test)
        return score_fold(sequence, criterion.loss, HeldOut(route, *held_out))

    def work(_: int, index: int) -> None:
        if index < len(folds):
            scores[index] = try_fold(index)
        else:
            final.append(grow_tree(problem.usable, "final tree"))

    scores: dict[int, Scores] = {}
    final: list[Grown] = []
    with (
        Threads(count_threads(settings.n_jobs)) as threads,
        Progress(settings.verbose) as progress,
        closing(_open(settings, problem, features, bool(folds), threads, progress.show)) as dataset,
    ):
        side_by_side = bool(folds) and dataset.is_small and threads.count > 1
        threads.map(work, range(len(folds) + 1), 0 if side_by_side else 1)
    return final[0], [scores[index] for index in range(len(folds))]


def _open(
    settings: Settings,
    problem: Problem,
    features: Features,
    has_folds: bool,
    threads: Threads,
    report: Callable[[str], None],
) -> Dataset:
    """Return the dataset for the place where the table is."""
    table = problem.sample.table
    job = Job(
        problem.criterion,
        problem.target,
        features.searched,
        has_folds,
        settings.missing == "surrogate",
        settings.max_depth or math.inf,
        settings.memory_limit,
        settings.work_dir,
        has_copies=settings.search == "lookahead",
    )
    if not isinstance(table, PartitionedTable):
        return LocalDataset(table, job, threads, report)
    if job.has_surrogates:
        raise ValueError(
            "missing='surrogate' needs all columns in one place, so it does not work on Dask "
            "input. Use missing='learn'."
        )
    if job.has_copies:
        raise ValueError(
            "search='lookahead' needs all columns in one place, so it does not work on Dask "
            "input. Compute X first, or use search='greedy'."
        )
    from ..engine.cluster import ClusterDataset

    return ClusterDataset(table, job, settings.n_jobs, report)
