"""CART from end to end."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from ..criteria.base import Grown
from ..data import ColumnStore, Sample, Table, read_training, read_validation, warn_of_row_numbers
from ..model.fitted import Model
from ..pruning.folds import Fold, Rows, make_folds
from ..pruning.path import PruningSequence, weakest_links
from ..pruning.scoring import HeldOut, Scores
from ..pruning.selection import choose_subtree, cross_validate, validate
from ..runtime.threads import count_threads
from .grower import grow_trees
from .params import read_features
from .problem import Problem, Task
from .settings import Settings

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
    folds = [] if validation else _folds(settings, problem, seed)

    # Grow a large tree, and one for each fold.
    grown, fold_scores = grow_trees(settings, problem, features, folds, seed)

    # Prune it to a sequence of subtrees, and choose one.
    if validation or _needs_sequence(settings, problem, grown):
        model = _choose(_prune(grown, problem, fold_scores, validation), settings, problem)
    else:
        model = problem.model(problem.units.tree(grown.tree), None, None)
    warn_of_row_numbers(table, np.flatnonzero(np.bincount(model.tree.questions.feature)))
    return model


def _held_out(given: Sample[Table], problem: Problem, settings: Settings) -> HeldOut:
    n_threads = count_threads(settings.n_jobs)
    return HeldOut(
        lambda router: router.route(given.table, n_threads), *problem.read_held_out(given)
    )


def _needs_sequence(settings: Settings, problem: Problem, grown: Grown) -> bool:
    """Return whether to prune now. An unpruned model can mostly find its own subtrees later."""
    is_pruned = settings.pruning is not None or settings.ccp_alpha is not None
    return is_pruned or grown.risk is not None or problem.units.target != 1


def _folds(settings: Settings, problem: Problem, seed: int) -> list[Fold]:
    if not settings.pruning or settings.ccp_alpha is not None:
        return []
    sample = problem.sample
    rows = Rows(sample.table, *problem.target, sample.groups, sample.for_splitter)
    return make_folds(rows, settings.pruning, settings.cv, seed)


def _prune(
    grown: Grown, problem: Problem, fold_scores: list[Scores], validation: HeldOut | None
) -> PruningSequence:
    """Return the nested subtrees, each with its loss on held-out rows if there are any."""
    sequence = weakest_links(*grown)
    if validation:
        return validate(sequence, problem.criterion.loss, validation)
    return cross_validate(sequence, fold_scores)


def _choose(sequence: PruningSequence, settings: Settings, problem: Problem) -> Model:
    """Return the model with the subtree that the settings ask for, in the user's units."""
    alpha, shown = settings.ccp_alpha, problem.units.sequence(sequence)
    if alpha is not None:
        row = sequence.row(problem.units.risk_from_user(alpha))
    elif settings.pruning:
        row = choose_subtree(sequence, settings.selection)
        alpha = shown.path["alpha"][row]
    else:
        return problem.model(shown.tree, shown, None)
    return problem.model(shown.subtree(row), shown, float(alpha))
