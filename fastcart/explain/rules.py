"""The tree as one rule per leaf."""

from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass
from typing import Any

import numpy as np

from .._types import Bools
from ..model.fitted import Model
from ..tree.leaves import LinearLeaves
from .conditions import Condition
from .listing import Listing, per_target
from .outcomes import Outcomes, one_or_tuple
from .outline import walk
from .wording import conjunct_text


@dataclass
class Rule:
    """What sends a row to one leaf, and what it gets there."""

    #: The leaf's node, as `apply` returns it.
    leaf: int
    #: The conditions in words.
    when: str
    #: A class, a number or a model tree's equation; a tuple with several outputs.
    prediction: Any
    #: The probability of the predicted class; None for regression.
    probability: Any
    #: The number of training rows in the leaf.
    support: int
    #: The leaf's share of the training weight.
    share: float
    path: InitVar[tuple[Condition, ...]]
    outcomes: InitVar[Outcomes]

    def __post_init__(self, path: tuple[Condition, ...], outcomes: Outcomes) -> None:
        # These are not fields, because ``pandas.DataFrame(rules)`` copies every field deeply.
        self._outcomes = outcomes
        #: The conditions as data, with exact thresholds.
        self.conditions = path

    def __str__(self) -> str:
        return f"if {self.when} then {self._outcomes.text(self.leaf)}"

    def matches(self, X: Any) -> Bools:
        """Return which rows meet every condition. Each row matches exactly one rule."""
        model = self._outcomes.model
        table = model.read(X).take(slice(None), model.tree.used_features)
        met = np.ones(table.n_rows, bool)
        for condition in self.conditions:
            met &= condition.holds(table.column)
        return met


class Rules(Listing[Rule]):
    """A tree's rules, in the order of its leaves from left to right."""

    def __init__(self, model: Model, exact: bool) -> None:
        self._outcomes = Outcomes(model, exact)
        # Rules share the conditions near the root, so each is worded once.
        self._words: dict[Condition, str] = {}
        self._leaves = [
            (entry.node, tuple(entry.path.values()))
            for entry in walk(model, model.tree.is_split)
            if not model.tree.is_split[entry.node]
        ]

    def __len__(self) -> int:
        return len(self._leaves)

    def _word(self, condition: Condition) -> str:
        if condition not in self._words:
            self._words[condition] = conjunct_text(condition, self._outcomes.exact)
        return self._words[condition]

    def _item(self, index: int) -> Rule:
        leaf, conditions = self._leaves[index]
        outcomes = self._outcomes
        tree = outcomes.model.tree
        prediction, probability = one_or_tuple(outcomes.scores(leaf)), None
        if outcomes.model.classes is not None:
            prediction, probability = one_or_tuple(outcomes.labels(leaf)), prediction
        elif isinstance(tree.leaves, LinearLeaves):
            prediction = outcomes.equation(leaf)
        return Rule(
            leaf,
            " and ".join(map(self._word, conditions)) or "true",
            prediction,
            probability,
            int(tree.n_node_samples[leaf]),
            float(tree.weighted_n_node_samples[leaf] / tree.weighted_n_node_samples[0]),
            conditions,
            outcomes,
        )

    def _text(self, items: Sequence[Rule]) -> str:
        return "\n".join([*map(str, items), *self._outcomes.notes()])

    def _records(self) -> Iterator[dict[str, Any]]:
        targets = self._outcomes.model.target_names
        for rule in self:
            record = {"leaf": rule.leaf, "when": rule.when}
            record |= per_target("prediction", rule.prediction, targets)
            if rule.probability is not None:
                record |= per_target("probability", rule.probability, targets)
            yield record | {"support": rule.support, "share": rule.share}
