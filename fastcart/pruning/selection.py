"""Estimate the loss of each subtree from held-out scores, and choose one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._types import Floats
from .path import NO_GAIN, TIE, PruningSequence
from .scoring import HeldOut, Loss, Scores, score_subtrees


def validate(sequence: PruningSequence, loss: Loss, held_out: HeldOut) -> PruningSequence:
    """Return the sequence with each subtree's own loss on a validation set."""
    scores = score_subtrees(sequence, loss, held_out)
    return _with_losses(sequence, scores.sums, *scores.weights)


def cross_validate(sequence: PruningSequence, folds: Sequence[Scores]) -> PruningSequence:
    """Return the sequence with the losses of the folds' trees, if there are any.

    A subtree is optimal over a range of alphas. Each fold's tree stands in for it, pruned at the
    geometric mean of that range.
    """
    if not folds:
        return sequence
    roots = np.sqrt(sequence.path["alpha"])
    typical = np.append(roots[:-1] * roots[1:] * (1 + TIE), np.inf)
    sums = np.zeros((3, len(typical)))
    for fold in folds:
        sums += fold.sums[:, fold.alphas.searchsorted(typical, "right") - 1]
    return _with_losses(sequence, sums, *np.sum([fold.weights for fold in folds], axis=0))


def choose_subtree(sequence: PruningSequence, rule: str) -> int:
    """Return the row of the smallest subtree with the least loss, or for "1se" one nearly as good.

    If no rows could be held out, that is the largest subtree.
    """
    losses = sequence.path["validation_loss"]
    if np.isnan(losses[-1]):
        return 0
    least = losses.min() * (1 + TIE) + NO_GAIN * losses[-1]
    best = int(np.flatnonzero(losses <= least)[-1])
    margin = sequence.path["standard_error"][best] if rule == "1se" else 0
    return int(np.flatnonzero(losses <= least + margin)[-1])


def _with_losses(
    sequence: PruningSequence, sums: Floats, weight: float, squared_weight: float
) -> PruningSequence:
    """Record each mean loss and its standard error, ``sqrt(Σ w² (loss - mean)²) / Σ w``."""
    path, mean = sequence.path.copy(), np.maximum(sums[0] / weight, 0)
    squares = sums[2] - mean * (2 * sums[1] - mean * squared_weight)
    path["validation_loss"] = mean
    path["standard_error"] = np.sqrt(np.maximum(squares, 0)) / weight
    return replace(sequence, path=path)
