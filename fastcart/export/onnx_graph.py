"""A small builder for ONNX graphs, and the part of one that encodes the user's columns."""

from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from .._types import Array, Ints
from ..data.schema import Feature

ML = "ai.onnx.ml"
#: RE2 limits the size of a pattern, so labels are matched in blocks of about this many bytes.
BLOCK_BYTES = 2**13
#: No pattern can hold a much longer label than this.
MAX_LABEL_BYTES = 2**17
#: The pattern for each ASCII character of a folded label. Other characters stand for themselves.
_PATTERNS = {code: f"\\x{code:02x}" for code in range(128) if not chr(code).isdigit()} | {
    ord(letter): f"[{letter}{letter.upper()}]" for letter in ascii_lowercase
}


class Graph:
    """Collects operations. Arguments that are not names of values become constants."""

    def __init__(self, names: Iterator[str]) -> None:
        self.names = names
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: list[int | str]) -> str:
        self.inputs.append(_declaration(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: list[int | str]) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(_declaration(name, dtype, shape))

    def constant(self, value: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self.names)))
        return self.constants[-1].name

    def op(self, kind: str, *arguments: ArrayLike, domain: str = "", **attributes: Any) -> str:
        """Add an operation with one result, and return the result's name."""
        inputs = [value if isinstance(value, str) else self.constant(value) for value in arguments]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        result = next(self.names)
        self.nodes.append(helper.make_node(kind, inputs, [result], domain=domain, **attributes))
        return result

    def look_up(self, key: str, keys: Array, values: Ints, default: int) -> str:
        """Add a hash table of int64 values."""
        return self.op(
            "LabelEncoder",
            key,
            domain=ML,
            keys_tensor=keys,
            values_tensor=values.astype(np.int64),
            default_tensor=np.array([default], np.int64),
        )

    def build(self, name: str) -> GraphProto:
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.constants)


def _declaration(name: str, dtype: DTypeLike, shape: list[int | str]) -> ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def column_input(graph: Graph, feature: Feature) -> str:
    """Add an input for one column, and return its values as the tree sees them."""
    if not feature.name:
        raise ValueError("ONNX cannot name an input whose name is empty. Rename it and refit.")
    if not feature.categories:
        return graph.input(feature.name, np.float64, ["rows"])
    keys = _keys(feature)
    given = graph.input(feature.name, keys.dtype, ["rows"])
    # Codes count from 1 here, so that 0 means no match.
    code = graph.look_up(given, keys, np.arange(1, len(keys) + 1), 0)
    if feature.loose_labels:
        code = graph.op("Max", code, _loose_code(graph, feature.name, feature.loose_labels))
    return graph.op("Gather", np.append(np.nan, np.arange(len(keys))), code)


def _keys(feature: Feature) -> Array:
    if isinstance(feature.categories[0], str):
        return np.array(feature.categories, object)
    fits = all(float(label) == label for label in feature.categories)
    return np.array(feature.categories, np.float64 if fits else np.int64)


def _loose_code(graph: Graph, name: str, loose: dict[int, str]) -> str:
    """Match labels whatever their ASCII case and outer spaces, with a pattern per bit of the code.

    ONNX's own case folding depends on the locale, and it has no way to trim.
    """
    blocks: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    n_bytes = 0
    for code, label in loose.items():
        if (size := len(label.encode())) > MAX_LABEL_BYTES:
            raise ValueError(
                f"Column {name!r} has a label of {size:,} bytes, but ONNX can match at most "
                f"{MAX_LABEL_BYTES:,}. Shorten the labels and refit."
            )
        blocks[n_bytes // BLOCK_BYTES].append((code + 1, label.translate(_PATTERNS)))
        n_bytes += size
    total = graph.constant(np.int64(0))
    for block in blocks.values():
        for bit in range(max(code for code, _ in block).bit_length()):
            if chosen := [pattern for code, pattern in block if code >> bit & 1]:
                match = graph.op("RegexFullMatch", name, pattern=f" *(?:{'|'.join(chosen)}) *")
                total = graph.op(
                    "Add", total, graph.op("Where", match, np.int64(1 << bit), np.int64(0))
                )
    return total
