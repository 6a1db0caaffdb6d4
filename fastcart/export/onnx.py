"""The tree as an ONNX model: encode the columns, find each row's leaf, look up its values."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from .._types import Array, Ints
from ..explain.conditions import branch
from ..model.fitted import Model
from ..runtime.optional import needs
from ..tree.leaves import LinearLeaves

with needs("to_onnx", "onnx"):
    from onnx import ModelProto, TensorProto, helper

    from .onnx_graph import ML, Graph, column_input


def to_onnx(model: Model) -> ModelProto:
    """Return a model with the outputs ``prediction``, ``probabilities`` and ``leaf``."""
    tree, schema = model.tree, model.schema
    taken = {feature.name for feature in schema.features}
    graph = Graph(name for number in count() if (name := f"_{number}") not in taken)
    if schema.is_plain and not schema.named:
        columns: Ints = np.arange(len(schema))
        matrix = graph.input("X", np.float64, ["rows", len(schema)])
    else:
        # Even a tree with no splits needs one input, to count the rows.
        columns = tree.used_features if len(tree.used_features) else np.array([0])
        vectors = [column_input(graph, schema.features[column]) for column in columns]
        stacked = [graph.op("Unsqueeze", vector, _integers([1])) for vector in vectors]
        matrix = graph.op("Concat", *stacked, axis=1)
    position = np.zeros(len(schema), np.int64)
    position[columns] = np.arange(len(columns))

    steps = _Steps.of(model, position)
    is_simple = len(steps.column) == len(tree.splits) > 0 and not steps.level_keys
    leaf = _ensemble(graph, matrix, steps) if is_simple else _loop(graph, matrix, steps)

    def output(name: str, value: str, dtype: object, *shape: int) -> None:
        while name in taken:
            name += "_"
        graph.output(name, value, dtype, ["rows", *shape])

    if model.classes is not None:
        for index, classes in enumerate(model.classes):
            suffix = f"_{index}" * (tree.n_outputs > 1)
            labels = _labels(classes)
            chosen = graph.op("Gather", model.class_index[:, index].astype(np.int64), leaf)
            output("prediction" + suffix, graph.op("Gather", labels, chosen), labels.dtype)
            shares = graph.op("Gather", tree.value[:, index, : len(classes)], leaf)
            output("probabilities" + suffix, shares, np.float64, len(classes))
    elif isinstance(tree.leaves, LinearLeaves):
        output("prediction", _linear(graph, tree.leaves, matrix, position, leaf), np.float64)
    else:
        values = tree.value[:, :, 0] if tree.n_outputs > 1 else tree.value[:, 0, 0]
        output("prediction", graph.op("Gather", values, leaf), np.float64, *values.shape[1:])
    output("leaf", leaf, np.int64)
    return helper.make_model(
        graph.build("fastcart"),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
        ir_version=10,
        producer_name="fastcart",
    )


@dataclass
class _Steps:
    """The questions as the states of a machine. State ``~node`` means that leaf was reached."""

    #: More than any level's code, so that ``state * stride + code`` is unique.
    stride: int
    column: list[int] = field(default_factory=list)
    #: NaN for a set of levels, which no comparison answers.
    threshold: list[float] = field(default_factory=list)
    #: The next state for a value at most the threshold, for one above it, and for no answer.
    targets: list[tuple[int, int, int]] = field(default_factory=list)
    level_keys: list[int] = field(default_factory=list)
    level_targets: list[int] = field(default_factory=list)
    start: int = 0

    @classmethod
    def of(cls, model: Model, position: Ints) -> "_Steps":
        tree = model.tree
        entry = ~np.arange(tree.node_count)
        entry[tree.splits] = tree.question_start[:-1]
        steps = cls(1 + max(len(f.categories) for f in model.schema.features), start=int(entry[0]))
        for node in range(1, tree.node_count, 2):
            left, right = entry[node : node + 2].tolist()
            for condition in branch(model, node).chain():
                state = len(steps.column)
                unanswered = (
                    state + 1 if condition.fallback else left if condition.missing else right
                )
                cut = condition.low or condition.high
                no_cut = np.nan if condition.feature.is_nominal else np.inf
                sides = (right, left) if condition.low else (left, right)
                steps.column.append(int(position[condition.column]))
                steps.threshold.append(cut.threshold if cut else no_cut)
                steps.targets.append((*sides, unanswered))
                for codes, target in ((condition.accepted, left), (condition.rejected, right)):
                    steps.level_keys += [state * steps.stride + code for code in codes]
                    steps.level_targets += [target] * len(codes)
        return steps


def _ensemble(graph: Graph, matrix: str, steps: _Steps) -> str:
    """Find the leaves with the operator that runtimes tune, for a tree of thresholds alone."""
    at_most, above, unanswered = np.array(steps.targets).T
    n_nodes = 2 * len(at_most) + 1
    leaf = graph.op(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=steps.column,
        nodes_splits=np.array(steps.threshold),
        nodes_modes=np.zeros(len(at_most), np.uint8),  # BRANCH_LEQ
        nodes_truenodeids=np.maximum(at_most, ~at_most).tolist(),
        nodes_trueleafs=(at_most < 0).tolist(),
        nodes_falsenodeids=np.maximum(above, ~above).tolist(),
        nodes_falseleafs=(above < 0).tolist(),
        nodes_missing_value_tracks_true=(unanswered == at_most).tolist(),
        leaf_targetids=[0] * n_nodes,
        leaf_weights=np.arange(n_nodes, dtype=np.float64),
    )
    return graph.op("Cast", graph.op("Squeeze", leaf, _integers([1])), to=TensorProto.INT64)


def _loop(graph: Graph, matrix: str, steps: _Steps) -> str:
    """Find the leaves by moving every row on by one question at a time.

    TreeEnsemble has no way to pass a row that cannot answer on to a surrogate, and onnxruntime
    copies a subtree for each level in a set, which takes exponential time to load.
    """
    n_rows = graph.op("Shape", matrix, end=1)
    start = graph.op("Expand", _integers(steps.start), n_rows)
    if not steps.column:
        return graph.op("BitwiseNot", start)
    body = Graph(graph.names)
    body.input(next(graph.names), np.int64, [])
    body.input(next(graph.names), np.bool_, [])
    current = body.input(next(graph.names), np.int64, ["rows"])
    state = body.op("Max", current, _integers(0))
    column = body.op("Gather", _integers(steps.column)[:, None], state)
    value = body.op("Squeeze", body.op("GatherElements", matrix, column, axis=1), _integers([1]))
    threshold = body.op("Gather", np.array(steps.threshold), state)
    at_most, above, unanswered = (body.op("Gather", t, state) for t in _integers(steps.targets).T)
    target = body.op("Where", body.op("Greater", value, threshold), above, unanswered)
    target = body.op("Where", body.op("LessOrEqual", value, threshold), at_most, target)
    if steps.level_keys:
        is_code = body.op("And", body.op("IsNaN", threshold), body.op("Equal", value, value))
        code = body.op("Where", is_code, value, float(steps.stride - 1))
        first_key = body.op("Mul", state, _integers(steps.stride))
        key = body.op("Add", first_key, body.op("Cast", code, to=TensorProto.INT64))
        # No question leads back to state 0, so it can stand for a level that is not listed.
        listed = body.look_up(key, _integers(steps.level_keys), _integers(steps.level_targets), 0)
        target = body.op("Where", body.op("Equal", listed, _integers(0)), target, listed)
    moved = body.op("Where", body.op("Less", current, _integers(0)), current, target)
    latest = body.op("ReduceMax", body.op("Concat", moved, _integers([-1]), axis=0), keepdims=0)
    body.output(next(graph.names), body.op("Greater", latest, _integers(0)), np.bool_, [])
    body.output(next(graph.names), moved, np.int64, ["rows"])
    end = graph.op("Loop", _integers(len(steps.column)), True, start, body=body.build("step"))
    return graph.op("BitwiseNot", end)


def _linear(graph: Graph, linear: LinearLeaves, matrix: str, position: Ints, leaf: str) -> str:
    """Compute the formula of `LinearLeaves`."""
    used = np.flatnonzero(linear.slope.any(axis=0))
    total = graph.op("Gather", linear.at_centre, leaf)
    if len(used):
        per_node = (linear.slope, linear.centre, linear.x_low, linear.x_high)
        slope, centre, low, high = (graph.op("Gather", a[:, used], leaf) for a in per_node)
        x = graph.op("Gather", matrix, position[linear.features[used]], axis=1)
        x = graph.op("Where", graph.op("IsNaN", x), linear.fill[used], x)
        x = graph.op("Min", graph.op("Max", x, low), high)
        terms = graph.op("Mul", slope, graph.op("Sub", x, centre))
        terms = graph.op("Where", graph.op("Equal", slope, 0.0), 0.0, terms)
        total = graph.op("Add", total, graph.op("ReduceSum", terms, _integers([1]), keepdims=0))
    total = graph.op("Max", total, graph.op("Gather", linear.y_low, leaf))
    return graph.op("Min", total, graph.op("Gather", linear.y_high, leaf))


def _labels(classes: Array) -> Array:
    if all(isinstance(label, str) for label in classes):
        return np.array(classes.tolist(), object)
    labels = np.array(list(classes))
    if labels.dtype.kind not in "biuf":
        raise ValueError(f"ONNX cannot hold the label {classes[0]!r}; use text or numbers.")
    return labels


def _integers(values: ArrayLike) -> Ints:
    return np.asarray(values, np.int64)
