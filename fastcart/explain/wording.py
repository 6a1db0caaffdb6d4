"""Conditions as words."""

import heapq
from collections.abc import Iterable
from itertools import islice

from ..data.schema import Feature
from .conditions import Condition, Cut
from .values import DAY, exact_bound, label_text, name_text, short_bound, value_text

#: A longer set of labels is shortened unless the wording is exact.
MAX_LABELS = 6


def is_listed(feature: Feature) -> bool:
    """Return whether a column is ordered but has so few levels that naming them is clearer."""
    return feature.kind == "ordered" and len(feature.categories) <= MAX_LABELS


def condition_text(condition: Condition, exact: bool) -> str:
    """Return a condition in full, such as ``age <= 9.5 or missing``."""
    name = name_text(condition.feature.name)
    low, high = condition.low, condition.high
    if low and high and not condition.is_empty and not is_listed(condition.feature):
        lower, upper = (bound_text(condition.feature, cut, exact) for cut in (low, high))
        return f"{lower} < {name} <= {upper}{_missing_text(condition, exact)}"
    return f"{name} {''.join(predicate_parts(condition, exact))}"


def conjunct_text(condition: Condition, exact: bool) -> str:
    """Return a condition in a form that is safe to join to others with "and"."""
    text = condition_text(condition, exact)
    return f"({text})" if text.endswith(" or missing") else text


def predicate_parts(condition: Condition, exact: bool) -> tuple[str, str]:
    """Return what one branch says of its column's values, and then of missing ones."""
    feature = condition.feature
    if feature.is_nominal and condition.missing and not condition.fallback:
        test = _labels_text(feature, condition.rejected, True, exact)
    elif feature.is_nominal:
        test = _labels_text(feature, condition.accepted, False, exact)
    elif is_listed(feature):
        test = _labels_text(feature, condition.level_codes()[0], False, exact)
    elif condition.is_empty:
        test = ""
    elif condition.high:
        test = f"<= {bound_text(feature, condition.high, exact)}"
    elif condition.low:
        test = f"> {bound_text(feature, condition.low, exact)}"
    else:
        test = "is not missing"
    if test:
        return test, _missing_text(condition, exact)
    if condition.fallback:
        return f"is {_unanswered_text(condition, exact)}", f" ({_fallback_text(condition, exact)})"
    return "is missing" if condition.missing else "in {}", ""


def bound_text(feature: Feature, cut: Cut, exact: bool) -> str:
    """Return a threshold in the column's own terms."""
    bound = exact_bound(feature, cut.threshold) if exact else short_bound(feature, cut)
    # A bare date would seem to include its whole day, so it is only for data without a clock.
    return value_text(feature, bound, clock=bool(cut.below % DAY or cut.above % DAY))


def surrogate_text(condition: Condition, exact: bool) -> str:
    """Return when a condition passes a row on to its surrogates, and to which."""
    return f"if {_unanswered_text(condition, exact)}: {_fallback_text(condition, exact)}"


def _missing_text(condition: Condition, exact: bool) -> str:
    if condition.fallback:
        return f" ({surrogate_text(condition, exact)})"
    return " or missing" if condition.missing else ""


def _unanswered_text(condition: Condition, exact: bool) -> str:
    feature, listed = condition.feature, condition.accepted | condition.rejected
    if feature.is_nominal and len(listed) < len(feature.categories):
        return f"missing or {_labels_text(feature, listed, True, exact)}"
    return "missing"


def _fallback_text(condition: Condition, exact: bool) -> str:
    if exact:
        return " and ".join(conjunct_text(surrogate, True) for surrogate in condition.fallback)
    names = dict.fromkeys(name_text(surrogate.feature.name) for surrogate in condition.fallback)
    more = any(surrogate.fallback for surrogate in condition.fallback)
    return "by " + ", ".join([*names, *["…"] * more])


def _labels_text(feature: Feature, codes: frozenset[int], negated: bool, exact: bool) -> str:
    """Describe some levels, or all but them; "" if that is none."""
    n_levels = len(feature.categories)
    count = n_levels - len(codes) if negated else len(codes)
    if count == 0:
        return ""
    if count == n_levels > 1:
        return "is not missing"
    if count > MAX_LABELS and negated and len(codes) < count:
        return "not in " + _set_text(feature, sorted(codes), len(codes), exact)
    members: Iterable[int]
    if negated:
        members = (code for code in range(n_levels) if code not in codes)
    else:
        members = heapq.nsmallest(count if exact else MAX_LABELS, codes)
    if count == 1:
        return f"= {label_text(feature.categories[next(iter(members))])}"
    return "in " + _set_text(feature, members, count, exact)


def _set_text(feature: Feature, codes: Iterable[int], count: int, exact: bool) -> str:
    shown = count if exact or count <= MAX_LABELS else MAX_LABELS - 2
    words = [label_text(feature.categories[code]) for code in islice(codes, shown)]
    if shown < count:
        words.append(f"… {count - shown:,} more")
    return "{" + ", ".join(words) + "}"
