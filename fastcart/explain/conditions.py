"""The one description of a split: what a row must meet to take each of its two branches."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..data.schema import Feature, Label
from ..model.fitted import Model
from ..tree.questions import Question


class Bound(NamedTuple):
    """One end of a condition's interval. Times count microseconds.

    Attributes
    ----------
    threshold : float
        The threshold that `predict` uses.
    below, above : float
        The nearest training values on either side of it.
    """

    threshold: float
    below: float
    above: float


@dataclass(slots=True, eq=False)
class Condition:
    """A requirement on one column, with nothing rounded. Rules share these, so never change one.

    Attributes
    ----------
    column : int
        The column's position.
    feature : Feature
        Its ``name``, ``kind`` and ``categories``. A category's code is its position among those.
    low, high : Bound or None
        A value that has an order meets the condition if ``low.threshold < x <= high.threshold``.
    accepted, rejected : frozenset of int
        The codes of the unordered categories that meet the condition, and of those that fail it.
    labels : list
        The known categories that meet the condition outright.
    missing : bool
        Any other row gives no answer. It meets the condition if this is true and the row meets
        every condition in `fallback`.
    fallback : tuple of Condition
        The surrogates.

    Examples
    --------
    >>> from fastcart import CARTClassifier
    >>> model = CARTClassifier(pruning=None).fit([[1.0], [2.0], [2.0]], ["no", "yes", "yes"])
    >>> (condition,) = model.to_rules()[0].conditions
    >>> condition.feature.name, condition.low, condition.high.threshold, condition.missing
    ('x0', None, 1.5, False)
    """

    column: int
    feature: Feature
    low: Bound | None = None
    high: Bound | None = None
    accepted: frozenset[int] = frozenset()
    rejected: frozenset[int] = frozenset()
    missing: bool = False
    fallback: tuple["Condition", ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether no value lies between ``low`` and ``high``."""
        low, high = self._interval
        return self.low is not None and low >= high

    @property
    def _interval(self) -> tuple[float, float]:
        low, high = self.low, self.high
        return low.threshold if low else -math.inf, high.threshold if high else math.inf

    @property
    def labels(self) -> list[Label]:
        """The known labels of a categorical column that meet the condition outright."""
        met, failed = self.codes()
        categories = enumerate(self.feature.categories)
        if self.missing and not self.fallback:
            return [label for code, label in categories if code not in failed]
        return [label for code, label in categories if code in met]

    def codes(self) -> tuple[frozenset[int], frozenset[int]]:
        """Return the codes of the categories that meet the condition, and of those that fail it."""
        if self.feature.is_nominal:
            return self.accepted, self.rejected
        low, high = self._interval
        codes = frozenset(range(len(self.feature.categories)))
        met = frozenset(code for code in codes if low < code <= high)
        return met, codes - met

    def chain(self) -> list["Condition"]:
        """Return a branch's own condition and its surrogates, in the order that they are asked."""
        chain = [self]
        while chain[-1].fallback:
            chain.append(chain[-1].fallback[0])
        return chain

    def merged(self, later: "Condition") -> "Condition | None":
        """Return the condition that equals this and a later one on the same column together.

        Sets of categories with surrogates have none, since each passes different ones on.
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
    bound = Bound(question.threshold, question.below, question.above)
    if feature.is_nominal:
        left = frozenset(question.left_codes.tolist())
        right = frozenset(question.right_codes.tolist())
        if bound.threshold == math.inf:  # The question is only whether there is a value.
            left = frozenset(range(len(feature.categories)))
        condition.accepted, condition.rejected = (left, right) if is_left else (right, left)
    elif is_left == question.flipped:
        condition.low = bound
    elif bound.threshold < math.inf:
        condition.high = bound
    return condition
