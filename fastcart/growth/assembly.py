"""Turn grown levels into a tree. The engine names rows; here they become thresholds and codes."""

from typing import Any

import numpy as np

from .._kernels.records import CODES, LISTED, SPLIT
from .._kernels.thresholds import midpoints
from .._types import Array, Floats, Ints, Records
from ..engine import Dataset
from ..runtime.threads import Threads, spans
from ..tree.leaves import ConstantLeaves
from ..tree.nodes import Tree
from ..tree.questions import Questions
from ..tree.ragged import offsets
from .loop import ROUNDING, Level
from .rules import Rules

#: Fewer nodes than this are not worth a thread.
BATCH = 2**15


def assemble(
    levels: list[Level], data: Dataset, rules: Rules, n_outputs: int, threads: Threads
) -> Tree:
    """Return the tree whose nodes are those of the levels, in order."""
    nodes, n_nodes = [level.nodes for level in levels], sum(len(level.nodes) for level in levels)
    questions = [np.empty(0, SPLIT)] + [level.questions.ravel() for level in levels[:-1]]
    parts = {name: [part[name] for part in nodes] for name in ("size", "weight", "impurity")}
    for name in ("gain", "feature", "below", "above", "missing", "flipped"):
        parts[name] = [part[name] for part in questions]
    parts["value"] = [level.values for level in levels]
    joined = threads.map(lambda _, x: np.concatenate(x), parts.values(), n_nodes // BATCH + 1)
    fields = dict(zip(parts, joined, strict=True))

    is_split, first = np.zeros(n_nodes, bool), 0
    for level in levels:
        is_split[first:][level.split] = True
        first += len(level.nodes)
    # A split's gain is a share of its node's risk; a surrogate's is a share of that gain.
    credit = fields["gain"].reshape(-1, 1 + rules.n_surrogates)
    fields["exists"] = fields["gain"] >= 0
    risk = fields["impurity"] * fields["weight"]
    credit[:, 0] *= risk.compress(is_split) / risk[0]
    credit[:, 1:] *= credit[:, :1]
    # Where training saw no missing value, one goes to the heavier side.
    weights, missing = fields["weight"], fields["missing"][:: 1 + rules.n_surrogates]
    missing_left = (missing == CODES["unknown"]) & (weights[1::2] > weights[2::2] * (1 + ROUNDING))
    missing_left |= missing == CODES["left"]
    observed = value = fields["value"].reshape(n_nodes, n_outputs, -1)
    if rules.features.directions.any():
        value = np.concatenate([level.predictions for level in levels]).reshape(observed.shape)
    return Tree(
        is_split,
        observed,
        fields["impurity"],
        fields["size"],
        weights,
        missing_left,
        *_questions(fields, _listed(levels, rules), data, rules, threads),
        ConstantLeaves(value),
    )


def _listed(levels: list[Level], rules: Rules) -> Records:
    """Return all listed levels, each with its question's index in place of its node."""
    parts, first_split = [], 0
    for level in levels:
        for part in level.listed:
            part["node"] = (first_split + part["node"]) * (1 + rules.n_surrogates) + part["rank"]
            parts.append(part.view(np.uint8))  # NumPy joins bytes far faster than records
        first_split += len(level.split)
    return np.concatenate(parts).view(LISTED) if parts else np.empty(0, LISTED)


def _questions(
    fields: dict[str, Array], listed: Records, data: Dataset, rules: Rules, threads: Threads
) -> tuple[Ints, Questions]:
    """Return where each split's questions start, and all the questions."""
    owner, credit = listed["node"], np.minimum(fields["gain"], 1, out=fields["gain"])
    question_start: Ints = np.arange(0, len(credit) + 1, 1 + rules.n_surrogates)
    exists: Any = slice(None)
    if rules.n_surrogates:  # close up the places that no surrogate filled
        exists = fields["exists"]
        place = offsets(exists)
        question_start, owner = place[question_start], place[owner]

    feature = fields["feature"][exists]
    n = len(feature)
    values = _look_up(
        np.concatenate([fields["below"][exists], fields["above"][exists], listed["row"]]),
        np.concatenate([feature, feature, feature[owner]]),
        data,
        threads,
    )
    below, above, codes = values[:n], values[n : 2 * n], values[2 * n :].astype(np.int64)
    threshold = np.empty(n)
    level_start: Ints = np.zeros(n + 1, np.int64)
    threads.map(lambda _, at: midpoints(below[at], above[at], threshold[at]), spans(n, BATCH))
    if len(listed):
        threshold[owner] = np.nan
        level_start = offsets(np.bincount(owner, minlength=n))
    order = np.argsort(owner.astype(np.int64) << 32 | codes)
    return question_start, Questions(
        feature,
        threshold,
        below,
        above,
        fields["flipped"][exists] != 0,
        credit[exists],
        level_start,
        codes[order],
        listed["side"][order] == CODES["left"],
    )


def _look_up(rows: Ints, features: Ints, data: Dataset, threads: Threads) -> Floats:
    """Return the value of each row for its feature: 0 for a sparse zero, and NaN for no row."""
    stand_ins = np.flatnonzero(rows < 0)
    is_zero = rows[stand_ins] == CODES["zero_row"]
    rows[stand_ins] = 0
    values = data.cells(rows, features, threads)
    values[stand_ins] = np.where(is_zero, 0, np.nan)
    return values
