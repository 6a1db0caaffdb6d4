"""What nodes predict, as values and as words."""

import math
from collections.abc import Callable
from decimal import Decimal
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..model.fitted import Model
from ..tree.leaves import LinearLeaves
from .values import label_text, name_text, number_text, rounded_text

#: Significant digits, counted from the first in which the nodes' predictions differ.
DIGITS = 4


class Term(NamedTuple):
    """One column's part in a linear model; see `LinearLeaves`."""

    column: int
    slope: float
    centre: float
    low: float
    high: float
    fill: float


def terms(linear: LinearLeaves, node: int) -> list[Term]:
    """Return the terms of a node's linear model that have a slope."""
    per_node = (linear.slope, linear.centre, linear.x_low, linear.x_high)
    columns = [linear.features, *(array[node] for array in per_node), linear.fill]
    return [Term(*row) for row in zip(*(c.tolist() for c in columns), strict=True) if row[1]]


def formula(
    linear: LinearLeaves,
    node: int,
    number: Callable[[float], str],
    filled: Callable[[Term], str],
    clip: Callable[[str, float, float], str],
) -> str:
    """Return exactly what a node's linear model computes, in a language given by its parts."""

    def limited(text: str, low: float, high: float) -> str:
        return text if low == -math.inf and high == math.inf else clip(text, low, high)

    def plus(addend: float) -> str:
        return f"{'-' if addend < 0 else '+'} {number(abs(addend))}"

    parts = [number(float(linear.at_centre[node]))]
    for term in terms(linear, node):
        value = limited(filled(term), term.low, term.high)
        parts.append(f"{plus(term.slope)} * ({value} {plus(-term.centre)})")
    return limited(" ".join(parts), float(linear.y_low[node]), float(linear.y_high[node]))


def target_index(model: Model, target: int | str | None) -> int:
    """Return the position of an output that the user gave by position or name."""
    names = model.target_names
    if target is None and len(names) == 1:
        return 0
    if target in names:
        return names.index(target)
    if isinstance(target, Integral) and 0 <= target < len(names):
        return int(target)
    raise ValueError(f"target must be one of {list(names)} or its position, not {target!r}.")


def one_or_tuple(per_output: list[Any]) -> Any:
    """Return the value of a single output as it is, and those of several as a tuple."""
    return per_output[0] if len(per_output) == 1 else tuple(per_output)


def percent_text(share: float) -> str:
    """Return a share as a percentage that is 0% or 100% only if it really is."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"
    return f"{share:.0%}"


class Outcomes:
    """The predictions of a model's nodes."""

    def __init__(self, model: Model, exact: bool) -> None:
        self.model = model
        self.exact = exact
        self._spread = [float(v.max()) - float(v.min()) for v in model.tree.value[:, :, 0].T]
        self._labels = [
            list(c) if c.dtype.kind in "mM" else c.tolist() for c in model.classes or ()
        ]

    def labels(self, node: int) -> list[Any]:
        """Return the class that a node predicts for each output."""
        chosen = self.model.class_index[node].tolist()
        return [labels[index] for labels, index in zip(self._labels, chosen, strict=True)]

    def scores(self, node: int) -> list[float]:
        """Return, for each output, a node's value or the probability of its class."""
        value = self.model.tree.value[node].tolist()
        if self.model.classes is None:
            return [row[0] for row in value]
        return [row[i] for row, i in zip(value, self.model.class_index[node], strict=True)]

    def score_text(self, score: float, output: int = 0) -> str:
        """Return a predicted number or a probability."""
        if self.exact:
            return number_text(score)
        if self.model.classes is not None:
            return percent_text(score)
        return rounded_text(score, _digits(score, self._spread[output]))

    def change_text(self, before: float, after: float, output: int = 0) -> str:
        """Return the signed move between two scores, as precisely as the scores are shown."""
        change = after - before
        if self.exact:
            size = number_text(abs(change))
        elif self.model.classes is not None:
            size = f"{abs(change):.{int(abs(change) < 0.01)}%}"
        else:
            shown = [Decimal(self.score_text(score, output)) for score in (before, after)]
            size = number_text(abs(float(shown[1] - shown[0])) if math.isfinite(change) else change)
        return "-+"[change >= 0] + size

    def prediction_texts(self, node: int, scores: list[float] | None = None) -> list[str]:
        """Return a node's prediction for each output, such as ``bad 70%``."""
        texts = [self.score_text(s, k) for k, s in enumerate(scores or self.scores(node))]
        if self.model.classes is not None:
            texts = [
                f"{label} ({text})" if label[-1].isdigit() or self.exact else f"{label} {text}"
                for label, text in zip(map(label_text, self.labels(node)), texts, strict=True)
            ]
        if len(texts) == 1:
            return texts
        names = map(name_text, self.model.target_names)
        return [f"{name}: {text}" for name, text in zip(names, texts, strict=True)]

    def rows_text(self, node: int) -> str:
        """Return how many training rows reached a node."""
        return f"n={self.model.tree.n_node_samples[node]:,}"

    def mean_text(self, node: int) -> str:
        """Return the one number that sums up a node of a model tree."""
        return f"mean {self.prediction_texts(node)[0]}"

    def prediction_text(self, node: int) -> str:
        """Return a node's whole prediction on one line."""
        if not isinstance(self.model.tree.leaves, LinearLeaves):
            return "; ".join(self.prediction_texts(node))
        if self.model.tree.is_split[node]:
            return self.mean_text(node)
        return f"{name_text(self.model.target_names[0])} = {self.equation(node)}"

    def text(self, node: int) -> str:
        """Return a node's prediction and size, such as ``bad 70%, n=342``."""
        return f"{self.prediction_text(node)}, {self.rows_text(node)}"

    def equation(self, node: int) -> str:
        """Return a node's linear model; the exact form shows its limits and fill values too."""
        linear = self.model.tree.leaves
        assert isinstance(linear, LinearLeaves)
        if not self.exact:
            return " ".join(self.equation_parts(node))
        return formula(
            linear,
            node,
            number_text,
            lambda term: f"fill({self._name(term)}, {number_text(term.fill)})",
            lambda text, low, high: f"clip({text}, {number_text(low)}, {number_text(high)})",
        )

    def equation_parts(self, node: int, limit: int | None = None, times: str = " * ") -> list[str]:
        """Return the intercept and signed terms of a node's model, up to a number of terms."""
        linear = self.model.tree.leaves
        assert isinstance(linear, LinearLeaves)
        level, node_terms = float(linear.at_centre[node]), terms(linear, node)
        offsets = [term.slope * term.centre for term in node_terms]
        intercept = level - math.fsum(offsets)
        # Large terms that cancel need more digits for their sum to come out right.
        span = float(linear.y_high[node] - linear.y_low[node])
        scale = span if 0 < span < math.inf else self._spread[0] or abs(level)
        size = max(map(abs, [intercept, *offsets]))
        digits = 17 if self.exact else _digits(size, scale)
        if abs(intercept) < 1e-13 * size:  # all that is left of an intercept of zero
            intercept = 0.0
        by_effect = sorted(node_terms, key=lambda t: -abs(t.slope) * (t.high - t.low))
        parts = [rounded_text(intercept, digits)]
        for term in sorted(by_effect[:limit]):
            slope = rounded_text(abs(term.slope), digits)
            parts.append(f"{'-' if term.slope < 0 else '+'} {slope}{times}{self._name(term)}")
        rest = len(node_terms) + 1 - len(parts)
        return parts + [f"… and {rest} more"] * (rest > 0)

    def notes(self) -> list[str]:
        """Return what a reader needs to know that the nodes' own words leave out."""
        tree, notes = self.model.tree, []
        if self.model.costs is not None:
            notes.append("Each node predicts the class of least expected cost.")
        if not self.exact and len(tree.questions.feature) > len(tree.missing_left):
            notes.append("Surrogates are named only; exact=True spells them out.")
        if not self.exact and isinstance(tree.leaves, LinearLeaves):
            clipped = np.isfinite(tree.leaves.y_low).any()
            limits = " and stay near the range that their leaf saw" if clipped else ""
            notes.append(f"Equations fill in missing values{limits}; exact=True shows how.")
        return notes

    def _name(self, term: Term) -> str:
        return name_text(self.model.schema.features[term.column].name)


def _digits(number: float, spread: float) -> int:
    if not 0 < spread < abs(number) < math.inf:
        return DIGITS
    return min(17, DIGITS + int(math.log10(abs(number)) - math.log10(spread)))
