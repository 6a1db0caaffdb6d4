"""The questions that splits ask about a row.

A split asks its questions in order: its own, then any surrogates. The first that the row can answer
decides, and a row that can answer none goes to the split's missing side. The rule for one question
is written once, in src/tree/questions.pxd.
"""

from dataclasses import dataclass
from typing import NamedTuple

from .._types import Bools, Floats, Ints
from .ragged import offsets, ranges


class Question(NamedTuple):
    """One question about one column. A missing value cannot answer it.

    A numeric question sends ``x <= threshold`` left (right if ``flipped``). Any threshold in
    ``[below, above)`` routes the training rows alike. A threshold of +inf asks only whether the
    value is missing. A question on a nominal column has a NaN threshold and lists the codes
    that go each way; any other code cannot answer it.
    """

    feature: int
    threshold: float
    below: float
    above: float
    flipped: bool
    left_codes: Ints
    right_codes: Ints


@dataclass(frozen=True, eq=False)
class Questions:
    """Many questions as parallel arrays; see `Question` for their meaning."""

    feature: Ints
    threshold: Floats
    below: Floats
    above: Floats
    flipped: Bools
    #: The fraction of the root's risk that the question earns for its column.
    importance: Floats
    #: Question ``q`` owns ``category_start[q]:category_start[q + 1]`` of the next two arrays.
    category_start: Ints
    #: The codes ascend within each question.
    category_code: Ints
    category_left: Bools

    def __getitem__(self, index: int) -> Question:
        span = slice(self.category_start[index], self.category_start[index + 1])
        codes, left = self.category_code[span], self.category_left[span]
        return Question(
            int(self.feature[index]),
            float(self.threshold[index]),
            float(self.below[index]),
            float(self.above[index]),
            bool(self.flipped[index]),
            codes[left],
            codes[~left],
        )

    def take(self, chosen: Ints) -> "Questions":
        """Return the chosen questions."""
        counts = self.category_start[chosen + 1] - self.category_start[chosen]
        categories = ranges(self.category_start[chosen], counts)
        return Questions(
            self.feature[chosen],
            self.threshold[chosen],
            self.below[chosen],
            self.above[chosen],
            self.flipped[chosen],
            self.importance[chosen],
            offsets(counts),
            self.category_code[categories],
            self.category_left[categories],
        )
