"""CART from end to end."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from ..data import ColumnStore, Sample, Table, read_training, read_validation, warn_of_row_numbers
from ..model.fitted import Model
from ..pruning.folds import Folds, Rows, make_folds
from ..pruning.scoring import HeldOut
from ..pruning.selection import Selection, choose_subtree
from ..runtime.threads import count_threads
from .grower import open_grower
from .params import read_features
from .problem import Problem, Task
from .settings import Settings
from .validation import Outcome, Validator

#: An ``X``, and by name the arguments that have a value for each of its rows.
Arguments: TypeAlias = tuple[object, Mapping[str, object]]


def fit_model(settings: Settings, task: Task, data: Arguments, held_out: Arguments) -> Model:
    """Return the model for some training data and a validation set, which may be all None."""
    # Read.
    store, seed = ColumnStore(settings.memory_limit, settings.work_dir), settings.seed()
    problem = task.read(settings, read_training(*data, settings.categorical_features, store))
    table = problem.sample.table
    features = read_features(settings, problem)
    given = read_validation(*held_out, table.schema, problem.names, store)
    validation = None if given is None else _held_out(given, problem, settings)
    folds = _folds(settings, problem, seed) if settings.validates and not validation else Folds([])

    # Grow a large tree, shrink it, and prune it to a sequence of subtrees with their losses.
    with open_grower(settings, problem, features, bool(folds.folds), seed) as grower:
        validator = Validator(grower)
        if validation:
            outcome = validator.on_validation_set(validation)
        elif folds.folds:
            outcome = validator.on_folds(folds)
        else:
            outcome = validator.without_validation()

    # Choose one.
    model = _choose(outcome, settings, problem)
    warn_of_row_numbers(table, np.flatnonzero(np.bincount(model.tree.questions.feature)))
    return model


def _held_out(given: Sample[Table], problem: Problem, settings: Settings) -> HeldOut:
    n_threads = count_threads(settings.n_jobs)
    return HeldOut(
        lambda router: router.route(given.table, n_threads), *problem.read_held_out(given)
    )


def _folds(settings: Settings, problem: Problem, seed: int) -> Folds:
    sample = problem.sample
    rows = Rows(sample.table, *problem.target, sample.groups, sample.for_splitter)
    return make_folds(rows, settings.pruning, settings.cv, seed)


def _choose(outcome: Outcome, settings: Settings, problem: Problem) -> Model:
    """Return the model with the subtree that the settings ask for, in the user's units."""
    tree, sequence, shrinkage, folds, least_alpha = outcome
    if sequence is None:
        return problem.model(problem.units.tree(tree), None, None, shrinkage)
    alpha, shown = settings.ccp_alpha, problem.units.sequence(sequence)
    if alpha is not None:
        row = sequence.row(problem.units.risk_from_user(alpha))
    elif settings.pruning:
        row = choose_subtree(
            sequence, Selection(settings.selection, problem.n_rows), folds, least_alpha
        )
        alpha = shown.path["alpha"][row]
    else:
        return problem.model(shown.tree, shown, None, shrinkage)
    return problem.model(shown.subtree(row), shown, float(alpha), shrinkage)
