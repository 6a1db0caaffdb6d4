"""Read the arguments of ``fit``, set up the place where the columns are kept, and run the fit."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ..criteria.design import make_design
from ..data import read_matching, read_training, target_column
from ..data.schema import Schema
from ..data.table import Table
from ..engine.local import LocalDataset
from ..growth.rules import make_feature_rules
from ..model.fitted import Model
from ..pruning.folds import Sample, make_folds
from ..runtime.progress import Progress
from ..runtime.threads import Threads, count_threads
from .fit import Fit, ValidationSet
from .problem import Problem, classification, regression
from .settings import Settings


def is_dask(data: object) -> bool:
    """Return whether the data is a Dask collection."""
    return hasattr(data, "__dask_graph__")


def train(
    settings: Settings, classifies: bool, data: tuple[Any, Any, Any], held_out: tuple[Any, Any, Any]
) -> Model:
    """Return the model for ``(X, y, sample_weight)``, and the same for validation or Nones."""
    X, y, weights = data
    table: Any
    if is_dask(X):
        from ..engine import cluster, partitions

        table, y, weights = partitions.read_training(X, y, weights, settings)
        make_dataset: Any = cluster.ClusterDataset
    else:
        table, y = read_training(X, y, settings.categorical_features)
        make_dataset = LocalDataset
    problem = (classification if classifies else regression)(settings, y, weights, table.n_rows)
    if settings.criterion == "linear":
        settings, problem = _with_design(settings, problem, table, y)
    target, schema, seed = problem.target, table.schema, settings.seed()
    limits = make_feature_rules(settings, schema, target)
    validation = _read_validation(schema, problem, *held_out)

    usable = np.ones(table.n_rows, bool) if target.weights is None else target.weights > 0
    folds = []
    if settings.pruning and settings.ccp_alpha is None and validation is None:
        rows = np.empty((table.n_rows, 0)) if table.lazy else X  # what a splitter can count
        folds = make_folds(Sample(target.y, usable, (rows, y)), settings.pruning, settings.cv, seed)
    with (
        Threads(count_threads(settings.n_jobs)) as threads,
        Progress(settings.verbose) as progress,
        closing(make_dataset(table, target, settings, bool(folds) or not usable.all())) as dataset,
    ):
        dataset.sort(threads, progress.show)
        fit = Fit(settings, problem, dataset, usable, limits, seed, threads, progress)
        return fit.model(folds, validation)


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


def _read_validation(
    schema: Schema, problem: Problem, X: Any, y: Any, weights: Any
) -> ValidationSet | None:
    if X is None and y is None and weights is None:
        return None
    if X is None or y is None:
        raise ValueError("A validation set needs both X_val and y_val.")
    if is_dask(X):
        raise ValueError("X_val cannot be a Dask collection. Compute it, or use pruning='holdout'.")
    table = read_matching(X, schema, np.arange(len(schema)), "validation on X_val")
    return ValidationSet(
        table, *problem.read_validation(target_column(X, y), weights, table.n_rows)
    )
