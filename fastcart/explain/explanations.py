"""Why each row got its prediction."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from ..data import Feature, Table, read_explained
from ..model.fitted import Model
from .conditions import Condition, Cut, branch
from .listing import Listing, per_target
from .outcomes import Outcomes, one_or_tuple
from .values import exact_bound, label_text, name_text, native_value, short_bound, value_text
from .wording import condition_text


@dataclass(frozen=True)
class Step:
    """One move down the tree."""

    #: The node that the row moved to.
    node: int
    #: The column that decided: the split's own, or a surrogate's.
    column: str
    #: The row's own value in that column; None if it is missing.
    value: Any
    #: What was true of the row, in words.
    condition: str
    #: The number predicted at the node, or the probability there of the class finally predicted.
    estimate: Any
    #: How far this step moved the estimate.
    change: Any


@dataclass(frozen=True)
class Explanation:
    """One row's way from the root to its leaf. With several outputs, estimates are tuples."""

    row: int
    leaf: int
    #: What `predict` returns for the row.
    prediction: Any
    #: The estimate at the root, which the steps' changes add to.
    baseline: Any
    steps: tuple[Step, ...]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text

    __repr__ = __str__


@dataclass(frozen=True)
class _Fact:
    """What one question found out about a row."""

    column: str
    value: Any
    condition: str
    value_text: str = ""


class Explanations(Listing[Explanation]):
    """An explanation for each row of some data."""

    def __init__(self, model: Model, X: Any, exact: bool) -> None:
        self._model, self._outcomes = model, Outcomes(model, exact)
        # A copy, since explanations are made on demand and the user may change X meanwhile.
        self._table, self._unseen = read_explained(X, model.schema, model.tree.used_features)
        self._leaves = model.router.apply(self._table)
        self._branch = cache(partial(branch, model))
        self._bare_text = cache(partial(_bare_text, exact=exact))

    def __len__(self) -> int:
        return len(self._leaves)

    def _item(self, index: int) -> Explanation:
        model, leaf = self._model, int(self._leaves[index])
        nodes = model.router.paths(self._leaves[index : index + 1])[1]
        row = self._table.take(slice(index, index + 1), model.tree.used_features)
        if model.classes is not None:
            outputs = np.arange(model.tree.n_outputs)
            estimates = model.tree.value[nodes[:, None], outputs, model.class_index[leaf]]
        else:
            estimates = model.tree.leaves.predict(row, np.zeros_like(nodes), nodes)[:, :, 0]
        path, scores = nodes.tolist(), estimates.tolist()
        facts = [self._decisive(self._branch(node), row, index) for node in path[1:]]
        changes = np.diff(estimates, axis=0).tolist()
        steps = tuple(
            Step(node, fact.column, fact.value, fact.condition, *map(one_or_tuple, moves))
            for node, fact, *moves in zip(path[1:], facts, scores[1:], changes, strict=True)
        )
        prediction = scores[-1] if model.classes is None else self._outcomes.labels(leaf)
        text = self._table_text(index, leaf, facts, scores)
        return Explanation(
            index, leaf, one_or_tuple(prediction), one_or_tuple(scores[0]), steps, text
        )

    def _decisive(self, condition: Condition, row: Table, index: int) -> _Fact:
        """Return the answer that sent a row down a branch, after those that it could not give."""
        silent: list[_Fact] = []
        for question in condition.chain():
            value = row.column(question.column)[0]
            if question.is_answered_by(float(value)):
                fact = self._answer(question, value)
                reasons = [f"{unanswered.condition}; " for unanswered in silent]
                return replace(fact, condition="".join(reasons) + fact.condition)
            unseen = self._unseen.get((question.column, index))
            silent.append(_no_answer(question.feature, float(value), unseen))
        return replace(silent[0], condition="; ".join(fact.condition for fact in silent))

    def _answer(self, question: Condition, stored: "np.floating[Any]") -> _Fact:
        feature, value = question.feature, float(stored)
        bound, shown = None, value
        if cut := question.low or question.high:
            bound = _bound_met(feature, cut, value, self._outcomes.exact)
            brief = float(str(stored))  # a float32 as its owner would write it
            if feature.kind == "number" and (brief <= bound) == (value <= bound):
                shown = brief
        words, text = self._bare_text(question, bound), value_text(feature, shown)
        is_stated = words == f"{name_text(feature.name)} = {text}"
        return _Fact(feature.name, native_value(feature, value), words, "" if is_stated else text)

    def _table_text(
        self, row: int, leaf: int, facts: list[_Fact], scores: list[list[float]]
    ) -> str:
        outcomes = self._outcomes
        cells = [("all rows", "")] + [(fact.condition, fact.value_text) for fact in facts]
        words = [
            f"{condition} (it is {value})" if value else condition for condition, value in cells
        ]
        numbers = [", ".join(map(outcomes.score_text, s, range(len(s)))) for s in scores]
        changes = [""] + [
            ", ".join(map(outcomes.change_text, before, after, range(len(after))))
            for before, after in pairwise(scores)
        ]
        left, middle, right = (max(map(len, column)) for column in (words, numbers, changes))
        prediction = "; ".join(outcomes.prediction_texts(leaf, scores[-1]))
        lines = [f"row {row} → {prediction}, {outcomes.rows_text(leaf)}"] + [
            f"  {word:<{min(left, 72)}}  {number:>{middle}}  {change:>{right}}".rstrip()
            for word, number, change in zip(words, numbers, changes, strict=True)
        ]
        return "\n".join(lines)

    def _text(self, items: Sequence[Explanation]) -> str:
        return "\n\n".join(map(str, items))

    def _records(self) -> Iterator[dict[str, Any]]:
        targets = self._model.target_names
        for item in self:
            start = Step(0, "", None, "all rows", item.baseline, item.baseline)
            for depth, step in enumerate((start, *item.steps)):
                yield {
                    "row": item.row,
                    "step": depth,
                    "node": step.node,
                    "column": step.column if depth else None,
                    # As text, because one column of a frame holds one type.
                    "value": None if step.value is None else str(step.value),
                    "condition": step.condition,
                    **per_target("estimate", step.estimate, targets),
                    **per_target("change", step.change, targets),
                }


def _no_answer(feature: Feature, value: float, unseen: Any) -> _Fact:
    name = name_text(feature.name)
    if unseen is not None:
        return _Fact(feature.name, unseen, f"{name} = {label_text(unseen)}, unseen in training")
    if math.isnan(value):
        return _Fact(feature.name, None, f"{name} is missing")
    words = f"{name} = {value_text(feature, value)}, unseen at this split"
    return _Fact(feature.name, native_value(feature, value), words)


def _bare_text(question: Condition, bound: float | None, exact: bool) -> str:
    """Word a condition for a row that answers it, with the given bound."""
    met = replace(question, missing=False, fallback=())
    if bound is not None:
        tight = Cut(bound, bound, bound)  # with no room around it, it is worded as it stands
        met.low, met.high = met.low and tight, met.high and tight
    return condition_text(met, exact)


def _bound_met(feature: Feature, cut: Cut, value: float, exact: bool) -> float:
    """Return the briefest bound that has a value on the same side as the threshold has it."""
    bounds = [short_bound(feature, cut)] * (not exact) + [exact_bound(feature, cut.threshold)]
    side = value <= cut.threshold
    return next((bound for bound in bounds if (value <= bound) == side), cut.threshold)
