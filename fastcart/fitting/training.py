"""Read the arguments of ``fit``, set up the place where the columns are kept, and run the fit."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ..criteria.design import make_design
from ..data import ColumnStore, read_training, read_validation, warn_of_row_numbers
from ..data.partitions import PartitionedTable
from ..data.table import Table
from ..engine.cluster import ClusterDataset
from ..engine.local import LocalDataset
from ..growth.rules import make_feature_rules
from ..model.fitted import Model
from ..pruning.folds import Rows, make_folds
from ..runtime.progress import Progress
from ..runtime.threads import Threads, count_threads
from .fit import Fit, ValidationSet
from .problem import Problem, classification, regression
from .settings import Settings

#: An ``X``, and by name the arguments that have a value for each of its rows.
Arguments = tuple[object, Mapping[str, object]]


def train(settings: Settings, classifies: bool, data: Arguments, held_out: Arguments) -> Model:
    """Return the model for some training data and a validation set, which may be all None."""
    store = ColumnStore(settings.memory_limit, settings.work_dir)
    sample = read_training(*data, settings.categorical_features, store)
    table, y, weights = sample.table, sample.y, sample.weights
    make_dataset: Any = LocalDataset
    if isinstance(table, PartitionedTable):
        if settings.criterion == "linear":
            raise ValueError("A model tree cannot be fitted on Dask input. Compute X first.")
        make_dataset = ClusterDataset
    problem = (classification if classifies else regression)(settings, y, weights, table.n_rows)
    if settings.criterion == "linear":
        settings, problem = _with_design(settings, problem, table, y.to_numpy())
    target, schema, seed = problem.target, table.schema, settings.seed()
    limits = make_feature_rules(settings, schema, target)
    validation = None
    if held := read_validation(*held_out, schema, problem.names, store):
        read = problem.read_validation(held.y, held.weights, held.table.n_rows)
        validation = ValidationSet(held.table, *read)

    usable = np.ones(table.n_rows, bool) if target.weights is None else target.weights > 0
    folds = []
    if settings.pruning and settings.ccp_alpha is None and validation is None:
        rows = Rows(table, target.y, target.weights, sample.groups, sample.for_splitter)
        folds = make_folds(rows, settings.pruning, settings.cv, seed)
    with (
        Threads(count_threads(settings.n_jobs)) as threads,
        Progress(settings.verbose) as progress,
        closing(make_dataset(table, target, settings, bool(folds) or not usable.all())) as dataset,
    ):
        dataset.sort(threads, progress.show)
        fit = Fit(settings, problem, dataset, usable, limits, seed, threads, progress)
        model = fit.model(folds, validation)
    warn_of_row_numbers(table, np.unique(model.tree.questions.feature))
    return model


def _with_design(
    settings: Settings, problem: Problem, table: Table, y: Any
) -> tuple[Settings, Problem]:
    """Add the leaf features. By default a leaf has more rows than its equation has numbers."""
    target = problem.target
    if target.y.shape[1] > 1:
        raise ValueError("A model tree has one output, but y has several. Fit a model for each.")
    design = make_design(
        table, settings.leaf_features, target.y[:, 0], np.asarray(y).dtype, target.weights
    )
    if not settings.min_samples_leaf:
        settings = replace(settings, min_samples_leaf=len(design.features) + 2)
    return settings, replace(problem, target=replace(target, design=design))
