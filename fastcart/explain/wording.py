"""Conditions as words."""

import heapq
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from ..data.schema import Feature
from .conditions import Bound, Condition
from .values import DAY, exact_bound, label_text, name_text, short_bound, value_text

#: A longer set of labels is shortened unless the wording is exact.
MAX_LABELS = 6


class Predicate(NamedTuple):
    """What a condition says of its column, in parts that each view can set in its own way."""

    #: One of "<=", ">", "=", "in", "not in" and "is".
    operator: str
    #: A threshold, one or more labels, or words such as "not missing".
    operand: str
    #: What becomes of the rows that give no answer, unless they simply fail.
    proviso: str = ""

    @property
    def test(self) -> str:
        """The operator and its operand, such as ``in {a, b}``."""
        is_set = self.operator in ("in", "not in")
        return f"{self.operator} " + (f"{{{self.operand}}}" if is_set else self.operand)


OR_MISSING = "or missing"
_NOT_MISSING = Predicate("is", "not missing")


def is_listed(feature: Feature) -> bool:
    """Return whether a column is ordered but has so few categories that naming them is clearer."""
    return feature.kind == "ordered" and len(feature.categories) <= MAX_LABELS


def condition_text(condition: Condition, exact: bool, enclose: bool = False) -> str:
    """Return a condition in full, such as ``age <= 9.5 or missing``.

    With `enclose`, it has the brackets that it needs to be joined to others by "and".
    """
    feature, said = condition.feature, predicate(condition, exact)
    text = f"{name_text(feature.name)} {said.test} {said.proviso}".removesuffix(" ")
    if condition.low and said.operator == "<=":
        text = f"{_bound_text(feature, condition.low, exact)} < {text}"
    return f"({text})" if enclose and said.proviso == OR_MISSING else text


def predicate(condition: Condition, exact: bool) -> Predicate:
    """Return what a condition says of its column. Of two bounds, this is the upper one."""
    if test := _test(condition, exact):
        if condition.fallback:
            return Predicate(test.operator, test.operand, f"({surrogate_text(condition, exact)})")
        return Predicate(test.operator, test.operand, OR_MISSING) if condition.missing else test
    if condition.fallback:
        fallback = f"({_fallback_text(condition, exact)})"
        return Predicate("is", _unanswered_text(condition, exact), fallback)
    return Predicate("is", "missing") if condition.missing else Predicate("in", "")


def surrogate_text(condition: Condition, exact: bool) -> str:
    """Return when a condition passes a row on to its surrogates, and to which."""
    return f"if {_unanswered_text(condition, exact)}: {_fallback_text(condition, exact)}"


def _test(condition: Condition, exact: bool) -> Predicate | None:
    """Describe the values that meet a condition outright; None if there are none."""
    feature = condition.feature
    if feature.is_nominal and condition.missing and not condition.fallback:
        return _among(feature, condition.rejected, True, exact)
    if feature.is_nominal or is_listed(feature):
        return _among(feature, condition.codes()[0], False, exact)
    if condition.is_empty:
        return None
    if condition.high:
        return Predicate("<=", _bound_text(feature, condition.high, exact))
    if condition.low:
        return Predicate(">", _bound_text(feature, condition.low, exact))
    return _NOT_MISSING


def _bound_text(feature: Feature, bound: Bound, exact: bool) -> str:
    """Return a threshold in the column's own terms."""
    value = exact_bound(feature, bound.threshold) if exact else short_bound(feature, bound)
    # A bare date would seem to include its whole day, so it is only for data without a clock.
    return value_text(feature, value, clock=bool(bound.below % DAY or bound.above % DAY))


def _unanswered_text(condition: Condition, exact: bool) -> str:
    feature, listed = condition.feature, condition.accepted | condition.rejected
    unlisted = _among(feature, listed, True, exact) if feature.is_nominal else None
    return f"missing or {unlisted.test}" if unlisted else "missing"


def _fallback_text(condition: Condition, exact: bool) -> str:
    if exact:
        return " and ".join(condition_text(each, True, enclose=True) for each in condition.fallback)
    names = dict.fromkeys(name_text(surrogate.feature.name) for surrogate in condition.fallback)
    more = any(surrogate.fallback for surrogate in condition.fallback)
    return "by " + ", ".join([*names, *["…"] * more])


def _among(feature: Feature, codes: frozenset[int], negated: bool, exact: bool) -> Predicate | None:
    """Describe some categories, or all but them; None if that leaves none."""
    n_categories = len(feature.categories)
    count = n_categories - len(codes) if negated else len(codes)
    if count == 0:
        return None
    if count == n_categories > 1:
        return _NOT_MISSING
    if count > MAX_LABELS and negated and len(codes) < count:
        return Predicate("not in", _labels_text(feature, sorted(codes), len(codes), exact))
    members: Iterable[int]
    if negated:
        members = (code for code in range(n_categories) if code not in codes)
    else:
        members = heapq.nsmallest(count if exact else MAX_LABELS, codes)
    return Predicate("=" if count == 1 else "in", _labels_text(feature, members, count, exact))


def _labels_text(feature: Feature, codes: Iterable[int], count: int, exact: bool) -> str:
    shown = count if exact or count <= MAX_LABELS else MAX_LABELS - 2
    words = [label_text(feature.categories[code]) for code in islice(codes, shown)]
    if shown < count:
        words.append(f"… {count - shown:,} more")
    return ", ".join(words)
