"""The scores of predictions: accuracy and R²."""

import numpy as np

from .._types import Array
from ..data import Sample, match_labels, read_numbers
from ..model.fitted import Model


def accuracy(model: Model, sample: Sample[Array]) -> float:
    """Return the fraction of rows for which every output is right, given each row's leaf."""
    actual = match_labels(sample.y, len(sample.table), model.classes or ())
    is_right = (model.class_index[sample.table] == actual).all(axis=1)
    return float(np.average(is_right, weights=sample.weights))


def r_squared(model: Model, sample: Sample[Array]) -> float:
    """Return the coefficient of determination, averaged over outputs, given the predictions."""
    predicted, weights = sample.table, sample.weights
    actual = read_numbers(sample.y, len(predicted)).values
    if actual.size != predicted.size:
        raise ValueError(
            f"y has {actual.shape[1]} output(s), but the model has {model.tree.n_outputs}."
        )
    if weights is not None:
        actual, predicted, weights = (x[weights > 0] for x in (actual, predicted, weights))
    # Dividing by the size of the target keeps its squares within the range of a float.
    size = np.abs(actual).max(axis=0) + (actual == 0).all(axis=0)
    errors = (actual - predicted.reshape(actual.shape)) / size
    spreads = (actual - actual[0] - np.average(actual - actual[0], 0, weights)) / size
    error, spread = (np.average(part**2, 0, weights) for part in (errors, spreads))
    return float(np.mean(1 - np.divide(error, spread, out=np.sign(error), where=spread > 0)))
