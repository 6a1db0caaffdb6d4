"""Turn grown levels into a tree. The engine names rows; here they become thresholds and codes."""

from typing import Any

import numpy as np

from ._kernels.records import CODES, LISTED, SPLIT
from ._kernels.thresholds import midpoints
from ._types import Array, Bools, Floats, Ints, Records
from .engine import Dataset
from .growth import ROUNDING, Level
from .rules import Rules
from .threads import Threads, spans
from .tree import Questions, Tree, offsets

#: Questions in one task.
BATCH = 2**15


def assemble(
    levels: list[Level], data: Dataset, rules: Rules, n_outputs: int, threads: Threads
) -> Tree:
    """Return the tree whose nodes are those of the levels, in order."""
    first_node = offsets(np.array([len(level.nodes) for level in levels]))
    is_split = np.zeros(first_node[-1], bool)
    for level, first in zip(levels, first_node, strict=False):
        is_split[first:][level.split] = True
    weights = node_field(levels, "weight")

    asked = _joined([level.questions for level in levels[:-1]], SPLIT)
    missing = asked["missing"][:: 1 + rules.n_surrogates]
    # Where training saw no missing value, one goes to the heavier side.
    missing_left = np.where(
        missing == CODES["unknown"],
        weights[1::2] > weights[2::2] * (1 + ROUNDING),
        missing == CODES["left"],
    )
    question_start, questions = _questions(asked, _listed(levels, rules), data, rules, threads)
    return Tree(
        is_split,
        np.concatenate([level.values for level in levels]).reshape(len(weights), n_outputs, -1),
        node_field(levels, "impurity"),
        node_field(levels, "size"),
        weights,
        missing_left,
        question_start,
        questions,
    )


def node_field(levels: list[Level], name: str) -> Array:
    """Return one field of every node."""
    return np.concatenate([level.nodes[name] for level in levels])


def _joined(parts: list[Any], dtype: np.dtype[Any]) -> Records:
    """Concatenate records as bytes, which is far quicker than field by field."""
    return np.concatenate([np.empty(0, np.uint8), *(x.view(np.uint8) for x in parts)], None).view(dtype)


def _listed(levels: list[Level], rules: Rules) -> Records:
    """Return all listed levels, each with its question's index in place of its node."""
    first_split = offsets(np.array([len(level.split) for level in levels]))
    listed = _joined([part for level in levels for part in level.listed], LISTED)
    if len(listed):
        counts = [sum(map(len, level.listed)) for level in levels]
        splits = listed["node"] + np.repeat(first_split[:-1], counts)
        listed["node"] = splits * (1 + rules.n_surrogates) + listed["rank"]
    return listed


def _questions(
    asked: Records, listed: Records, data: Dataset, rules: Rules, threads: Threads
) -> tuple[Ints, Questions]:
    owner, credit = listed["node"], np.minimum(asked["gain"], 1)
    question_start = np.arange(0, len(asked) + 1, 1 + rules.n_surrogates)
    if rules.n_surrogates:  # close up the places that no surrogate filled
        exists = credit >= 0
        by_split = credit.reshape(-1, 1 + rules.n_surrogates)
        by_split[:, 1:] *= by_split[:, :1]
        place = offsets(exists)
        question_start, owner = place[question_start], place[owner]
        asked, credit = asked[exists], credit[exists]

    feature = asked["feature"].astype(np.int64)
    requests = [(asked["below"], feature), (asked["above"], feature), (listed["row"], feature[owner])]
    below, above, codes = _look_up(requests, data, threads)
    threshold = np.empty(len(asked))
    threads.map(
        lambda _, part: midpoints(below[part], above[part], threshold[part]), spans(len(asked), BATCH)
    )
    if len(listed):
        threshold[rules.is_nominal[feature]] = np.nan
    order = np.argsort(owner.astype(np.int64) << 32 | codes.astype(np.int64))
    return question_start, Questions(
        feature,
        threshold,
        below,
        above,
        asked["flipped"] != 0,
        credit,
        offsets(np.bincount(owner, minlength=len(asked))),
        codes[order].astype(np.int64),
        listed["side"][order] == CODES["left"],
    )


def _look_up(requests: list[tuple[Ints, Ints]], data: Dataset, threads: Threads) -> list[Floats]:
    """Return the values of some (rows, features), all in one visit to each column."""
    rows, features = (np.concatenate(parts) for parts in zip(*requests, strict=True))
    stand_ins = np.flatnonzero(rows < 0)
    is_zero: Bools = rows[stand_ins] == CODES["zero_row"]
    rows[stand_ins] = 0
    values = data.cells(rows, features, threads)
    values[stand_ins] = np.where(is_zero, 0, np.nan)
    n = len(requests[0][0])
    return [values[:n], values[n : 2 * n], values[2 * n :]]
