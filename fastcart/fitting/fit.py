"""CART from end to end: grow a large tree, find its subtrees, and choose one by validation."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels.planes import Planes
from .._types import Array, Bools, Floats
from ..data.table import Table
from ..engine import Dataset
from ..engine.share import Share
from ..growth.assembly import assemble
from ..growth.equations import LeafFitter
from ..growth.loop import grow
from ..growth.rules import FeatureRules, Rules, make_rules
from ..model.fitted import Model
from ..pruning.folds import Fold
from ..pruning.path import PruningSequence, impurity_risk, weakest_links
from ..pruning.scoring import HeldOut, Scores, score_fold
from ..pruning.selection import choose_subtree, cross_validate, validate
from ..runtime.progress import Progress
from ..runtime.threads import Threads
from ..tree.nodes import Tree
from .problem import Problem
from .settings import Settings


class ValidationSet(NamedTuple):
    table: Table
    y: Array
    weights: Floats | None


class Grown(NamedTuple):
    """A large tree, and its risk at each node unless that follows from the impurities."""

    tree: Tree
    risk: Floats | None

    def sequence(self) -> PruningSequence:
        return weakest_links(
            self.tree, impurity_risk(self.tree) if self.risk is None else self.risk
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """One call of ``fit``."""

    settings: Settings
    problem: Problem
    data: Dataset
    #: The rows that have any weight.
    usable: Bools
    limits: FeatureRules
    seed: int
    threads: Threads
    progress: Progress

    def model(self, folds: list[Fold], validation: ValidationSet | None) -> Model:
        """Grow the tree and prune it as the settings ask."""
        settings, problem = self.settings, self.problem
        grown, scores = self._grow_all(folds)
        alpha, tree, sequence = settings.ccp_alpha, problem.tree_for_user(grown.tree), None
        if settings.pruning or alpha is not None or validation or grown.risk is not None:
            sequence, row = cross_validate(grown.sequence(), scores), None
            if validation:
                table, y, weights = validation
                held_out = HeldOut(lambda r: r.route(table, self.threads.count), y, weights)
                sequence = validate(sequence, problem.loss, held_out)
            if alpha is not None:
                row = sequence.row(problem.risk_from_user(alpha))
            elif settings.pruning:
                row = choose_subtree(sequence, settings.selection)
            sequence = problem.sequence_for_user(sequence)
            if row is not None:
                tree = sequence.subtree(row)
                alpha = float(sequence.path["alpha"][row] if alpha is None else alpha)
        return Model(
            self.data.schema,
            tree,
            problem.classes,
            problem.costs,
            problem.names,
            sequence,
            alpha,
            settings.criterion,
            problem.weights is not None,
        )

    def _grow_all(self, folds: list[Fold]) -> tuple[Grown, list[Scores]]:
        """Return the tree on all rows, and the scores of the folds' trees."""
        side_by_side = bool(folds) and self.data.is_small and self.threads.count > 1
        threads = Threads(1) if side_by_side else self.threads

        def work(_: int, index: int) -> Any:
            if index < len(folds):
                return self._try_fold(folds[index], threads, f"fold {index + 1} of {len(folds)}")
            is_last_use = not side_by_side and self.usable.all()
            return self._grow(None if is_last_use else self.usable, threads, "final tree")

        tasks = range(len(folds) + 1)
        results = self.threads.map(work, tasks, 0 if side_by_side else 1)
        return results[-1], results[:-1]

    def _grow(self, rows: Bools | None, threads: Threads, name: str) -> Grown:
        def report(depth: int) -> None:
            self.threads.check()
            self.progress.show(f"growing {name}, depth {depth}")

        target, rules = self.problem.target, self._rules(rows)
        engine = self.data.engine(rules, rows, threads)
        levels, kept = grow(engine, rules, self.seed, report)
        kernel = engine.criterion if isinstance(engine, Share) else None
        del engine  # the sorted columns are no longer needed
        tree = assemble(levels, self.data, rules, target.y.shape[1], threads)
        if isinstance(kernel, Planes) and (design := target.design):
            unit = design.row_weight(self.usable if rows is None else rows, target.weights)
            fitter = LeafFitter(
                kernel, design, self.settings.ridge, unit, self.settings.extrapolate
            )
            tree = fitter.fit(tree, levels)
        return Grown(*self.problem.judged(tree if kept is None else tree.subtree(kept)))

    def _rules(self, rows: Bools | None) -> Rules:
        weights, rows = self.problem.target.weights, self.usable if rows is None else rows
        n_rows = int(np.count_nonzero(rows))
        weight = n_rows if weights is None else float(weights.sum(where=rows))
        rules = make_rules(self.settings, self.limits, n_rows, weight)
        return replace(rules, min_gain=self.problem.risk_from_user(rules.min_gain))

    def _try_fold(self, fold: Fold, threads: Threads, name: str) -> Scores:
        sequence = self._grow(fold.training_rows(self.usable), threads, name).sequence()
        weights = self.problem.weights
        held_out = HeldOut(
            lambda router: self.data.route(router, fold.test),
            self.problem.target.y[fold.test],
            None if weights is None else weights[fold.test],
        )
        return score_fold(sequence, self.problem.loss, held_out)
