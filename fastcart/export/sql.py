"""The tree as one SQL expression.

Databases limit nesting, older SQLite to about 18 levels, so the tree is not written as one CASE
per split. The first WHEN that holds wins, so one side of each split simply follows the other
in the same CASE. Only the shallower side nests, and if that is itself too deep, its condition
is repeated before each of its own WHENs instead.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ..explain.conditions import Condition, branch
from ..explain.equations import Term, formula
from ..explain.values import TIME_KINDS
from ..model.fitted import Model
from ..tree.leaves import LinearLeaves
from ..tree.nodes import Tree
from .dialects import DIALECTS, Dialect
from .labels import plain_labels

MAX_NESTING = 5
#: SQLite and DuckDB limit an expression's depth to 1,000, and each term of a sum adds a level.
MAX_TERMS = 400


def to_sql(model: Model, dialect: str, output: str, label: object, target: int | str | None) -> str:
    """Return an expression that computes the chosen output for a row."""
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {list(DIALECTS)}, not {dialect!r}.")
    sql = DIALECTS[dialect]
    sql.check_names(model.schema.names, model.tree.used_features)
    leaf_text = _leaf_writer(model, sql, output, label, target)
    expression = _case(model.tree, lambda node: _branch_test(sql, branch(model, node)), leaf_text)
    is_real = output == "probability" or (output == "prediction" and model.classes is None)
    return sql.real(expression) if is_real else expression


def _case(tree: Tree, test: Callable[[int], str], leaf_text: Callable[[int], str]) -> str:
    left, nesting = tree.children_left.tolist(), _nesting(tree)
    if not nesting[0]:
        return leaf_text(0)
    lines = ["CASE"]
    # Each item is a finished line, or a node with the tests that guard it and its indent.
    stack: list[str | tuple[int, tuple[str, ...], str]] = ["END", (0, (), "  ")]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            lines.append(item)
            continue
        node, guards, indent = item
        start = f"{indent}WHEN {' AND '.join(guards)} THEN" if guards else f"{indent}ELSE"
        if not nesting[node]:
            lines.append(f"{start} {leaf_text(node)}")
        elif guards and nesting[node] < MAX_NESTING:
            lines.append(f"{start} CASE")
            stack += [f"{indent}END", (node, (), indent + "  ")]
        else:
            first, second = sorted((left[node], left[node] + 1), key=nesting.__getitem__)
            stack += [(second, guards, indent), (first, (*guards, test(first)), indent)]
    return "\n".join(lines)


def _nesting(tree: Tree) -> list[int]:
    """Return how deeply the CASEs under each node would nest with no limit."""
    nesting = [0] * tree.node_count
    for split, node in reversed(list(enumerate(tree.splits.tolist()))):
        shallow, deep = sorted(nesting[2 * split + 1 : 2 * split + 3])
        nesting[node] = max(shallow + 1, deep)
    return nesting


def _branch_test(sql: Dialect, condition: Condition) -> str:
    """Return a test that is true for exactly the rows that meet a branch's condition."""
    if condition.feature.categories and not condition.fallback:
        met, failed = condition.codes()
        if condition.missing:
            return f"({_among(sql, condition, failed)}) IS NOT {sql.true}"
        return _among(sql, condition, met)
    chain = condition.chain()
    tests = [_question(sql, part) for part in chain] + [sql.true] * chain[-1].missing
    return tests[0] if len(tests) == 1 else f"COALESCE({', '.join(tests)})"


def _question(sql: Dialect, condition: Condition) -> str:
    """Return the test of a single question, which is NULL when it has no answer."""
    feature = condition.feature
    if feature.categories:
        met, failed = (_among(sql, condition, codes) for codes in condition.codes())
        return f"CASE WHEN {met} THEN {sql.true} WHEN {failed} THEN {sql.false} END"
    is_time = feature.kind in TIME_KINDS
    column = sql.time_column(feature) if is_time else sql.number_column(feature.name)
    bound = condition.low or condition.high
    if bound is None or condition.is_empty:
        return f"CASE WHEN {column} IS NOT NULL THEN {sql.literal(bound is None)} END"
    if is_time:
        moment = sql.time(feature, _first_after(bound.threshold))
        return f"{column} {'>=' if condition.low else '<'} {moment}"
    return f"{column} {'>' if condition.low else '<='} {sql.number(bound.threshold)}"


def _among(sql: Dialect, condition: Condition, codes: Iterable[int]) -> str:
    feature = condition.feature
    by_column: dict[str, list[str]] = {}
    for code in sorted(codes):
        label = feature.categories[code]
        if code in feature.loose_labels:
            column, label = sql.folded_column(feature.name), feature.loose_labels[code]
        elif isinstance(label, str):
            column = sql.text_column(feature.name)
        else:
            column = sql.identifier(feature.name)
        by_column.setdefault(column, []).append(sql.literal(label))
    tests = [f"{column} IN ({', '.join(labels)})" for column, labels in by_column.items()]
    return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else sql.false


def _first_after(threshold: float) -> int:
    """Return the first microsecond past a threshold, as columns may hold finer units."""
    after = math.floor(threshold) + 1
    while float(after) <= threshold:  # Centuries from 1970, floats skip some microseconds.
        after += 1
    return after


def _leaf_writer(
    model: Model, sql: Dialect, output: str, label: object, target: int | str | None
) -> Callable[[int], str]:
    if output not in ("prediction", "probability", "leaf"):
        raise ValueError(f'output must be "prediction", "probability" or "leaf", not {output!r}.')
    if label is not None and output != "probability":
        raise ValueError('label chooses a probability; pass output="probability" with it.')
    if output == "leaf":
        return str
    tree, index = model.tree, model.output_index(target)
    if output == "probability":
        column = _class_position(model, index, label)
        return lambda node: sql.number(float(tree.value[node, index, column]))
    if model.classes is not None:
        labels = plain_labels(model.labels[index])
        return lambda node: sql.literal(labels[model.class_index[node, index]])
    if isinstance(tree.leaves, LinearLeaves):
        return _equation_writer(model, tree.leaves, sql)
    return lambda node: sql.number(float(tree.value[node, index, 0]))


def _equation_writer(model: Model, leaves: LinearLeaves, sql: Dialect) -> Callable[[int], str]:
    if (widest := np.count_nonzero(leaves.slope[~model.tree.is_split], axis=1).max()) > MAX_TERMS:
        raise ValueError(
            f"A leaf's equation has {widest} terms, but databases nest expressions too shallowly "
            f"for more than {MAX_TERMS}. Choose fewer with leaf_features."
        )

    def filled(term: Term) -> str:
        column = sql.number_column(model.schema.features[term.column].name)
        return f"COALESCE({column}, {sql.number(term.fill)})"

    return lambda node: formula(leaves, node, sql.number, filled, sql.clip)


def _class_position(model: Model, index: int, label: object) -> int:
    if model.classes is None:
        raise ValueError('A regression tree has no probabilities; use output="prediction".')
    labels = model.labels[index]
    if label is None and len(labels) == 2:
        return 1
    for position, names in enumerate(zip(labels, plain_labels(labels), strict=True)):
        if label in names:
            return position
    raise ValueError(f"label must name one of the classes {labels}, not {label!r}.")
