"""The one description of a split: what a row must meet to take each of its two branches."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._types import Bools, Floats
from ..data.schema import Feature, Label, fold
from ..model.fitted import Model
from ..tree.questions import Question


class Cut(NamedTuple):
    """The threshold that `predict` uses, and the training values on either side of it."""

    threshold: float
    below: float
    above: float


@dataclass(slots=True, eq=False)
class Condition:
    """A requirement on one column, in the column's encoded values.

    A value of an orderable column meets it if ``low < value <= high``. A level of a nominal
    column meets it if ``accepted`` and fails it if ``rejected``. Any other row gives no answer,
    and meets it if ``missing`` is set and the row meets every condition in ``fallback``, which
    is how surrogates appear. Conditions are shared between rules and never changed.
    """

    column: int
    feature: Feature
    low: Cut | None = None
    high: Cut | None = None
    accepted: frozenset[int] = frozenset()
    rejected: frozenset[int] = frozenset()
    missing: bool = False
    fallback: tuple["Condition", ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether no value lies between ``low`` and ``high``."""
        ceiling = self.high.threshold if self.high else math.inf
        return self.low is not None and self.low.threshold >= ceiling

    @property
    def labels(self) -> list[Label]:
        """The known labels of a categorical column that meet the condition outright."""
        met, failed = self.level_codes()
        levels = enumerate(self.feature.categories)
        if self.missing and not self.fallback:
            return [label for code, label in levels if code not in failed]
        return [label for code, label in levels if code in met]

    def level_codes(self) -> tuple[frozenset[int], frozenset[int]]:
        """Return the levels of a nominal or ordered column that meet it, and those that fail."""
        if self.feature.is_nominal:
            return self.accepted, self.rejected
        codes = np.arange(len(self.feature.categories))
        met = self.answer(codes.astype(float))[1]
        return frozenset(codes[met].tolist()), frozenset(codes[~met].tolist())

    def is_answered_by(self, value: float) -> bool:
        """Return whether one value gives an answer."""
        if self.feature.is_nominal:
            return value in self.accepted or value in self.rejected
        return not math.isnan(value)

    def answer(self, values: Floats) -> tuple[Bools, Bools]:
        """Return which float64 values give an answer, and which of them meet the condition."""
        if self.feature.is_nominal:
            met = np.isin(values, list(self.accepted))
            return met | np.isin(values, list(self.rejected)), met
        met = answered = ~np.isnan(values)
        if self.low:
            met = met & (values > self.low.threshold)
        if self.high:
            met = met & (values <= self.high.threshold)
        return answered, met

    def holds(self, read: Callable[[int], Floats]) -> Bools:
        """Return which rows meet the condition, given a function that reads their columns."""
        answered, met = self.answer(read(self.column).astype(float, copy=False))
        otherwise = ~answered & self.missing
        for surrogate in self.fallback:
            otherwise &= surrogate.holds(read)
        return met | otherwise

    def chain(self) -> list["Condition"]:
        """Return a branch's own condition and its surrogates, in the order that they are asked."""
        chain = [self]
        while chain[-1].fallback:
            chain.append(chain[-1].fallback[0])
        return chain

    def merged(self, later: "Condition") -> "Condition | None":
        """Return the condition that equals this and a later one on the same column together.

        Sets of levels with surrogates have none, because each leaves different levels to them.
        """
        missing = self.missing and later.missing
        both = Condition(self.column, self.feature, missing=missing)
        if not self.feature.is_nominal:
            both.low = max(filter(None, (self.low, later.low)), default=None)
            both.high = min(filter(None, (self.high, later.high)), default=None)
            both.fallback = self.fallback + later.fallback if missing else ()
        elif self.fallback or later.fallback:
            return None
        elif missing:
            both.rejected = self.rejected | later.rejected
        elif self.missing or later.missing:
            loose, strict = (self, later) if self.missing else (later, self)
            both.accepted = strict.accepted - loose.rejected
        else:
            both.accepted = self.accepted & later.accepted
        return both


def branch(model: Model, node: int) -> Condition:
    """Return the condition under which a row at a node's parent moves on to the node."""
    tree = model.tree
    split, is_left = (node - 1) // 2, node % 2 == 1
    missing = bool(tree.missing_left[split]) == is_left
    fallback: tuple[Condition, ...] = ()
    for index in range(tree.question_start[split + 1] - 1, tree.question_start[split] - 1, -1):
        question = tree.questions[index]
        condition = _side(question, model.schema.features[question.feature], is_left)
        condition.missing, condition.fallback = missing, fallback
        missing, fallback = True, (condition,)
    return fallback[0]


def _side(question: Question, feature: Feature, is_left: bool) -> Condition:
    condition = Condition(question.feature, feature)
    cut = Cut(question.threshold, question.below, question.above)
    if feature.is_nominal:
        left = frozenset(question.left_codes.tolist())
        right = frozenset(question.right_codes.tolist())
        condition.accepted, condition.rejected = (left, right) if is_left else (right, left)
    elif is_left == question.flipped:
        condition.low = cut
    elif cut.threshold < math.inf:
        condition.high = cut
    return condition


def loose_labels(feature: Feature) -> dict[int, str]:
    """Return, by code, the folded form of each level that also matches in another case."""
    folded = {
        code: fold(text) for code, text in enumerate(feature.categories) if isinstance(text, str)
    }
    uses = Counter(folded.values())
    return {code: text for code, text in folded.items() if uses[text] == 1}
